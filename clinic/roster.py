"""Who is in a class: names and ids, from a learning system's export or from a typed list."""

import csv
import re
import unicodedata
import zlib
from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass, field
from functools import cached_property
from io import StringIO
from itertools import pairwise, permutations
from pathlib import Path

import chardet

MOST_BYTES = 20_000_000
# A list of names is too short to tell code pages apart, so only the commonest one is here.
ENCODINGS = "utf-8 utf-8-sig utf-16 utf-16-le utf-16-be cp1252".split()
GARBLED = re.compile(r"[\x00-\x1f\ufffd¡-©±-³¹¼-¿×÷ƒ†‡ˆ‰˜]|[À-ÿ]{4}")  # as another one looks
TITLES = {  # What a column holds, by its title. The ids come in the order of preference.
    "name": "(student|participant|learner)s?|(students?|participant|full|display)?names?",
    "first": "(first|given|fore)names?|first",
    "last": "(last|family|sur)name|last",
    "username": "username|sisloginid|login|netid",
    "number": "sisuserid|student(id|number|no)|idnumber",
    "id": "id|userid",
    "email": "(student)?email(address)?",
    "moodle": "identifier",
}
NOT_A_STUDENT = re.compile(
    r"#.*|points possible|student,? test|test student|.*_previewuser|\d+ students"
    r"|(grand )?(totals?|sum|average|mean|count)( students)?\W*(\d.*)?",
    re.I,
)


def words(text: str) -> tuple[str, ...]:
    """The words of a text, without their capitals, accents and punctuation."""
    plain = re.sub("[\u0300-\u036f'’]", "", unicodedata.normalize("NFKD", text).casefold())
    return tuple("".join(c if unicodedata.category(c)[0] in "LMN" else " " for c in plain).split())


@dataclass(frozen=True)
class Student:
    name: str
    ids: dict[str, str] = field(default_factory=dict, hash=False)  # by kind, such as "canvas"

    @cached_property
    def words(self) -> tuple[str, ...]:
        return words(" ".join(self.name.split(",", 1)[::-1]))  # "Lee, Ann" is "Ann Lee".

    @cached_property
    def spellings(self) -> set[str]:
        """Two or more of its words, joined in any order."""
        return {"".join(p) for n in range(2, 6) for p in permutations(self.words[:6], n)}

    @property
    def id(self) -> str:
        return next((self.ids[kind] for kind in ("canvas", *TITLES) if kind in self.ids), "")

    @cached_property
    def seeds(self) -> list[int]:
        """The number of their patients, then those that version 0.1 made from their name."""
        names = ["".join(self.words), "".join(words(self.name))]
        keys = [self.id or names[0], *("".join(filter(str.isalnum, name)) for name in names)]
        return [zlib.crc32(key.encode(errors="replace")) % 1_000_000 for key in keys]

    def can_be_told_from(self, other: "Student") -> bool:
        """Whether both have one kind of id. Moodle's do not count: each assignment has its own."""
        return bool(self.ids.keys() & other.ids.keys() - {"moodle"})

    def among(self, others: Collection["Student"]) -> list["Student"]:
        """Who this may be. Ids decide, and names count only where there is no id to compare."""
        if by_id := [other for other in others if self.ids.items() & other.ids.items()]:
            return by_id
        rest, joined = [s for s in others if not self.can_be_told_from(s)], "".join(self.words)
        alike = [s for s in rest if joined in s.spellings or "".join(s.words) in self.spellings]
        return [s for s in rest if s.words == self.words] or alike


def labels(students: Collection[Student]) -> dict[Student, str]:
    """A different name for each student, which can also name a file."""
    namesakes, found = Counter(words(s.name) for s in students), {}
    taken = {"", "solutions"}
    for student in students:
        suffix = f" ({student.id})" if student.id and namesakes[words(student.name)] > 1 else ""
        label = re.sub(r'[\x00-\x1f<>:"/\\|?*]|^\.', "_", student.name[:50] + suffix[:40])
        while label.casefold() in taken:
            label += "_"
        taken.add(label.casefold())
        found[student] = label
    return found


@dataclass(eq=False)
class Row:
    line: int
    cells: list[str]
    text: str  # exactly as in the file
    separator: str

    def __getitem__(self, column: int) -> str:
        return " ".join(self.cells[column].split()) if column < len(self.cells) else ""

    def columns(self) -> dict[str, int]:
        """What it says that the columns hold, if it is a header."""
        titles = ["".join(words(cell.replace("#", "number"))) for cell in self.cells[:20]]
        pairs = ((kind, at) for at in reversed(range(len(titles))) for kind in TITLES)
        found = {kind: at for kind, at in pairs if re.fullmatch(TITLES[kind], titles[at])}
        if "id" in found and (titles[0] == "student" or "sisloginid" in titles):
            found["canvas"] = found.pop("id")
        if "last" in found and "name" in found:  # "Name, Surname" has given names under "Name".
            found.setdefault("first", found.pop("name"))
        if found.keys() & {"name", "first", "moodle"}:
            return {} if NOT_A_STUDENT.fullmatch(self.text.strip("#\r\n")) else found
        # In any language, Moodle's worksheet has "Last modified (submission)" and "... (grade)".
        starts = Counter(cell.split("(")[0] for cell in self.cells if re.search(r"\(\D+\)$", cell))
        return {"moodle": 0, "name": 1} if 2 in starts.values() else {}


