"""The files that ship with the package."""

from pathlib import Path

_PACKAGE = Path(__file__).parent
# A wheel holds them inside the package; a checkout, beside it.
_ROOT = _PACKAGE / "bundled" if (_PACKAGE / "bundled").is_dir() else _PACKAGE.parent

DEFAULT_MODEL = _ROOT / "models" / "face68.npz"
DEMO_VIDEOS = _ROOT / "demo_videos"
