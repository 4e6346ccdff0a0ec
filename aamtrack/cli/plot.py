"""`aamtrack plot`."""

import logging
from pathlib import Path
from typing import Annotated

import typer

from aamtrack.cli import options


def plot(
    tracks: Annotated[Path, typer.Argument(metavar="TRACKS.csv", help="A CSV from `track`, `live` or OpenFace.")],
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", metavar="FILE", help="A .png, .svg or .pdf.  [default: STEM.plot.png]"),
    ] = None,
    face: Annotated[
        list[int] | None, typer.Option(metavar="ID", help="Draw only this face; may be given several times.")
    ] = None,
    overwrite: options.Overwrite = False,
) -> None:
    """Draw pose, eyes, mouth, gaze and action units over time."""
    from aamtrack.outputs.csv_reader import read_tracks
    from aamtrack.outputs.plot import check_figure_name, save_figure, tracks_figure

    named, output = output, output or Path(Path(tracks.name.removesuffix(".gz")).stem + ".plot.png")
    check_figure_name(output)
    options.claim_outputs([] if named else [output], [tracks], overwrite, figure=named)
    save_figure(tracks_figure(read_tracks(tracks, landmarks=False), tracks.name, face), output)
    logging.getLogger("aamtrack").info("Wrote %s", output)
