"""Run every benchmark, one at a time, and write docs/benchmarks.md. Use an idle machine."""

import argparse
import os
import platform
import re
import subprocess
import sys
from importlib.metadata import version
from pathlib import Path

import psutil

HERE = Path(__file__).parent
PAGE = HERE.parent / "docs" / "benchmarks.md"


def processor() -> str:
    if sys.platform == "linux":
        if named := re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text()):
            return named[1]
    return platform.processor()


def introduction() -> str:
    memory = psutil.virtual_memory().total / 2**30
    return f"""# Benchmarks

Measured on {os.cpu_count()} cores of {processor()} with {memory:.0f} GB of memory:
{platform.system()}, Python {platform.python_version()}, TensorFlow {version("tensorflow")}.
Times move from run to run on a shared machine, so each speed is given as a ratio to a peer that was
measured in the same run. This command writes the page:

```sh
make bench OPTIONS="--pfl-python PYTHON --tfjs tf.min.js --levels FILE FILE FILE"
```

Each option may be left out, and its rows with it. `PYTHON` belongs to an environment that has
`pfl[tf]` 0.6. `tf.min.js` is [a local TensorFlow.js](browser.md#tensorflowjs). The level files are
Boxoban's validation sets, by DeepMind, and David W. Skinner's Microban, which the course does not
ship. Each section comes from one script in `benchmarks/`, which also runs alone.

Even a ratio depends on the processor. A round of `FedAvg` is mostly arithmetic, and a round of
TensorFlow Federated (TFF) is mostly overhead, so their ratio falls where arithmetic is slow. And a
slow processor fits fewer rounds into three minutes of Sokoban training.
"""


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pfl-python", help="the Python of an environment that has pfl[tf]")
    parser.add_argument("--tfjs", help="a local tf.min.js, to train in the browser with")
    parser.add_argument("--levels", nargs="+", default=[], help="Sokoban collections to solve")
    args = parser.parse_args()
    scripts = {
        "federated.py": ["--pfl-python", args.pfl_python] if args.pfl_python else [],
        "hdf5_audit.py": [],
        "windows.py": [],
        "sokoban.py": ["--train", *args.levels],
        **({"browser.py": [args.tfjs]} if args.tfjs else {}),
        "examine.py": [],
        "grading.py": [],
        "lessons.py": [],
    }
    sections = [introduction()]
    for script, options in scripts.items():
        command = [sys.executable, "-m", f"benchmarks.{Path(script).stem}", *options]
        sections.append(subprocess.check_output(command, cwd=HERE.parent, encoding="utf-8"))
        print(sections[-1], flush=True)
    PAGE.write_text("\n".join(sections), encoding="utf-8")


if __name__ == "__main__":
    main()
