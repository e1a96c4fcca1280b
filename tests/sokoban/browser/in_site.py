"""Both pages inside the built site. `tests/course/test_site.py` runs this, to share its build."""

from playwright.sync_api import expect

from tests.sokoban.browser.conftest import NO_WEBGL, new_profile, serving


def test_both_sokoban_pages_in_a_subfolder(browser, site, address):
    trouble = []
    with serving(site.parent) as root, new_profile(browser) as context:
        page = context.new_page()
        page.add_init_script(NO_WEBGL)
        page.on("response", lambda r: r.status >= 400 and trouble.append(r.url))
        page.on("pageerror", lambda error: trouble.append(error))

        page.goto(f"{root}{site.name}/sokoban/index.html")
        page.get_by_role("button", name="Watch the agent").click()
        expect(page.locator("#outcome")).to_contain_text("a solution")

        page.get_by_role("link", name="Teach a network").click()
        page.wait_for_url("**/train.html")
        page.evaluate(
            """import("./training.js").then(({ SETTINGS }) =>
                Object.assign(SETTINGS, { games: 4, steps: 2, heldOut: 4 }))"""
        )
        page.get_by_role("button", name="Train").click()
        page.wait_for_function("trainingLog.length > 1")
        page.get_by_role("button", name="Pause").click()
        expect(page.locator("#saved")).to_contain_text("IndexedDB")
        assert not trouble

        page.get_by_role("link", name="The course").click()
        expect(page).to_have_url(f"{root}{site.name}/index.html")
