"""Shut a process in: Landlock for its files, and seccomp for the network and for the rest."""

import ctypes
import errno
import os
import sys
import tempfile
from pathlib import Path

from clinic.exercises.solutions import HOMES, lesson_file
from helpers._paths import DATA, NOTEBOOKS

PACKAGES = [Path(__file__).parents[2] / name for name in ("clinic", "helpers")]
SYSTEM = """/bin /lib /lib64 /usr/bin /usr/lib /usr/lib64 /usr/libexec /usr/share /usr/local/lib
/etc/fonts /etc/ld.so.cache /etc/localtime /etc/mime.types /etc/nsswitch.conf /etc/passwd /dev/zero
/dev/random /dev/urandom /proc/cpuinfo /proc/meminfo /proc/stat /proc/self /sys/devices/system"""
# These calls open a connection, or reach what processes share outside Landlock's sight.
REFUSED = """socket io_uring_setup truncate add_key keyctl request_key mq_open mq_unlink shmget
shmat shmctl msgget msgsnd msgrcv msgctl semget semop semtimedop semctl"""
# Landlock lets these change any file's owner, mode or dates, and `cp` needs them to seem to work.
# The numbers are fchmodat2 and its kin, which are newer than many copies of libseccomp.
IGNORED = """chmod fchmod fchmodat chown fchown lchown fchownat utime utimes utimensat futimesat
setxattr lsetxattr fsetxattr removexattr lremovexattr fremovexattr 452 463 466 469"""
SIGNALS = "kill tkill tgkill rt_sigqueueinfo rt_tgsigqueueinfo pidfd_send_signal"


def why_unavailable() -> str:
    """Why nothing can be confined on this machine, or "" if it can."""
    try:
        import py_landlock
        import pyseccomp  # noqa: F401

        py_landlock.get_abi_version()
    except Exception as error:  # Each library has errors of its own.
        return f"It takes Linux 5.13 or later, with Landlock and libseccomp ({error})."
    return ""


def readable() -> list[Path]:
    """What confined code can read: Python, the system's programs, and the course."""
    parts = ("bin", "lib", "lib64", "share", "pyvenv.cfg")
    paths = [Path(prefix, part) for prefix in (sys.prefix, sys.base_prefix) for part in parts]
    paths += map(Path, SYSTEM.split())
    paths += [*PACKAGES, DATA, NOTEBOOKS, *filter(None, map(lesson_file, HOMES))]
    paths += [Path(entry) for entry in sys.path if any(Path(entry).glob("*.dist-info"))]
    paths.append(Path(os.environ.get("NUMBA_CACHE_DIR") or Path.home() / ".cache" / "numba"))
    return [path.resolve() for path in paths if path.exists()]


def confine(home: Path) -> None:
    """From now on this process, and all that it starts, can write only below `home`."""
    import pyseccomp as seccomp
    from py_landlock import AccessFs, Landlock

    # A new Python finds the course by links, because the folder around it may hold the marks.
    sys.path.insert(0, links := tempfile.mkdtemp(prefix=".", dir=home))
    os.environ["PYTHONPATH"] = os.pathsep.join(sys.path)
    for package in PACKAGES:
        Path(links, package.name).symlink_to(package)
    if caching := sys.modules.get("numba.core.caching"):  # Its cache can now only be read.
        caching.Cache.save_overload = lambda *arguments: None

    rules, read = Landlock(strict=False), AccessFs.READ_FILE | AccessFs.EXECUTE
    for path in readable():
        rules.add_path_rule(path, access=read | AccessFs.READ_DIR if path.is_dir() else read)
    rules.add_path_rule(home, access=~(AccessFs.MAKE_CHAR | AccessFs.MAKE_BLOCK))
    rules.add_path_rule(os.devnull, access=AccessFs.READ_FILE | AccessFs.WRITE_FILE).apply()

    calls, refuse = seccomp.SyscallFilter(seccomp.ALLOW), seccomp.ERRNO(errno.EPERM)
    for name in REFUSED.split():
        calls.add_rule(refuse, name)
    for name in IGNORED.split():
        calls.add_rule(seccomp.ERRNO(0), int(name) if name.isdigit() else name)
    # A pair of datagram sockets, which are of type 2, could write to any socket that has a name.
    calls.add_rule(refuse, "socketpair", seccomp.Arg(1, seccomp.MASKED_EQ, 2, 2))
    calls.add_rule(refuse, "prlimit64", seccomp.Arg(0, seccomp.NE, 0))  # another process's limits
    for name in SIGNALS.split() if rules.abi_version < 6 else []:  # Later, Landlock sees to these.
        calls.add_rule(refuse, name, seccomp.Arg(0, seccomp.NE, os.getpid()))
    calls.load()
    version, no_powers = (ctypes.c_uint32 * 2)(0x20080522, 0), (ctypes.c_uint32 * 6)()
    if ctypes.CDLL(None).capset(version, no_powers):  # A grader in a container is often root.
        raise OSError("The powers of root could not be given up.")
