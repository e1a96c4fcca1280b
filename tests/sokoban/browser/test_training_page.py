"""`train.html` in Chromium: it learns, its sums are Python's, and it loses nothing."""

import numpy as np
import pytest
from playwright.sync_api import expect

from clinic.sokoban.export import export_page
from helpers.backend import tf
from helpers.sokoban import parse_level, solve_with_astar
from helpers.sokoban.learner import self_play_loss
from tests.sokoban.browser.conftest import (
    NO_WEBGL,
    limit_storage,
    small_agent,
    write_released_export,
)

pytestmark = pytest.mark.browser

# Rounds of a fraction of a second, for the tests that are not about learning.
TINY = {"games": 4, "steps": 4, "batch": 4, "heldOut": 4, "budget": 4, "leakCap": 40}
MODULES = """
    const [rules, generator, training, search] = await Promise.all(
        ["rules", "generator", "training", "search"].map((name) => import(`./${name}.js`)),
    );
    const page = await import("./train.js");
"""
# Pause as soon as a round has been saved, so that a test sees the run stand still.
HOLD = """(round) => {
    window.hold?.disconnect();
    window.hold = new MutationObserver(() => {
        if (trainingLog.length !== round + 1) return;
        hold.disconnect();
        document.getElementById("pause").click();
    });
    hold.observe(document.getElementById("seed"), { childList: true });
}"""
SAVED = 'return (await new (await import("./store.js")).Store().load())'


def run(page, body, argument=None):
    return page.evaluate(f"async (argument) => {{ {MODULES} {body} }}", argument)


@pytest.fixture
def visit(open_page, small):
    def visit(query="seed=0&backend=cpu", settings=TINY, script="", at=small, **options):
        change = f"({{ SETTINGS }}) => Object.assign(SETTINGS, {settings})"
        script = f"import('{at}training.js').then({change}); {script}"
        page = open_page(f"{at}train.html?{query}", script, **options)
        expect(page.get_by_role("button", name="Train")).to_be_enabled()
        return page

    return visit


def train_to(page, round, button="Train"):
    """Press a button, pause after `round`, and return the log."""
    page.evaluate(HOLD, round)
    page.get_by_role("button", name=button).click()
    expect(page.locator("#notice")).to_contain_text("Paused")
    log = page.evaluate("trainingLog")
    assert [entry["round"] for entry in log] == list(range(round + 1))
    return log


def weights_of(state):
    return np.concatenate([np.ravel(array) for array in state["weights"].values()])


def test_the_rating_teaches_nothing_and_the_run_recovers_however_late_it_is_switched_off(visit):
    page = visit(settings={"heldOut": 60})
    assert page.evaluate("trainingLog") == []
    page.get_by_label("Softmax fitted to a rating").check()
    first, *_, last = train_to(page, 3)
    assert list(first) == ["round", "seconds", "policy", "search", "tensors"]
    assert last["search"] < first["search"] + 0.1
    expect(page.locator("#rates .fault")).to_have_count(3)

    run(  # Make it round 40, with the network that those three rounds left.
        page,
        """const { log, faults } = page.run;
        while (log.length <= 40) log.push({ ...log.at(-1), round: faults.push([]) - 1 });
        await new (await import("./store.js")).Store().save(page.run);""",
    )
    page.reload()
    expect(page.locator("#saved")).to_have_text("round 40, in IndexedDB")
    page.get_by_label("Softmax fitted to a rating").uncheck()
    while last["search"] < first["search"] + 0.2 or last["policy"] <= first["search"]:
        assert last["round"] < 50, "It has not recovered in ten rounds"
        *_, last = log = train_to(page, max(last["round"], 40) + 1)
    assert 0 < first["seconds"] < last["seconds"]
    assert {entry["tensors"] for entry in log} == {page.evaluate("tf.memory().numTensors")}
    for name, rate in {"control": first["search"], "search": last["search"]}.items():
        assert int(page.inner_text(f"#{name}")[:-1]) == pytest.approx(100 * rate, abs=0.51)
    expect(page.locator(".sokoban-title")).to_have_text(f"After round {last['round']}")


