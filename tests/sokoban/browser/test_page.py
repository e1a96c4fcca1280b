"""The exported page in Chromium."""

import random
import re
from functools import partial
from pathlib import Path

import numpy as np
import pytest
from playwright.sync_api import expect

from clinic.sokoban.export import TFJS_URL, WEB, export_page
from helpers.sokoban import generate_levels, solve_with_astar, to_planes
from helpers.sokoban.agent import load_agent
from helpers.sokoban.board import Board
from helpers.sokoban.levels import LevelError, parse_level, read_levels
from helpers.sokoban.rules import replay, step
from tests.sokoban.browser.conftest import (
    NO_WEBGL,
    limit_storage,
    small_agent,
    write_released_export,
)

pytestmark = pytest.mark.browser

FIRST = read_levels(WEB / "levels.txt")[0]
CORRIDOR = "#######\n#@ $ .#\n#######"
HALL = "\n".join(["#" * 20, f"#@$.{' ' * 15}#", *[f"#{' ' * 18}#"] * 14, "#" * 20])


@pytest.fixture(scope="module")
def shipped(tmp_path_factory, tfjs, serve):
    return serve(export_page(tmp_path_factory.mktemp("shipped"), tfjs=tfjs).parent)


@pytest.fixture
def visit(open_page):
    """Open a page and wait for its agent."""

    def visit(address, webgl=False, script="", **options):
        page = open_page(address, f"{'' if webgl else NO_WEBGL}; {script}", **options)
        expect(page.locator("#solve")).to_be_enabled()
        assert page.evaluate("tf.getBackend()") == ("webgl" if webgl else "cpu")
        return page

    return visit


def run(page, body, argument=None):
    """Run JavaScript that can use the page's `agent` and `board`, `rules` and `argument`."""
    return page.evaluate(
        f"""async (argument) => {{
            const {{ agent, board }} = await import("./page.js");
            const rules = await import("./rules.js");
            {body}
        }}""",
        argument,
    )


def paste(page, text):
    page.fill("#own", text)
    page.click("#load")


def burst(page):
    page.click("#burst")
    expect(page.locator("#stop")).to_be_disabled()


def tensors(page):
    count = page.evaluate("tf.memory().numTensors")
    expect(page.locator("#tensors")).to_have_text(f"{count:,}")
    return count


def assert_agrees(page, agent, level):
    logits, value, policy = run(
        page,
        """const level = rules.parseLevel(argument);
        const outputs = await agent.outputs(level);
        return [...outputs.map((o) => [...o]), (await agent.evaluate(level)).policy];""",
        str(level),
    )
    expected = agent(to_planes([level]))
    np.testing.assert_allclose(logits, expected[0].ravel(), rtol=0, atol=1e-4)
    np.testing.assert_allclose(value, expected[1], rtol=0, atol=1e-4)
    found = {(divmod(p["box"], level.shape[1]), p["direction"]): p["probability"] for p in policy}
    assert found == pytest.approx(agent.evaluate(level)[0], abs=1e-4)


def assert_solves(page, level):
    page.click("#solve")
    expect(page.locator(".sokoban-status")).to_contain_text("Solved in")
    assert replay(level, run(page, "return board.moves")).solved


def test_the_rules_and_the_planes_equal_pythons_on_random_play(visit, small):
    page, rng, pushes = visit(small), random.Random(0), 0
    sealed = parse_level("#########\n#@ $.# *#\n#    ####\n######")
    for level in [*generate_levels(12, seed=0), *read_levels(WEB / "levels.txt"), sealed]:
        moves = rng.choices("lurd", k=120)
        played = run(
            page,
            """let level = rules.parseLevel(argument[0]);
            return argument[1].map((move) => {
                const after = rules.step(level, move);
                level = after ?? level;
                const { values, shape } = rules.toPlanes(level);
                return [!after, level.player, rules.isSolved(level), shape, values.join("")];
            });""",
            [str(level), moves],
        )
        for move, found in zip(moves, played, strict=True):
            after = step(level, move)
            pushes += bool(after) and after.boxes != level.boxes
            level = after or level
            planes = to_planes([level]).astype(int)
            player = level.player[0] * level.shape[1] + level.player[1]
            digits = "".join(map(str, planes.ravel()))
            assert found == [not after, player, level.solved, list(planes.shape), digits]
    assert pushes > 50


