"""Tell whose each file is, in a learning system's download or in a folder for each student."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable
from dataclasses import replace
from os.path import commonprefix

from clinic.grading.files import File, is_hidden
from clinic.grading.submissions import Submission
from clinic.patients.roster import letters

# How each system starts the name of a student's file or folder. `id` tells people apart.
MOODLE = re.compile(r"(?P<id>(?P<name>.+?)(?:_\d+)?)_assignsubmission_[a-z]+_?(?P<file>.*)")
BLACKBOARD = re.compile(r"(?P<id>(?P<name>.+?))_attempt_\d{4}(?:-\d\d){5}_?(?P<file>.*)")
CANVAS = re.compile(
    r"(?P<name>\w*?)_?(?:LATE_|late_)?(?P<id>(?<![^_])(?:\d+|anon_[^_]+))"
    r"_(?:\d+_|(?=(?:text|link)\.html$))(?P<file>.+)"
)
RECEIPT = re.compile(r"Name: *(.+?) +\((\S+)\)\s")  # the first line of Blackboard's own text file
# What one person adds to the name of a second copy.
VERSION = re.compile(
    r"(?<![a-z])(?:backup|copy|draft|final|fixed|homework|hw|new|of|old|solutions?|try|untitled"
    r"|attempt|version|v|week)(?![a-z])[ _-]?\d*|\.ipynb.*|\.zip|\(\d+\)|(?<=[ _-])\d\d?(?=\.)"
)
Owned = dict[tuple[str, str], list[Submission]]  # by the student's name and what else is known


def _within(submission: Submission, *parts: str) -> Submission:
    return replace(submission, file=replace(submission.file, parts=parts))


def _by_system(pattern: re.Pattern[str], found: list[Submission]) -> tuple[Owned, list[Submission]]:
    """The students and the stray files, or no students if this is not that system's download."""
    matched, strays = [], []
    for submission in found:
        parts = submission.file.parts
        at = next((i for i, part in enumerate(parts) if pattern.fullmatch(part)), None)
        if at is None or any(map(is_hidden, parts[: at + 1])):
            strays.append(submission)
        elif match := pattern.fullmatch(parts[at]):
            matched.append((parts[:at], match, submission, parts[at + 1 :]))
    names = defaultdict(set)
    for folder, match, _, _ in matched:
        names[folder].add(match["name"])
    others = {s.file.parts[:-1] for s in strays if s.lessons} - set(names)
    # ann/hw_2026_01_x.ipynb and bo/hw_2026_01_x.ipynb only look like Canvas's files.
    mixed = len(names) == 1 or any(len(there) > 1 for there in names.values())
    if len({m["id"] for _, m, _, _ in matched}) <= len(others) or pattern is CANVAS and not mixed:
        return {}, found
    people: dict[str, tuple[str, str]] = {}
    for folder, match, submission, _ in matched:
        name, number = match["name"] or match["id"], match["id"].rpartition("_")[2]
        if pattern is BLACKBOARD:  # The assignment's title comes first, and is alike in a folder.
            title = commonprefix([other.rpartition("_")[0] + "_" for other in names[folder]])
            name = number = name[title.rfind("_") + 1 :]
        people.setdefault(match["id"], (name, number))
        if match["file"] == ".txt" and submission.file.size < 1e6:
            if receipt := RECEIPT.search(submission.file.read().decode(errors="replace")):
                people[match["id"]] = receipt[1], receipt[2]
    owned: Owned = defaultdict(list)
    for _, match, submission, below in matched:
        own = [match["file"]] if match["file"] else []
        receipt_only = match["file"] == ".txt"
        owned[people[match["id"]]] += [] if receipt_only else [_within(submission, *own, *below)]
    return owned, strays


def _people(own: list[Submission], label: Callable[[File], str]) -> int:
    """How many people's work this could be: the most unlike names that one lesson goes under."""
    names: dict[str, set[str]] = defaultdict(set)
    for submission in (s for s in own if s.lessons):
        lesson = submission.lessons[0].casefold()
        name = letters(VERSION.sub("", label(submission.file).casefold()))
        for words in (lesson, lesson.partition("_")[2]):
            name = name.replace(letters(words), "")
        names[lesson] |= {name} - {"", lesson[:2]}
    return max([1, *map(len, names.values())])


def _by_folder(found: list[Submission], roster: list[str]) -> tuple[Owned, list[Submission]]:
    owned: Owned = defaultdict(list)
    strays = []
    for submission in found:
        top, *below = submission.file.parts
        if (below or top.endswith(".zip")) and top != "solutions" and not is_hidden(top):
            name = top.removesuffix(".zip")
            owned[name, ""].append(_within(submission, *below or [top]))
        else:
            strays.append(submission)
    working = {name: own for (name, _), own in owned.items() if any(s.lessons for s in own)}
    if not working or any(on_roster(name, roster) for name in working):
        return owned, strays
    in_folders = sum(_people(own, lambda f: "/".join(f.parts[:-1])) for own in working.values())
    in_files = sum(_people(own, str) for own in working.values())
    if len(working) == 1:
        [(name, own)] = working.items()
        inner = {
            VERSION.sub("", s.file.parts[0].lower()) for s in own if s.lessons and s.file.parts[1:]
        }
        if in_folders > 1 or len(inner - {""}) > 1:  # It is only a wrapper around the class.
            students, loose = _by_folder(own, roster)
            outside = [s for s in found if s.file.parts[0].removesuffix(".zip") != name]
            return students, outside + loose
    if in_folders >= 1.5 * len(working) or in_files > 1.5 * len(working):
        name = max(working, key=lambda name: _people(working[name], str))
        seen = ", ".join([str(s.file) for s in working[name] if s.lessons][:4])
        raise ValueError(
            f"It is not clear whether {name} is one student or several: it holds {seen}. Give each "
            "student a folder of their own, side by side, or name the students with --roster."
        )
    return owned, strays


def on_roster(student: str, roster: list[str]) -> str | None:
    """A student's entry, even if the family name has been moved to the front, as Canvas does."""
    name = letters(student)
    exact = [entry for entry in roster if letters(entry) == name]
    turned = [e for e in roster if len(letters(e)) == len(name) and name in 2 * letters(e)]
    return next(iter(exact or turned), None) if exact or len(turned) == 1 else None


def students_in(
    found: list[Submission], roster: list[str]
) -> tuple[dict[str, list[Submission]], list[Submission]]:
    """Each student's files, by the name to show, and the files that are nobody's."""
    layouts = (_by_system(pattern, found) for pattern in (MOODLE, BLACKBOARD, CANVAS))
    owned, strays = next((x for x in layouts if x[0]), None) or _by_folder(found, roster)
    namesakes = Counter(name.casefold() for name, _ in owned)
    students = {
        f"{name} ({number})" if number and namesakes[name.casefold()] > 1 else name: own
        for (name, number), own in sorted(owned.items())
    }
    return students, strays
