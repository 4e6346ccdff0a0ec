"""Users' text as the cells of a CSV."""

from pathlib import Path


def looks_like_formula(text: str) -> bool:
    """Whether a spreadsheet might run this text."""
    return text.startswith(("=", "+", "-", "@")) or text[:1].isspace()


def quoted(text: str) -> str:
    """Text as one cell. Semicolons and tabs split cells in some spreadsheets."""
    return '"' + text.replace('"', '""') + '"' if any(mark in text for mark in ',;\t"\r\n') else text


def path_cell(path: Path) -> str:
    text = str(path)
    if looks_like_formula(text):
        text = f"./{text}"  # the same file, but no spreadsheet takes it for a formula
    return quoted(text)
