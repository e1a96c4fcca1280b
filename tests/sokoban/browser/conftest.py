"""Pages served on loopback, in a browser that can reach nothing else."""

import re
import shutil
import threading
import zipfile
from contextlib import ExitStack, contextmanager
from functools import partial
from http.server import ThreadingHTTPServer
from pathlib import Path

import pytest
from playwright.sync_api import expect

from clinic.sokoban.export import export_page
from clinic.sokoban.serve import Handler
from helpers.sokoban.agent import Agent
from helpers.sokoban.network import build_network

expect.set_options(timeout=90_000)

NO_WEBGL = (
    "for (const c of [HTMLCanvasElement, OffscreenCanvas]) c.prototype.getContext = () => null"
)


def small_agent(seed=0):
    return Agent(build_network(channels=4, blocks=1, seed=seed))


def write_released_export(release, folder, tfjs):
    """What that release's export wrote for a small agent."""
    with zipfile.ZipFile(Path(__file__).parents[2] / "released" / f"page_{release}.zip") as export:
        export.extractall(folder)
    shutil.copy(tfjs, folder / "tf.min.js")


def limit_storage(page, size):
    """Have the browser itself refuse to store more than `size` bytes for this page's site."""
    limit = {"origin": page.evaluate("origin"), "quotaSize": size}
    page.context.new_cdp_session(page).send("Storage.overrideQuotaForOrigin", limit)


class QuietHandler(Handler):
    def log_message(self, *_):
        pass


@contextmanager
def serving(folder):
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(QuietHandler, directory=folder)) as server:
        threading.Thread(target=server.serve_forever, args=[0.05], daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/"
        server.shutdown()


@pytest.fixture(scope="module")
def serve():
    """`serve(folder)` gives the folder's address."""
    with ExitStack() as servers:
        yield lambda folder: servers.enter_context(serving(folder))


@pytest.fixture(scope="module")
def small(tmp_path_factory, tfjs, serve):
    """The address of an export with a small, untrained agent. It is in a subfolder."""
    root = tmp_path_factory.mktemp("small")
    export_page(root / "some folder", small_agent(), tfjs)
    return f"{serve(root)}some%20folder/"


def new_profile(browser, **options):
    context = browser.new_context(reduced_motion="reduce", **options)
    context.set_default_timeout(90_000)
    context.route(lambda url: not url.startswith("http://127.0.0.1:"), lambda route: route.abort())
    return context


@pytest.fixture
def new_page(browser):
    """`new_page(**options)` gives a tab in a fresh profile."""
    with ExitStack() as profiles:
        yield lambda **options: profiles.enter_context(new_profile(browser, **options)).new_page()


@pytest.fixture(scope="module")
def shared_tab(browser):
    with new_profile(browser) as context:
        yield context.new_page()


@pytest.fixture
def open_page(shared_tab, new_page):
    """`open_page(address, script)` runs `script`, then the page. An error in it fails the test.

    A new profile costs five times what a page does, so tests share a tab, which is wiped after
    each. A test's second page is another tab beside it. `options` give a profile of its own.
    """
    errors, opened = [], []

    def wipe(page, tools, script_id, address):
        page.remove_listener("pageerror", record)
        tools.send("Page.removeScriptToEvaluateOnNewDocument", script_id)
        origin = re.match(r"http://[^/]+", address)[0]
        page.goto(f"{origin}/no-such-page")
        tools.send("Storage.clearDataForOrigin", {"origin": origin, "storageTypes": "indexeddb"})
        tools.detach()
        if page is not shared_tab:
            page.close()

    def record(error):
        errors.append(error)

    def open_page(address, script="", **options):
        if options:
            page = new_page(**options)
        else:
            page = shared_tab.context.new_page() if opened else shared_tab
        tools = page.context.new_cdp_session(page)
        tools.send("Page.enable")
        script_id = tools.send("Page.addScriptToEvaluateOnNewDocument", {"source": script})
        opened.append((page, tools, script_id, address))
        page.on("pageerror", record)
        page.goto(address)
        return page

    yield open_page
    for visit in opened:
        wipe(*visit)
    assert not errors
