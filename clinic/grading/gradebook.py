"""Put marks into a copy of the gradebook that Canvas, Moodle or Blackboard exported."""

import re
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from clinic.roster import Row, Student, read_table, students_in, words

BLACKBOARD = re.compile(r".+ \[[^:]+: ([\d.,]+) [^][]*\] ?\|\d+")  # Title [Total Pts: 5 Score] |12
WHAT_TO_EXPORT = "Make one, then export the gradebook again, or in Moodle its grading worksheet"


def number(text: str) -> float | None:
    return float(text.replace(",", ".")) if re.fullmatch(r"\d+([.,]\d+)?", text) else None


def _put(row: Row, column: int, value: str) -> None:
    """Change one cell, and no other character of the file."""
    cell = rf'(?:"(?:[^"]|"")*+"|[^{row.separator}\r\n]*+)'
    if not (found := re.match(rf"(?:{cell}{row.separator}){{{column}}}({cell})", row.text)):
        raise ValueError(f"Line {row.line} of the gradebook has fewer cells than its header.")
    value = f'"{value}"' if found[1].startswith('"') or row.separator in value else value
    row.text = row.text[: found.start(1)] + value + row.text[found.end(1) :]


class Gradebook:
    def __init__(self, path: Path, lessons: list[str], title: str | None, summary: Path) -> None:
        self.name = f"gradebook{path.suffix or '.csv'}"  # of the copy
        self.rows, header, self.encoding = read_table(path)
        self.students = students_in(path, self.rows, header)
        most = self._maxima(header)
        titles = {at: " ".join(words(re.split(r" \[| \(\d+\)$", header[at])[0])) for at in most}
        # Without a title: the one that names a lesson, or the only one, or the only empty one.
        names = [" ".join(words(lesson)[1:] or [lesson]) for lesson in lessons]
        names += [f"lesson 0?{re.escape(lesson[:2].removeprefix('0'))}" for lesson in lessons]
        named = [at for at in most if re.search(rf"\b({'|'.join(names)})\b", titles[at])]
        empty = [at for at in most if all(number(r[at]) is None for r in self.students.values())]
        earlier = summary.read_text("utf-8") if summary.exists() else ""
        if any(repr(header[at]) in earlier for at in most if at not in empty):
            empty = []  # The column that we filled last time is full, and these are later weeks'.
        chosen = named or [at for at in most if at in empty or len(most) == 1]
        if title:
            chosen = [at for at in most if words(title) in (words(titles[at]), words(header[at]))]
        if len(chosen) != 1:
            listed = ", ".join(repr(header[at]) for at in most) or f"none. {WHAT_TO_EXPORT}"
            raise ValueError(f"Name the assignment with --column. Those in {path} are: {listed}.")
        self.column, self.title, self.most = chosen[0], header[chosen[0]], most[chosen[0]]

    def _maxima(self, header: Row) -> dict[int, str]:
        """The columns that take marks, each with its maximum."""
        rows, found = list(self.students.values()), {}
        possible = next((row for row in self.rows if row[0] == "Points Possible"), header)
        for at, title in enumerate(header.cells):
            if "moodle" in header.columns():  # In any language, the maximum follows the grade.
                is_maximum = all(re.fullmatch(r"\d+[.,]\d\d", row[at]) for row in rows)
                if is_maximum or words(title) == ("maximum", "grade"):
                    found = {at - 1: rows[0][at]}
            elif re.search(r" \(\d+\)$", title) and possible[at] != "(read only)":
                found[at] = possible[at]
            elif match := BLACKBOARD.fullmatch(title):
                found[at] = match[1]
        return found

    def fill(self, totals: dict[Student, float | None], most: int) -> Iterator[str]:
        """Write the totals into the rows, and say what the instructor should know."""
        theirs, left = number(self.most) or most, dict(self.students)
        yield f"The marks are in the gradebook's column {self.title!r}."
        if theirs != most:
            yield f"Its maximum is {theirs:g} and ours is {most}, so the marks in it are scaled."
        rows = {student: student.among(self.students) for student in totals}
        claims = Counter(other for found in rows.values() for other in found)
        for student, found in rows.items():
            mark = round((totals[student] or 0) * theirs / most, 2)
            by_id = any(student.ids.items() & other.ids.items() for other in found)
            is_clear = len(found) == 1 and (by_id or claims[found[0]] == 1)
            if not (row := left.pop(found[0], None) if is_clear else None):
                yield f"{student.name}: no row of the gradebook is clearly theirs. Enter {mark:g}."
            elif (before := row[self.column]) in ("EX", "N/A"):
                yield f"{student.name}: the gradebook says {before}, which is left as it is."
            else:
                _put(row, self.column, f"{mark:g}".replace(".", "," if "," in self.most else "."))
                if number(before) not in (None, mark):
                    yield f"{student.name}: the gradebook had {before}, and now has {mark:g}."
        if left:
            yield f"No mark was entered for: {'; '.join(student.name for student in left)}."

    def __bytes__(self) -> bytes:
        return "".join(row.text for row in self.rows).encode(self.encoding)
