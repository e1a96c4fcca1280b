"""The network, its loss and optimiser, agent files, and `clinic sokoban solve`."""

import json
from pathlib import Path

import numpy as np
import pytest

from clinic.cli import main
from helpers.sokoban import (
    Agent,
    build_network,
    generate_levels,
    load_agent,
    parse_level,
    replay,
    solve,
    solve_with_astar,
    to_planes,
)
from helpers.sokoban.agent import SHIPPED
from helpers.sokoban.learner import orthogonalise, self_play_loss

LEVELS = generate_levels(100, seed=2**31 + 7)
PLANES = to_planes(LEVELS[:19])


@pytest.fixture(scope="module")
def shipped():
    return load_agent()


def plain_forward(weights, planes):
    """The network in NumPy, from the arrays of an agent file."""

    def convolve(name, x):
        kernel = weights[f"{name}/kernel"]
        padded = np.pad(x, [(0, 0), *[(len(kernel) // 2,) * 2] * 2, (0, 0)])
        patches = np.lib.stride_tricks.sliding_window_view(padded, kernel.shape[:2], (1, 2))
        return np.tensordot(patches, kernel, [(4, 5, 3), (0, 1, 2)]) + weights[f"{name}/bias"]

    x = convolve("stem", planes).clip(0)
    for block in range(sum(name.endswith("_a/bias") for name in weights)):
        x = x + convolve(f"block{block}_b", convolve(f"block{block}_a", x).clip(0))
    x = x.clip(0)
    pooled = np.concatenate([x.mean(axis=(1, 2)), x.max(axis=(1, 2))], axis=1)
    hidden = (pooled @ weights["hidden/kernel"] + weights["hidden/bias"]).clip(0)
    value = hidden @ weights["value/kernel"] + weights["value/bias"]
    return convolve("policy", x), 1 / (1 + np.exp(-value[:, 0]))


@pytest.mark.parametrize("planes", [PLANES, PLANES[:1], PLANES[:3, :5]])
def test_the_shipped_file_means_the_same_on_every_stack(shipped, planes):
    with np.load(SHIPPED) as weights:
        expected = plain_forward(dict(weights), planes)
    for got, wanted in zip(shipped(planes), expected, strict=True):
        np.testing.assert_allclose(got, wanted, atol=1e-3)


def test_the_shipped_agent_is_small_and_beats_astar_for_each_position(shipped):
    assert SHIPPED.stat().st_size < 2_000_000
    found = zip(LEVELS, solve(LEVELS, shipped, 50), strict=True)
    solved = sum(replay(level, solution.moves or "").solved for level, solution in found)
    assert solved >= 90
    assert solved > sum(solve_with_astar(level, 50).solved for level in LEVELS) + 5


def test_evaluate_names_each_legal_push(shipped):
    policy, value = shipped.evaluate(parse_level("#######\n#.@$ .#\n#  $  #\n#######"))
    assert set(policy) == {((1, 3), "r")}
    assert sum(policy.values()) == pytest.approx(1) and 0 <= value <= 1
    assert shipped.evaluate(parse_level("#####\n#@.$#\n#####"))[0] == {}


def test_an_agent_comes_back_from_its_file(tmp_path):
    agent = Agent(build_network(channels=6, blocks=11, seed=1))
    agent.save(tmp_path / "agent.npz")
    for got, wanted in zip(load_agent(tmp_path / "agent.npz")(PLANES), agent(PLANES), strict=True):
        assert np.array_equal(got, wanted)


def test_a_failed_save_leaves_the_old_file(tmp_path, shipped, monkeypatch):
    def fill_the_disk(file, **_):
        file.write(b"half")
        raise OSError("No space left on device")

    (tmp_path / "agent.npz").write_bytes(b"old")
    monkeypatch.setattr(np, "savez_compressed", fill_the_disk)
    with pytest.raises(OSError):
        shipped.save(tmp_path / "agent.npz")
    assert (tmp_path / "agent.npz").read_bytes() == b"old"


@pytest.mark.parametrize(
    "spoil",
    [lambda b: b"", lambda b: b"hello", lambda b: b[:9000], lambda b: b[:9000] + b"?!" + b[9002:]],
)
def test_damaged_bytes_get_a_clear_error(tmp_path, spoil):
    (tmp_path / "agent.npz").write_bytes(spoil(SHIPPED.read_bytes()))
    with pytest.raises(ValueError, match="agent.npz is damaged"):
        load_agent(tmp_path / "agent.npz")


@pytest.mark.parametrize(
    "change, message",
    [
        ({"version": 2}, "has format version 2"),
        ({"format": "sokoban-checkpoint"}, "marked as 'sokoban-checkpoint'"),
        ({"format": None}, "no format mark"),
        ({"stem/bias": None}, "weights are missing"),
        ({"value/bias": None}, "value/bias is missing"),
        ({"value/bias": np.zeros(2, np.float32)}, r"not float32 \(1,\)"),
        ({"value/bias": np.float32([np.nan])}, "NaN"),
        ({"value/bias": np.array([Path("pickled")])}, "allow_pickle=False"),
    ],
)
def test_wrong_contents_get_a_clear_error(tmp_path, change, message):
    with np.load(SHIPPED) as stored:
        arrays = {name: a for name, a in (dict(stored) | change).items() if a is not None}
    np.savez(tmp_path / "agent.npz", **arrays)
    with pytest.raises(ValueError, match=message):
        load_agent(tmp_path / "agent.npz")


def test_the_loss_masks_illegal_pushes_and_skips_the_policy_off_a_solution():
    def pushes(*rows):
        return np.float32(rows).reshape(2, 1, 1, 4)

    made = pushes([1, 0, 0, 0], [0, 0, 0, 0])
    batch = {"legal": pushes([1, 1, 0, 0], [0] * 4), "policy": made, "plan": made}
    outputs = [pushes([0, 0, 9, 9], [1, 2, 3, 4]), np.float32([[0.5], [0.5]]), 0 * made]
    terms = self_play_loss(outputs, batch | {"value": np.float32([0.9, 0.1])})
    in_bits = {name: float(term) / np.log(2) for name, term in terms.items()}
    assert in_bits == pytest.approx({"policy": 0.5, "value": 2, "plan": 0.4}, abs=1e-4)


def test_orthogonalise_is_close_to_the_svd():
    matrices = np.random.default_rng(0).normal(size=(3, 36, 4)) * [1, 2, 10, 30]
    u, _, v = np.linalg.svd(matrices, full_matrices=False)
    scales = u.transpose(0, 2, 1) @ orthogonalise(np.float32(matrices)).numpy() @ v.swapaxes(1, 2)
    np.testing.assert_allclose(scales, np.tile(np.eye(4), (3, 1, 1)), atol=0.35)


def test_the_solve_command(tmp_path, capsys):
    file = tmp_path / "levels.xsb"
    boards = {"One": "#@ $.#", "Done": "#@  *#", "Stuck": "#@ .$#"}
    file.write_text("".join(f"; {t}\n######\n{row}\n######\n\n" for t, row in boards.items()))
    assert main(["sokoban", "solve", str(file), "--json", "--budget", "5"]) == 0
    assert json.loads(capsys.readouterr().out) == [
        {"title": "One", "moves": "rR", "evaluations": 1},
        {"title": "Done", "moves": "", "evaluations": 0},
        {"title": "Stuck", "moves": None, "evaluations": 1},
    ]
    assert main(["sokoban", "solve", str(file), "--budget", "0"]) == 0
    assert capsys.readouterr().out.startswith("One: rR\nDone: \nStuck: not solved")
    assert main(["sokoban", "solve", str(file), "--agent", str(file)]) == 2
    assert "not a Sokoban agent" in capsys.readouterr().err


def test_the_solve_command_goes_on_past_a_level_that_is_too_large(tmp_path, capsys):
    file = tmp_path / "levels.sok"
    file.write_text("Wide\n70#|#@$.65-#|70#\n\nSmall\n5#|#@$.#|5#\n")
    assert main(["sokoban", "solve", str(file), "--json"]) == 0
    reason = 'Level "Wide", line 2: it has 3 rows and 70 columns; the limit is 64.'
    assert json.loads(capsys.readouterr().out) == [
        {"title": "Wide", "moves": None, "evaluations": 0, "reason": reason},
        {"title": "Small", "moves": "R", "evaluations": 1},
    ]
    assert main(["sokoban", "solve", str(file)]) == 0
    assert capsys.readouterr() == (f"Wide: not tried. {reason}\nSmall: R\n", "Solved 1 of 2.\n")
