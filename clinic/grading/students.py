"""Tell who handed each file in, which student of the roster that is, and whose copy it is."""

import re
from collections import Counter, defaultdict
from dataclasses import dataclass, field, replace
from os.path import commonprefix

from clinic.grading.files import HIDDEN, File
from clinic.parts import on_call_lessons
from clinic.patients import deal
from clinic.patients.script import script
from clinic.roster import Student, labels, words

# How each system starts the name of a student's file or folder, by the kind of id that is in it.
SYSTEMS = {
    "moodle": r"(?P<name>.+?)(?:_(?P<id>\d+))?_assignsubmission_[a-z]+_?(?P<file>.*)",
    "username": r"(?P<name>)(?P<id>.+?)_attempt_\d{4}(?:-\d\d){5}_?(?P<file>.*)",  # Blackboard
    "canvas": r"(?P<name>[\w-]*?)_?(?:LATE_|late_)?(?P<id>(?<![^_])(?:\d+|anon_[^_]+))"
    r"_(?:\d+_|(?=(?:text|link)\.html$))(?P<file>.+)",
}
RECEIPT = re.compile(rb"Name: *(.+?) +\(\S+\)\s")  # the first line of Blackboard's own text file
VERSION = re.compile(r"(backup|copy|draft|final|fixed|new|old|v)?\d*")  # a word for a second copy
Sent = dict[Student, list[File]]  # by the name and the id that the files came under


@dataclass(eq=False)
class HandIn:
    student: Student
    on_roster: bool
    files: list[File] = field(default_factory=list)
    label: str = ""
    ids: dict[str, str] = field(default_factory=dict)  # those that the files came under
    marks: list = field(default_factory=list)
    flags: dict[str, list[str]] = field(default_factory=lambda: defaultdict(list))  # by lesson


def _by_system(kind: str, files: list[File], roster: list[Student]) -> Sent:
    """The files that a system has named, or none if this is not that system's download."""
    named, ids = {}, defaultdict(set)  # each file's match and its place, and each folder's ids
    for file, at in ((f, at) for f in files for at in range(len(f.parts))):
        if file not in named and (match := re.fullmatch(SYSTEMS[kind], file.parts[at])):
            named[file] = match, at
            ids[file.parts[:at]].add(match["id"])
    # ann/hw_2026_01_x.ipynb and bo/hw_2026_01_x.ipynb only look like Canvas's files.
    folders = {*ids, *(file.parts[:-1] for file in files if file.sources and file not in named)}
    if kind == "canvas" and len(folders) > 1 and all(len(there) == 1 for there in ids.values()):
        return {}
    names, sent = {}, defaultdict(list)
    for file, (match, at) in named.items():
        id, below = (match["id"] or "").casefold(), file.parts[at + 1 :]
        if kind == "username":  # The assignment's title comes first, and both may hold a "_".
            title = commonprefix([other.rpartition("_")[0] + "_" for other in ids[file.parts[:at]]])
            known = [s.ids[kind] for s in roster if id.endswith(f"_{s.ids.get(kind)}")]
            id = max([id[title.rfind("_") + 1 :], *known], key=len)
        file.parts = (match["file"], *below) if match["file"] or not below else below
        if str(file) == ".txt" and (receipt := RECEIPT.search(replace(file, size=999).read())):
            names[id], file.parts = receipt[1].decode(errors="replace"), ("",)
        sent[match["name"], id].append(file)
    real = {id: {kind: id} for _, id in sent if id and not id.startswith("anon_")}
    return {Student(n or names.get(id, id), real.get(id, {})): sent[n, id] for n, id in sent}


def _by_folder(files: list[File], roster: list[Student]) -> Sent:
    """A folder or a zip for each student. Folders around the whole class are looked through."""
    known = {words(id): student for student in roster for id in student.ids.values()}
    known |= {words(label): student for student, label in labels(roster).items()}
    folders = [file.parts[:-1] for file in files if file.sources and file.parts[1:]]
    around, sent = tuple(commonprefix(folders)), defaultdict(list)
    inner = {folder[len(around)] for folder in folders if folder != around}
    if sum(name.isdigit() or not VERSION.fullmatch(name) for name in inner) < 2:
        around = ()
    for file in files:
        path = file.parts if str(file).endswith(".zip") else file.parts[:-1]
        names = [part.removesuffix(".zip") for part in path if path[: len(around)] == around]
        at = next((i for i, name in enumerate(names) if words(name) in known), len(around))
        if names[at:] and "solutions" not in names[: at + 1]:
            file.parts = file.parts[at + 1 :] or file.parts[at:]
            sent[known.get(words(names[at]), Student(names[at]))].append(file)
        elif file.manifest.student:  # A loose notebook says whose it is.
            sent[made_for(file)].append(file)
    # Several people's work in one folder would be taken for one student's attempts.
    extra = Counter({sender: _other_names(sent[sender]) for sender in sent if sender not in roster})
    if extra.total() > len(sent) / 2:
        [(sender, _)] = extra.most_common(1)
        raise ValueError(
            f"It is not clear whether {sender.name} is one student or several: it holds "
            f"{', '.join([str(file) for file in sent[sender] if file.sources][:4])}. Give each "
            "student a folder of their own, side by side, or name the students with --roster."
        )
    return sent


