"""How soon `train.html` learns, in headless Chromium on TensorFlow.js's plain CPU backend.

python benchmarks/browser.py [TF_MIN_JS] [--seeds 0 1 2] [--full]
"""

import argparse
import os
import shutil
import tempfile
from pathlib import Path
from urllib.parse import urlsplit

from playwright.sync_api import Browser, sync_playwright

from clinic.sokoban.export import export_page

LIMIT = 180  # seconds
GAIN = 0.2  # of the search over the control

Entry = dict[str, float]


def has_learned(log: list[Entry]) -> bool:
    control, last = log[0]["search"], log[-1]
    return last["policy"] > control and last["search"] >= control + GAIN


def train(browser: Browser, folder: Path, seed: int, full: bool) -> list[Entry]:
    """One run's log, up to the time limit or, unless `full`, until it has learned."""
    with browser.new_context() as context:
        page = context.new_page()
        page.route("**/*", lambda r: r.fulfill(path=folder / urlsplit(r.request.url).path[1:]))
        page.goto(f"http://127.0.0.1/train.html?backend=cpu&seed={seed}")
        page.get_by_role("button", name="Train").click()
        log: list[Entry] = []
        while not log or (log[-1]["seconds"] < LIMIT and (full or not has_learned(log))):
            longer = f"trainingLog.length > {len(log)}"
            page.wait_for_function(longer, polling=250, timeout=1000 * LIMIT)
            log = page.evaluate("trainingLog")
    return log[:1] + [entry for entry in log[1:] if entry["seconds"] <= LIMIT]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tfjs", nargs="?", default=os.environ.get("CLINIC_TFJS"))
    parser.add_argument("--seeds", type=int, nargs="+", default=[0, 1, 2])
    parser.add_argument("--full", action="store_true", help="train for all three minutes")
    args = parser.parse_args()
    chromium = shutil.which("chromium") or shutil.which("google-chrome")
    if not (args.tfjs and chromium):
        parser.error("This needs Chromium on the PATH, and tf.min.js named here or in CLINIC_TFJS.")

    with tempfile.TemporaryDirectory() as folder, sync_playwright() as playwright:
        export_page(folder, tfjs=args.tfjs)
        browser = playwright.chromium.launch(executable_path=chromium)
        logs = {seed: train(browser, Path(folder), seed, args.full) for seed in args.seeds}
        version = browser.version.partition(".")[0]

    ending = "after three minutes"
    if not args.full:
        ending = f"""at the first round in which the policy alone beats the untrained search and the
search has gained {100 * GAIN:.0f} points, or else {ending}"""
    print(f"""## Self-play in the browser

`train.html` from random weights, in headless Chromium {version} on TensorFlow.js's plain CPU
backend. The rates are for 200 held-out levels of 8×8 squares and three boxes, with 20 evaluations a
level. The seconds include playing those levels after every round.
A run stops {ending}.

| Seed | Rounds | Seconds | Policy alone | With search | Live tensors |
|---|---|---|---|---|---|""")
    for seed, log in logs.items():
        first, last = log[0], log[-1]
        rates = " | ".join(f"{first[key]:.1%} → {last[key]:.1%}" for key in ("policy", "search"))
        tensors = f"{first['tensors']} → {last['tensors']}"
        print(f"| {seed} | {last['round']} | {last['seconds']:.0f} | {rates} | {tensors} |")
    print("\nEach arrow leads from the untrained network to the trained one. No GPU was measured.")


if __name__ == "__main__":
    main()