def read_table(path: Path) -> tuple[list[Row], Row, str]:
    """A table's rows, its header, and its encoding. The header shows which separator it has."""
    if path.stat().st_size > MOST_BYTES:
        raise ValueError(f"{path} is too large: the limit is {MOST_BYTES:,} bytes.")
    data, tables = path.read_bytes(), dict[str, list[Row]]()
    found = chardet.detect(data, max_bytes=MOST_BYTES, include_encodings=ENCODINGS)
    csv.field_size_limit(MOST_BYTES)  # Moodle's worksheet holds whole essays.
    try:
        lines = StringIO(data.decode(encoding := found["encoding"] or "ascii"), "").readlines()
        for separator in ",;\t":
            reader, end = csv.reader(lines or [""], delimiter=separator), 0
            for cells in reader:
                start, end = end, reader.line_num
                row = Row(start + 1, cells, "".join(lines[start:end]), separator)
                tables.setdefault(separator, []).append(row)
    except (UnicodeError, csv.Error):
        raise ValueError(f'{path} is not a table in plain text. Save it as "CSV UTF-8".') from None
    tops = {row: len(row.columns()) for rows in tables.values() for row in rows[:30]}
    header = max(tops, key=lambda row: (tops[row], tops[row] and sum(map(bool, row.cells))))
    return tables[header.separator], header, encoding


def _refuse_unless_names(path: Path, rows: list[Row]) -> None:
    """With no header, every line must plainly be one name."""
    gaps = [below.line - above.line for above, below in pairwise(rows)]
    digits = [bool(re.search(r"[\d:]", row.text)) for row in rows]
    odd = [row for row in rows if re.search(r"[;\t]|[, ].*@|,[^ ]|,.*[,\d]|^\d+\W* ", row.cells[0])]
    if gaps and (digits[0] > any(digits[1:]) or gaps[0] > max(gaps[1:], default=gaps[0])):
        odd = rows  # The first line stands apart, as a title does.
    if odd:
        raise ValueError(
            f"{path} has no header, and line {odd[0].line}, {odd[0][0][:60]!r}, may be a title or "
            'hold more than a name. Put a header above the students, such as "Name" or "Name,ID".'
        )


def students_in(path: Path, rows: list[Row], header: Row) -> dict[Student, Row]:
    columns, found, seen = header.columns(), {}, set()
    rows = [row for row in rows if words(row.text) and (row.line > header.line or not columns)]
    for row in rows if len(header.cells) == 1 or not columns else []:  # "Lee, Ann" needs no quotes.
        row.cells = [row.text.replace('"', "").strip(",; \t\r\n")]
    if not columns:
        _refuse_unless_names(path, [row for row in rows if not NOT_A_STUDENT.fullmatch(row[0])])
    for row in rows:
        cells = {kind: row[at] for kind, at in (columns or {"name": 0}).items()}
        name = " ".join(filter(None, (cells.pop(kind, "") for kind in ("first", "name", "last"))))
        ids = {k: v.casefold().removesuffix(".0") for k, v in cells.items() if words(v)}
        if "moodle" in ids:  # as in "Participant 44", which is all that blind marking shows
            name, ids["moodle"] = name or cells["moodle"], re.sub(r"^\D+(?=\d)", "", ids["moodle"])
        student = Student(unicodedata.normalize("NFC", name.replace('"', "")), ids)
        is_header = bool(columns) and row.columns().items() >= columns.items()
        is_other = not (name or ids) or NOT_A_STUDENT.fullmatch(name) or "total" in ids.values()
        if is_header or is_other or ids and student in found:  # They may be in two sections.
            continue
        where, key = f"{path}: line {row.line}", student.id or student.words
        if GARBLED.search(name):
            raise ValueError(f'{where} has a garbled name. Save the file as "CSV UTF-8".')
        if any(row.cells[len(header.cells) or 1 :]):
            raise ValueError(f"{where} has more cells than the header. Put commas inside quotes.")
        if not student.words:
            raise ValueError(f"{where} has no name.")
        if key in seen:
            raise ValueError(f"{where} lists {student.id or name!r} a second time. Use unique IDs.")
        found[student] = row
        seen.add(key)
    if not found:
        raise ValueError(f"{path} lists no student.")
    return found


def read_roster(path: Path) -> list[Student]:
    return list(students_in(path, *read_table(path)[:2]))
