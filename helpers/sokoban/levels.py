"""Read Sokoban levels from XSB, SOK, Boxoban and SLC files. See `docs/levels.md`."""

import textwrap
import warnings
from itertools import product
from pathlib import Path
from typing import NamedTuple
from xml.etree.ElementTree import ParseError

from bs4 import UnicodeDammit

from helpers._download import download
from helpers.sokoban._collections import Line, Listing, decoded, slc_listings, text_listings
from helpers.sokoban.rules import Level, Square, routes

LARGEST = 64  # rows, and columns
BOXOBAN_URL = (
    "https://raw.githubusercontent.com/google-deepmind/boxoban-levels/"
    "78011d8c86ad423bfb2e1005012393b4c3c24409/unfiltered/test/000.txt"
)
BOXOBAN_SHA256 = "272928a4e7c185fdf84daa523b298750b6ff08703cb0c20d3be7eff93acc5256"
SYMBOLS = "#@+$*. "


class LevelError(ValueError):
    """A level cannot be played. The message gives its title, the line and the cause."""


class TooLarge(NamedTuple):
    """A level that is past the limit. Its file is not at fault, so the others can be played."""

    title: str
    reason: str


def read_levels(path: str | Path) -> list[Level]:
    """The levels of a collection, in file order. One that is too large is left out with a warning.

    A level that is wrongly written refuses the file, since its neighbours may be misread too.
    """
    entries = read_entries(path)
    for entry in entries:
        if isinstance(entry, TooLarge):
            warnings.warn(f"{path}: {entry.reason} It is left out.", stacklevel=2)
    return [entry for entry in entries if isinstance(entry, Level)]


def read_entries(path: str | Path) -> list[Level | TooLarge]:
    """Every level of a collection, with the reason in the place of one that is too large."""
    data = Path(path).read_bytes()
    text = UnicodeDammit(data, user_encodings=["utf-8", "windows-1252"]).unicode_markup or ""
    try:
        return _entries((slc_listings if text.lstrip().startswith("<") else text_listings)(text))
    except LevelError as error:
        raise LevelError(f"{path}: {error}") from None
    except (ParseError, ValueError) as error:
        raise LevelError(f"{path}: This is not a well-formed SLC file: {error}.") from None


def parse_level(text: str) -> Level:
    """The one level in `text`, which is in XSB notation and may be indented."""
    level, *others = _entries(text_listings(text))
    if others or isinstance(level, TooLarge):
        raise LevelError(f"Found {1 + len(others)} levels. Give one at a time.")
    return level


def download_boxoban(folder: str | Path | None = None) -> list[Level]:
    """DeepMind's 1,000 unfiltered Boxoban test levels (Apache-2.0), fetched on first use."""
    return read_levels(download(BOXOBAN_URL, BOXOBAN_SHA256, folder))


def _entries(listings: list[Listing]) -> list[Level | TooLarge]:
    """The levels, of which at least one can be played."""
    entries = [_level(title or str(n), lines) for n, (title, lines) in enumerate(listings, start=1)]
    if any(isinstance(entry, Level) for entry in entries):
        return entries
    advice = "Found no level. A level is rows of # (wall), @ (player), $ (box) and . (goal)."
    raise LevelError(next((e.reason for e in entries if isinstance(e, TooLarge)), advice))


def _level(title: str, written: list[Line]) -> Level | TooLarge:
    def refusal(problem: str, row: int = 0) -> LevelError:
        return LevelError(f'Level "{title}", line {(lines or written)[row][0]}: {problem}')

    lines = decoded(written, most=2 * LARGEST**2)
    if not lines:
        return TooLarge(title, str(refusal(f"its counts go past the limit of {LARGEST}.")))
    rows = textwrap.dedent("\n".join(line for _, line in lines)).split("\n")
    shape = len(rows), max(map(len, rows))
    if max(shape) > LARGEST:
        size = f"{shape[0]} rows and {shape[1]} columns"
        return TooLarge(title, str(refusal(f"it has {size}; the limit is {LARGEST}.")))
    symbols = {(r, c): symbol for r, row in enumerate(rows) for c, symbol in enumerate(row)}
    for (r, _), symbol in symbols.items():
        if symbol == "\t":
            raise refusal("a tab could stand for any number of squares. Use spaces.", r)
        if symbol not in SYMBOLS:
            raise refusal(f'"{symbol}" is not one of the symbols # @ + $ * . - _ and space.', r)

    def squares(kinds: str) -> frozenset[Square]:
        return frozenset(square for square, symbol in symbols.items() if symbol in kinds)

    players, walls = sorted(squares("@+")), squares("#")
    if not players:
        raise refusal("it has no player. Mark one with @, or with + on a goal.")
    if len(players) > 1:
        raise refusal(f"it has {len(players)} players, and needs exactly one.", players[1][0])
    free = set(product(range(-1, shape[0] + 1), range(-1, shape[1] + 1))) - walls
    outside = set(routes((-1, -1), free))
    if players[0] in outside:
        for r, c in routes(players[0], free):  # The gap is the nearest square with an open side.
            if r in (0, len(rows) - 1) or "#" not in rows[r][:c] or "#" not in rows[r][c + 1 :]:
                raise refusal("its wall has a hole, or a blank line splits it.", r)
    if strays := squares("$.") & outside:
        raise refusal("a box or a goal is outside the walls.", min(strays)[0])
    # A box on a goal outside the walls is decoration.
    boxes, goals = squares("$*") - outside, squares(".*+") - outside
    if len(boxes) != len(goals):
        raise refusal(f"its boxes ({len(boxes)}) and goals ({len(goals)}) differ in number.")
    floor = frozenset(symbols) - walls - outside
    return Level(shape, floor, goals, boxes, players[0], title)
