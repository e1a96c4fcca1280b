"""What grading reports: the marks, totals, the hardest exercises, feedback, and a summary."""

import re
from collections import Counter, defaultdict
from pathlib import Path
from textwrap import shorten

from clinic.exercises import Result
from clinic.grading import results
from clinic.grading.gradebook import Gradebook
from clinic.grading.marking import Mark
from clinic.grading.students import HandIn
from clinic.roster import Student

# What would bury a sentence or change from run to run: our folders, addresses, rows of numbers.
CLUTTER = r"""[^\s'"(]*clinic-\w+[/\\][^\s'"]*|(?<= at )0x\w+|(?:-?\d[\d.e+-]*[][\s,()]+){9,}"""
TOTALS = ["student", "points", "max_points", "flagged"]
HARDEST = ["lesson", "exercise", "passed", "failed", "not_attempted", "commonest_failure"]


def _tidy(text: str) -> str:
    return shorten(re.sub(CLUTTER, "...", results.printable(text[:2000])), 500, placeholder=" ...")


def verdict(result: Result) -> str:
    is_plain = result.status in ("passed", "not attempted")
    return f"{result.status}." if is_plain else _tidy(result.message)


def _total(marks: list[Mark]) -> float | None:
    known = [mark.points for mark in marks if mark.points is not None]
    return sum(known) if known else None


def _hardest(marks: list[Mark]) -> list[list]:
    rows = []
    for exercise in dict.fromkeys(mark.exercise for mark in marks):
        own = [mark.result for mark in marks if mark.exercise is exercise]
        failures = Counter(verdict(result) for result in own if result.status == "failed")
        counts = [sum(map(bool, own)), failures.total()]
        commonest = max(failures, key=failures.__getitem__, default="")
        rows.append([exercise.lesson, exercise.name, *counts, len(own) - sum(counts), commonest])
    return sorted(rows, key=lambda row: row[2])


def _left_out(student: HandIn) -> list[str]:
    files, graded = defaultdict[str, dict](dict), {mark.file for mark in student.marks}
    for file in (file for file in student.files if file.parts[-1] and file not in graded):
        is_set = any(mark.exercise.lesson == file.manifest.lesson for mark in student.marks)
        other = "another notebook for its lesson counts" if is_set else "its lesson was not set"
        files[file.problem or other][str(file)] = None
    return [f"Not graded: {_tidy(', '.join(files[why]))} ({_tidy(why)})." for why in files]


def _feedback(student: HandIn, most: int) -> bytes:
    """What a student may be sent. Flags, which may name another student, are no part of it."""
    lines = [f"{student.student.name}: {_total(student.marks):g} of {most} points"]
    for mark in student.marks:
        exercise, details, points = mark.exercise, mark.result.details, mark.points or 0
        lines += ["", f"{exercise.lesson}, {exercise.name}: {points:g} of {exercise.points}"]
        lines.append(f"  {'Your instructor set this.' if mark.overruled else verdict(mark.result)}")
        if not mark.overruled and all(len(value) < 100 for value in details.values()):
            lines += [f"  {label}: {_tidy(value)}" for label, value in details.items()]
    return "\n".join(map(results.printable, [*lines, "", *_left_out(student), ""])).encode()


def _flags(student: HandIn, mark: Mark) -> list[str]:
    taken = [f"it uses the course's own {mark.result.footnote}"] if mark.result.footnote else []
    return [f"FLAGGED: {flag}." for flag in student.flags[mark.exercise.lesson] + taken]


def report(students: list[HandIn], out: Path, notes: list[str], gradebook: Gradebook | None) -> str:
    """Take in the instructor's own marks, write every result beside `out`, and sum up."""
    changed, rows, ours, totals, files = results.changed_rows(out), [], [], [], {}
    most = sum(mark.exercise.points for mark in students[0].marks)
    lessons = sorted({mark.exercise.lesson for mark in students[0].marks})
    for student in students:
        label, marks = student.label, student.marks
        said = [] if student.files else ["nothing was handed in under this name."]
        for mark in marks:
            e, message = mark.exercise, " ".join([verdict(mark.result), *_flags(student, mark)])
            if row := changed.pop((str(results.cell(label)), e.name), None):
                said.append(f"your {row[3]:g} for {e.name} is kept ({mark.result.status}).")
                mark.points, mark.overruled = row[3], True
            else:
                ours.append(row := [label, e.lesson, e.name, mark.points, e.points, message])
            rows.append(row)
            said += [f"{e.lesson}: {flag}" for flag in _flags(student, mark)]
        notes += [f"{label}: {line}" for line in dict.fromkeys(said + _left_out(student))]
        each = [_total([mark for mark in marks if mark.exercise.lesson == n]) for n in lessons]
        flagged = sum(bool(_flags(student, mark)) for mark in marks)
        totals.append([label, _total(marks), most, flagged, *each])
        if _total(marks) is not None:
            files[f"{out.stem}-feedback/{label}.txt"] = _feedback(student, most)
    notes += [f"{who}: your row for {name} fits no mark, and is kept." for who, name in changed]
    files[out.name] = results.as_csv(results.HEADER, rows + list(changed.values()))
    files[f"{out.stem}-totals.csv"] = results.as_csv(TOTALS + lessons, totals)
    hardest = _hardest([mark for student in students for mark in student.marks])
    files[f"{out.stem}-hardest.csv"] = results.as_csv(HARDEST, hardest)
    if gradebook:
        present = [s for s in students if s.files or any(mark.overruled for mark in s.marks)]
        whole = {Student(s.student.name, s.student.ids | s.ids): _total(s.marks) for s in present}
        notes += gradebook.fill(whole, most)
        files[gradebook.name] = bytes(gradebook)
    graded = f"Graded {len(students)} students out of {most} points, on: {', '.join(lessons)}."
    notes.sort(key=lambda note: ": Not graded: " in note)  # These matter least, and go last.
    text = "\n".join([graded, *map(results.printable, notes), ""])
    files[f"{out.stem}-summary.txt"] = text.encode()
    return text + "\n".join([*results.write(out, files, ours), f"The results are beside {out}."])
