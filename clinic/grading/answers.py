"""Which names a notebook's statements set and read, and so which cells an answer needs."""

import ast
import re
import symtable
import warnings
from collections.abc import Container, Iterable, Iterator
from contextlib import suppress
from typing import NamedTuple

from IPython.core.inputtransformer2 import TransformerManager

STATEMENT = re.compile(r"^(?:@.*\n)*(?!el(?:se|if)\b|except\b|finally\b)[^\W\d]", re.M)


class Statement(NamedTuple):
    code: str
    kind: str  # "import", "definition" or "other"
    sets: set[str]
    reads: set[str]
    cell: int


def pieces(source: str) -> list[str]:
    """A cell that does not run, cut wherever a line starts a statement."""
    starts = sorted({0, *(found.start() for found in STATEMENT.finditer(source))})
    return [source[a:b] for a, b in zip(starts, [*starts[1:], None], strict=True)]


def _nodes(source: str) -> list[ast.stmt]:
    for reading in (str, TransformerManager().transform_cell):
        with suppress(Exception):  # Python and IPython have many ways to refuse a text.
            return ast.parse(reading(re.sub(r"^%%(time|capture).*|^%time ", "", source))).body
    if len(parts := pieces(source)) > 1:
        return [node for part in parts for node in _nodes(part)]
    broken = re.search(r"def\s+([A-Za-z_]\w*)", source, re.A)
    return ast.parse(f"def {broken[1]}(): ..." if broken else "").body


def _globals(table: symtable.SymbolTable) -> Iterator[str]:
    yield from (s.get_name() for s in table.get_symbols() if s.is_global() and s.is_referenced())
    for child in table.get_children():
        yield from _globals(child)


def statements(sources: Iterable[str]) -> list[Statement]:
    """The top-level statements of a notebook's code cells, in order."""
    found = []
    for cell, source in enumerate(sources):
        with warnings.catch_warnings(action="ignore"), suppress(Exception):
            for node in _nodes(source):
                table = symtable.symtable(code := ast.unparse(node), "<cell>", "exec")
                sets = {s.get_name() for s in table.get_symbols() if s.is_local()}
                reads = set(_globals(table)) | (sets if isinstance(node, ast.AugAssign) else set())
                kind = "definition" if isinstance(node, ast.FunctionDef | ast.ClassDef) else "other"
                kind = "import" if isinstance(node, ast.Import | ast.ImportFrom) else kind
                found.append(Statement(code, kind, sets, reads, cell))
    return found


def cells_checking(name: str, code: list[Statement]) -> list[int]:
    call = re.compile(rf"(?<![\w.])(?:check\(|assert_passes\('){name}\b")
    return [s.cell for s in code if s.kind == "other" and call.search(s.code)]


def needs(name: str, cell: int, code: list[Statement], whole: Container = ()) -> list[Statement]:
    """The statements behind a name, as `cell` leaves it.

    A cell in `whole` also brings the statements above one that is needed, which must run first,
    and those below a value, which may fill it.
    """
    checked = next((at for at in cells_checking(name, code) if at >= cell), cell)
    defined, called = (sum(s.cell <= at for s in code) for at in (cell, checked))
    waiting, found = [(name, defined)], set[int]()
    while waiting:
        wanted, moment = waiting.pop()
        setters = [i for i, s in enumerate(code) if wanted in s.sets]
        for nearest in [i for i in setters if i < moment][-1:] or setters[:1]:
            if code[nearest].kind == "import":  # A later cell that imports it again adds nothing.
                nearest = next(i for i in setters if code[i].kind == "import")
            at, last = code[nearest].cell, len(code) if code[nearest].kind == "other" else nearest
            beside = [i for i, s in enumerate(code[:last]) if s.cell == at and at in whole]
            for i in {nearest, *beside} - found:  # A function looks names up when it is called.
                when = called if code[i].kind == "definition" else i
                waiting += [(read, when) for read in code[i].reads]
                found.add(i)
    return [code[i] for i in sorted(found)]


def borrowed(name: str, cell: int, code: list[Statement]) -> set[str]:
    """What an answer takes from the course's packages, apart from their data and plotting."""
    needed, found = needs(name, cell, code), set[str]()
    reads = {name, *(read for statement in needed for read in statement.reads)}
    for s in needed:
        if packages := re.findall(r"\b(?:import|from) ((?:helpers|clinic)\b[\w.]*)", s.code):
            found |= s.sets & reads if s.kind == "import" else set(packages)
    return found - {"plotting", "helpers.plotting", "helpers.data"}
