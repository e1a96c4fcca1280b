"""The site, in Chromium with no network."""

import os
import re
import subprocess
import sysconfig
import threading
import venv
from functools import partial
from http.server import ThreadingHTTPServer
from pathlib import Path
from urllib.parse import unquote, urlsplit

import nbformat
import pytest
from bs4 import BeautifulSoup
from playwright.sync_api import expect

from clinic.cli import main
from clinic.lessons import FOLDED_CODE, FOLDED_TEXT, PATIENT_TAGS, worked
from clinic.parts import all_parts, lesson_names, on_call_lessons
from helpers._paths import ROOT
from tests.sokoban.browser.conftest import QuietHandler
from tests.sokoban.browser.in_site import test_both_sokoban_pages_in_a_subfolder  # noqa: F401

pytestmark = pytest.mark.browser
# Tables and formulas that reach past the screen, with no shadow to show that they slide.
CUT_OFF = """[...document.querySelectorAll("article table, article mjx-math")].filter((wide) => {
    if (wide.getBoundingClientRect().right <= innerWidth) return false;
    while (wide && getComputedStyle(wide).overflowX !== "auto") wide = wide.parentElement;
    return !wide || getComputedStyle(wide).backgroundImage === "none";
}).map((wide) => wide.textContent.slice(0, 80))"""


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    return tmp_path_factory.mktemp("site")


@pytest.fixture(scope="module")
def address(site, tfjs):
    """Where the site is served, once it is built for that address."""
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(QuietHandler, directory=site)) as server:
        address = f"http://127.0.0.1:{server.server_port}"
        assert main(["site", str(site), "--tfjs", str(tfjs), "--url", f"{address}/"]) == 0
        threading.Thread(target=server.serve_forever).start()
        yield address
        server.shutdown()


@pytest.fixture(scope="module")
def narrow_page(browser, address):
    """One page for all the tests, since a new one is costly, and the trouble that it has met."""
    page, trouble = browser.new_page(viewport={"width": 390, "height": 800}), []
    page.route(
        lambda url: not url.startswith(address),
        lambda route: (trouble.append(route.request.url), route.abort()),
    )
    page.on("response", lambda r: r.status >= 400 and trouble.append(r.url))
    page.on("pageerror", trouble.append)
    yield page, trouble
    page.close()


@pytest.fixture
def phone(narrow_page):
    """A narrow page that fails the test if it asks for anything that the site does not have."""
    page, trouble = narrow_page
    trouble.clear()
    yield page
    assert not trouble


def test_no_link_is_broken(site, address):
    pages = {p: BeautifulSoup(p.read_bytes(), "html.parser") for p in site.rglob("*.html")}
    ids = {path: {tag["id"] for tag in soup.select("[id]")} for path, soup in pages.items()}
    assert len(pages) > len(lesson_names())
    for path, soup in pages.items():
        for tag in soup.select("[href], [src]"):
            link = urlsplit(tag.get("href") or tag.get("src", ""))
            if not link.scheme:
                target = (path.parent / unquote(link.path)).resolve() if link.path else path
                assert target.is_file(), (path, link)
                assert not link.fragment or link.fragment in ids[target], (path, link)


@pytest.mark.parametrize("lesson", lesson_names())
def test_a_lesson_reads_on_a_phone(phone, address, site, lesson):
    phone.goto(f"{address}/notebooks/{lesson}.html")
    if formulas := phone.locator("article .math").count():
        expect(phone.locator("article .math mjx-math")).to_have_count(formulas, timeout=30_000)
    assert not phone.locator("mjx-merror").count()
    assert formulas or "$$" not in str(worked(lesson))
    assert phone.evaluate("document.documentElement.scrollWidth <= innerWidth")
    assert not phone.evaluate(CUT_OFF)
    alts = phone.locator("article img").evaluate_all("images => images.map(image => image.alt)")
    assert alts or lesson in on_call_lessons()
    assert not [alt for alt in alts if alt.endswith(".png") or not alt]
    stills = str(worked(lesson)).count("<Interactive figure>")
    assert phone.get_by_text("This is a still picture").count() == stills

    if lesson not in on_call_lessons():
        solution = phone.locator("details:has(> summary:text-is('Solution'))").first
        assert not solution.locator("pre").is_visible()
        solution.locator("summary").click()
        assert solution.locator("pre").is_visible()
    assert FOLDED_CODE not in phone.content() and FOLDED_TEXT not in phone.content()

    copy = nbformat.read(site / "notebooks" / phone.get_attribute("a.learner-copy", "href"), 4)
    assert "BEGIN SOLUTION" not in str(copy) and "needs-tff" not in str(copy)
    assert f"{address}/downloads/" in copy.cells[0].source
    prose = "".join(cell.source for cell in copy.cells if cell.cell_type == "markdown")
    for link in re.findall(r"\]\(([\w./:-]+\.(?:html|md|ipynb))[#)]", prose):
        elsewhere = link.startswith("https:") or link == f"{lesson}.ipynb"
        assert elsewhere or (site / link.removeprefix(f"{address}/")).is_file(), link