def test_pasted_text_is_read_or_refused_as_python_would(visit, small):
    rng = random.Random(0)
    texts = ["", "words", f"{CORRIDOR}\n\n{CORRIDOR}", f"{CORRIDOR}\n----\n{CORRIDOR}"]
    texts += [f"{'#' * 65}\n#@$.#\n#####", "99(99(99(#)))|#@$.#|5#"]
    boards = [
        "   ####\n ###  #\n #@$. ##\n # *   #\n #######",
        "\t#####\n\t#pb.#\n\t#-B_#\n\t#####",
        "7#\n#@-$-.#\n7#",
        "--4#|3#2 #|#pb.-#2-|2(3(#))|",
    ]
    above = ["", "; Café\n", "Set\n\nAuthor: me\n# 12\nEasy\n\n", ":: Wall: # :\n"]
    below = ["", "\n", "\nTitle: Below", "\n\nA note\n", "\nAuthor: me\n3r2(Ul)"]
    for _ in range(2000):
        symbols = list(rng.choice(boards))
        for at in rng.sample(range(len(symbols)), rng.randint(0, 2)):
            if symbols[at] != "\n":
                symbols[at] = rng.choice("#@+$*.  -_" * 2 + "xX2|(\t\xa0é")
        text = rng.choice(above) + "".join(symbols) + rng.choice(below)
        texts.append(text.replace("\n", rng.choice(["\n", "\r\n", " \n"])))

    def in_python(text):
        try:
            level = parse_level(text)
        except LevelError as error:
            return str(error)
        parts = level.floor, level.goals, level.boxes, [level.player]
        return [level.title, *(sorted(r * level.shape[1] + c for r, c in p) for p in parts)]

    found = run(
        visit(small),
        """return argument.map((text) => {
            try {
                const { title, floor, goals, boxes, player } = rules.parseLevel(text);
                return [title, [...floor], [...goals], [...boxes], [player]];
            } catch (error) {
                return error.message;
            }
        });""",
        texts,
    )
    for text, result in zip(texts, found, strict=True):
        expected = in_python(text)
        if "levels. Give one" in result:  # Python first looks for a mistake in each of them.
            assert isinstance(expected, str), text
        else:
            assert result == expected, text
    assert 500 < sum(isinstance(result, str) for result in found) < 1500


def test_every_notation_loads_and_a_bad_level_is_refused_with_its_cause(visit, small):
    page = visit(small)
    rows = "".join(f"<L>{row}</L>\n" for row in CORRIDOR.splitlines())
    slc = f'<?xml version="1.0"?>\n<Levels><Level Id="In XML">\n{rows}</Level></Levels>'
    for text, problem in [
        ("###x###\n#@ $ .#\n#######", 'line 1: "x" is not one of the symbols'),
        ("#######\n#@ $ .#\nX     #\n#######", 'line 3: "X" is not one of the symbols'),
        ("######\n#@ $ #\n#  $ #\n# o  #\n#  o #\n#    #\n######", 'line 4: "o" is not'),
        ("####\n#@ #\n####", "it has no box"),
        ("####\n#@*#\n####", "every box is on a goal already"),
        (slc.replace("$", "o"), 'Level "In XML", line 4: "o" is not'),
        (slc[:-3], "not a well-formed SLC file"),
        ("#" * 60_000, "too much text"),
    ]:
        paste(page, text)
        expect(page.locator("#problem")).to_contain_text(problem)
        expect(page.locator(".sokoban-title")).to_have_text(FIRST.title)
    page.select_option("#levels", label="First pushes")
    expect(page.locator("#problem")).to_be_empty()
    for text in "7#\n#@-$-.#\n7#", "7#|#@-$-.#|7#", slc:
        paste(page, text)
        expect(page.locator("#problem")).to_be_empty()
        assert run(page, "return [...board.level.boxes, board.level.player]") == [10, 8]


