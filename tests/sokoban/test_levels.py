import hashlib
import random

import pytest

from helpers.sokoban import levels
from helpers.sokoban.levels import LevelError, parse_level, read_levels

A = "  ####\n###  #\n#@$. #\n######"
B = "#####\n#@$.#\n#####"
CLEAN = f"; Café\n{A}\n\n; Second\n{B}\n"


def slc(*boards, encoding="UTF-8", root="<SokobanLevels>"):
    lines = [f'<?xml version="1.0" encoding="{encoding}"?>', root, "<LevelCollection>"]
    for title, board in boards:
        rows = [f"<L>{row}</L>" for row in board.split("\n")]
        lines += [f'<Level Id="{title}">', *rows, "</Level>"]
    return "\n".join([*lines, "</LevelCollection>", "</SokobanLevels>"])


@pytest.fixture
def read(tmp_path):
    def read(content):
        path = tmp_path / "levels.txt"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_levels(path)

    return read


def test_every_symbol_means_what_xsb_says():
    level = parse_level("  ####\n###+ #\n# $* #\n######")
    assert level.shape == (4, 6)
    assert level.floor == {(1, 3), (1, 4), (2, 1), (2, 2), (2, 3), (2, 4)}
    assert (level.player, level.boxes, level.goals) == ((1, 3), {(2, 2), (2, 3)}, {(1, 3), (2, 3)})


SAVED = {
    "windows": CLEAN.replace("\n", "\r\n"),
    "old mac": CLEAN.replace("\n", "\r"),
    "no last line end": CLEAN.rstrip(),
    "trailing spaces": CLEAN.replace("\n", " \t\n"),
    "indented": "\n".join("\t" + line for line in CLEAN.split("\n")),
    "dashes": CLEAN.replace(A, A.replace(" ", "-")),
    "underscores": CLEAN.replace(A, A.replace(" ", "_")),
    "letters": CLEAN.replace("@", "p").replace("$", "b"),
    "counts": CLEAN.replace(A, "2-4#\n3#2-#\n#@$.-#\n6#"),
    "a level to a line": CLEAN.replace(A, "--4#|3#2 #|#pb.-#2-|2(3(#))|").replace(B, "5#|#@$.#|5#"),
    "dividing lines": f"Café\n{A}\n-----\nSecond\n{B}",
    "numbers like walls": f"#1\n## 2\n\nCafé\n{A}\n\nSecond\n{B}\n\n#3",
    "sok notes": f":: Wall: #  # :\n:: Box: b  $ :\nEmail: a@b.c\n\n{CLEAN}\nSolution\n3r2(Ul)",
    "from a web page": CLEAN.replace(" ", "\N{NO-BREAK SPACE}"),
    "byte order mark": CLEAN.encode("utf-8-sig"),
    "utf-16": CLEAN.encode("utf-16"),
    "windows-1252": CLEAN.encode("windows-1252"),
    "no blank lines": CLEAN.replace("\n\n", "\n"),
    "header and footer": f"; My levels\n; by me\n\n{CLEAN}\n; The end\n",
    "hash comments": f"########\n# Mine\n#\n########\n\n# Café\n{A}\n\n# Second\n{B}",
    "titles apart": f"Café\n\n{A}\n\nSecond\n\n{B}",
    "titles below": f"{A}\n; Café\n\n{B}\n; Second\n",
    "titles below a header": f"My levels\n\n{A}\n; Café\n\n{B}\n; Second\n",
    "remarks below": f"; Café\n{A}\n; easy\n\n; Second\n{B}\n; easier\n",
    "titles apart, remarks below": f"Café\n\n{A}\neasy\n\nSecond\n\n{B}\neasier",
    "fields above": f"Title: Café\nAuthor: me\n{A}\n\nAuthor: me\nTitle: Second\n{B}",
    "fields below": f"Title: Set\n\n1\n{A}\nTitle: Café\nAuthor: me\n\n2\n{B}\nTitle: Second",
    "slc": slc(("Café", A), ("Second", B)),
    "slc in latin-1": slc(("Café", A), ("Second", B), encoding="ISO-8859-1").encode("latin-1"),
    "slc with a namespace": slc(("Café", A), ("Second", B), root='<SokobanLevels xmlns="urn:x">'),
}


@pytest.mark.parametrize("content", SAVED.values(), ids=SAVED)
def test_a_collection_reads_the_same_however_it_was_saved(read, content):
    found = read(content)
    assert found == [parse_level(A), parse_level(B)]
    assert [level.title for level in found] == ["Café", "Second"]


@pytest.mark.parametrize(
    ("content", "titles"),
    [
        (f"{A}\n\n{B}", ["1", "2"]),
        (f"{A}\n\n; 7\n'A name'\n\n{B}", ["1", "7"]),
        (f"; My levels\n; 0\n{A}\n\n; 1\n{B}", ["0", "1"]),
        (f"{A}\n; First\n\n{B}\n", ["First", "2"]),
        (f"; First\n\n{A}\n\n{B}\n", ["First", "2"]),
        (f"Set\n\n{A}\nTitle: First\n\n{B}\n", ["First", "2"]),
    ],
)
def test_numbers_serve_as_titles(read, content, titles):
    assert [level.title for level in read(content)] == titles


