"""Rosters as people type them, and as spreadsheets and learning systems save them."""

import pytest

from clinic.cli import main
from clinic.patients.roster import read_roster, seed_of

CLASS = ["Ada Lovelace", "José Núñez", "李 明"]


@pytest.mark.parametrize(
    "text",
    [
        "Ada Lovelace\nJosé Núñez\n李 明",
        "\ufeff Ada  Lovelace \r\n\r\nJose\u0301 Núñez\r\n李\u00a0明\r\n",
        '# Tuesday\n"Ada Lovelace",\nJosé Núñez;\n李 明\t\n,,\n',
        "Name\nAda Lovelace\nJosé Núñez\n李 明\n",
        "id,Full name,email\n1,Ada Lovelace,a@x.org\n2,José Núñez,j@x.org\n3,李 明,l@x.org\n",
        "Spring term\n\nFirst name;Surname;ID\nAda;Lovelace;1\nJosé;Núñez;2\n李;明;3\n;;\n",
        "Last Name\tFirst Name\nLovelace\tAda\nNúñez\tJosé\n明\t李\n",
        'Student,ID\n    Points Possible,\nAda Lovelace,1\nJosé Núñez,2\n李 明,3\n"Student, Test"',
    ],
)
def test_a_class_is_read_however_it_was_saved(text, tmp_path):
    (tmp_path / "roster.csv").write_bytes(text.encode())
    assert read_roster(tmp_path / "roster.csv") == CLASS


@pytest.mark.parametrize("header", ["", "Student\n"])
def test_a_comma_inside_a_name_stays(header, tmp_path):
    (tmp_path / "roster.txt").write_text(f"{header}Lovelace, Ada\nHopper, Grace\n")
    assert read_roster(tmp_path / "roster.txt") == ["Lovelace, Ada", "Hopper, Grace"]


@pytest.mark.parametrize(
    "content, message",
    [
        (b"", "lists no student"),
        (b"name\n\n", "lists no student"),
        (b"Ada\nada \n", "twice"),
        (b"Ada\n../Grace\n", "cannot be a folder's name"),
        (b"Ada\nSolutions\n", "cannot be a folder's name"),
        (b"Ada\n" + b"x" * 300, "cannot be a folder's name"),
        (b"1,Ada\n2,Grace\n", "several columns"),
        (b"id,name\n1,Ada\n2,\n", "cannot be a folder's name"),
        ("José".encode("cp1252"), "not UTF-8"),
        ("Ada".encode("utf-16"), "not UTF-8"),
        (b"Ada\n" * 300_000, "too large"),
    ],
    ids=lambda value: str(value)[:24],
)
def test_a_bad_roster_is_refused_and_nothing_is_written(content, message, tmp_path, capsys):
    (tmp_path / "roster.csv").write_bytes(content)
    assert main(["handout", str(tmp_path / "out"), "--roster", str(tmp_path / "roster.csv")]) == 2
    assert message in capsys.readouterr().err and not (tmp_path / "out").exists()


def test_a_patient_depends_on_the_name_and_not_on_its_spelling():
    assert seed_of("José Núñez") == seed_of(" jose  NUNEZ") != seed_of("Ada Lovelace")