def _other_names(files: list[File]) -> int:
    """How many notebooks are for the same lesson as another, and are not named like a copy."""
    names = {(f.manifest.lesson, *words(str(f))) for f in files if f.sources}
    told = {(n, *(w for w in name if not (VERSION.fullmatch(w) or w in n))) for n, *name in names}
    return len(told) - len({name[0] for name in names})


def made_for(file: File) -> Student:
    ids = dict(file.manifest.student)
    return Student(ids.pop("name", ""), ids)


def _owners(file: File, roster: list[Student]) -> list[Student]:
    """Who a copy was handed out to: by its record, or else by its patient's number."""
    seed = file.manifest.patient.seed if file.manifest.patient else None
    if file.manifest.student and seed in (None, made_for(file).seeds[0]):
        return made_for(file).among(roster)
    return [student for student in roster if seed in student.seeds]


def hand_ins(files: list[File], roster: list[Student]) -> tuple[list[HandIn], list[File]]:
    """Each student's files, and the files that are nobody's."""
    files = [file for file in files if file.problem != HIDDEN or file.parts[1:]]
    sent: Sent = next(filter(None, (_by_system(kind, files, roster) for kind in SYSTEMS)), {})
    placed = {file for own in sent.values() for file in own}
    sent |= _by_folder([f for f in files if f not in placed and (f.sources or not sent)], roster)
    named = {sender: set(sender.among(roster)) for sender in sent}
    held = {s: {owner for file in sent[s] for owner in _owners(file, roster)} for s in sent}
    matched = {s: o for s in sent for o in named[s] if o == s or o.ids.items() & s.ids.items()}
    for candidates in (  # With no id in common: the name and the copy, the name, and the copy.
        {s: named[s] & held[s] for s in sent},
        named,
        {s: {o for o in held[s] if not s.can_be_told_from(o)} for s in sent if not named[s]},
    ):
        claims = {s: candidates[s] - {*matched.values()} for s in candidates if s not in matched}
        count = Counter(student for claim in claims.values() for student in claim)
        matched |= {s: o for s in claims for o in claims[s] if len(claims[s]) == count[o] == 1}
    everyone, strays = {student: HandIn(student, True) for student in roster}, set(files)
    for sender in sorted(sent, key=lambda sender: (sender.name, sender.id)):
        hand_in = everyone.setdefault(matched.get(sender, sender), HandIn(sender, False))
        hand_in.files, hand_in.ids = hand_in.files + sent[sender], hand_in.ids | sender.ids
        strays -= set(sent[sender])
    for student, label in labels(everyone).items():
        everyone[student].label = label
    return list(everyone.values()), [file for file in files if file in strays and file.parts[-1]]


def _is_pasted(file: File, other: File) -> bool:
    """Whether two scripts are the same, with lines that only the other patient came with."""
    ours, theirs = file.manifest.patient, other.manifest.patient
    if not (ours and theirs and ours != theirs and file.script == other.script):
        return False
    given, foreign = "".join(script(ours) + script(ours, ours.fault_names)), "".join(script(theirs))
    return any(line in foreign and line not in given for line in file.script.splitlines())


def check_patients(lesson: str, held: dict[File, HandIn], students: list[HandIn]) -> None:
    """Set aside copies of other students, and give each notebook the patient that was dealt."""
    roster = {student.student: student.label for student in students if student.on_roster}
    whose, part = {f: _owners(f, list(roster)) for f in held}, on_call_lessons().get(lesson)
    is_personal = 2 * sum(map(bool, whose.values())) >= len(held)
    for file, student in held.items():
        flag, dealt_to = student.flags[lesson].append, None
        if whose[file] and student.student not in whose[file]:
            flag(f"{file} is the copy of {roster[whose[file][0]]}, and earns nothing")
            file.parts, file.problem = ("a notebook",), "please ask your instructor about it"
        elif file.manifest.student:
            dealt_to = made_for(file)
            if not whose[file]:
                flag(f"it was made for {dealt_to.name}, and does not fit this roster")
            if source := next((other for other in held if _is_pasted(file, other)), None):
                flag(f"its script is the same as that of {held[source].label}")
        elif is_personal and student.on_roster and not whose[file]:
            dealt_to = student.student
        patient = file.manifest.patient
        if part and dealt_to and patient != (dealt := deal(part, dealt_to.seeds[0])):
            flag(f"it does not hold patient {dealt.seed} as this version of the course deals it")
            if not patient or patient.seed != dealt.seed:  # A later version may deal other faults.
                file.manifest = replace(file.manifest, patient=dealt)