def test_levels_get_harder_with_wins_and_easier_with_losses(visit):
    stages = run(
        visit(),
        """await tf.setBackend("cpu");
        const [trainer, stages] = [new training.Trainer(0, {}, async () => {}), []];
        for (const pass of [0, 0, 0, 0, 0, 2, 2, 2, 2, 0]) {
            training.SETTINGS.pass = pass; // Every round passes 0, and none passes 2.
            await trainer.runRound(stages.length + 1);
            stages.push(trainer.stage);
        }
        return stages;""",
    )
    assert stages == [2, 3, 4, 5, 6, 3, 2, 1, 1, 2]


def python_network(weights, planes):
    def conv(name, x):
        return tf.nn.conv2d(x, weights[f"{name}/kernel"], 1, "SAME") + weights[f"{name}/bias"]

    def dense(name, x):
        return tf.tensordot(x, weights[f"{name}/kernel"], 1) + weights[f"{name}/bias"]

    x = tf.nn.relu(conv("conv0", planes))
    for name in "conv1", "conv2":
        x = tf.nn.relu(x + conv(name, x))
    pooled = tf.concat([tf.reduce_mean(x, [1, 2]), tf.reduce_max(x, [1, 2])], 1)
    return dense("policy", x), tf.sigmoid(dense("value", tf.nn.relu(dense("hidden", pooled))))


def assert_the_sums_are_pythons(page):
    found = run(
        page,
        """const { weights } = page.trainer;
        const random = generator.seeded(3);
        const samples = [0.9, 0.1, 0.6, 0.75].map((value) => {
            const level = generator.makeLevel(8, random);
            return { level, value, push: value > 0.5 && rules.legalPushes(level).at(-1) };
        });
        const batch = training.makeBatch(samples, {});
        const loss = () => training.selfPlayLoss(training.network(weights, batch.planes), batch);
        const { value, grads } = tf.variableGrads(loss, Object.values(weights));
        const read = (tensors, pick = (tensor) => tensor) => Object.fromEntries(
            Object.entries(tensors).map(([name, tensor]) => [name, pick(tensor).arraySync()]),
        );
        const gradients = read(weights, ({ name }) => grads[name]);
        const found = { loss: value.arraySync(), batch: read(batch), weights: read(weights) };
        tf.dispose([value, grads, batch]);
        return { ...found, gradients };""",
    )
    weights = {name: tf.Variable(np.float32(array)) for name, array in found["weights"].items()}
    batch = {name: np.float32(array) for name, array in found["batch"].items()}
    assert set(batch["policy"].sum(1)) == {0, 1}, "samples both on and off a solution"
    assert (batch["policy"] <= batch["legal"]).all()
    batch |= {name: batch[name].reshape(-1, 6, 6, 4) for name in ("legal", "policy")}
    with tf.GradientTape() as tape:
        logits, value = python_network(weights, batch["planes"])
        terms = self_play_loss([logits, value, logits], batch | {"plan": batch["policy"]})
        loss = terms["policy"] + terms["value"]  # The page has no plan head.
    assert found["loss"] == pytest.approx(float(loss), rel=1e-5)
    for name, gradient in tape.gradient(loss, weights).items():
        assert np.abs(gradient).max() > 1e-4
        np.testing.assert_allclose(found["gradients"][name], gradient, atol=1e-5, err_msg=name)


def test_the_loss_and_every_gradient_equal_pythons(visit):
    page = visit()
    train_to(page, 1)
    assert_the_sums_are_pythons(page)


