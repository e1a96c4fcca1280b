"""Record what version 0.1 handed out, from checkouts of its two commits:

    git worktree add ../first 93823f9 && git worktree add ../second 922eb7c
    python tests/released/record.py ../first ../second

It writes the two tables that the migration reads, and the second workspace in this folder. The
other files here were stored by 93823f9. None of them is ever edited.
"""

import itertools
import json
import os
import runpy
import subprocess
import sys
import tempfile
import zipfile
from collections import defaultdict
from pathlib import Path

import nbformat

from clinic.exercises.solutions import SOLUTION, checked_in
from clinic.manifest import cell_hash
from helpers._paths import ROOT

HERE = Path(__file__).parent
SEED = 999914  # of the second workspace's patients
FAULT_LISTS = """
import json
from clinic.patients.dealing import LESSONS, hands
print(json.dumps({p: [" ".join(f.name for f in h) for h in hands(p)] for p in LESSONS}, indent=1))
"""


def run(checkout, *words):
    environment = {**os.environ, "PYTHONPATH": str(checkout)}
    command = [sys.executable, *map(str, words)]
    return subprocess.check_output(command, cwd=checkout, env=environment, text=True)


def hand_out(checkout, folder, *options):
    run(checkout, "-m", "helpers", "handout", folder, *options)
    return {path: nbformat.read(path, 4) for path in sorted(Path(folder).glob("*.ipynb"))}


def record_cells(first, second):
    forms = defaultdict(dict)
    answered = json.loads((second / "clinic/exercises/first_edition.json").read_text())
    for checkout, tff, offered in itertools.product([first, second], [False, True], [True, False]):
        options = ["--tff"] * tff + ["--no-solutions"] * (not offered)
        with tempfile.TemporaryDirectory() as folder:
            for path, copy in hand_out(checkout, folder, *options).items():
                if checkout == second:  # Its `clinic update` added these below the answers.
                    copy.cells += [
                        nbformat.v4.new_code_cell(f"check({name})", id=f"retired-{name}")
                        for name in answered.get(path.stem, [])
                        if name not in checked_in(path.stem)
                    ]
                cells = " ".join(f"{cell.id}:{cell_hash(cell)}" for cell in copy.cells)
                forms[path.stem].setdefault(cells, [tff, offered, cells])
    lessons = {lesson: list(found.values()) for lesson, found in forms.items()}
    moved = runpy.run_path(str(second / "helpers/_released.py"))["MOVED"]
    table = json.dumps({"moved": moved, "lessons": lessons}, indent=1)
    (ROOT / "clinic/copies/released.json").write_text(table + "\n")


def record_workspace(second):
    """A workspace in which every answer is typed in, and every patient repaired and diagnosed."""
    with (
        tempfile.TemporaryDirectory() as folder,
        zipfile.ZipFile(HERE / "workspace_922eb7c.zip", "w", zipfile.ZIP_DEFLATED) as archive,
    ):
        for path, copy in hand_out(second, folder, "--tff", "--seed", SEED).items():
            worked = {
                c.id: c for c in nbformat.read(path.parent / "solutions" / path.name, 4).cells
            }
            for cell in copy.cells:
                source = worked.get(cell.id, cell).source
                if SOLUTION.search(source) or "patient" in cell.metadata.get("tags", []):
                    cell.source = SOLUTION.sub(r"\g<body>", source)
            archive.writestr(path.name, nbformat.writes(copy))


if __name__ == "__main__":
    first, second = (Path(word).resolve() for word in sys.argv[1:])
    (ROOT / "clinic/patients/released.json").write_text(run(second, "-c", FAULT_LISTS))
    record_cells(first, second)
    record_workspace(second)
