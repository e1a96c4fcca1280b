"""Search and self-play. The folders `search` and `browser` belong to this part too."""

from clinic.parts import Part

PART = Part(
    name="selfplay",
    title="Self-play",
    lessons=(
        "08_sokoban_and_search",
        "09_learning_by_self_play",
        "10_why_is_it_not_learning",
        "11_in_the_browser",
        "12_your_own_puzzle",
        "16_on_call_selfplay",
    ),
    checks=(
        "search.checks",
        "selfplay.checks",
        "selfplay.checks_keras",
        "browser.checks",
        "selfplay.checks_puzzle",
        "selfplay.faults",
    ),
    patient="16_on_call_selfplay",
)