@pytest.mark.parametrize("webgl", [True, False], ids=["webgl", "cpu"])
def test_the_shipped_agent_agrees_with_keras_and_solves_a_level(visit, shipped, webgl):
    page, agent = visit(shipped, webgl), load_agent()
    expect(page.locator("#backend")).to_have_text(
        "WebGL" if webgl else "the CPU, because WebGL is not available"
    )
    before = tensors(page)
    assert_agrees(page, agent, FIRST)
    if not webgl:  # On the CPU, a large level is run layer by layer.
        assert_agrees(page, agent, parse_level(HALL))
    assert_solves(page, FIRST)
    assert tensors(page) == before


def test_the_search_solves_every_level_on_the_menu(visit, shipped):
    levels = read_levels(WEB / "levels.txt")
    solutions = run(
        visit(shipped),
        """const { movesAlong, search } = await import("./search.js");
        const found = [];
        for (const { value } of document.querySelectorAll("option")) {
            const evaluate = (level) => agent.evaluate(level);
            found.push(movesAlong((await search(rules.parseLevel(value), evaluate, 2000)).path));
        }
        return found;""",
    )
    assert all(replay(*pair).solved for pair in zip(levels, solutions, strict=True))


def test_only_the_leak_leaves_tensors_and_it_grows_to_its_cap_and_is_freed(visit, small):
    page = visit(small)
    paste(page, CORRIDOR)
    before = tensors(page)
    page.click("#burst")
    page.get_by_label("Right").click()  # Playing meanwhile does not cut it short.
    expect(page.locator("#evaluations")).to_have_text("1,000")
    assert tensors(page) == before > 0
    page.check("#leak")
    burst(page)
    assert tensors(page) == before + 1000
    expect(page.locator("#megabytes")).to_have_text("14.9")
    expect(page.locator("#cap")).to_be_hidden()
    burst(page)
    burst(page)
    assert tensors(page) == before + 2000
    expect(page.locator("#cap")).to_be_visible()
    page.uncheck("#leak")
    assert tensors(page) == before


def test_a_reload_uses_indexeddb_until_there_is_a_newer_export(visit, serve, tfjs, tmp_path):
    export_page(tmp_path, small_agent(), tfjs)
    page = visit(serve(tmp_path))
    expect(page.locator("#source")).to_have_text("the server, now saved")

    (tmp_path / "weights.bin").unlink()
    page.reload()
    expect(page.locator("#source")).to_have_text("IndexedDB")
    assert_agrees(page, small_agent(), FIRST)

    export_page(tmp_path, small_agent(seed=1), tfjs)
    for source in "a newer export, now saved", "IndexedDB":
        page.reload()
        expect(page.locator("#source")).to_have_text(source)
        assert_agrees(page, small_agent(seed=1), FIRST)


@pytest.mark.parametrize("damage", [Path.unlink, lambda path: path.write_bytes(b"1234")])
def test_a_model_that_did_not_load_is_not_saved(open_page, serve, tfjs, tmp_path, damage):
    export_page(tmp_path, small_agent(), tfjs)
    damage(tmp_path / "weights.bin")
    page = open_page(serve(tmp_path), NO_WEBGL)
    expect(page.locator("#notice")).to_contain_text(re.compile("could not start.*weights.bin"))
    export_page(tmp_path, small_agent(), tfjs)
    page.reload()
    expect(page.locator("#source")).to_have_text("the server, now saved")


