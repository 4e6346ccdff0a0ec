"""Options that several commands share."""

import math
import os
import re
from collections.abc import Iterable
from contextlib import ExitStack
from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from aamtrack.errors import AamtrackError

DIRECTION = "inverse"

Model = Annotated[
    Path | None, typer.Option("--model", metavar="FILE", help="A model file.  [default: the bundled face model]")
]
Fitter = Annotated[
    str | None,
    typer.Option(
        "--fitter",
        metavar="NAME",
        help="wiberg, project-out, simultaneous, alternating, modified-alternating, supervised-descent or search."
        "  [default: the model's own]",
    ),
]
Direction = Annotated[str, typer.Option("--direction", metavar="NAME", help="The composition: inverse or forward.")]
NoCascade = Annotated[bool, typer.Option("--no-cascade", help="Leave out learned descent: the AAM alone fits.")]
Effort = Annotated[Literal["quick", "full"], typer.Option("--effort", help="quick gives up some accuracy for speed.")]
Columns = Annotated[
    str | None,
    typer.Option(
        "--columns",
        metavar="GROUPS",
        help="Any of pose, openings, visibility, gaze, action-units, blendshapes and 3d, with commas between, or all."
        "  [default: the first five]",
    ),
]
MaxFaces = Annotated[
    int | None,
    typer.Option("--max-faces", metavar="N", min=1, help="At most this many faces or objects.  [default: all]"),
]
MinFace = Annotated[
    int | None,
    typer.Option("--min-face", metavar="PIXELS", help="The smallest face or object to find, from 20.  [default: 50]"),
]
NoSmooth = Annotated[bool, typer.Option("--no-smooth", help="Report each frame's own fit, unsmoothed.")]
Focal = Annotated[
    float | None,
    typer.Option("--focal", metavar="PIXELS", help="The focal length, for head pose.  [default: from the frame size]"),
]
Init = Annotated[
    str | None,
    typer.Option(
        "--init",
        metavar="BOX|FILE",
        help="Where the first face or object starts: LEFT,TOP,RIGHT,BOTTOM or a landmark file.",
    ),
]
Axes = Annotated[bool, typer.Option("--axes", help="Draw head axes and gaze rays in the overlay.")]
Overwrite = Annotated[
    bool, typer.Option("--overwrite", help="Replace outputs that aamtrack did not write, or that were changed since.")
]

until_exit = ExitStack()  # closed when the command ends


def claim_outputs(
    outputs: Iterable[Path | None], inputs: Iterable[str | Path | None], overwrite: bool, **named: Path | None
) -> None:
    """Every command calls this before it writes: `files.claiming`, until the command ends.

    An output that `--csv` or `-o` names goes in the keyword of its kind, such as `csv=`, and not in `outputs`.
    """
    from aamtrack.files import claiming

    until_exit.enter_context(claiming(outputs, inputs, overwrite=overwrite, **named))


def tracker_keywords(
    model: Path | None,
    fitter: str | None,
    direction: str,
    max_faces: int | None,
    min_face: int | None,
    focal: float | None,
    init: str | None,
    no_cascade: bool,
    effort: str,
) -> dict[str, Any]:
    """The keywords that `Tracker` and `fit_photo` share. They can be pickled, since the model stays a path."""
    from aamtrack.tracking.options import USUAL_FACE, check_options

    check_options(max_faces, USUAL_FACE if min_face is None else min_face, focal)  # before anything is compiled
    return {
        "model": model,
        "fitter": fitter,
        "direction": direction,
        "cascade": not no_cascade,
        "effort": effort,
        "max_faces": max_faces,
        **({} if min_face is None else {"min_face": min_face}),
        "focal": focal,
        "init": None if init is None else _first_place(init),
    }


def column_groups(text: str | None) -> tuple[str, ...] | None:
    """The groups that --columns names, checked, and in the CSV's order."""
    from aamtrack.measures import chosen_groups

    return None if text is None else tuple(group.name for group in chosen_groups(text))


def tracker_inputs(model: Path | None, init: str | None) -> list[str | Path | None]:
    """The files that these options read, which no output may replace."""
    from aamtrack.bundle import DEFAULT_MODEL

    return [model or DEFAULT_MODEL, init]


def _first_place(text: str) -> Any:
    if os.path.exists(text):
        from aamtrack.datasets import read_shape

        return read_shape(Path(text))
    try:
        left, top, right, bottom = map(float, re.split(r"[,;\s]+", text.strip("()[] ")))
    except ValueError:
        raise AamtrackError(f"--init {text}: neither a landmark file nor a box LEFT,TOP,RIGHT,BOTTOM") from None
    if not (-math.inf < left < right < math.inf and -math.inf < top < bottom < math.inf):
        raise AamtrackError(f"--init {text}: a box is LEFT,TOP,RIGHT,BOTTOM, with LEFT < RIGHT and TOP < BOTTOM")
    return left, top, right, bottom


def use_one_math_thread() -> None:
    """Stop BLAS from spinning up threads for a fit's small products. Call it before NumPy is imported.

    Only a command may do this, to its own process and its workers. The user's own settings win.
    """
    for name in ("OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS", "OPENCV_FOR_THREADS_NUM"):
        os.environ.setdefault(name, "1")
