"""Build the course's virtual environment if it is missing or stale: python scripts/install.py"""

import hashlib
import os
import platform
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
# requirements.txt says why these are not listed there.
TFF = ["tensorflow-federated==0.87.0", "tensorflow-privacy==0.9.0"]


def tff_fits() -> bool:
    """Whether TFF's one wheel runs here. No marker of pip's can ask for a version of glibc."""
    library, version = platform.libc_ver()
    here = (sys.version_info[:2], platform.machine(), library)
    return here == ((3, 11), "x86_64", "glibc") and [*map(int, version.split(".")[:2])] >= [2, 31]


def install(folder: Path) -> None:
    python = folder / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
    # An environment holds absolute paths, so moving the checkout makes it stale too.
    recipe = b"".join((ROOT / name).read_bytes() for name in ("requirements.txt", "pyproject.toml"))
    wanted = hashlib.sha256(recipe + bytes(folder)).hexdigest()
    stamp = folder / "installed"
    if python.exists() and stamp.exists() and stamp.read_text() == wanted:
        return
    if not (3, 11) <= sys.version_info[:2] <= (3, 13):
        how = r"py -3.12 scripts\install.py" if os.name == "nt" else "make lab PYTHON=python3.12"
        sys.exit(
            f"This is Python {sys.version.split()[0]}; the course needs 3.11 to 3.13. "
            f"Install one and name it, as in: {how}"
        )
    if any(folder.glob("*")) and not (folder / "pyvenv.cfg").exists():
        sys.exit(f"{folder} is not a virtual environment, so it was left alone.")
    print(f"Building {folder.name}: about 3 GB, and a few minutes.", flush=True)
    venv.create(folder, clear=True, symlinks=os.name != "nt", with_pip=True)
    # Every package is pinned, so pip has nothing to resolve.
    pip = [str(python), "-m", "pip", "install", "--no-deps", "-r", "requirements.txt"]
    if tff_fits():
        pip += TFF
    if subprocess.run(pip, cwd=ROOT).returncode:
        sys.exit("The installation stopped, for the reason above. It is safe to run it again.")
    stamp.write_text(wanted)


if __name__ == "__main__":
    install(ROOT / (sys.argv[1] if len(sys.argv) > 1 else ".venv"))