def test_a_damaged_saved_model_is_replaced(visit, small):
    page = visit(small)
    run(
        page,
        """const [store] = tf.io.getLoadHandlers(`indexeddb://sokoban-agent:${location.pathname}`);
        await store.save({ ...agent.artifacts, weightData: new ArrayBuffer(335) });""",
    )
    for source in "now saved", "IndexedDB":
        page.reload()
        expect(page.locator("#source")).to_contain_text(source)
    assert_agrees(page, small_agent(), FIRST)


def test_it_works_where_indexeddb_is_forbidden(visit, small):
    page = visit(small, script="indexedDB.open = () => { throw new Error('forbidden'); }")
    expect(page.locator("#source")).to_contain_text("would not save it")
    assert_agrees(page, small_agent(), FIRST)


def test_a_full_store_is_not_called_saved(open_page, serve, tfjs, tmp_path):
    export_page(tmp_path, small_agent(), tfjs)
    page = open_page(f"{(address := serve(tmp_path))}levels.txt", NO_WEBGL)
    limit_storage(page, 1000)
    page.goto(address)
    expect(page.locator("#source")).to_contain_text("would not save it")
    assert_agrees(page, small_agent(), FIRST)


def test_the_model_that_the_first_release_saved_still_opens(visit, serve, tfjs, tmp_path):
    write_released_export("93823f9", tmp_path, tfjs)
    page = visit(serve(tmp_path))
    expect(page.locator("#source")).to_have_text("the server, now saved")
    opinion = "return (await agent.evaluate(board.level)).value"
    before = run(page, opinion)
    export_page(tmp_path, small_agent(seed=1), tfjs)
    (tmp_path / "model.json").unlink()
    page.reload()
    expect(page.locator("#source")).to_have_text("IndexedDB")
    assert run(page, opinion) == pytest.approx(before)


@pytest.mark.parametrize("call", [None, "drawElements", "fenceSync"], ids=["idle", "sums", "read"])
def test_a_lost_context_is_survived(visit, small, call):
    page = visit(small, webgl=True)
    assert_agrees(page, small_agent(), FIRST)
    before = tensors(page)
    # Lose it now, or straight after a WebGL call in the middle of the next evaluation.
    page.evaluate(
        """(call) => {
            const { gl } = tf.backend().gpgpu;
            const lose = () => gl.getExtension("WEBGL_lose_context")?.loseContext();
            if (!call) return lose();
            const original = gl[call].bind(gl);
            gl[call] = (...given) => [original(...given), lose()][0];
        }""",
        call,
    )
    page.click("[data-action=hint]")
    expect(page.locator("#backend")).to_have_text("the CPU, because the WebGL context was lost")
    expect(page.locator("#outcome")).to_contain_text("a solution", timeout=30_000)
    assert_agrees(page, small_agent(), FIRST)
    paste(page, CORRIDOR)
    assert_solves(page, parse_level(CORRIDOR))
    assert tensors(page) == before


def test_the_page_takes_turns_with_a_long_search_and_can_stop_it(visit, shipped):
    page = visit(shipped)
    hopeless = HALL.replace("#@$. ", "#@  .").replace(f"#{' ' * 18}#", f"#$ $ $ $ ...{' ' * 7}#", 1)
    paste(page, hopeless)
    before = tensors(page)
    page.click("#solve")
    expect(page.locator(".sokoban-status")).to_contain_text("Searching")
    page.click("#stop")
    expect(page.locator("#stop")).to_be_disabled()
    expect(page.locator(".sokoban-status")).to_have_text("Stopped.")
    assert run(page, "return agent.evaluations") < 2000
    assert tensors(page) == before


def test_a_hint_and_a_level_with_no_solution(visit, small):
    page = visit(small)
    paste(page, CORRIDOR)
    page.keyboard.press("h")
    expect(page.locator(".sokoban-status")).to_contain_text("Push the circled box right")
    expect(page.locator(".arrows polygon")).to_have_count(1)
    assert run(page, "return board.moves") == ""
    paste(page, "######\n#@.$ #\n######")
    page.click("#solve")
    expect(page.locator(".sokoban-status")).to_contain_text("no solution")