@pytest.mark.parametrize(
    ("board", "line", "cause"),
    [
        ("#####\n# $.#\n#####", 1, "no player"),
        ("#####\n#@$.#\n#@  #\n#####", 3, "2 players"),
        ("######\n#@$$.#\n######", 1, r"boxes \(2\) and goals \(1\)"),
        ("#####\n#@$.#\n#    \n#####", 3, "hole"),
        ("#####\n#@$.#\n    #\n#####", 3, "hole"),
        ("#####\n#@$.#\n#   #\n## ##", 4, "hole"),
        ("#####\n#@$.#\n\n#####", 2, "blank line"),
        ("#####\n#@$.# $\n#####", 2, "outside the walls"),
        ("#####\n#@$x#\n#####", 2, '"x" is not one of'),
        ("#####\n#@$.#\n#\t#\n#####", 3, "tab"),
        ("#####\n#@$o#\n#o$ #\n#####", 2, '"o" is not one of'),
        ("##x##\n#@$.#\n#####", 1, '"x" is not one of'),
        ("#####\n#@$.#\nX   #\n#####", 3, '"X" is not one of'),
        ("#####\n#@$.#\n#   X\n####=", 3, '"X" is not one of'),
        ("5#|#@$x#|5#", 1, '"x" is not one of'),
        ("5#|2(#@$.#|5#", 1, '"2" is not one of'),
    ],
)
def test_a_bad_level_is_refused_by_title_and_line(read, board, line, cause):
    with pytest.raises(LevelError, match=f'levels.txt: Level "Bad", line {line + 6}: .*{cause}'):
        read(f"; Good\n{B}\n\n; Bad\n{board}")
    with pytest.raises(LevelError, match=f'Level "Bad", line {line + 5}: .*{cause}'):
        read("\n" + slc(("Bad", board.replace("\n\n#####", ""))))


def test_the_letters_on_goals_mean_what_sok_says():
    assert parse_level("6#|#PbB-#|6#") == parse_level("######\n#+$* #\n######")


def test_a_row_of_floor_stays_in_its_board_but_divides_two_boards(read):
    [level] = read(f"#-#-#\n-----\n{B}")
    assert (level.shape, level.player) == ((5, 5), (3, 1))
    assert read(f"{A}\n-----\n{B}") == [parse_level(A), parse_level(B)]


def test_no_level_vanishes_whatever_its_symbols(read):
    rng = random.Random(0)
    for _ in range(300):
        old, new = rng.choice("#@$. "), rng.choice("oxXOpbPB&%=~0é")
        board = rng.choice([A, B]).replace(old, new).replace("\n", rng.choice("\n|"))
        try:
            assert len(read(f"; One\n{A}\n\n; Two\n{board}\n\n; Three\n{B}")) == 3, board
        except LevelError as error:
            assert ", line " in str(error)


@pytest.mark.parametrize(
    "board, cause",
    [
        (f"{'#' * 65}\n#@$.#\n#####", "it has 3 rows and 65 columns; the limit is 64"),
        ("5#|#@$.#|70(#3-#|)5#", "it has 73 rows"),
        ("999999999#|#@$.#|5#", "its counts go past"),
        ("99(99(99(99(99(#)))))|#@$.#|5#", "its counts go past"),
    ],
)
def test_a_level_that_is_too_large_costs_only_itself(read, board, cause):
    with pytest.warns(UserWarning, match=f'Level "Big", line 7: {cause}'):
        assert read(f"; Good\n{B}\n\n; Big\n{board}\n\n{A}") == [parse_level(B), parse_level(A)]
    for alone in (read, parse_level):
        with pytest.raises(LevelError, match=cause):
            alone(board)


def test_the_largest_level_loads():
    level = parse_level("\n".join(["#" * 64, f"#@{'*' * 61}#", *[f"#{' ' * 62}#"] * 61, "#" * 64]))
    assert (level.shape, len(level.boxes), level.solved) == ((64, 64), 61, True)


def test_a_sealed_box_counts_and_a_box_on_a_goal_outside_does_not():
    level = parse_level("#######\n#@$.#*# *\n#######")
    assert level.boxes == {(1, 2), (1, 5)}


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "Found no level"),
        (bytes(range(256)), "Found no level"),
        ("<html></html>", "Found no level"),
        (slc(("x", B))[:-9], "not a well-formed SLC file.*line 10"),
        ('<!DOCTYPE a [<!ENTITY b "c">]><a>&b;</a>', "not a well-formed SLC file"),
        ('<a><Level Id="Empty"/></a>', '"Empty", line 1: it has no player'),
    ],
)
def test_a_file_that_is_no_collection(read, content, message):
    with pytest.raises(LevelError, match=message):
        read(content)


def test_parse_level_takes_only_one():
    with pytest.raises(LevelError, match="Found 2 levels"):
        parse_level(CLEAN)


def test_boxoban_comes_from_the_cache_once_it_is_there(tmp_path, monkeypatch):
    (tmp_path / "000.txt").write_bytes(CLEAN.encode())
    monkeypatch.setattr(levels, "BOXOBAN_SHA256", hashlib.sha256(CLEAN.encode()).hexdigest())
    monkeypatch.setattr("pooch.core.choose_downloader", lambda *_, **__: pytest.fail("fetched"))
    assert levels.download_boxoban(tmp_path) == [parse_level(A), parse_level(B)]
