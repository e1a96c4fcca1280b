"""What grading writes: the marks, totals by student, the hardest exercises, and feedback."""

import csv
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path

from clinic.grading.marking import Grades, Mark

LONGEST_CELL = 1000  # characters


def written(out: Path) -> list[Path]:
    beside = ("totals.csv", "hardest.csv", "feedback")
    return [out, *(out.with_name(f"{out.stem}-{name}") for name in beside)]


def _printable(text: str) -> str:
    return "".join(c if c.isprintable() or c in "\u200c\u200d" else " " for c in text)


def _cell(value: object) -> object:
    """Text on one line, which a spreadsheet will not take for a formula."""
    if not isinstance(value, str):
        return value
    text = _printable(value)[:LONGEST_CELL]
    return f"'{text}" if text.lstrip().startswith(("=", "+", "-", "@")) else text


def _write_csv(path: Path, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    # Excel reads UTF-8 only after a byte-order mark.
    with open(path, "w", newline="", encoding="utf-8-sig") as file:
        writer = csv.writer(file, quoting=csv.QUOTE_NONNUMERIC)
        csv.writer(file).writerow(map(_cell, header))
        writer.writerows(map(_cell, row) for row in rows)


def _remarks(mark: Mark) -> list[str]:
    return [f"FLAGGED: {flag}." for flag in mark.flags] + [mark.note] * bool(mark.note)


def _verdict(mark: Mark) -> str:
    return mark.result.message if mark.result.status == "failed" else f"{mark.result.status}."


def _by_student(marks: list[Mark]) -> dict[str, list[Mark]]:
    grouped = defaultdict(list)
    for mark in marks:
        grouped[mark.student].append(mark)
    return grouped


def hardest(marks: list[Mark]) -> list[tuple[str, str, int, int, int, str]]:
    """Lesson, exercise, passed, failed, not attempted, commonest failure; fewest passes first."""
    rows = []
    for exercise in dict.fromkeys(mark.exercise for mark in marks):
        results = [mark.result for mark in marks if mark.exercise == exercise]
        count = Counter(result.status for result in results)
        failures = Counter(result.message for result in results if result.status == "failed")
        commonest = max(failures, key=failures.__getitem__, default="")
        tally = count["passed"], count["failed"], count["not attempted"]
        rows.append((exercise.lesson, exercise.name, *tally, commonest))
    return sorted(rows, key=lambda row: row[2] / sum(row[2:5]))


def _totals(marks: list[Mark], most: dict[str, int]) -> dict[str, float]:
    """A student's points by lesson. Those for another edition are scaled to the class's maximum."""
    totals = {}
    for lesson in most:
        own = [mark for mark in marks if mark.exercise.lesson == lesson]
        share = sum(m.points for m in own) / (sum(m.exercise.points for m in own) or 1)
        totals[lesson] = _number(share * most[lesson])
    return totals


def _number(points: float) -> float:
    return round(points) if round(points, 2) == round(points) else round(points, 2)


def _remarks_on(student: str, marks: list[Mark], grades: Grades) -> list[str]:
    """What a student's marks do not show: the files left out, and the lessons that were scaled."""
    files = defaultdict(list)
    for file, reason in grades.left_out[student].items():
        files[reason].append(file)
    lines = [f"Not graded: {', '.join(names)} ({reason})." for reason, names in files.items()]
    for lesson, most in grades.most.items():
        if (own := sum(m.exercise.points for m in marks if m.exercise.lesson == lesson)) != most:
            lines.append(f"{lesson} is of another edition: its {own} points are scaled to {most}.")
    return lines


def _feedback(student: str, marks: list[Mark], grades: Grades) -> str:
    points = _number(sum(_totals(marks, grades.most).values()))
    lines = [f"{student}: {points} of {sum(grades.most.values())} points"]
    for mark in marks:
        exercise = mark.exercise
        lines += ["", f"{exercise.lesson}, {exercise.name}: {mark.points} of {exercise.points}"]
        details = [f"{label}: {value}" for label, value in mark.result.details.items()]
        lines += [
            f"  {line}"[: 2 * LONGEST_CELL] for line in (_verdict(mark), *details, *_remarks(mark))
        ]
    lines += ["", *_remarks_on(student, marks, grades)]
    return "\n".join(map(_printable, lines)).rstrip() + "\n"


def write_all(grades: Grades, out: Path) -> None:
    _, totals_file, hardest_file, folder = written(out)
    _write_csv(
        out,
        ["student", "lesson", "exercise", "points", "max_points", "message"],
        (
            (m.student, m.exercise.lesson, m.exercise.name, m.points, m.exercise.points)
            + (" ".join([_verdict(m), *_remarks(m)]),)
            for m in grades.marks
        ),
    )
    students, rows = _by_student(grades.marks), []
    for student, own in students.items():
        totals, flagged = _totals(own, grades.most).values(), sum(bool(m.flags) for m in own)
        rows.append([student, _number(sum(totals)), sum(grades.most.values()), flagged, *totals])
    header = ["student", "points", "max_points", "flagged", *grades.most]
    _write_csv(totals_file, header, rows)
    header = ["lesson", "exercise", "passed", "failed", "not_attempted", "commonest_failure"]
    _write_csv(hardest_file, header, hardest(grades.marks))
    folder.mkdir(exist_ok=True)
    for earlier in folder.glob("*.txt"):  # The instructor's own files here stay.
        if re.match(rb".*: [\d.]+ of \d+ points\r?\n", earlier.read_bytes()):
            earlier.unlink()
    for student, own in students.items():
        path = folder / (re.sub(r'[<>:"/\\|?*]', "_", _printable(student))[:80] + ".txt")
        while path.exists():  # Two names may differ only in what a file's name cannot hold.
            path = path.with_stem(f"{path.stem}_")
        path.write_text(_feedback(student, own, grades), encoding="utf-8")


def summary(grades: Grades, out: Path, remarks: Iterable[str]) -> str:
    students, most = _by_student(grades.marks), sum(grades.most.values())
    lines = [
        f"Graded {len(students)} students, out of {most} points.",
        f"Taken as set: {', '.join(grades.most)}. Choose other lessons with --lessons.",
        "The hardest exercises:",
    ]
    for lesson, name, passed, failed, untried, _ in hardest(grades.marks)[:3]:
        lines.append(f"  {name} ({lesson}): {passed} of {passed + failed + untried} passed")
    for student, own in students.items():
        flags = dict.fromkeys(f"FLAGGED in {m.exercise.lesson}: {f}." for m in own for f in m.flags)
        lines += [f"{student}: {line}" for line in (*flags, *_remarks_on(student, own, grades))]
    lines += [*remarks, f"Wrote {', '.join(map(str, written(out)))}"]
    return "\n".join(map(_printable, lines))
