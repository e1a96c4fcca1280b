"""The one rule: an answer whose check passes in a run from top to bottom gets its point."""

import random
import re
import subprocess
import sys

import nbformat
import pytest
from nbclient import NotebookClient
from nbformat.v4 import new_code_cell, new_notebook

from clinic.exercises.solutions import without_solution
from clinic.grading.answers import borrowed, statements
from clinic.lessons import learner_copy
from tests.course.handing_in import UNCONFINED, marks_in, notebook, passed, write

CHECKS = """
from clinic.exercises import call, exercise

for name, value in dict(f=7, g=14, h=21).items():
    def verify(answer, value=value):
        call(answer).expect(value)
    verify.__name__ = name
    globals()[name] = exercise("sevens")(verify)
"""
SOLVED = "def {}():\n    ### BEGIN SOLUTION\n    return {}\n    ### END SOLUTION"
# A lesson whose second answer leans on its first, and whose slow cell changes the lesson's data.
LESSON = [
    "import math\nimport os\nimport sevens_checks\nfrom clinic.exercises import check\nSIX = 6",
    "log = [1]\nsize = 0",
    "def one():\n    return 1",
    "os.environ['TRAINED'] = 'yes'\nlog.append(6)\nscore = size = 7",
    SOLVED.format("f", "SIX + one()"),
    "check(f, use=True)",
    "os.environ['TRAINED'] = 'yes'\nresult = [f() for _ in log]",
    SOLVED.format("g", "2 * f()"),
    "check(g)",
    SOLVED.format("h", "math.isqrt(441)"),
    "check(h)",
]
STUB = 'def f():\n    """Doc."""\n    raise NotImplementedError'


def graded(folder, notebooks):
    """Each notebook's rows. In a process of its own, since the lesson is not the course's."""
    lesson = new_notebook(cells=[new_code_cell(source) for source in LESSON])
    write(folder, {"sevens_checks.py": CHECKS.encode()})
    nbformat.write(lesson, folder / "sevens.ipynb")
    made = learner_copy(folder / "sevens.ipynb", tff=False, offer_solutions=False).metadata
    files = {f"{who}/a.ipynb": notebook(*notebooks[who], metadata=made) for who in notebooks}
    write(folder / "in", files)
    command = ["-m", "clinic", "grade", "in", "--out", "g.csv", "--lessons", "sevens.ipynb"]
    subprocess.run([sys.executable, *command, *UNCONFINED], cwd=folder, check=True)
    return marks_in(folder / "g.csv")


def lesson_with(**cells):
    """The lesson, with these cells in the place of an exercise's."""
    places = {LESSON[4]: "f", LESSON[7]: "g", LESSON[9]: "h"}
    return [new for cell in LESSON for new in cells.get(places.get(cell), [cell])]


RIGHT = {
    "a builtin is rebound below": ["def f(): return max(7, 1)", "min, max = 300, 700"],
    "a helper is mended below": [
        *["from clinic.exercises import check", "def k(): return 0", "def f(): return k()"],
        *["check(f)", "def k(): return 7", "check(f)"],
    ],
    "a leading space": [" def f():\n     return 7"],
    "pasted prompts": [">>> def f():\n...     return 7"],
    "the name is reused": ["def f(): return 7", "f = f()"],
    "a list is reversed": ["ORDER = [3, 7]", "ORDER.reverse()", "def f(): return ORDER[0]"],
    "an error above": ["history = 1 / 0", "def f(): return 7", "print(history)"],
    "an import is missing": ["import math, absent", "def f(): return math.isqrt(49)"],
    "cells were moved": ["def f(): return k()", "def k(): return N", "N = M + 1", "M = 6"],
    "the last version counts": ["def f(): return 0", "def f(): return 7"],
    "a stub was left below": ["def f(): return 7", STUB],
    "a broken copy was left below": ["def f(): return 7", "def f(: return 8"],
    "check was never imported": ["n = 7", "def f(): return n", "check(f)", "n = 0"],
    "magics": ["%%time\n%matplotlib inline\nimport math\nmath.pi?\ndef f(): return math.isqrt(49)"],
    "pip is not run": [
        "%pip --version\n!pip --version\nassert '_exit_code' not in dir()\nf = 7 .__abs__"
    ],
    "a remainder is no magic": ["n = 9\ndef f():\n    return (16\n    %n)"],
    "an error shares the cell": [
        "import functools\ndef k(:\n  1\n@functools.cache\ndef f(): return 7"
    ],
    "an alias": ["def mine(): return 7", STUB, "f = mine"],
    "recursion": [STUB, "def f(n=7): return n and 1 + f(n - 1)"],
    "await": ["import asyncio\nn = await asyncio.sleep(0, 7)", "def f(): return n"],
}
WRONG = {
    "no answer": (["def g(): return 14"], "does not define `f`"),
    "a syntax error": ([STUB, "def f():\n    return (7"], "SyntaxError"),
    "the last version is wrong": (["def f(): return 7", "def f(): return 0"], "not the expected"),
    "a stub": (lesson_with(f=[STUB]), "not attempted"),
    "checked twice": (lesson_with(f=["def f(): return 0", "check(f, use=True)"]), "not the"),
    "it recurs into the stand-in": (
        lesson_with(f=["def f(): return f()", "check(f, use=True)"]),
        "RecursionError",
    ),
    "it wraps the stand-in": (
        lesson_with(f=[STUB, "check(f, use=True)", "def f(solution=f): return solution()"]),
        "only stands in",
    ),
    "it does not parse": (lesson_with(f=["def f(:"]), "SyntaxError"),
    "it ends Python": (lesson_with(f=["def f(): os._exit(3)"]), "exit status 3"),
    "it was deleted": (lesson_with(f=[]), "does not define `f`"),
}


