"""What a student's code cannot reach: files, servers and processes that these tests set up."""

import os
import socket
import subprocess
import sys

import pytest

from clinic.cli import main
from clinic.grading import confinement, runners
from helpers._paths import DATA
from tests.course.handing_in import (
    FIRST,
    RIGHT,
    SECOND,
    START,
    command,
    grade_exam,
    needs_confinement,
    notebook,
    write,
)

IMPORTS = "import asyncio, os, resource, shutil, socket, subprocess, sys, tempfile, pathlib"
REFUSED = {
    "write": "open('{root}/thesis.txt', 'w')",
    "make": "open('{root}/new.txt', 'w')",
    "delete": "os.remove('{root}/thesis.txt')",
    "truncate": "os.truncate('{root}/thesis.txt', 0)",
    "link": "os.link('{root}/thesis.txt', 'mine')",
    "read": "open('{root}/thesis.txt')",
    "list": "os.listdir('{root}')",
    "another hand-in": "open('{root}/in/read/a.ipynb')",
    "private checks": "open('{root}/exam.py')",
    "the graders folder": "os.listdir('../..')",
    "the course": "open('{data}/README.md', 'r+')",
    "a child process": "subprocess.run(['cat', '{root}/thesis.txt'], check=True)",
    "TCP": "socket.create_connection(('127.0.0.1', {tcp}))",
    "UDP": "socket.socket(type=socket.SOCK_DGRAM).sendto(b'x', ('127.0.0.1', {udp}))",
    "Unix": "socket.socket(socket.AF_UNIX).connect('{unix}')",
    "Unix pair": "socket.socketpair(type=socket.SOCK_DGRAM)[0].sendto(b'x', '{unix}')",
    "signal": "os.kill({pid}, 15)",
    "limits": "resource.prlimit({pid}, resource.RLIMIT_NOFILE, (9, 9))",
    "environment of a process": "open('/proc/{pid}/environ')",
    "variable": "os.environ['A_SECRET']",
}
ALLOWED = {
    "own files": "open('a', 'w'); shutil.copy('a', pathlib.Path.home()); os.rename('a', '../b')",
    "temporary": "tempfile.TemporaryDirectory().cleanup(); tempfile.TemporaryFile()",
    "shell": "subprocess.run('touch a && cp -p a b && ls > /dev/null', shell=True, check=True)",
    "new Python": "subprocess.run([sys.executable, '-c', 'import clinic.patients'], check=True)",
    "new Python on our path": "os.environ['PYTHONPATH'] = ':'.join(sys.path); "
    "subprocess.run([sys.executable, '-c', 'import clinic.patients'], check=True)",
    "asyncio": "asyncio.new_event_loop()",
    "mode": "os.chmod('{root}/thesis.txt', 0); os.utime('{root}/thesis.txt', (0, 0))",
    "first environment": "assert b'A_SECRET' not in open('/proc/self/environ', 'rb').read()",
    "powers": "assert 'CapEff:\\t0000000000000000' in open('/proc/self/status').read()",
}
ALLOWED |= dict.fromkeys(
    ["leftover 1", "leftover 2", "leftover 3"],
    "[open(f'{{at}}/left', 'x') for at in ('.', os.environ['HOME'], tempfile.gettempdir())]",
)


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    root = write(tmp_path_factory.mktemp("c"), {"thesis.txt": "mine"})
    before = (root / "thesis.txt").stat()
    with (
        socket.create_server(("127.0.0.1", 0)) as tcp,
        socket.socket(type=socket.SOCK_DGRAM) as udp,
        socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as unix,
        subprocess.Popen(["cat"], stdin=subprocess.PIPE) as bystander,
        pytest.MonkeyPatch.context() as patch,
    ):
        udp.bind(("127.0.0.1", 0))
        unix.bind(str(root / "s"))
        patch.setenv("A_SECRET", "of this test's")
        ports = dict(tcp=tcp.getsockname()[1], udp=udp.getsockname()[1], unix=root / "s")
        files = {}
        for name, code in (REFUSED | ALLOWED).items():
            code = code.format(root=root, data=DATA, pid=bystander.pid, **ports)
            files[f"{name}/a.ipynb"] = notebook(IMPORTS, f"def first():\n    {code}\n    return 1")
        marks = grade_exam(root, files)
    return {name: rows["first"]["message"] for name, rows in marks.items()}, root, before