def test_levels_are_solvable_and_symmetries_and_batches_change_nothing(visit):
    found = run(
        visit(),
        """await tf.setBackend("cpu");
        const trainer = new training.Trainer(0, {}, async () => {});
        const levels = await trainer.makeLevels(12, 7, generator.seeded(5));
        const alone = async (level) => (await trainer.evaluate([level]))[0];
        const keys = ({ evaluated }) => evaluated.map(({ level }) => rules.positionKey(level));
        const single = [];
        for (const level of levels) single.push(keys(await search.search(level, alone, 4)));

        const planes = (level) => rules.toPlanes(level).values.join("");
        const commutes = levels.flatMap((level) => [0, 1, 2, 3, 4, 5, 6, 7].map((symmetry) => {
            const [push] = rules.legalPushes(level);
            const after = ({ level, push }) => rules.push(level, push.box, push.direction);
            const turn = (sample) => generator.turned(sample, symmetry);
            const pushedFirst = turn({ level: after({ level, push }) }).level;
            return planes(pushedFirst) === planes(after(turn({ level, push })));
        }));
        const symbol = ({ floor, goals, boxes, player }, i) =>
            !floor.has(i) ? "#" : (i === player ? "@+" : boxes.has(i) ? "$*" : " .")[+goals.has(i)];
        const texts = levels.map((level) => Array.from({ length: 64 }, (_, i) => symbol(level, i)));
        const batched = (await trainer.searchAll(levels)).map(keys);
        return { single, batched, commutes, texts };""",
    )
    assert found["batched"] == found["single"] and max(map(len, found["single"])) == 4
    assert found["commutes"] == [True] * 96
    levels = [parse_level("\n".join(map("".join, np.reshape(t, (8, 8))))) for t in found["texts"]]
    assert len(set(map(str, levels))) == 12
    for level in levels:
        assert 1 <= sum(map(str.isupper, solve_with_astar(level, 10_000).moves)) <= 7


def test_a_reload_carries_on_as_if_nothing_had_happened(visit):
    page = visit()
    log = train_to(page, 2)
    page.reload()
    expect(page.locator("#saved")).to_have_text("round 2, in IndexedDB")
    assert page.evaluate("trainingLog") == log
    longer = train_to(page, 3)
    assert longer[:3] == log and longer[3]["tensors"] == log[0]["tensors"]
    resumed = run(page, "return page.run.state")

    restarted = train_to(page, 0, "Start again")
    assert restarted[0]["tensors"] == log[0]["tensors"]
    assert run(page, f"{SAVED}.log") == restarted
    train_to(page, 3)
    straight = run(page, "return page.run.state")
    np.testing.assert_allclose(weights_of(resumed), weights_of(straight), atol=1e-5)
    assert resumed["optimizer"][0] == straight["optimizer"][0] == 1 + 3 * TINY["steps"]
    assert len(resumed["buffer"]) == len(straight["buffer"]) > 0

    page.click("#train")
    page.reload()  # It was training, so it needs no press.
    page.wait_for_function("trainingLog.length > 5")


def test_pause_stops_the_work_and_a_phone_shows_the_curve_at_once(visit):
    page = visit(viewport={"width": 340, "height": 700}, has_touch=True, is_mobile=True)
    page.tap("#train")
    page.wait_for_function("trainingLog.length > 1")
    page.tap("#pause")
    steps = "await new Promise((r) => setTimeout(r, 400)); return page.trainer.optimizer.iterations"
    assert run(page, steps) == run(page, steps)
    assert page.evaluate("document.documentElement.scrollWidth") == 340
    expect(page.locator("#rates")).to_be_in_viewport(ratio=0.9)
    train_to(page, page.evaluate("trainingLog.length") + 1)


def test_after_a_lost_context_it_goes_on_from_the_last_save(visit):
    page = visit("seed=0&backend=webgl")
    before = train_to(page, 1)
    assert page.evaluate("tf.getBackend()") == "webgl"
    assert_the_sums_are_pythons(page)
    saved = weights_of(run(page, "return page.run.state"))
    page.evaluate(  # Lose it in the middle of a read.
        """() => {
            const { gl } = tf.backend().gpgpu;
            const fence = gl.fenceSync.bind(gl);
            const lose = () => gl.getExtension("WEBGL_lose_context")?.loseContext();
            gl.fenceSync = (...given) => [fence(...given), lose()][0];
        }"""
    )
    log = train_to(page, 2)
    expect(page.locator("#backend")).to_have_text("the CPU, because the WebGL context was lost")
    assert log[:2] == before and len({entry["tensors"] for entry in log}) == 1
    state = run(page, "return page.run.state")
    assert state["optimizer"][0] == 1 + 2 * TINY["steps"]
    assert 0 < np.abs(weights_of(state) - saved).max() < 0.05, "four small steps from the save"


