"""Lesson 12's program learns a game that it has never met, with only its `Puzzle` changed."""

import pytest

from clinic.exercises.solutions import code_cells, define

# Unlike the lesson's two games, this has strings for positions, and moves that cannot be undone.
SORT_THE_LETTERS = '''
class Puzzle:
    def task(self, depth, rng):
        word = "abcdefg"
        for at in rng.integers(5, size=depth):
            word = word[:at] + word[at + 2] + word[at : at + 2] + word[at + 3 :]
        return word

    def moves(self, word):
        """Rotate three neighbouring letters to the left."""
        return [word[:n] + word[n + 1 : n + 3] + word[n] + word[n + 3 :] for n in range(5)]

    def solved(self, word):
        return word == "abcdefg"

    def encode(self, words):
        return np.float32([[a == b for a in word for b in "abcdefg"] for word in words])
'''


@pytest.mark.slow
def test_a_second_game_needs_only_its_four_functions():
    cells = code_cells("12_your_own_puzzle", "standalone")
    [at] = [n for n, cell in enumerate(cells) if cell.startswith("class Puzzle:")]
    cells[at] = SORT_THE_LETTERS
    program = {"__name__": "program"}
    define("\n\n".join(cells), program)

    (alone_before, before), *_, (alone, after) = program["log"]
    assert after > before + 0.4 and alone > alone_before + 0.15
    agent, held_out = program["agent"], program["held_out"]
    assert all(isinstance(word, str) for word in held_out)
    assert not {position for position, _, _ in agent.buffer} & set(held_out)
