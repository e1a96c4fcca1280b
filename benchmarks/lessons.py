"""Time Run All on each worked lesson, one at a time, and print it as Markdown."""

import time

from clinic.lessons import lesson_names, worked
from clinic.store import execute


def main() -> None:
    print("""## The lessons

Run All on each worked lesson, once, with the kernel's start and the cells that use TFF. Sokoban's
rules are compiled on their first use after installing, which is not counted here.

| Lesson | Seconds |
|---|--:|""")
    for lesson in lesson_names():
        started = time.perf_counter()
        execute(worked(lesson))
        print(f"| `{lesson}` | {time.perf_counter() - started:.0f} |", flush=True)


if __name__ == "__main__":
    main()