def test_a_bad_level_gets_a_message_and_a_title_stays_text(visit, small):
    page = visit(small)
    title = "<b id='made'>bold</b>"
    paste(page, f"; {title}\n#####\n# $.#\n#####")
    expect(page.locator("#problem")).to_contain_text(f'"{title}", line 2: it has no player')
    expect(page.locator(".sokoban-title")).to_have_text(FIRST.title)
    paste(page, f"; {title}\n{CORRIDOR}")
    expect(page.locator(".sokoban-title")).to_have_text(title)
    expect(page.locator("#problem")).to_be_empty()
    expect(page.locator("#made")).to_have_count(0)


def test_stop_ends_the_replay_and_a_win_stands(visit, small):
    page = visit(small)
    paste(page, f"{'#' * 12}\n#@$       .#\n{'#' * 12}")
    page.click("#solve")
    expect(page.locator("[data-action=play]")).to_have_text("Pause")
    page.click("#stop")
    expect(page.locator("#stop")).to_be_disabled()
    assert run(page, "return [board.playing, board.at < 8]") == [False, True]
    for key in [*["ArrowRight"] * 8, "ArrowLeft", "ArrowLeft"]:
        page.keyboard.press(key)
    expect(page.locator(".sokoban-status")).to_have_text("Solved in 8 steps, 8 pushes.")


def test_the_board_gets_the_keys_after_the_menu_and_the_slider(visit, small):
    page = visit(small)
    page.focus("#levels")
    page.select_option("#levels", label="First pushes")
    for key in "ArrowRight", "ArrowRight", "ArrowRight":
        page.keyboard.press(key)
    expect(page.locator(".sokoban-title")).to_have_text("First pushes")
    slider = page.get_by_label("Step of the replay")
    slider.click(position={"x": slider.bounding_box()["width"] - 2, "y": 5})
    for key, moves in [("z", "rr"), ("ArrowLeft", "rrl")]:
        page.keyboard.press(key)
        assert run(page, "return board.moves") == moves
    slider.focus()  # as with Tab
    page.keyboard.press("ArrowLeft")
    assert run(page, "return board.moves") == "rr"


def test_a_notebook_keeps_its_commands_and_hears_no_plain_key(visit, small):
    page = visit(small)
    page.evaluate("heard = []; addEventListener('keydown', (event) => heard.push(event.key))")
    page.focus(".sokoban")
    for key in "d", "ArrowUp", "z", "Control+z", "Shift+Enter", "Escape":
        page.keyboard.press(key)
    assert page.evaluate("heard") == ["Control", "z", "Enter", "Escape"]
    assert page.evaluate("document.activeElement === document.body")


def test_a_hint_that_no_kernel_answers_gets_a_message(visit, small):
    page = visit(small, script="const { setTimeout: wait } = window; setTimeout = (f) => wait(f)")
    page.evaluate(
        """async ([source, level]) => {
            const file = new Blob([source], { type: "text/javascript" });
            const widget = (await import(URL.createObjectURL(file))).default;
            const state = { _setup: { level, title: "", hints: true }, moves: "" };
            document.body.replaceChildren();
            const model = { get: (name) => state[name], on() {}, send() {} };
            widget.render({ model, el: document.body });
        }""",
        [str(Board(FIRST)._esm), CORRIDOR],
    )
    page.click("[data-action=hint]")
    expect(page.locator(".sokoban-status")).to_contain_text("The kernel is busy or gone")


def test_a_win_on_a_phone_is_in_view(visit, small):
    page = visit(small, viewport={"width": 390, "height": 720}, has_touch=True, is_mobile=True)
    run(page, "board.move(argument.toLowerCase())", solve_with_astar(FIRST, 10_000).moves)
    expect(page.locator(".sokoban-status")).to_contain_text("Solved in")
    for part in ".sokoban-status", ".sokoban-picture", "[data-move=l]":
        expect(page.locator(part)).to_be_in_viewport(ratio=1)


