"""What the unit tests and nbval share: skipping what this machine cannot run, and saying so."""

import os
import shutil

import pytest
from hypothesis import settings

pytest_plugins = ["clinic.pytest_plugin"]  # An installed course loads it by itself.
# Tests run side by side, and small steps are quicker on one thread than shared between two.
for library in ("TF_NUM_INTRAOP", "TF_NUM_INTEROP", "OMP_NUM", "OPENBLAS_NUM"):
    os.environ[f"{library}_THREADS"] = "1"
settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")

CHROMIUM = shutil.which("chromium") or shutil.which("google-chrome")


def pytest_addoption(parser):
    parser.addoption("--run-copies", action="store_true", help="leave the exercises unanswered")


def blank_the_answers(items):
    """Have nbval run lessons with their exercises unanswered.

    The worked solutions then stand in, so one run shows both that an untouched copy works and that
    the stored outputs are right. Lesson 00 and the patients print other things when unanswered.
    """
    from clinic.exercises.solutions import CHECK, without_solution
    from clinic.parts import lesson_names, on_call_lessons

    alike = set(lesson_names()) - {"00_start_here", *on_call_lessons()}
    cells = [item for item in items if hasattr(item, "cell") and item.path.stem in alike]
    for cell in (item.cell for item in cells):
        cell.source = without_solution(cell.source)
        if CHECK.fullmatch(cell.source):
            cell.source = f"assert {cell.source}.status == 'not attempted'"
            cell.execution_count, cell.outputs = None, []  # nbval then compares no output.


def pytest_collection_modifyitems(config, items):
    if config.getoption("--run-copies"):
        blank_the_answers(items)
    for item in items:
        if item.get_closest_marker("browser") and not CHROMIUM and not os.environ.get("CI"):
            reason = "needs Chromium on the PATH, such as from `sudo apt-get install chromium`"
            item.add_marker(pytest.mark.skip(reason=reason))


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import sync_playwright

    assert CHROMIUM, "Browser tests must run in CI, and Chromium is not on the PATH."
    quiet = ["--disable-quic", "--disable-background-networking", "--disable-component-update"]
    with sync_playwright() as playwright:
        chromium = playwright.chromium.launch(
            executable_path=CHROMIUM, args=[*quiet, "--enable-unsafe-swiftshader"]
        )
        yield chromium
        chromium.close()


@pytest.fixture(scope="session")
def tfjs():
    """A local copy of TensorFlow.js, since no test may reach its CDN."""
    if not os.environ.get("CLINIC_TFJS") and not os.environ.get("CI"):
        pytest.skip("set CLINIC_TFJS to a copy of tf.min.js 4.22.0; docs/browser.md says how")
    return os.environ["CLINIC_TFJS"]