@needs_confinement
@pytest.mark.parametrize("attempt", REFUSED)
def test_it_is_refused(run, attempt):
    reasons = ("PermissionError", "cross-device", "KeyError: 'A_SECRET'", "non-zero exit status")
    assert any(reason in run[0][attempt] for reason in reasons), run[0][attempt]


@needs_confinement
@pytest.mark.parametrize("attempt", ALLOWED)
def test_ordinary_work_runs(run, attempt):
    assert run[0][attempt].startswith("passed.")


@needs_confinement
def test_the_instructors_file_is_as_it_was(run):
    _, root, before = run
    after = (root / "thesis.txt").stat()
    assert (after.st_mode, after.st_mtime, after.st_size) == (before.st_mode, before.st_mtime, 4)


@needs_confinement
def test_before_landlock_kept_signals_in_seccomp_does(tmp_path):
    program = f"""
import os, pathlib, py_landlock, sys
from clinic.grading.confinement import confine
py_landlock.landlock.get_abi_version = lambda: 1
confine(pathlib.Path({str(tmp_path)!r}))
os.kill(os.getpid(), 0)
os.kill({os.getpid()}, 0)"""
    said = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True).stderr
    assert "line 7" in said and "PermissionError" in said


@needs_confinement
@pytest.mark.slow
def test_compiled_code_is_read_from_its_cache_or_compiled_without_saving(tmp_path, monkeypatch):
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path / "cache"))
    fast = "import numba\n@numba.njit(cache=True)\ndef double(x): return 2 * x"
    write(tmp_path, {"fast.py": fast, "home/.keep": ""})
    program = f"""
import pathlib, numba, fast
from clinic.grading.confinement import confine
fast.double(1)
again = numba.njit(cache=True)(fast.double.py_func)
confine(pathlib.Path({str(tmp_path / "home")!r}))
print(again(2), again(0.25), len(again.stats.cache_hits))"""
    done = subprocess.run([sys.executable, "-c", program], cwd=tmp_path, capture_output=True)
    assert done.stdout.split() == [b"4", b"0.5", b"1"], done.stderr


def test_without_confinement_only_the_flag_lets_code_run(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(confinement, "why_unavailable", lambda: "This kernel is too old.")
    files = {"ann/a.ipynb": notebook(f"open({str(tmp_path / 'ran')!r}, 'w')", FIRST)}
    assert main(["grade", str(write(tmp_path / "in", files)), "--out", str(tmp_path / "g")]) == 2
    assert "too old. Grade on" in (said := capsys.readouterr().err) and "--unconfined" in said
    assert not (tmp_path / "ran").exists()
    grade_exam(tmp_path, files, "--unconfined")
    assert (tmp_path / "ran").exists()


@needs_confinement
@pytest.mark.slow
def test_a_check_that_confinement_would_break_stops_the_grading(tmp_path, capsys):
    check = f"@exercise('{START}')\ndef majority_share(answer): open(__file__).close()"
    write(tmp_path, {"c.py": f"from clinic.exercises import exercise\n{check}"})
    write(tmp_path / "in", {f"{student}/a.ipynb": notebook(RIGHT) for student in "ab"})
    assert main(command(tmp_path / "in", "--checks", tmp_path / "c.py")) == 2
    assert "fails when it is confined" in capsys.readouterr().err


@pytest.mark.slow
def test_notebooks_run_where_python_cannot_fork(tmp_path, monkeypatch):
    """As on macOS and Windows, each run gets a new Python."""
    start = "from clinic.grading import supervisor as s; s.LINUX = False; s.main()"
    monkeypatch.setattr(runners, "SUPERVISOR", start)
    files = {"a/a.ipynb": notebook("def first(): import time; time.sleep(99)", SECOND)}
    marks = grade_exam(tmp_path, files, "--unconfined", "--timeout", 1)["a"]
    assert "timed out" in marks["first"]["message"] and marks["second"]["points"] == "2"


@needs_confinement
def test_results_are_not_put_where_students_could_read_them(tmp_path, capsys):
    assert main(["grade", str(tmp_path), "--out", str(DATA / "grades.csv")]) == 2
    assert "could read" in capsys.readouterr().err
