"""Grade a class: one mark for each student and exercise, and a reason for each file left out."""

import os
import tempfile
import threading
from collections import Counter, defaultdict
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from itertools import accumulate
from pathlib import Path
from typing import NamedTuple

from tqdm import tqdm

from clinic.exercises import Exercise, Result
from clinic.exercises.solutions import checked_in
from clinic.grading.checks import load_checks
from clinic.grading.files import File, files_in
from clinic.grading.running import Verdicts, borrowed, judge
from clinic.grading.students import on_roster
from clinic.grading.submissions import Submission, read_submission
from clinic.grading.supervisor import Limits, Supervisor
from clinic.parts import on_call_lessons
from clinic.patients.roster import seed_of

Class = dict[str, list[Submission]]  # each student's files
MOST_BESIDE = 10e6  # bytes of a student's other files that a notebook finds beside it
NOT_SET, OUTDONE = "its lesson was not set", "another notebook for its lesson did at least as well"


class Job(NamedTuple):
    student: str
    lesson: str
    notebook: Submission
    exercises: list[Exercise]


@dataclass(frozen=True)
class Mark:
    student: str
    exercise: Exercise
    result: Result
    flags: tuple[str, ...] = ()  # what the instructor should look at
    note: str = ""

    @property
    def points(self) -> int:
        return self.exercise.points if self.result else 0


@dataclass
class Grades:
    most: dict[str, int]  # the lessons that were set, and everybody's maximum for each
    marks: list[Mark] = field(default_factory=list)
    left_out: dict[str, dict[str, str]] = field(default_factory=dict)  # student, file: reason


def lessons_set(students: Class, exercises: list[Exercise]) -> list[str]:
    """The lessons that at least half as many students handed in as handed in the commonest."""
    votes: Counter[str] = Counter()
    for own in students.values():
        held = {lesson for s in own for lesson in s.lessons}
        begun = {
            e.lesson for s in own for e in exercises if e.lesson in s.lessons and s.worked_on(e)
        }
        votes.update(held if 2 * len(begun) >= len(held) else begun)  # A workspace holds them all.
    votes = votes or Counter(n for own in students.values() for s in own for n in s.lessons)
    return sorted(lesson for lesson in votes if 2 * votes[lesson] >= max(votes.values()))


def _edition(lesson: str, first: bool, exercises: list[Exercise]) -> list[Exercise]:
    """A lesson's exercises, in order, as first released or as they are now."""
    old, new = list(checked_in(lesson)), checked_in(lesson)
    own = {e.name: e for e in exercises if e.lesson == lesson}
    private = [name for name in own if name not in old + new]
    return [own[n] for n in dict.fromkeys((old if first and old else new) + private) if n in own]


def _beside(notebook: Submission, own: list[Submission]) -> list[File]:
    near = [s.file for s in own if s.file.parts[:-1] == notebook.file.parts[:-1] and not s.lessons]
    near = sorted((f for f in near if f.size and ":" not in f.parts[-1]), key=lambda f: f.size)
    sizes = accumulate(file.size for file in near)
    return [file for file, size in zip(near, sizes, strict=True) if size < MOST_BESIDE]


def _judge_all(jobs: list[Job], limits: Limits, checks: Iterable[Path]) -> list[Verdicts]:
    stop, files = threading.Event(), [str(file.resolve()) for file in checks]
    supervisors: dict[int, Supervisor] = {}  # one for each thread

    def work(job: Job) -> Verdicts:
        if (thread := threading.get_ident()) not in supervisors:
            supervisors[thread] = Supervisor(
                Path(tempfile.mkdtemp(dir=scratch)), limits, files, stop
            )
        return judge(job.notebook, job.exercises, supervisors[thread])

    with tempfile.TemporaryDirectory(prefix="clinic-", ignore_cleanup_errors=True) as scratch:
        pool = ThreadPoolExecutor(min(os.cpu_count() or 1, 8))
        try:
            return list(tqdm(pool.map(work, jobs), "Grading", len(jobs), False, disable=None))
        finally:
            stop.set()  # After Ctrl-C, this ends the runs that are under way.
            pool.shutdown(cancel_futures=True)
            for supervisor in supervisors.values():
                supervisor.clear()