@pytest.mark.parametrize("lesson", on_call_lessons())
def test_a_patient_cannot_be_compared_with_the_site(site, address, lesson):
    page = BeautifulSoup((site / "notebooks" / f"{lesson}.html").read_bytes(), "html.parser").text
    secret, public = "", ""
    for cell in worked(lesson).cells:
        printed = "".join(output.get("text", "") for output in cell.get("outputs", []))
        if {*PATIENT_TAGS, "solved"} & {*cell.metadata.get("tags", [])}:
            secret += f"{cell.source}\n{printed}\n"
        else:
            public += f"{cell.source}\n{printed}\n"
    lines = {line.strip() for line in secret.splitlines() if len(line.strip()) > 20}
    assert len(lines) > 20 and not [line for line in lines if line in page and line not in public]
    assert "depends on your patient" in page and ": passed" not in page.partition("depends on")[2]
    copy = (site / "downloads" / f"{lesson}.ipynb").read_text("utf-8")
    assert "REPAIR" not in page + copy and '"solved"' not in copy


def test_the_menu_has_every_part_with_its_lessons_and_every_page_of_the_manual(site, address):
    front = BeautifulSoup((site / "index.html").read_bytes(), "html.parser")
    menu = {
        caption.text: [Path(link["href"]).stem for link in caption.find_next("ul").select("a")]
        for caption in front.select(".sidebar-tree .caption")
    }
    for part in all_parts().values():
        assert menu[part.title] == list(part.lessons)
    assert set(menu["Manual"]) >= {path.stem for path in ROOT.glob("docs/*.md")}


def test_a_lesson_downloads_from_a_site_on_disk(browser, site, address):
    page, lesson = browser.new_page(), lesson_names()[4]
    page.goto((site / "notebooks" / f"{lesson}.html").as_uri())
    with page.expect_download() as started:
        page.click("a.learner-copy")
    assert started.value.suggested_filename == f"{lesson}.ipynb"
    assert started.value.path().read_bytes() == (site / f"downloads/{lesson}.ipynb").read_bytes()
    page.close()


def test_the_first_cell_installs_the_course_from_the_site(site, address, tmp_path):
    """In an environment that borrows this one's packages, less the course, and has no index."""
    venv.create(tmp_path / "host", with_pip=True)
    python = tmp_path / "host" / "bin" / "python"
    (borrowed := tmp_path / "borrowed").mkdir()
    for package in Path(sysconfig.get_path("purelib")).iterdir():
        if "clinic" not in package.name and package.name != "helpers":
            (borrowed / package.name).symlink_to(package)
    (next(tmp_path.glob("host/lib/*/site-packages")) / "borrowed.pth").write_text(str(borrowed))

    install = nbformat.read(site / "downloads" / f"{lesson_names()[0]}.ipynb", 4).cells[0].source
    use = (
        "from clinic import health, lessons; import clinic\n"
        "print(clinic.__file__, health._data().state, *lessons.lesson_names())"
    )
    # The second time it finds the course, and never asks the site.
    (tmp_path / "run.ipy").write_text(f"{install}\n{install.replace(address, 'gone')}\n{use}")
    env = {"PATH": os.defpath, "HOME": str(tmp_path), "PIP_NO_INDEX": "1", "PIP_COMPILE": "0"}
    command = [python, "-m", "IPython", "run.ipy"]
    done = subprocess.run(command, cwd=tmp_path, env=env, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    where, data, *names = done.stdout.splitlines()[-1].split()
    assert str(tmp_path / "host") in where and (data, names) == ("ok", lesson_names())
    assert not list(tmp_path.glob("host/lib/*/site-packages/tensorflow*"))
    assert (python.parent / "clinic").exists()


@pytest.mark.parametrize("url", ["example.org", "ftp://example.org", "http://a/b c", 'http://a/"'])
def test_what_is_no_web_address_is_refused(url, tmp_path):
    with pytest.raises(SystemExit, match="2"):
        main(["site", str(tmp_path), "--url", url])
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("page", ["index.html", "train.html"])
def test_the_site_and_the_sokoban_pages_link_to_each_other(site, address, page):
    assert f'href="sokoban/{page}"' in (site / "play.html").read_text("utf-8")
    assert 'href="../index.html"' in (site / "sokoban" / page).read_text("utf-8")


@pytest.mark.parametrize(
    ("words", "lesson"),
    [("A*", "08"), ("04", "04"), ("lesson 14", "14"), ("Lesson 6", "06"), ("tf.data", "06")],
)
def test_search_puts_the_lesson_first(phone, address, words, lesson):
    phone.goto(f"{address}/search.html?q={words}")
    first = phone.locator("#search-results li a").first
    expect(first).to_have_attribute("href", re.compile(f"notebooks/{lesson}_"))
    expect(phone.locator("p.search-summary")).to_contain_text("finished")


def test_a_folder_of_other_files_is_left_alone(tmp_path):
    (tmp_path / "index.html").write_text("mine")
    assert main(["site", str(tmp_path)]) == 2
    assert (tmp_path / "index.html").read_text() == "mine"
