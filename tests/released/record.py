"""Record what a release promises. Run it with that release's packages first on the path:

    git worktree add ../released COMMIT && PYTHONPATH=../released python tests/released/record.py

The files that it writes are never edited, and never recorded again from a later commit.
"""

import argparse
import ast
import dataclasses
import inspect
import json
import re
import tempfile
import zipfile
from contextlib import suppress
from pathlib import Path
from unittest import mock

import numpy as np

HERE = Path(__file__).parent
PACKAGES = ["federated", "hdf5", "windows", "sokoban", "exercises"]
# What the manual names without an import, and the classes of what the functions return.
ALSO = """
cli.main download.DownloadError plotting sokoban.diagnostics sokoban.levels.LevelError
sokoban.board.Board sokoban.search.Game sokoban.solver.Solution course.health.Finding
""".split()
LEVEL = "######\n#@$ .#\n# $ .#\n#    #\n######"


def resolve(name):
    """What `from a.b import c` gives, for the name "a.b.c"."""
    module, _, last = name.rpartition(".")
    return getattr(__import__(module, fromlist=[last]), last)


def parameters(function):
    """[name, kind, default] for each argument. Only a plain default is spelled out."""

    def default(value):
        if value is inspect.Parameter.empty:
            return "required"
        return repr(value) if isinstance(value, int | float | str | tuple | None) else "optional"

    with suppress(TypeError, ValueError):
        found = inspect.signature(function).parameters.values()
        return [[p.name, p.kind.name, default(p.default)] for p in found]


def members(kind):
    """The public methods, properties and fields that a class of ours defines."""
    fields = [f.name for f in dataclasses.fields(kind)] if dataclasses.is_dataclass(kind) else []
    ours = [c for c in kind.__mro__ if c.__module__.startswith(("helpers", "clinic"))]
    names = {*fields, *(name for c in ours for name in vars(c) if not name.startswith("_"))}
    methods = {name: getattr(kind, name, None) for name in sorted(names)}
    return {name: parameters(m) if inspect.isroutine(m) else None for name, m in methods.items()}


def options(command):
    """For a command, each flag or positional argument as [nargs, required, default]."""

    class Built(Exception):
        pass

    def stop(parser, arguments):
        raise Built(parser)

    with mock.patch.object(argparse.ArgumentParser, "parse_args", stop):
        try:
            resolve("helpers.cli.main")(command.split())
        except Built as built:
            [parser] = built.args
    for word in command.split():
        parser = parser._subparsers._group_actions[0].choices[word]
    return {
        name: [action.nargs, action.required, None if name.endswith("tff") else str(action.default)]
        for place, action in enumerate(parser._actions)
        for name in action.option_strings or [action.metavar or str(place)]
    }


def released_names():
    from helpers.paths import ROOT

    texts = [page.read_text() for page in ROOT.glob("docs/*.md")]
    for path in ROOT.glob("notebooks/*.ipynb"):
        texts.append("\n".join("".join(c["source"]) for c in json.loads(path.read_text())["cells"]))
    names = {f"helpers.{name}" for name in ALSO}
    names |= {f"helpers.{p}.{name}" for p in PACKAGES for name in resolve(f"helpers.{p}").__all__}
    for text in texts:
        for line in re.findall(r"^from helpers.*", text, re.M):
            [node] = ast.parse(line).body
            for alias in node.names:
                name = f"{node.module}.{alias.name}"
                names.add(name)
                if inspect.ismodule(module := resolve(name)) and node.module != "helpers.backend":
                    used = re.findall(rf"\b{alias.asname or alias.name}\.(\w+)", text)
                    names |= {f"{name}.{last}" for last in used if hasattr(module, last)}
    for name in ("helpers.plotting", "helpers.sokoban.diagnostics"):
        own = {k for k, v in vars(resolve(name)).items() if getattr(v, "__module__", "") == name}
        names |= {f"{name}.{last}" for last in own if not last.startswith("_")}
    return sorted(names)


def record_interface():
    from helpers.cli import COMMANDS
    from helpers.exercises import all_exercises

    names = {}
    for name in released_names():
        value = resolve(name)
        names[name] = parameters(value) if callable(value) else None
        if inspect.isclass(value):
            names |= {f"{name}:{member}": shape for member, shape in members(value).items()}
    commands = [*COMMANDS, "sokoban train", "sokoban solve", "sokoban export"]
    parts = {
        "names": names,
        "commands": {command: options(command) for command in commands},
        "exercises": {e.name: [e.lesson, e.points] for e in all_exercises().values()},
    }
    for part, entries in parts.items():
        lines = [f"{json.dumps(key)}: {json.dumps(value)}" for key, value in entries.items()]
        (HERE / f"{part}.json").write_text("{\n" + ",\n".join(lines) + "\n}\n")


def clients():
    rng = np.random.default_rng(0)
    return {
        name: {"x": rng.random((size, 3), np.float32), "y": rng.integers(4, size=size)}
        for name, size in [("00", 5), ("01", 2), ("é", 7)]
    }


def record_files():
    from helpers.course import lessons
    from helpers.exercises.solutions import SOLUTION
    from helpers.sokoban.generator import generate_grids

    from helpers import sokoban
    from helpers.hdf5 import write_clients

    write_clients(HERE / "clients.h5", clients(), compression="gzip")

    network = sokoban.build_network(channels=2, blocks=1)
    trainer = sokoban.Trainer(network, 3, make_levels=lambda _, d, seed: generate_grids(8, seed, 4))
    trainer.run_round()
    trainer.run_round()
    trainer.save(HERE / "checkpoint.npz")
    trainer.agent.save(HERE / "agent.npz")
    policy, value = trainer.agent.evaluate(sokoban.parse_level(LEVEL))
    (HERE / "opinion.json").write_text(json.dumps([*policy.values(), value]) + "\n")

    # A workspace as `clinic init` writes it, with each answer typed in.
    with (
        tempfile.TemporaryDirectory() as folder,
        zipfile.ZipFile(HERE / "workspace.zip", "w", zipfile.ZIP_DEFLATED) as archive,
    ):
        copies = {name: lessons.learner_copy(name, tff=True) for name in lessons.lesson_names()}
        for name, copy in copies.items():
            worked = {cell.id: cell.source for cell in lessons.worked(name).cells}
            for cell in copy.cells:
                if SOLUTION.search(worked.get(cell.id, "")):
                    cell.source = SOLUTION.sub(r"\g<body>", worked[cell.id])
        lessons.write_new(Path(folder), copies)
        for path in sorted(Path(folder).iterdir()):
            archive.write(path, path.name)


if __name__ == "__main__":
    record_interface()
    record_files()