def test_keys_buttons_and_touch_on_a_phone(visit, small):
    page = visit(small, viewport={"width": 340, "height": 700}, has_touch=True, is_mobile=True)
    assert page.evaluate("document.documentElement.scrollWidth") == 340
    paste(page, CORRIDOR)

    def moves():
        return run(page, "return board.moves")

    for key in "ArrowUp", "ArrowRight", "ArrowRight", "z":
        page.keyboard.press(key)
    assert moves() == "r"
    page.get_by_label("Left").tap()
    assert moves() == "rl"
    page.get_by_text("Restart").tap()
    assert moves() == ""

    page.locator(".sokoban-picture").scroll_into_view_if_needed()
    box = page.locator(".box").bounding_box()
    x, y = box["x"] + box["width"] / 2, box["y"] + box["height"] / 2
    page.touchscreen.tap(x - 1.2 * box["width"], y)
    page.touchscreen.tap(x, y)
    assert moves() == "rR"
    touch = partial(page.context.new_cdp_session(page).send, "Input.dispatchTouchEvent")
    touch({"type": "touchStart", "touchPoints": [{"x": x, "y": y}]})
    touch({"type": "touchMove", "touchPoints": [{"x": x + 60, "y": y}]})
    touch({"type": "touchEnd", "touchPoints": []})
    expect(page.locator(".sokoban-status")).to_have_text("Solved in 3 steps, 2 pushes.")


@pytest.mark.parametrize("altered", [False, True], ids=["genuine", "altered"])
def test_the_copy_from_the_cdn_runs_only_if_its_hash_is_right(
    new_page, serve, tfjs, tmp_path, altered
):
    page = new_page()
    script = Path(tfjs).read_bytes() + b";" * altered
    headers = {"Access-Control-Allow-Origin": "*", "Content-Type": "text/javascript"}
    page.route(TFJS_URL, lambda route: route.fulfill(body=script, headers=headers))
    page.goto(serve(export_page(tmp_path, small_agent()).parent))
    if altered:
        expect(page.locator("#notice")).to_contain_text("TensorFlow.js did not load")
        page.get_by_label("Right").click()
        expect(page.locator(".sokoban-count")).to_have_text("1 step, 0 pushes")
    else:
        expect(page.locator("#solve")).to_be_enabled()
        assert page.evaluate("tf.version.tfjs") == "4.22.0"


def test_on_webgl_each_new_batch_size_takes_memory_that_no_tensor_holds(visit, small):
    same, varying = run(
        visit(small, webgl=True),
        """const growth = (sizes) => {
            const step = (n) => tf.tidy(() => void tf.ones([n, 64, 64]).relu().dataSync());
            step(sizes[0]);
            const before = tf.memory();
            sizes.forEach(step);
            return ["numTensors", "numBytesInGPUAllocated"].map((n) => tf.memory()[n] - before[n]);
        };
        return [growth([64, 64, 64, 64]), growth([65, 66, 67, 68])];""",
    )
    assert same == [0, 0] and varying[0] == 0 and varying[1] > 3e6


def test_what_lesson_11_says_of_tensorflow_js(visit, small):
    left_behind = run(
        visit(small),
        """const { model } = agent;
        const predict = () => model.predict(tf.zeros([1, 4, 4, 5]));
        const habits = {
            nothing: predict,
            tidy: () => tf.tidy(predict),
            named: () => tf.tidy(predict).forEach((output) => { output.dispose; }),
            both: () => tf.dispose(tf.tidy(predict)),
            reload: () => tf.loadLayersModel("./model.json"),
        };
        const counts = { weights: model.weights.length };
        for (const [name, habit] of Object.entries(habits)) {
            const before = tf.memory().numTensors;
            await habit();
            counts[name] = tf.memory().numTensors - before;
        }
        return counts;""",
    )
    weights = left_behind.pop("weights")
    assert left_behind == {"nothing": 3, "tidy": 2, "named": 2, "both": 0, "reload": weights}
