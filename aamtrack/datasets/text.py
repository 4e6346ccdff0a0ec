"""A label file's text, and the numbers in it."""

import math
from pathlib import Path

_NO_NUMBER = ("", "NA", "N/A", "#N/A", "?")


def read_text(path: Path) -> str:
    """From UTF-8, UTF-16 or Windows-1252, with every kind of line end as a newline."""
    from bs4.dammit import UnicodeDammit  # it takes the first that decodes, where statistical guesses vary by name

    text = UnicodeDammit(path.read_bytes(), user_encodings=["utf-8", "windows-1252"]).unicode_markup or ""
    return text.replace("\r\n", "\n").replace("\r", "\n")


def number(word: str) -> float:
    """With a decimal point or comma. A mark for no value is NaN, and other text a ValueError."""
    return math.nan if word.strip().upper() in _NO_NUMBER else float(word.replace(",", "."))
