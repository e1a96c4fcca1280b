"""The import rules that keep the parts apart and the commands quick."""

import ast
import graphlib
import re
import subprocess
import sys

import h5py
import nbformat
import numpy as np
import pytest
from IPython.core.inputtransformer2 import TransformerManager

from clinic.parts import all_parts, lesson_names
from helpers._paths import NOTEBOOKS, ROOT

TOPICS = {"federated", "hdf5", "windows", "sokoban", "training"}
MODULES = {
    ".".join(path.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__"): path
    for package in ("clinic", "helpers")
    for path in (ROOT / package).rglob("*.py")
}


def imports_in(source):
    found = set()
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Import):
            found |= {alias.name for alias in node.names}
        elif isinstance(node, ast.ImportFrom):
            assert not node.level, "a relative import"
            found |= {f"{node.module}.{alias.name}" for alias in node.names}
    return found


def imports_of(package):
    inside = [path for name, path in MODULES.items() if f"{name}.".startswith(f"{package}.")]
    return {name for path in inside for name in imports_in(path.read_bytes())}


def within(names, packages):
    return {name for name in names for package in packages if f"{name}.".startswith(f"{package}.")}


def test_helpers_never_imports_clinic():
    assert within(imports_of("clinic"), ["helpers"])
    assert not within(imports_of("helpers"), ["clinic"])


@pytest.mark.parametrize("topic", sorted(TOPICS))
def test_a_topic_imports_no_other(topic):
    assert "numpy" in imports_of(f"helpers.{topic}")
    assert not within(imports_of(f"helpers.{topic}"), [f"helpers.{t}" for t in TOPICS - {topic}])


def test_no_two_modules_import_each_other():
    def module_of(name):
        return name if name in MODULES else name.rpartition(".")[0]

    graph = {name: set(map(module_of, imports_in(p.read_bytes()))) for name, p in MODULES.items()}
    assert set(graphlib.TopologicalSorter(graph).static_order()) > set(MODULES)


def test_the_parts_declare_every_lesson_once():
    assert lesson_names() == sorted(path.stem for path in NOTEBOOKS.glob("*.ipynb"))
    assert all(part.patient in (*part.lessons, "") for part in all_parts().values())


def test_no_code_outside_the_parts_names_a_lesson_or_imports_a_part():
    for name, path in MODULES.items():
        if not name.startswith("clinic.parts"):
            source = path.read_text("utf-8")
            assert not re.search(r"""["']\d\d_[a-z]+_""", source), name
            assert not within(imports_in(source), [f"clinic.parts.{p}" for p in all_parts()]), name


@pytest.mark.parametrize("lesson", sorted(NOTEBOOKS.glob("*.ipynb")), ids=lambda path: path.stem)
def test_a_lesson_uses_no_private_path(lesson):
    cells = [cell.source for cell in nbformat.read(lesson, 4).cells if cell.cell_type == "code"]
    code = map(TransformerManager().transform_cell, cells)
    names = within({name for source in code for name in imports_in(source)}, ["clinic", "helpers"])
    assert names
    assert not [name for name in names if re.search(r"\._", name)]


@pytest.mark.parametrize(
    "arguments",
    [
        ["-c", "import helpers.federated, helpers.hdf5, helpers.windows, helpers.sokoban"],
        ["-c", "from clinic.exercises import all_exercises; all_exercises()"],
        ["-m", "clinic", "--help"],
        ["-m", "clinic", "audit", "clients.h5"],
    ],
    ids=" ".join,
)
def test_tensorflow_is_not_imported(arguments, tmp_path):
    with h5py.File(tmp_path / "clients.h5", "w") as file:
        file["examples/a/x"] = np.arange(1.0, 7).reshape(3, 2)
    command = [sys.executable, "-X", "importtime", *arguments]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True)
    assert "clinic" in done.stderr or "helpers" in done.stderr
    assert "tensorflow" not in done.stderr
