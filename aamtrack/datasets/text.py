"""A label file's text, and the numbers in it."""

import math
from pathlib import Path

from charset_normalizer import from_bytes

from aamtrack.errors import AamtrackError

_NO_NUMBER = ("", "NA", "N/A", "#N/A", "?")


def read_text(path: Path) -> str:
    """From UTF-8, UTF-16 or Windows-1252, with every kind of line end as a newline."""
    match = from_bytes(path.read_bytes(), cp_isolation=["utf_8", "utf_16", "cp1252"], threshold=math.inf).best()
    if match is None:
        raise AamtrackError(f"{path}: not text in UTF-8, UTF-16 or Windows-1252")
    return str(match).replace("\r\n", "\n").replace("\r", "\n")


def number(word: str) -> float:
    """With a decimal point or comma. A mark for no value is NaN, and other text a ValueError."""
    return math.nan if word.strip().upper() in _NO_NUMBER else float(word.replace(",", "."))
