"""A list of students, and the patient that is each one's."""

import csv
import re
import unicodedata
import zlib
from pathlib import Path

MOST_BYTES = 1_000_000
FULL_NAME = ("student", "name", "fullname", "studentname")
PARTS_OF_A_NAME = (("firstname", "givenname"), ("lastname", "surname", "familyname"))
NOT_STUDENTS = ("pointspossible", "studenttest")  # rows of Canvas's gradebook
NOT_IN_A_FOLDER_NAME = re.compile(r'[\x00-\x1f\ufffd<>:"/\\|?*]|^\.|^solutions$|^.{100}', re.I)


def letters(text: str) -> str:
    """A name without its case, accents, spaces and punctuation."""
    return "".join(filter(str.isalnum, unicodedata.normalize("NFKD", text).casefold()))


def seed_of(student: str) -> int:
    """A student's patient. It depends on the name alone, so a roster can grow or be sorted."""
    return zlib.crc32(letters(student).encode()) % 1_000_000


def _names_in(lines: list[str]) -> list[str] | None:
    """The names in a table, if its first line is a header that says where they are."""
    rows = list(csv.reader(lines, delimiter=max(",;\t", key=lines[0].count)))
    header = [letters(title) for title in rows[0]]
    for wanted in ([FULL_NAME], PARTS_OF_A_NAME):
        columns = [next((header.index(t) for t in titles if t in header), -1) for titles in wanted]
        if min(columns) >= 0:
            if len(header) == 1:  # Nothing is split, so "Lovelace, Ada" needs no quotes.
                return [line.strip('" \n') for line in lines[1:]]
            return [" ".join(row[c] for c in columns if c < len(row)) for row in rows[1:]]
    return None


def read_roster(path: Path) -> list[str]:
    """The students in a file: one to a line, or a table with a column of names."""
    if path.stat().st_size > MOST_BYTES:
        raise ValueError(f"{path} is over {MOST_BYTES:,} bytes, which is too large for a roster.")
    try:
        text = path.read_text("utf-8-sig")
    except UnicodeDecodeError:
        raise ValueError(f'{path} is not UTF-8 text. Save it as "CSV UTF-8".') from None
    lines = [line for line in text.splitlines(True) if letters(line) and not line.startswith("#")]
    tables = (_names_in(lines[start:]) for start in range(min(len(lines), 5)))  # under a title
    names = next((table for table in tables if table is not None), None)
    if names is None:
        names = [line.strip('",; \t\n') for line in lines]
        if columns := [name for name in names if re.search(r"[;\t]|,(?! )|,.*,", name)]:
            raise ValueError(
                f"{path} has several columns, as in {columns[0]!r}, and no header that says which "
                'holds the names. Title it "name", or list one student to a line.'
            )
    students: dict[str, str] = {}
    for name in (unicodedata.normalize("NFC", " ".join(name.split())) for name in names):
        if NOT_IN_A_FOLDER_NAME.search(name) or not letters(name):
            raise ValueError(f"{path} has a student {name!r}, which cannot be a folder's name.")
        if letters(name) in students:
            raise ValueError(f"{path} lists {name!r} twice. Tell them apart, as with an initial.")
        if letters(name) not in NOT_STUDENTS:
            students[letters(name)] = name
    if not students:
        raise ValueError(f"{path} lists no student.")
    return list(students.values())
