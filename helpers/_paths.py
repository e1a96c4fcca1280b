"""Where the lessons and their data are, whatever the working directory."""

from pathlib import Path

_PACKAGE = Path(__file__).resolve().parent
# A wheel carries these folders inside the package; a checkout has them beside it.
ROOT = _PACKAGE / "bundled" if (_PACKAGE / "bundled").is_dir() else _PACKAGE.parent

DATA = ROOT / "data"
NOTEBOOKS = ROOT / "notebooks"
