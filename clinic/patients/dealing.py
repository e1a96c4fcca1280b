"""What a part's patients can suffer from, and which faults and data a seed deals."""

import json
import random
import zlib
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np

from clinic.parts import on_call_lessons

Random = np.random.RandomState  # Unlike `default_rng`, it draws the same in every NumPy version.
Measurement = dict[str, Any]  # Each value is a whole number, a word, or a sorted list of them.
Plant = Callable[[Any, Random], tuple[Any, Measurement]]  # sound data in, faulty data out
Symptoms = dict[str, str]  # for each promise that was tested: what went wrong, or ""


@dataclass(frozen=True)
class Fault:
    """A fault in the script, which has `edits`, or in its data, which has `plant`."""

    name: str
    complaint: str  # in the owner's words; true beside any fault that it can be dealt with
    hints: tuple[str, str, str]  # an experiment, a sharper one, and the cause
    breaks: str  # the promise that the judge finds broken until this fault is repaired
    edits: dict[str, str] = field(default_factory=dict)  # text that occurs once: what replaces it
    plant: Plant | None = None
    clashes: tuple[str, ...] = ()  # faults that it hides or overlaps, and is never dealt with


@dataclass(frozen=True)
class Pipeline:
    """A part's script: how it can go wrong, and how to tell."""

    entry: str  # the name of its main function
    faults: list[Fault]
    variants: list[tuple[str, ...]]  # text of the script, then other ways to write the same thing
    data: Callable[[Random], Any]  # makes sound data
    judge: Callable[[Callable[..., Any], Plant], Symptoms]  # tries a main function on other data
    measure: Callable[[Callable[..., Any], Any], dict[str, float]]  # scores one, by axis label

    def pairs(self) -> list[tuple[str, str]]:
        """All that a seed can deal: the name of a fault in the data, and of one in the script."""
        return [
            (data.name, script.name)
            for data in self.faults
            for script in self.faults
            if data.plant and script.edits
            if data.name not in script.clashes and script.name not in data.clashes
        ]


def pipeline_of(part: str) -> Pipeline:
    if part not in (known := on_call_lessons().values()):
        raise ValueError(f"There is no part {part!r}. Choose from: {', '.join(known)}.")
    return import_module(f"clinic.parts.{part}.faults").PIPELINE


def _hash(*words: object) -> int:
    return zlib.crc32(" ".join(map(str, words)).encode())


def random_for(*words: object) -> Random:
    return Random(_hash(*words))


@dataclass(frozen=True)
class Patient:
    """Its faults are recorded by name, so a course with more faults leaves it as it is."""

    part: str
    seed: int
    fault_names: tuple[str, ...]

    @property
    def faults(self) -> list[Fault]:
        known = {fault.name: fault for fault in pipeline_of(self.part).faults}
        if missing := set(self.fault_names) - set(known):
            raise ValueError(f"This version of the course has no fault {min(missing)!r}.")
        return [known[name] for name in self.fault_names]

    @property
    def plant(self) -> Plant:
        """What puts this patient's kind of fault into data. It may have none."""
        return next((f.plant for f in self.faults if f.plant), lambda data, rng: (data, {}))

    def data(self) -> tuple[Any, Measurement]:
        """Its data, and the measurement that says exactly what is wrong with them."""
        sound = pipeline_of(self.part).data(random_for(self.part, self.seed, "data"))
        return self.plant(sound, random_for(self.part, self.seed, "fault"))

    def code(self, names: Iterable[str]) -> str:
        """Faults in a form that a notebook can show without giving them away."""
        return "-".join(f"{_hash(self.part, self.seed, name):08x}" for name in names)


def deal(part: str, seed: int) -> Patient:
    pairs = pipeline_of(part).pairs()
    return Patient(part, seed, pairs[random_for(part, seed).randint(len(pairs))])


def held_patient(part: str, seed: int, code: str = "") -> Patient:
    """The patient that a notebook's `Case(part, seed, code)` stands for."""
    blank = Patient(part, seed, ())
    names = {blank.code([fault.name]): fault.name for fault in pipeline_of(part).faults}
    if code and set(code.split("-")) <= set(names):
        return Patient(part, seed, tuple(names[word] for word in code.split("-")))
    # Version 0.1 stored only the seed, which chose from these lists.
    lists = json.loads(Path(__file__).with_name("released.json").read_bytes())
    if code or part not in lists:
        raise ValueError(
            "The patient's number and code do not belong together. Put this line back as it was. "
            f"For another patient, run: clinic patient {part} . --seed {seed}"
        )
    chosen = int(random.Random(f"{part} {seed}").random() * len(lists[part]))
    return Patient(part, seed, tuple(lists[part][chosen].split()))
