"""Read Sokoban levels from XSB, SOK, Boxoban and SLC files. See `docs/levels.md`."""

import textwrap
import warnings
from pathlib import Path
from xml.etree.ElementTree import ParseError

from bs4 import UnicodeDammit

from helpers._download import download
from helpers.sokoban._collections import Line, Listing, decoded, slc_listings, text_listings
from helpers.sokoban.rules import DIRECTIONS, Level, Square, neighbour

LARGEST = 64  # rows, and columns
BOXOBAN_URL = (
    "https://raw.githubusercontent.com/google-deepmind/boxoban-levels/"
    "78011d8c86ad423bfb2e1005012393b4c3c24409/unfiltered/test/000.txt"
)
BOXOBAN_SHA256 = "272928a4e7c185fdf84daa523b298750b6ff08703cb0c20d3be7eff93acc5256"

SYMBOLS = "#@+$*. "


class LevelError(ValueError):
    """A level cannot be played. The message gives its title, the line and the cause."""


class TooLarge(LevelError):
    """A level is past the limit. Nothing is wrong with its file, so the others can be played."""

    title: str


def read_levels(path: str | Path) -> list[Level]:
    """The levels of a collection, in file order. One that is too large is left out with a warning.

    A level that is wrongly written refuses the file, since its neighbours may be misread too.
    """
    entries = read_entries(path)
    for entry in entries:
        if isinstance(entry, TooLarge):
            warnings.warn(f"{path}: {entry} It is left out.", stacklevel=2)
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
    entries: list[Level | TooLarge] = []
    for number, (title, lines) in enumerate(listings, start=1):
        try:
            entries.append(_level(title or str(number), lines))
        except TooLarge as error:
            error.title = title or str(number)
            entries.append(error)
    if any(isinstance(entry, Level) for entry in entries):
        return entries
    advice = "Found no level. A level is rows of # (wall), @ (player), $ (box) and . (goal)."
    raise LevelError(entries[0] if entries else advice)


def _level(title: str, written: list[Line]) -> Level:
    def refusal(problem: str, row: int = 0, kind: type[LevelError] = LevelError) -> LevelError:
        return kind(f'Level "{title}", line {(lines or written)[row][0]}: {problem}')

    lines = decoded(written, most=2 * LARGEST**2)
    if not lines:
        raise refusal(f"its counts go past the limit of {LARGEST} rows and columns.", 0, TooLarge)
    rows = textwrap.dedent("\n".join(line for _, line in lines)).split("\n")
    shape = len(rows), max(map(len, rows))
    if max(shape) > LARGEST:
        size = f"{shape[0]} rows and {shape[1]} columns"
        raise refusal(f"it has {size}; the limit is {LARGEST}.", 0, TooLarge)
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
    outside = _outside(shape, walls)
    if players[0] in outside:
        raise refusal(
            "its wall has a hole, or a blank line splits it.", _way_out(players[0], rows, walls)[0]
        )
    if strays := squares("$.") & outside:
        raise refusal("a box or a goal is outside the walls.", min(strays)[0])
    # A box on a goal outside the walls is decoration.
    boxes, goals = squares("$*") - outside, squares(".*+") - outside
    if len(boxes) != len(goals):
        raise refusal(f"its boxes ({len(boxes)}) and goals ({len(goals)}) differ in number.")
    floor = frozenset(symbols) - walls - outside
    return Level(shape, floor, goals, boxes, players[0], title)


def _outside(shape: tuple[int, int], walls: frozenset[Square]) -> set[Square]:
    """The squares that can be reached from beyond the edge of the board."""
    found, queue = {(-1, -1)}, [(-1, -1)]
    for square in queue:
        for direction in DIRECTIONS:
            r, c = ahead = neighbour(square, direction)
            on_board = -1 <= r <= shape[0] and -1 <= c <= shape[1]
            if on_board and ahead not in walls and ahead not in found:
                found.add(ahead)
                queue.append(ahead)
    return found


def _way_out(player: Square, rows: list[str], walls: frozenset[Square]) -> Square:
    """The nearest square to the player that is in the first or last row, or off a row's end."""
    found, queue = {player}, [player]
    for r, c in queue:
        if r in (0, len(rows) - 1) or "#" not in rows[r][:c] or "#" not in rows[r][c + 1 :]:
            break
        ahead = [neighbour((r, c), direction) for direction in DIRECTIONS]
        queue += [square for square in ahead if square not in walls and square not in found]
        found.update(ahead)
    return r, c
