"""Grade a class: one mark for each student and exercise."""

from collections import Counter, defaultdict
from dataclasses import astuple, dataclass, replace
from itertools import accumulate

from clinic.exercises import Exercise, Result, solutions
from clinic.exercises.results import Status
from clinic.grading.files import NO_NOTEBOOK, File
from clinic.grading.runners import Job, Settings, run_jobs
from clinic.grading.students import HandIn, check_patients
from clinic.lessons import lesson_names, worked

MOST_BESIDE, MOST_VERSIONS = 10e6, 5  # bytes of other files for a notebook; notebooks for a lesson
ABSENT = "No notebook for this lesson was graded."
GAVE_UP = "The notebook ran out of time, or was stopped too often, before this answer was checked."


@dataclass
class Mark:
    exercise: Exercise
    result: Result
    points: float | None  # None while it is not known whether the student handed anything in
    file: File | None
    overruled: bool = False


def lessons_set(students: list[HandIn]) -> list[str]:
    """The lessons that at least half as many students began as began the commonest."""
    held = {(s, f.manifest.lesson, f.is_begun()) for s in students for f in s.files if f.sources}
    votes = Counter(lesson for _, lesson, begun in held if begun)
    votes = votes or Counter(lesson for _, lesson, _ in held)
    return sorted(lesson for lesson in votes if 2 * votes[lesson] >= max(votes.values()))


def _notebooks(lesson: str, own: dict[str, Exercise], student: HandIn) -> list[File]:
    """A student's copies of a lesson, or else other notebooks that hold answers to it."""
    added = [f for f in student.files if any(f.adds(n) and not own[n].on_call for n in own)]
    copies = [file for file in student.files if file.manifest.lesson == lesson]
    return sorted(copies or added, key=File.is_begun)[-MOST_VERSIONS:]


def _exercises_set(lesson: str, own: dict[str, Exercise], copies: list[File]) -> list[Exercise]:
    """A lesson's exercises in order, less any that it gained after most copies were made."""
    names = dict.fromkeys([*solutions.checked_in(lesson), *own])
    copies = [file for file in copies if file.course_cells and file.manifest.lesson == lesson]
    cells = worked(lesson).cells if lesson in lesson_names() else []
    for cell, name in ((c, n) for c in cells if (n := solutions.exercise_name(c.source))):
        recorded = {f for f in copies if f.manifest.edition and cell.id in f.manifest.cells}
        if 2 * sum(f in recorded or f"def {name}(" in str(f.sources) for f in copies) < len(copies):
            names.pop(name, None)
    return [own[name] for name in names if name in own]


def _job(file: File, exercises: list[Exercise], others: list[File]) -> Job:
    near = [f for f in others if f.parts[:-1] == file.parts[:-1] and f.problem == NO_NOTEBOOK]
    near = sorted((f for f in near if f.size and ":" not in f.parts[-1]), key=lambda f: f.size)
    fits = sum(size < MOST_BESIDE for size in accumulate(f.size for f in near))
    plan = {
        "exercises": [exercise.name for exercise in exercises],
        "sources": file.sources,
        "course": file.course_cells,
        "patient": file.manifest.patient and astuple(file.manifest.patient),
    }
    status: Status = "not checked" if file.is_begun() else "not attempted"
    return Job(plan, near[:fits], {e.name: Result(e.name, status, GAVE_UP) for e in exercises})


def _best(versions: dict[File, Job], exercises: list[Exercise]) -> list[Mark]:
    """A student's marks for a lesson, from the best of their notebooks."""

    def merit(file: File) -> tuple[int, int]:
        results = {e: versions[file].verdicts[e.name] for e in exercises}
        begun = sum(result.status == "failed" for result in results.values())
        return sum(e.points for e in exercises if results[e]), begun

    if not (best := max(versions, key=merit, default=None)):
        return [Mark(e, Result(e.name, "failed", ABSENT), 0, None) for e in exercises]
    results = versions[best].verdicts
    return [Mark(e, results[e.name], e.points if results[e.name] else 0, best) for e in exercises]


def mark_class(students: list[HandIn], known: dict[str, Exercise], settings: Settings) -> None:
    """Fill in every student's `marks`."""
    asked, warm_up, jobs = {}, [], defaultdict[tuple, dict[File, Job]](dict)
    for lesson in settings.lessons:
        own = {name: exercise for name, exercise in known.items() if exercise.lesson == lesson}
        held = {file: s for s in students for file in _notebooks(lesson, own, s)}
        asked[lesson] = _exercises_set(lesson, own, list(held))
        check_patients(lesson, held, students)
        for file in (file for file in held if not file.problem):
            jobs[held[file], lesson][file] = _job(file, asked[lesson], held[file].files)
        if settings.confined and len(held) > 1 and (code := solutions.code_cells(lesson)):
            example = File((), sources=code, course_cells=list(range(len(code))))
            warm_up.append(_job(example, asked[lesson], []))
    if begun := {job: key[1] for key in jobs for file, job in jobs[key].items() if file.is_begun()}:
        run_jobs(warm_up, list(begun), replace(settings, lessons=sorted(set(begun.values()))))
    for student in students:
        student.marks = [m for n in asked for m in _best(jobs[student, n], asked[n])]