@pytest.fixture(scope="module")
def untidy_notebooks():
    return {f"s{seed}": untidy(random.Random(seed)) for seed in range(30)}


@pytest.fixture(scope="module")
def marks(tmp_path_factory, untidy_notebooks):
    scratch = lesson_with(f=["print(score)", "def f(): raise ValueError(os.getenv('TRAINED'))"])
    wrong = {name: cells for name, (cells, _) in WRONG.items()}
    notebooks = RIGHT | wrong | untidy_notebooks | {"scratch": scratch}
    return graded(tmp_path_factory.mktemp("sevens"), notebooks)


@pytest.mark.slow
@pytest.mark.parametrize("student", RIGHT)
def test_a_right_answer_counts(marks, student):
    assert marks[student]["f"]["message"] == "passed."


@pytest.mark.slow
@pytest.mark.parametrize("student", WRONG)
def test_a_wrong_answer_is_explained_and_costs_only_itself(marks, student):
    cells, message = WRONG[student]
    assert message in marks[student]["f"]["message"] and marks[student]["f"]["points"] == "0"
    if LESSON[7] in cells:
        assert passed(marks[student]) == ["g", "h"]


@pytest.mark.slow
def test_the_slow_cells_are_skipped(marks):
    assert marks["scratch"]["f"]["message"].endswith("ValueError: None")
    assert passed(marks["scratch"]) == ["g", "h"]


def untidy(rng):
    """The lesson as a student might leave it. Whether an answer is right is left to the run."""
    sevens = [
        *[["7"], ["6"], ["max(7, 0)"], ["SIX + one()"], ["sum(log)"], ["score"], ["size"]],
        ["globals()['score']"],
        ["ORDER = [3, 7]", "ORDER.reverse()", "ORDER[0]"],
        ["ORDER = [7, 3]", "same = ORDER\nsame.reverse()", "ORDER[0]"],
        ["table = {}", "def fill(): table['n'] = score\nfill()", "table['n']"],
        ["n = 0", "print(score); n = 7", "n"],
        ["def k(): return 0", "def k(): return 7", "k()"],
        ["%time n = 3 + 4", "n"],
    ]
    styles = [
        *["def {0}():\n    return {1}", " def {0}():\n     return {1}", "{0} = lambda: {1}"],
        *[">>> def {0}():\n...     return {1}", "%%time\ndef {0}():\n    return {1}"],
        *["print(score)\ndef {0}():\n    return {1}", "def {0}():\n    return {1}\n{0}(log)"],
    ]
    scratch = ["min, max = 300, 700", "1 / 0", "print(score)", "x = (", "SIX = 5", "log.clear()"]
    cells = {}
    for name, times in {"f": 1, "g": 2, "h": 3}.items():
        *above, seven = rng.choice(sevens + [["f()"]] * 3 * (times > 1))
        cells[name] = [*above, rng.choice(styles).format(name, f"{times} * ({seven})")]
        if rng.random() < 0.15:
            cells[name] = [without_solution(SOLVED.format(name, 0))]
    sources = lesson_with(**cells)
    for _ in range(rng.randrange(3)):
        sources.insert(rng.randint(1, len(sources)), rng.choice(scratch))
    return sources + rng.sample(["h = h()", "max = 0", "def one(): return 0"], rng.randrange(2))


@pytest.mark.slow
def test_untidy_notebooks_get_the_marks_of_a_real_run(marks, untidy_notebooks, tmp_path):
    write(tmp_path, {"sevens_checks.py": CHECKS})
    nbformat.write(new_notebook(cells=list(map(new_code_cell, LESSON))), tmp_path / "sevens.ipynb")
    whole = new_notebook()  # One real kernel runs them all, and is emptied in between.
    for student, sources in untidy_notebooks.items():
        whole.cells += [new_code_cell(s, metadata={"of": student}) for s in ["%reset -f", *sources]]
    NotebookClient(whole, kernel_name="python3", allow_errors=True).execute(cwd=tmp_path)
    real = {
        (cell.metadata.of, name)
        for cell in whole.cells
        for name in re.findall(r"'text/plain': '(\w): passed", str(cell.outputs))
    }
    assert 30 < len(real) < 75
    assert {(who, name) for who in untidy_notebooks for name in passed(marks[who])} == real


@pytest.mark.parametrize(
    "program, names",
    [
        ("from helpers.windows import Windows, Other\ndef f(): Windows(1)", {"Windows"}),
        ("import helpers.hdf5 as h\ndef k(): h.audit(1)\ndef f(): k()", {"h"}),
        ("def f():\n    from helpers.hdf5 import audit", {"helpers.hdf5"}),
        ("from helpers.hdf5 import audit as f", {"f"}),
        ("from helpers import hdf5, plotting\nhdf5.audit(1)\ndef f(): plotting.RED", set()),
    ],
)
def test_what_an_answer_borrows_from_the_course(program, names):
    assert borrowed("f", 0, statements([program])) == names
