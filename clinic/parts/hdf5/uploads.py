"""The scans that lesson 14's offices upload, and the ways in which some rows can go wrong."""

from collections.abc import Callable
from typing import Any

import numpy as np

from clinic.patients.dealing import Measurement, Plant, Random

SIZES = [260, 180, 420, 220, 300, 240, 200, 280, 340, 230, 150, 370, 270, 210]
SCANNERS = [(8, 0), (8, 0), (12, 0), (8, 255), (12, 4095), (8, 0)]  # bits and paper

Office = dict[str, Any]
Digits = tuple[np.ndarray, np.ndarray]  # images and labels
Uploads = tuple[list[Office], Digits]  # and digits that no office has


def shuffled_digits(rng: Random) -> Digits:
    from helpers.data import load_digits  # It imports pandas, which is slow.

    (images, labels), order = load_digits(), rng.permutation(5000)
    return images[order], labels[order]


def upload(x: np.ndarray, y: np.ndarray, sizes: list[int], scanners: list) -> Uploads:
    """Offices with `sizes` letters each. Those with one kind of scanner forward some letters."""
    *piles, rest = np.split(np.arange(len(y)), np.cumsum(sizes))
    offices, kinds = [], len(scanners)
    for number, own in enumerate(piles):
        rows = np.r_[piles[number - kinds][: min(sizes) // 3], own] if number >= kinds else own
        office = dict(zip(("bits", "paper"), scanners[number % kinds], strict=True))
        offices.append({"scans": _scan(x[rows], office), "labels": y[rows], **office})
    return offices, (x[rest], y[rest])


def _scan(ink: np.ndarray, office: Office) -> np.ndarray:
    scans = abs(office["paper"] - ink * (2 ** office["bits"] - 1)).round()
    return scans.astype(np.uint8 if office["bits"] == 8 else np.uint16)


def _ink(office: Office) -> np.ndarray:
    return abs(office["scans"].astype(float) - office["paper"]) / (2 ** office["bits"] - 1)


def _fault(scanners: list, change: Callable[..., tuple], inserts: bool = False) -> Plant:
    """Plants `change` in a run of rows of an office with one of these scanners."""

    def plant(data: Uploads, rng: Random) -> tuple[Uploads, Measurement]:
        offices = list(data[0])
        suitable = [i for i, o in enumerate(offices[:12]) if (o["bits"], o["paper"]) in scanners]
        office = offices[number := int(rng.choice([i for i in suitable if i >= 2]))]
        ink, labels, size = _ink(office), office["labels"], len(office["labels"])
        first, rows = rng.randint(size // 3, size * 3 // 5), rng.randint(size // 4, size * 2 // 5)
        run, after = slice(first, first + rows), slice(first if inserts else first + rows, None)
        new_ink, new_labels = change(ink[run], labels[run], offices[:number], rng)
        offices[number] = office | {
            "scans": _scan(np.r_[ink[:first], new_ink, ink[after]], office),
            "labels": np.r_[labels[:first], new_labels, labels[after]],
        }
        return (offices, data[1]), {"office": number, "first_row": first, "rows": len(new_labels)}

    return plant


def _letters_of_another(x: np.ndarray, y: np.ndarray, earlier: list[Office], rng: Random) -> tuple:
    source = [office for office in earlier if office["bits"] == 12][-1]
    rows = rng.permutation(len(source["labels"]))[: len(y)]
    return _ink(source)[rows], source["labels"][rows]


EIGHT_BITS = [(8, 0), (8, 255)]
negatives = _fault(EIGHT_BITS, lambda x, y, earlier, rng: (1 - x, y))
wrong_depth = _fault([(12, 0)], lambda x, y, earlier, rng: (x * 255 / 4095, y))
empty_pages = _fault(EIGHT_BITS, lambda x, y, earlier, rng: (rng.rand(*x.shape) / 50, y), True)
rescanned = _fault(EIGHT_BITS, _letters_of_another, True)