A_GPU = """const { getParameter } = WebGL2RenderingContext.prototype;
    WebGL2RenderingContext.prototype.getParameter = function (name) {
        return name === 0x9246 ? "A GPU" : getParameter.call(this, name);
    };
    // A clock that only the CPU backend, or only WebGL, moves on.
    let time = 0;
    performance.now = () => (time += globalThis.tf?.getBackend() === "%s" ? 10 : 0);"""


@pytest.mark.parametrize(
    ("script", "note"),
    [
        (NO_WEBGL, "the CPU, because WebGL is not available"),
        (A_GPU.replace("A GPU", "SwiftShader") % "cpu", "the CPU, because WebGL has no GPU here"),
        (A_GPU % "webgl", "the CPU, because WebGL is not clearly quicker"),
        (A_GPU % "cpu", "WebGL, which is quicker here"),
    ],
    ids=["none", "imitated", "slower", "quicker"],
)
def test_webgl_is_used_only_where_it_is_quicker(visit, script, note):
    page = visit("seed=0", script=script)
    page.click("#train")
    expect(page.locator("#notice")).to_contain_text("Round")
    expect(page.locator("#backend")).to_contain_text(note)
    assert page.evaluate("tf.getBackend()") == ("cpu" if "the CPU" in note else "webgl")


def close(tab):
    tab.goto(tab.url.replace("train.html", "levels.txt"))


@pytest.mark.parametrize(
    ("script", "choice"),
    [("", "Save this run instead"), ("delete Navigator.prototype.locks", "Open the saved run")],
    ids=["locks", "none"],
)
def test_a_second_tab_replaces_the_saved_run_only_if_asked(visit, script, choice):
    first = visit(script=script)
    train_to(first, 0)
    second = visit("seed=1&backend=cpu", script=script)
    if script:  # With no locks, the run belongs to the tab that saves next.
        second.evaluate("train.click(), pause.click()")
        expect(second.locator("#backend")).to_contain_text("CPU")
        train_to(first, 1)
    second.get_by_label("Scrambled planes").check()
    copy = train_to(second, 3, "Start again")
    expect(second.locator("#unsaved")).to_contain_text("cannot save")
    log = train_to(first, 2)
    expect(first.locator("#unsaved")).to_be_empty()

    close(first)
    expect(second.locator("#unsaved")).to_contain_text("has rounds that this one lacks")
    assert run(second, f"{SAVED}.log") == log
    second.get_by_role("button", name=choice).click()
    expect(second.locator("#saved")).to_have_text(f"round {2 if script else 3}, in IndexedDB")
    expect(second.locator("#unsaved")).to_be_empty()
    expect(second.locator("#choice")).to_be_hidden()
    assert run(second, f"{SAVED}.log") == (log if script else copy)
    expect(second.get_by_label("Scrambled planes")).to_be_checked(checked=not script)


def test_a_second_tab_that_went_on_with_the_run_saves_it_once_the_first_has_closed(visit):
    first = visit()
    train_to(first, 1)
    second = visit()
    log = train_to(second, 2)
    expect(second.locator("#unsaved")).to_contain_text("another tab has the saved run")
    close(first)
    expect(second.locator("#unsaved")).to_be_empty()
    assert run(second, f"{SAVED}.log") == log


def test_a_reload_straight_after_start_again_does_not_bring_the_old_run_back(visit):
    page = visit("backend=cpu")
    train_to(page, 2)
    old_seed = run(page, "return page.run.seed")
    page.get_by_label("Softmax fitted to a rating").check()
    with page.expect_navigation():
        page.evaluate("again.click(), location.reload()")
    page.wait_for_function("trainingLog.length > 1")
    page.click("#pause")
    saved = run(page, f"{SAVED}")
    assert saved["seed"] != old_seed and saved["faults"][1] == ["rating"]


def test_two_exports_at_one_address_each_keep_their_own_run(visit, serve, tfjs, tmp_path):
    def serve_export(name):
        (tmp_path / "served").unlink(missing_ok=True)
        (tmp_path / "served").symlink_to(export_page(tmp_path / name, small_agent(), tfjs).parent)

    serve_export("one")
    page = visit(at=serve(tmp_path / "served"))
    log = train_to(page, 2)
    serve_export("other")
    page.reload()
    expect(page.locator("#notice")).to_contain_text("The curves start to climb")
    train_to(page, 1, "Start again")
    serve_export("one")
    page.reload()
    expect(page.locator("#saved")).to_have_text("round 2, in IndexedDB")
    assert page.evaluate("trainingLog") == log


