"""What `pytest --nbval` needs for a lesson, in any repository. pytest finds it once installed."""

import os
from importlib.util import find_spec

import pytest

NO_TFF = "TensorFlow Federated is not installed; `clinic doctor` says if it can be"


def pytest_collection_modifyitems(items: list[pytest.Item]) -> None:
    for item in items:
        tags = item.cell.metadata.get("tags", []) if hasattr(item, "cell") else []
        if (masks := getattr(item.parent, "sanitize_patterns", None)) is not None:
            os.environ["TQDM_DISABLE"] = "1"  # Stored lessons hold no progress bars.
            # Only a time reported as "took 1.2 s" is masked. Other output that differs between
            # machines is tagged nbval-ignore-output, and its cell asserts the claim instead.
            masks[r"took \d+(\.\d+)? m?s\b"] = "took TIME"
        needs_tff = "needs-tff" in tags or item.get_closest_marker("tff")
        if needs_tff and not find_spec("tensorflow_federated"):
            item.add_marker(pytest.mark.skip(reason=NO_TFF))
