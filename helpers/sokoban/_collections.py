"""Find the boards in a collection, and their titles. `levels.py` makes each into a level."""

import re
from itertools import groupby, pairwise
from xml.etree.ElementTree import Element, TreeBuilder

from defusedxml import ElementTree

# The SOK format's other ways to write a square.
AS_XSB = str.maketrans("pPbB-_\N{NO-BREAK SPACE}", "@+$*   ")
PLAIN_ROW = re.compile(r"(?=.*#)[-#@+$*._\s]+")
# With SOK's letters, counts, brackets and bars. It runs from wall to wall, which "#12" does not.
SOK_ROW = re.compile(r"(?=.*#)[-_\s\d(]*[#*B][-#@+$*._\spPbB\d()|]*(?<=[#*B)|])")
# A plain row but for one unknown symbol, as in "###x###". A heading such as "## A" is not one.
MISTYPED_ROW = re.compile(r"(?!#+ \S( #+)?$)(?=.*#)(?=.{4})[-#@+$*._ ]*[^\s\d;][-#@+$*._ ]*")
# A comment, or three different letters in a row and no wall at both ends.
PROSE = re.compile(r";|::|(?!#.*#$).*([^\W\d])(?!\1)([^\W\d])(?!\1|\2)[^\W\d]")
FIELD = re.compile(
    r"(title|author|comment(-end)?|date|collection|copyright|e-?mail|url|solution)\s*:", re.I
)
TITLE = re.compile(r"title\s*:", re.I)
NUMBERED = re.compile(r"(level\s*)?\d+\b", re.I)

Line = tuple[int, str]  # its number in the file, and its text
Listing = tuple[str, list[Line]]  # a level as the file has it: its title, and its lines


def _kind(line: str) -> str:
    """R for a sure row, even in symbols not ours; w for walls; f for floor alone; else a space."""
    if PLAIN_ROW.fullmatch(line) or SOK_ROW.fullmatch(re.sub(r"(\d{0,9}[-_]){1,64}$", "", line)):
        return "R"
    has_pieces = re.search(r".[@$].|#\|.*#", line) and len(line) > 4
    if MISTYPED_ROW.fullmatch(line) or (has_pieces and not PROSE.match(line)):
        return "R"
    if line.count("#") > 1 and not line.startswith((";", "::")):
        return "w"
    return "f" if re.fullmatch(r"\d*[-_*][-_*\s\d]*", line) else " "


def _spans(lines: list[str]) -> list[tuple[int, int]]:
    """Where each board starts and stops: at a sure row, with only rows of any kind between."""
    marks = "".join(_kind(line.strip()) for line in lines)
    spans = []
    for whole in re.finditer("R([Rwf]*R)?", marks):
        # A row of floor alone belongs to its board, but between two players it is a dividing line.
        players = len(re.findall("[@+pP]", "".join(lines[slice(*whole.span())])))
        parts = re.compile("R([Rw]*R)?").finditer(marks, *whole.span()) if players > 1 else [whole]
        spans += [part.span() for part in parts]
    # One or two lines of nothing but wall are ornament.
    return [(a, b) for a, b in spans if b - a > 2 or re.search("[@+$*.pP|]", "".join(lines[a:b]))]


def text_listings(text: str) -> list[Listing]:
    lines = re.split(r"\r*\n|\r", text)
    spans = _spans(lines)
    gaps = [lines[a:b] for (_, a), (b, _) in pairwise([(0, 0), *spans, (len(lines), 0)])]
    numbered = list(enumerate(lines, start=1))
    return [(t, numbered[a:b]) for t, (a, b) in zip(_titles(gaps), spans, strict=True)]


def _titles(gaps: list[list[str]]) -> list[str]:
    """A title for each board, from the text in the gaps before, between and after the boards."""
    notes = [[line.strip() for line in gap] for gap in gaps]
    paragraphs = [[list(p) for filled, p in groupby(lines, bool) if filled] for lines in notes]
    if not paragraphs[0] and paragraphs[-1]:  # Every title stands below its board.
        return [_title(found[0]) if found else "" for found in paragraphs[1:]]
    # A caption touches the foot of its board, and is apart from the next. A heading stands above.
    captions = [
        found.pop(0) if any(lines[:1]) and ("" in lines or lines is notes[-1]) else []
        for lines, found in zip(notes[1:], paragraphs[1:], strict=True)
    ]
    headings = [found[-1] if found else [] for found in paragraphs[:-1]]
    if any(captions[1:]) and not any(headings[1:]):
        headings[0] = []  # Only captions name these boards, so this names the collection.
    return [
        _title(caption if any(map(TITLE.match, caption)) else heading or caption)
        for heading, caption in zip(headings, captions, strict=True)
    ]


def _title(paragraph: list[str]) -> str:
    """A `Title:` field, or else the line that numbers the level, or else the first line."""
    lines = [line.lstrip(";#").strip() for line in paragraph if not line.startswith("::")]
    fields = [line.split(":", 1)[1].strip() for line in lines if TITLE.match(line)]
    names = [line for line in lines if not FIELD.match(line) and any(map(str.isalnum, line))]
    return [*fields, *filter(NUMBERED.match, names), *names, ""][0]


def slc_listings(text: str) -> list[Listing]:
    """Raises ValueError, or ParseError, unless the text is well-formed XML without entities."""
    line_of: dict[Element, int] = {}

    def numbered(tag: str, attributes: dict[str, str]) -> Element:
        element = Element(tag, attributes)
        line_of[element] = parser.parser.CurrentLineNumber + blank_lines
        return element

    blank_lines = text[: text.index("<")].count("\n")  # XML allows none before its declaration.
    parser = ElementTree.XMLParser(target=TreeBuilder(element_factory=numbered))
    parser.feed(text.lstrip())
    listings = []
    for level in parser.close().iterfind(".//{*}Level"):
        lines = [(line_of[row], row.text or "") for row in level.iterfind("{*}L")]
        listings.append((level.get("Id", "").strip(), lines or [(line_of[level], "")]))
    return listings


def decoded(lines: list[Line], most: int) -> list[Line] | None:
    """The rows in XSB, with "3#" as "###", "2(#-)" as "# # " and "|" as a new row.

    Returns None as soon as the counts make more than `most` squares.
    """
    rows = []
    for number, line in lines:
        line = line.translate(AS_XSB).rstrip()
        # Innermost first: a count on one symbol, or on brackets that hold no other count.
        while run := re.search(r"(\d{1,9})([^\d()])|(\d{0,9})\(([^\d()]*)\)", line):
            count, symbols = int(run[1] or run[3] or 1), run[2] or run[4] or ""
            if len(line) + count * len(symbols) > most:
                return None
            line = line[: run.start()] + count * symbols + line[run.end() :]
        most -= len(line)
        rows += [(number, row.rstrip()) for row in line.removesuffix("|").split("|")]
    return rows
