"""Type commands into `%debug` for the reader, so that Run All does not stop to wait for them."""

import re
import sys
import traceback
from contextlib import redirect_stdout
from io import StringIO
from unittest.mock import patch

from IPython import get_ipython

COLOURS = re.compile(r"\x1b\[[\d;]*m")
FOLDERS = re.compile(r"(?<=^> ).*[/\\]", re.M)


def debug_session(function: str, *commands: str) -> str:
    """What `%debug` shows for the last error, if you go up to `function` and type `commands`."""
    frames = [frame.name for frame in traceback.extract_tb(getattr(sys, "last_traceback", None))]
    if function not in frames:
        raise ValueError(f"The last error was not raised in `{function}`. Run the cell above.")
    levels = frames[::-1].index(function)
    waiting = [*["up"] * levels, *commands, "quit"]

    def type_next(prompt: str = "") -> str:
        print(prompt + waiting[0])
        return waiting.pop(0)

    shell = get_ipython()
    # IPython keeps its debugger, and the reader's own `%debug` must not get one that writes here.
    with patch.object(shell.InteractiveTB, "pdb", None), patch("builtins.input", type_next):
        with redirect_stdout(StringIO()) as shown:
            shell.run_line_magic("debug", "")
    return FOLDERS.sub("", COLOURS.sub("", shown.getvalue()))