def test_the_run_that_the_second_release_saved_goes_on(visit, serve, tfjs, tmp_path):
    write_released_export("922eb7c", tmp_path, tfjs)
    page = visit(at=serve(tmp_path))
    log = train_to(page, 2)
    export_page(tmp_path, small_agent(), tfjs)
    page.reload()
    expect(page.locator("#saved")).to_have_text("round 2, in IndexedDB")
    assert train_to(page, 3)[:3] == log
    state = run(page, f"{SAVED}.state")
    assert state["optimizer"][0] == 1 + 3 * TINY["steps"] and state["stage"] in (2, 4)


def test_it_asks_the_browser_to_keep_the_save_and_says_if_it_will_not(visit):
    page = visit(script="navigator.storage.persist = async () => !(window.asked = true)")
    train_to(page, 0)
    assert page.evaluate("asked")
    expect(page.locator("#evictable")).to_be_visible()


def test_a_full_store_is_not_called_saved(open_page, serve, tfjs, tmp_path):
    export_page(tmp_path, small_agent(), tfjs)
    page = open_page(f"{(address := serve(tmp_path))}levels.txt")
    limit_storage(page, 1000)
    page.goto(f"{address}train.html?backend=cpu")
    run(page, "Object.assign(training.SETTINGS, argument)", TINY)
    train_to(page, 1)
    expect(page.locator("#unsaved")).to_contain_text("cannot save: its storage is blocked or full")
    expect(page.locator("#saved")).to_have_text("none")


@pytest.mark.parametrize(
    "script",
    [
        "indexedDB.open = () => { throw new DOMException('blocked', 'SecurityError'); }",
        "IDBObjectStore.prototype.put = () => { throw new DOMException('', 'QuotaExceededError') }",
    ],
    ids=["blocked", "full at once"],
)
def test_it_trains_and_says_so_where_it_cannot_save(visit, script):
    page = visit(script=script)
    train_to(page, 2)
    expect(page.locator("#unsaved")).to_contain_text("cannot save: its storage is blocked or full")
    expect(page.locator("#saved")).to_have_text("none")


def test_it_saves_again_after_the_browser_has_cleared_its_storage(visit):
    page = visit()
    train_to(page, 1)
    page.evaluate("async () => indexedDB.deleteDatabase((await indexedDB.databases())[0].name)")
    assert train_to(page, 2) == run(page, f"{SAVED}.log")


def test_a_save_that_does_not_fit_the_network_is_kept_until_start_again(visit):
    page = visit()
    log = train_to(page, 1)
    run(
        page,
        """const store = new (await import("./store.js")).Store();
        const run = await store.load();
        run.state.weights["policy/bias"].push(0);
        await store.save(run);""",
    )
    page.reload()
    page.click("#train")
    expect(page.locator("#notice")).to_contain_text("Training stopped")
    assert run(page, f"{SAVED}.log") == log
    assert train_to(page, 0, "Start again")[0]["tensors"] == log[0]["tensors"]


def test_the_leak_climbs_to_its_cap_and_is_freed(visit):
    page = visit()
    page.get_by_label("No dispose").check()
    counts = [entry["tensors"] for entry in train_to(page, 4)]
    assert np.diff(counts).tolist() == [16, 16, 8, 0]
    expect(page.locator("#cap")).to_be_visible()
    expect(page.locator("#counts .fault")).to_have_count(4)
    page.get_by_label("No dispose").uncheck()
    expect(page.locator("#tensors")).to_have_text(str(counts[0]))
    assert train_to(page, 5)[-1]["tensors"] == counts[0]


def test_scrambled_planes_flatten_the_curve(visit):
    page = visit(settings={"heldOut": 40})
    page.get_by_label("Scrambled planes").check()
    first, *_, last = log = train_to(page, 2)
    assert last["search"] < first["search"] + 0.1
    assert len({entry["tensors"] for entry in log}) == 1
