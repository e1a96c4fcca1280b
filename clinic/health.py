"""Examine the installation, for `clinic doctor` and lesson 00."""

import argparse
import hashlib
import platform
import shlex
import subprocess
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from importlib import metadata
from importlib.util import find_spec
from typing import Literal

from packaging.requirements import Requirement
from packaging.version import Version

from clinic.cli import Run
from helpers._paths import DATA, ROOT

TFF_WHEELS = ("tensorflow-federated==0.87.0", "tensorflow-privacy==0.9.0")
# A hosted Jupyter chooses its own versions of these.
HOSTS = {"ipywidgets", "jupyter", "jupyterlab", "notebook", "tensorboard", "tensorflow"}
ON_WINDOWS = "Install the Visual C++ runtime and allow long paths (docs/setup.md says how). Then:"
TRY_TENSORFLOW = """
from helpers.backend import keras, tf
assert tf.reduce_sum([1, 2]) == 3
print(f"TensorFlow {tf.__version__} with Keras {keras.__version__} computes")
"""
TRY_TFF = """
from helpers.federated import start_tff
tff = start_tff()
assert tff.federated_computation(lambda: tff.federated_value(3, tff.SERVER))() == 3
"""


@dataclass(frozen=True)
class Observation:
    state: Literal["ok", "note", "BROKEN"]
    text: str
    remedy: str = ""

    def __str__(self) -> str:
        return f"{self.state:7}{self.text}" + (f"\n{'':9}{self.remedy}" if self.remedy else "")


def _pip_install(*arguments: str) -> str:
    join = subprocess.list2cmdline if sys.platform == "win32" else shlex.join
    return join([sys.executable, "-m", "pip", "install", *arguments])


def required(extra: str = "") -> list[Requirement]:
    listed = map(Requirement, metadata.requires("pipeline-clinic") or [])
    return [r for r in listed if r.marker is None or r.marker.evaluate({"extra": extra})]


def _unmet(extra: str = "") -> dict[str, str]:
    """By name, the course's requirements that are not installed at a version it accepts."""
    unmet = {}
    for needed in required(extra):
        versions = [found.version for found in metadata.distributions(name=needed.name)]
        if not versions or not needed.specifier.contains(versions[0], prereleases=True):
            unmet[needed.name] = f"{needed.name}{needed.specifier}"
    return unmet


def _attempt(code: str) -> tuple[bool, str]:
    """Run code in another process, since a broken TensorFlow can crash the one that imports it."""
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    lines = (done.stderr if done.returncode else done.stdout).strip().splitlines()
    return done.returncode == 0, lines[-1] if lines else f"exit status {done.returncode}"


def _packages() -> Observation:
    unmet = _unmet()
    listed, install = ", ".join(unmet.values()), _pip_install(*unmet.values())
    if unmet.keys() - HOSTS:
        return Observation("BROKEN", f"Missing packages: {listed}", install)
    if unmet:
        text = f"Missing or older: {listed}. A hosted Jupyter does without. On your own computer:"
        return Observation("note", text, install)
    return Observation("ok", "Jupyter and the other packages are installed")


def _data() -> Observation:
    listed = [line.split() for line in (DATA / "SHA256SUMS").read_text().splitlines()]
    damaged = [
        name
        for digest, name in listed
        if not (DATA / name).is_file()
        or hashlib.sha256((DATA / name).read_bytes()).hexdigest() != digest
    ]
    if not damaged:
        return Observation("ok", f"The {len(listed)} data files match their checksums")
    remedy = shlex.join(["git", "-C", str(DATA), "restore", *damaged])
    if not (ROOT / ".git").exists():
        remedy = (
            "Repeat the pip command that installed the course, with --force-reinstall --no-deps"
        )
    return Observation("BROKEN", f"Missing or changed data: {', '.join(damaged)}", remedy)


def _tensorflow() -> Observation:
    works, said = _attempt(TRY_TENSORFLOW)
    if works:
        return Observation("ok", said)
    version = next((d.version for d in metadata.distributions(name="tensorflow")), None)
    again = ["--force-reinstall", "--no-deps", f"tensorflow=={version}"]
    remedy = _pip_install(*again) if version else _pip_install("tensorflow")
    if sys.platform == "win32":
        remedy = f"{ON_WINDOWS}\n{'':9}{remedy}"
    return Observation("BROKEN", f"TensorFlow does not run: {said}", remedy)


def tff_fits() -> bool:
    """Whether TensorFlow Federated has a build for this Python and system."""
    library, version = platform.libc_ver()
    here = (sys.version_info[:2], platform.machine(), library)
    return here == ((3, 11), "x86_64", "glibc") and Version(version) >= Version("2.31")


def _tff() -> Observation:
    if not tff_fits():
        return Observation(
            "note",
            "TensorFlow Federated needs Python 3.11 on Linux x86-64, with glibc 2.31 or later.",
            "Every lesson runs without it. To run its cells too, see docs/setup.md.",
        )
    unmet = _unmet("tff")
    install = [_pip_install(*unmet.values())] if unmet else []
    if not (find_spec("tensorflow_federated") and find_spec("tensorflow_privacy")):
        text = "TensorFlow Federated is not installed. Every lesson runs without it. To add it:"
        return Observation(
            "note", text, " && ".join([*install, _pip_install("--no-deps", *TFF_WHEELS)])
        )
    works, said = _attempt(TRY_TFF)
    if not works:
        again = install or [_pip_install("--force-reinstall", "--no-deps", *TFF_WHEELS)]
        return Observation("BROKEN", f"TensorFlow Federated does not run: {said}", again[0])
    return Observation("ok", "TensorFlow Federated computes, and its worker has no network port")


def examine() -> Iterator[Observation]:
    """Try each thing that the lessons need, the quick ones first."""
    system = f"{platform.system()} {platform.machine()}"
    yield Observation("ok", f"Python {platform.python_version()} on {system}")
    for test in (_packages, _data, _tensorflow, _tff):
        yield test()


def command(parser: argparse.ArgumentParser) -> Run:
    return doctor


def doctor(args: argparse.Namespace) -> int:
    healthy = True
    for seen in examine():
        print(seen, flush=True)
        healthy &= seen.state != "BROKEN"
    print(f"\nThe manual is in {ROOT / 'docs'}.")
    print("The course runs here." if healthy else "Mend what is BROKEN, then ask again.")
    return 0 if healthy else 1
