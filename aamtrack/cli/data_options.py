"""What `train`, `evaluate` and `inspect` share."""

import logging
import os
import re
from pathlib import Path
from typing import Annotated, Any

import typer

from aamtrack.errors import AamtrackError


def text_option(metavar: str, help: str) -> Any:
    return typer.Option(metavar=metavar, help=help, show_default=False)


Data = Annotated[
    Path,
    typer.Argument(
        metavar="DATA",
        help="A folder or file of labels (DeepLabCut, COCO, .pts, .xml, .ljson, .asf, .tps), or a video.",
    ),
]
Group = Annotated[
    str | None, text_option("NAME", "The landmark group, category or individual, where files hold several.")
]
Tracks = Annotated[Path | None, text_option("CSV", "The video's tracks.  [default: STEM.csv]")]
FaceIds = Annotated[list[int] | None, text_option("ID", "The id in the tracks; may be given several times.")]
Seed = Annotated[int, typer.Option(metavar="N", min=0, help="Seeds everything random.")]
ShapeModes = Annotated[str | None, text_option("LIST", "Shape modes: a number, or a share such as 0.95 or 95%.")]
AppearanceModes = Annotated[str | None, text_option("LIST", "Appearance modes: a number or a share.")]
Iterations = Annotated[str | None, text_option("LIST", "The most iterations.")]
Prior = Annotated[float | None, text_option("WEIGHT", "The shape prior's weight; 0 turns it off.")]
Json = Annotated[bool, typer.Option("--json", help="Print one JSON object, and draw only what is asked for.")]
NoPlot = Annotated[bool, typer.Option("--no-plot", help="Do not write the default figure.")]


def words(text: str) -> list[str]:
    return re.split(r"[,;\s]+", text.strip("()[], "))


def numbers(option: str, text: str | None) -> list[int | float] | None:
    """Numbers apart by commas. A whole number stays an int, which counts modes where a float is a share."""
    if text is None:
        return None
    try:
        return [int(w) if w.isdecimal() else float(w[:-1]) / 100 if w.endswith("%") else float(w) for w in words(text)]
    except ValueError:
        raise AamtrackError(f"--{option} {text}: expected numbers with commas between") from None


def model_path(model: Path | None) -> Path:
    """The word `default` is the bundled model, unless a file has that name."""
    from aamtrack.bundle import DEFAULT_MODEL

    return DEFAULT_MODEL if model is None or (str(model) == "default" and not model.is_file()) else model


def figure_path(named: Path | None, default: str | None) -> Path | None:
    """Where a figure goes. A folder that cannot take the default one does not stop the report."""
    if named is None and default is not None:
        if os.access(".", os.W_OK):
            return Path(default)
        logging.getLogger("aamtrack").warning("This folder is read-only: name the figure with --plot to get one.")
    if named is not None:
        from aamtrack.outputs.plot import check_figure_name

        check_figure_name(named)
    return named


def write_figure(figure: Any, path: Path) -> None:
    from aamtrack.outputs.plot import save_figure

    save_figure(figure, path)
    logging.getLogger("aamtrack").info("Wrote %s", path)
