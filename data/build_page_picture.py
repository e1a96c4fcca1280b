"""Photograph the training page, for lesson 11. Needs Chromium on the PATH.

python data/build_page_picture.py path/to/tf.min.js
"""

import shutil
import sys
import tempfile
from pathlib import Path
from urllib.parse import urlsplit

from playwright.sync_api import Page, Route, expect, sync_playwright

from clinic.sokoban.export import export_page
from helpers._paths import DATA


def photograph(page: Page) -> None:
    """A run that starts with two faults, which are switched off after four rounds."""
    page.goto("http://127.0.0.1/train.html?seed=0")
    for fault in "Scrambled planes", "No dispose":
        page.get_by_label(fault).check()
    page.evaluate(  # Act between two rounds, which is sooner than Python could.
        """new MutationObserver(() => {
            const faults = document.querySelectorAll(":checked");
            if (trainingLog.length === 5) faults.forEach((fault) => fault.click());
            if (trainingLog.length === 11) document.getElementById("pause").click();
        }).observe(document.getElementById("seed"), { childList: true })"""
    )
    page.click("#train")
    expect(page.locator(".sokoban-title")).to_have_text("After round 10")
    page.screenshot(path=DATA / "sokoban_training.png", full_page=True)


def main(tfjs: str) -> None:
    expect.set_options(timeout=600_000)
    with tempfile.TemporaryDirectory() as folder, sync_playwright() as playwright:

        def serve(route: Route) -> None:
            route.fulfill(path=Path(folder, urlsplit(route.request.url).path.lstrip("/")))

        export_page(folder, tfjs=tfjs)
        browser = playwright.chromium.launch(
            executable_path=shutil.which("chromium"), args=["--enable-unsafe-swiftshader"]
        )
        page = browser.new_page(viewport={"width": 960, "height": 720})
        page.route("**/*", serve)
        photograph(page)


if __name__ == "__main__":
    main(sys.argv[1])
