"""Write the results, and never over what the instructor has changed in them by hand."""

import csv
import json
import re
from collections.abc import Iterable, Iterator, Sequence
from io import StringIO
from pathlib import Path

from clinic.grading.gradebook import number
from clinic.manifest import digest
from clinic.roster import read_table
from helpers._atomic import write_atomically

HEADER = ["student", "lesson", "exercise", "points", "max_points", "message"]


def printable(text: str) -> str:
    return "".join(c if c.isprintable() or c in "\u200c\u200d" else " " for c in text)


def cell(value: object) -> object:
    """Text on one line, which a spreadsheet will not take for a formula."""
    if not isinstance(value, str):
        return int(value) if isinstance(value, float) and value.is_integer() else value
    return re.sub(r"^(?=\s*[=+@-])", "'", printable(value)[:1000])


def as_csv(header: Sequence[str], rows: Iterable[Sequence]) -> bytes:
    csv.writer(text := StringIO()).writerow(map(cell, header))
    csv.writer(text, quoting=csv.QUOTE_NONNUMERIC).writerows(map(cell, row) for row in rows)
    return text.getvalue().encode("utf-8-sig")  # Excel reads UTF-8 only after a byte-order mark.


def _fingerprint(row: Sequence) -> str:
    """The same for a row before and after a spreadsheet has saved it."""
    return digest(re.sub(r"\W", "", "".join(str(cell(value)) for value in row)))


def _record(out: Path) -> tuple[Path, dict[str, list[str]]]:
    """The hidden file that says what the grader wrote. Anything else is the instructor's."""
    path = out.with_name(f".{out.name}.written")
    return path, json.loads(path.read_bytes()) if path.exists() else {}


def changed_rows(out: Path) -> dict[tuple[str, str], list]:
    """The rows of marks that were changed by hand, by student and exercise."""
    if not out.exists() or not out.stat().st_size:
        return {}
    (rows, header, _), ours, changed = read_table(out), _record(out)[1].get("rows"), {}
    if header.cells[:6] != HEADER:
        raise ValueError(f"{out} is not a file of marks. Choose another name for --out.")
    for row in (row for row in rows if row.line > header.line and row[3]):
        if (points := number(row[3])) is None:
            raise ValueError(f"{out}: line {row.line} has {row[3]!r} for its number of points.")
        cells = [row[0], row[1], row[2], points, number(row[4]), row[5]]
        fits_its_message = points == (cells[4] if row[5].startswith("passed.") else 0)
        if not (fits_its_message if ours is None else _fingerprint(cells) in ours):
            changed[row[0], row[2]] = cells
    return changed


def write(out: Path, files: dict[str, bytes], our_rows: list[list]) -> Iterator[str]:
    """Write files beside `out`, remove ours that are left from before, and name those kept."""
    record, before = _record(out)
    now = {name: [digest(data.hex())] for name, data in files.items()}
    now["rows"] = list(map(_fingerprint, our_rows))
    # Until all is written, either version of a file is ours, so an interruption loses nothing.
    both = {name: before.get(name, []) + now.get(name, []) for name in before | now}
    write_atomically(record, json.dumps(both))
    ours = "".join(path.read_text() for path in out.parent.glob(".*.written"))  # of any grading
    for name in sorted(both.keys() - {"rows"}):
        (path := out.parent / name).parent.mkdir(exist_ok=True)
        if path == out or not path.exists() or digest(path.read_bytes().hex()) in ours:
            write_atomically(path, files[name]) if name in files else path.unlink(missing_ok=True)
        elif name in files and now[name] != before.get(name):
            write_atomically(beside := path.with_stem(f"{path.stem}.new"), files[name])
            yield f"{path} was changed by hand, and is kept. The new version is {beside.name}."
        else:
            yield f"{path} was changed by hand, and is kept. Only {out.name} changes a mark."
    write_atomically(record, json.dumps(now))
