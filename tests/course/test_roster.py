"""Rosters as people type them, and as spreadsheets and learning systems save them."""

import json

import pytest

from clinic.cli import main
from clinic.roster import Student, labels, read_roster
from tests.course.handing_in import START, write

CLASS = ["Ada Lovelace", "José Núñez", "李 明"]


def read(tmp_path, content):
    return read_roster(write(tmp_path, {"roster.csv": content}) / "roster.csv")


@pytest.mark.parametrize(
    "text",
    [
        "Ada Lovelace\nJosé Núñez\n李 明",
        "\ufeff Ada  Lovelace \r\nJose\u0301 Núñez\r\n\r\n李\u00a0明\r\n",
        '# Tuesday\n"Ada Lovelace",\nJosé Núñez;\n李 明\t\n,,\n',
        "Students\rAda Lovelace\rJosé Núñez\r李 明\r",
        "ML 101, spring\n\nNames\nAda Lovelace\n\nJosé Núñez\n李 明\nTotal: 3\n",
        "Students\n\nName,Role\nAda Lovelace,Student\nJosé Núñez,Student\n李 明,Student\nTotal,3",
        "#,Full name,email\n1,Ada Lovelace,a@x.org\n2,José Núñez,j@x.org\n3,李 明,l@x.org\n",
        "sep=;\nFirst name;Surname;ID\nAda;Lovelace;1\nJosé;Núñez;2\n李;明;3\n;;\n",
        ",,\n,Name,Surname\n,Ada,Lovelace\n,José,Núñez\n,Name,Surname\n,李,明\n",
        "Student #,Name\n1,Ada Lovelace\n2,José Núñez\n1,Ada Lovelace\n3,李 明\n",
        "Last Name\tFirst Name\nLovelace\tAda\nNúñez\tJosé\n明\t李\n",
    ],
)
def test_a_class_is_read_however_it_was_typed(text, tmp_path):
    assert [student.name for student in read(tmp_path, text)] == CLASS


@pytest.mark.parametrize(
    "encoding, names",
    [
        ("cp1252", ["José Núñez", "Seán O’Brien", "Søren Ågård"]),
        ("cp1252", ["Bo Muñoz", "Ann Lee"]),
        ("utf-16", CLASS),
        ("utf-16-be", CLASS),
        ("utf-8", ["राम शर्मा", "रमा शर्मा", "Lee, Ann", "Wei Li", "Li Wei"]),
    ],
)
def test_names_survive_their_encoding(encoding, names, tmp_path):
    roster = read(tmp_path, "\r\n".join(["Name", *names]).encode(encoding))
    assert [student.name for student in roster] == names
    assert len({student.seeds[0] for student in roster}) == len(names)


@pytest.mark.parametrize(
    "text, name, ids",
    [
        (
            "Student,ID,SIS Login ID,Section,Quiz (5)\n,,,,Manual Posting\n    Points Possible,,,,"
            '5.00\n"Lee, Ann",12,ALee,A,\n"Student, Test",99,f00,A,\n',
            "Lee, Ann",
            {"canvas": "12", "username": "alee"},
        ),
        (
            "LastName;FirstName;ID;SIS Login ID;Section\n Points Possible;;;;\nLee;Ann;12;al;A",
            "Ann Lee",
            {"canvas": "12", "username": "al"},
        ),
        (
            'Identifier,"Full name","Email address",Grade\n"Participant 44","Ann Lee",a@x.org,',
            "Ann Lee",
            {"moodle": "44", "email": "a@x.org"},
        ),
        ("ID,Name,Login\n7.0,Su Mei,sum1\nTotal,1,", "Su Mei", {"id": "7", "username": "sum1"}),
        (
            'Identifier,Status,Grade\n"Participant 44",Submitted,',
            "Participant 44",
            {"moodle": "44"},
        ),
        (
            '"Last Name","First Name","Username","Student ID"\n"Lee","Ann","alee",""\n'
            '"Oh_PreviewUser","Cy","coh_previewuser",""',
            "Ann Lee",
            {"username": "alee"},
        ),
    ],
)
def test_a_systems_export_keeps_its_ids(text, name, ids, tmp_path):
    assert read(tmp_path, text) == [Student(name, ids)]


@pytest.mark.parametrize(
    "content, message",
    [
        (b"", "lists no student"),
        (b"name\n\n", "lists no student"),
        (b"Ada\nada \n", "line 2 lists 'ada' a second time"),
        (b"Name,ID\nAda,1\nGrace,1\n", "line 3 lists '1' a second time"),
        (b"id,name\n1,Ada\n2,\n", "line 3 has no name"),
        (b"Name,Section\nLee, Ann,1\n", "line 2 has more cells than the header"),
        (b"1,Ada\n2,Grace\n", "has no header, and line 1"),
        (b"1. Ada\n2. Grace\n", "has no header, and line 1"),
        (b"Ada, ada@x.org\n", "has no header, and line 1"),
        (b"ML 101\nAda\nGrace\n", "'ML 101', may be a title"),
        (b"Machine learning\n\nAda\nGrace\n", "'Machine learning', may be a title"),
        ("Name\nИван Петров\nАнна Смирнова\n".encode("cp1251"), "CSV UTF-8"),
        ("Name\n山田 太郎\n".encode("cp932"), "CSV UTF-8"),
        ("Name\nŁukasz Nowak\n".encode("cp1250"), "CSV UTF-8"),
        (b"PK\x03\x04\x14\x00\x06\x00\x08\x00\xff\xfe" * 9, "not a table in plain text"),
        (b"Ada\n" * 6_000_000, "too large"),
    ],
    ids=lambda value: str(value)[:24],
)
def test_a_bad_roster_is_refused_and_nothing_is_written(content, message, tmp_path, capsys):
    (tmp_path / "roster.csv").write_bytes(content)
    assert main(["handout", str(tmp_path / "out"), "--roster", str(tmp_path / "roster.csv")]) == 2
    assert message in capsys.readouterr().err and not (tmp_path / "out").exists()


def test_a_patient_depends_on_the_id_or_else_on_the_name_however_it_is_spelt():
    assert Student("José Núñez").seeds[0] == Student(" NUNEZ,  jose").seeds[0]
    assert Student("Ann Lee", {"id": "1"}).seeds[0] == Student("Ann Oh", {"id": "1"}).seeds[0]
    assert Student("Ann Lee", {"id": "1"}).seeds[0] != Student("Ann Lee", {"id": "2"}).seeds[0]


def test_every_student_gets_a_folder_of_their_own_inside_the_handout():
    names = ["../Ann", "Solutions", "a/b", "a:b"]
    found = labels([Student(name) for name in names] + [Student("Bo", {"id": n}) for n in "12"])
    assert list(found.values()) == ["_._Ann", "Solutions_", "a_b", "a_b_", "Bo (1)", "Bo (2)"]


def test_a_handout_records_the_student_and_holds_no_solutions(tmp_path, capsys):
    roster = write(tmp_path, {"r.csv": "Name,Email\nAnn Lee,a@x.org\n"}) / "r.csv"
    assert main(["handout", str(tmp_path / "out"), "--roster", str(roster), "--lessons", "0"]) == 0
    [copy] = (path for path in (tmp_path / "out").rglob("*") if path.is_file())
    assert copy == tmp_path / "out" / "Ann Lee" / f"{START}.ipynb"
    recorded = json.loads(copy.read_bytes())["metadata"]["clinic"]["student"]
    assert recorded == {"name": "Ann Lee", "email": "a@x.org"}
    assert "solution=True" not in copy.read_text("utf-8")
    assert "can still find the solutions" in capsys.readouterr().out