def _wrong_patient(student: str, notebook: Submission, roster: list[str]) -> list[str]:
    entry, owners = on_roster(student, roster), {seed_of(name): name for name in roster}
    if not entry or notebook.patients() == [seed_of(entry)]:
        return []
    stated = [f"{n} ({owners[n]}'s)" if n in owners else str(n) for n in notebook.patients()]
    return [f"it holds patient {' and '.join(stated) or 'unknown'}, and should be {seed_of(entry)}"]


def _best(versions: list[tuple[Job, Verdicts]], roster: list[str]) -> tuple[Job, list[Mark]]:
    """The best of a student's notebooks for a lesson, and its marks."""

    def merit(version: tuple[Job, Verdicts]) -> tuple[float, int]:
        job, verdicts = version
        points = sum(e.points for e in job.exercises if verdicts[e.name][0])
        begun = sum(result.status == "failed" for result, _ in verdicts.values())
        return points / (sum(e.points for e in job.exercises) or 1), begun

    job, verdicts = max(versions, key=merit)
    note = f"From {job.notebook.file}, the best of {len(versions)} notebooks." * bool(versions[1:])
    marks = []
    for exercise in job.exercises:
        result, cell = verdicts[exercise.name]
        taken = result.status != "not attempted" and borrowed(job.notebook, exercise, cell)
        flags = [f"it uses the course's own {', '.join(taken)}"] if taken else []
        flags += (
            _wrong_patient(job.student, job.notebook, roster)
            if job.lesson in on_call_lessons()
            else []
        )
        marks.append(Mark(job.student, exercise, result, tuple(flags), note))
    return job, marks


def _left_out(own: list[Submission], counted: list[Job], lessons: list[str]) -> dict[str, str]:
    reasons: dict[str, str] = {}
    for submission in (s for s in own if s.file.parts[-1]):
        if any(job.notebook is submission for job in counted):
            unset = [lesson for lesson in submission.lessons if lesson not in lessons]
            reasons |= {f"{lesson} in {submission.file}": NOT_SET for lesson in unset}
        else:
            wanted = set(lessons) & set(submission.lessons)
            reasons[str(submission.file)] = submission.problem or (OUTDONE if wanted else NOT_SET)
    return reasons


def grade_students(
    students: Class,
    exercises: list[Exercise],
    lessons: list[str],
    limits: Limits,
    checks: Iterable[Path] = (),
    roster: Iterable[str] = (),
) -> Grades:
    """Mark every student on every lesson, each by the edition that they were given."""
    usual, jobs = {}, []
    for lesson in lessons:
        held = [(who, s) for who in students for s in students[who] if lesson in s.lessons]
        told = Counter(first for _, first in {(who, s.is_first_edition(lesson)) for who, s in held})
        editions = {first: _edition(lesson, first, exercises) for first in (True, False)}
        usual[lesson] = editions[told[True] > told[False]]
        for student, notebook in ((who, s) for who, s in held if not s.problem):
            notebook.beside = _beside(notebook, students[student])
            first = notebook.is_first_edition(lesson)
            asked = usual[lesson] if first is None else editions[first]
            jobs.append(Job(student, lesson, notebook, asked))
    versions = defaultdict(list)
    for job, verdicts in zip(jobs, _judge_all(jobs, limits, checks), strict=True):
        versions[job.student, job.lesson].append((job, verdicts))

    grades = Grades({lesson: sum(e.points for e in usual[lesson]) for lesson in lessons})
    for student, own in students.items():
        counted = []
        for lesson in lessons:
            if versions[student, lesson]:
                job, marks = _best(versions[student, lesson], list(roster))
                counted.append(job)
            else:
                why = [f"{s.file}: {s.problem}." for s in own if s.problem and s.file.parts[-1]]
                said = " ".join([f"No notebook for {lesson} was graded.", *why[:5]])
                marks = [Mark(student, e, Result(e.name, "failed", said)) for e in usual[lesson]]
            grades.marks += marks
        grades.left_out[student] = _left_out(own, counted, lessons)
    return grades


def grade_class(folders: dict[str, Path], limits: Limits) -> list[Mark]:
    """The marks for every lesson in some workspaces, less the files that `clinic update` kept."""
    exercises = list(load_checks([]).values())
    students = {
        name: [read_submission(f, exercises) for f in files_in(folder) if f.parts[0] != "earlier"]
        for name, folder in folders.items()
    }
    held = sorted({lesson for own in students.values() for s in own for lesson in s.lessons})
    return grade_students(students, exercises, held, limits).marks
