"""Which names a notebook's cells set and read. Nothing here runs them, or decides a mark.

It tells the grader which of the course's own cells an answer leans on, so that the rest can be
skipped, and what an answer borrows from the course.
"""

import ast
import re
import symtable
import warnings
import zlib
from collections.abc import Container, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import lru_cache

from IPython.core.inputtransformer2 import TransformerManager

STATEMENT = re.compile(r"^(?:@.*\n)*(?!el(?:se|if)\b|except\b|finally\b)[^\W\d]", re.M)


@dataclass(frozen=True)
class Statement:
    code: str
    kind: str  # "import", "definition" or "other"
    sets: set[str]
    reads: set[str]
    cell: int = 0


def fingerprint(source: str) -> str:
    """The same for two cells that differ only in comments and empty lines."""
    lines = (line.partition("#")[0].rstrip() for line in source.splitlines())
    return f"{zlib.crc32(ascii([line for line in lines if line]).encode()):08x}"


def pieces(source: str) -> list[str]:
    """A cell that does not run, cut wherever a line starts a statement."""
    starts = sorted({0, *(found.start() for found in STATEMENT.finditer(source))})
    return [source[a:b] for a, b in zip(starts, [*starts[1:], None], strict=True)]


def _nodes(source: str) -> Iterator[ast.stmt]:
    for reading in (str, TransformerManager().transform_cell):
        with suppress(Exception):  # Python and IPython have many ways to refuse a text.
            for node in ast.parse(reading(source)).body:
                match node:  # IPython makes `%%time` and its kin a call, with the code as text.
                    case ast.Expr(ast.Call(ast.Attribute(attr=a), [*_, ast.Constant(str(code))])):
                        yield from _nodes(code) if a.endswith("_magic") else [node]
                    case _:
                        yield node
            return
    if len(parts := pieces(source)) > 1:
        yield from (node for part in parts for node in _nodes(part))
    elif broken := re.search(r"def\s+([A-Za-z_]\w*)", source, re.A):
        yield from ast.parse(f"def {broken[1]}(): ...").body


def _globals(table: symtable.SymbolTable) -> Iterator[str]:
    yield from (s.get_name() for s in table.get_symbols() if s.is_global() and s.is_referenced())
    for child in table.get_children():
        yield from _globals(child)


@lru_cache(5000)
def _statements(source: str) -> list[Statement]:
    found = []
    with warnings.catch_warnings(action="ignore"), suppress(Exception):
        for node in _nodes(source):
            code = ast.unparse(node)
            table = symtable.symtable(code, "<cell>", "exec")
            sets = {s.get_name() for s in table.get_symbols() if s.is_assigned() or s.is_imported()}
            reads = set(_globals(table)) | (sets if isinstance(node, ast.AugAssign) else set())
            kind = "definition" if isinstance(node, ast.FunctionDef | ast.ClassDef) else "other"
            if isinstance(node, ast.Import | ast.ImportFrom):
                kind, sets = "import", sets or {"*"}
            found.append(Statement(code, kind, sets, reads))
    return found


def statements(sources: Iterable[str]) -> list[Statement]:
    """The top-level statements of a notebook's code cells, in order."""
    return [replace(s, cell=at) for at, source in enumerate(sources) for s in _statements(source)]


def cells_checking(name: str, code: list[Statement]) -> list[int]:
    call = re.compile(rf"(?<![\w.])(?:check\(|assert_passes\('){name}\b")
    return [s.cell for s in code if s.kind == "other" and call.search(s.code)]


def needs(
    name: str,
    cell: int,
    code: list[Statement],
    whole: Container[int] = (),
    also: Iterable[str] = (),
) -> list[Statement]:
    """The statements behind the answer that `cell` defines, and behind the names in `also`.

    A cell in `whole` also brings the statements above one that is needed, which must run first,
    and those below a value, which may fill it.
    """
    checked = next((at for at in cells_checking(name, code) if at >= cell), cell)
    defined, called = (sum(s.cell <= at for s in code) for at in (cell, checked))
    waiting, found = [(name, defined), *((other, called) for other in also)], set()
    while waiting:
        wanted, moment = waiting.pop()
        setters = [i for i, s in enumerate(code) if wanted in s.sets]
        setters = setters or [i for i, s in enumerate(code) if "*" in s.sets]
        for nearest in [i for i in setters if i < moment][-1:] or setters[:1]:
            if code[nearest].kind == "import":  # A later cell that imports it again adds nothing.
                nearest = next(i for i in setters if code[i].kind == "import")
            at, last = code[nearest].cell, len(code) if code[nearest].kind == "other" else nearest
            beside = [i for i, s in enumerate(code[:last]) if s.cell == at and at in whole]
            for i in [nearest, *beside]:
                if i not in found:  # A function looks its names up when it is called.
                    when = called if code[i].kind == "definition" else i
                    waiting += [(read, when) for read in code[i].reads]
                found.add(i)
    return [code[i] for i in sorted(found)]


def course_names(code: Iterable[Statement]) -> set[str]:
    """The names that some code takes from the course's own packages."""
    nodes = [node for statement in code for node in ast.walk(ast.parse(statement.code))]
    origins: dict[str, str] = {}
    for node in nodes:
        if isinstance(node, ast.ImportFrom):
            origins |= {a.asname or a.name: f"{node.module}.{a.name}" for a in node.names}
        elif isinstance(node, ast.Import):
            origins |= {a.asname: a.name for a in node.names if a.asname}
    used = {origins.get("*", "")}
    inner = {node.value for node in nodes if isinstance(node, ast.Attribute)}
    for node in nodes:
        if isinstance(node, ast.Name | ast.Attribute) and node not in inner:
            first, dot, rest = ast.unparse(node).partition(".")
            used.add(origins.get(first, first) + dot + rest)
        elif isinstance(node, ast.Constant) and isinstance(node.value, str):
            used.add(node.value)  # as in import_module("helpers.windows")
    ours = re.compile(r"(helpers\.(?!backend|data|plotting)|clinic\.)[\w.*]+")
    return set(filter(ours.fullmatch, used))
