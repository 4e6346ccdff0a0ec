"""`aamtrack summary`."""

import logging
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Annotated, Any

import typer

from aamtrack.cli import options
from aamtrack.errors import AamtrackError


def summary(
    tracks: Annotated[
        list[Path], typer.Argument(metavar="TRACKS", help="CSVs from `track`, `live` or OpenFace, or folders of them.")
    ],
    csv: Annotated[
        Path | None, typer.Option(metavar="FILE", help="A row for each person.  [default: standard output]")
    ] = None,
    events: Annotated[
        Path | None, typer.Option(metavar="FILE", help="A row for each blink, smile, nod and shake.")
    ] = None,
    overwrite: options.Overwrite = False,
) -> None:
    """Count each person's blinks, smiles, speech, looks and nods."""
    from aamtrack.files import STDOUT, check_outputs
    from aamtrack.outputs.csv_reader import is_tracks
    from aamtrack.summary.tables import Event, Person, summarize

    if csv == events == STDOUT:
        raise AamtrackError("--csv and --events cannot both go to standard output")
    options.claim_outputs([events], tracks, overwrite, summary=csv)
    for output in () if overwrite else (csv, events):
        if output and output.is_file() and is_tracks(output):  # as after `--csv *.csv`
            raise AamtrackError(f"{output}: it holds tracks; name another output, or add --overwrite")
    result = summarize(tracks)
    check_outputs([csv, events], result.files)
    if events:
        _write(events, Event._fields, result.events)
    if csv or events != STDOUT:
        _write(csv or STDOUT, Person._fields, result.people)
    if written := [str(path) for path in (csv, events) if path and path != STDOUT]:
        logging.getLogger("aamtrack").info("Wrote %s", " and ".join(written))


def _write(path: Path, columns: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    from aamtrack.outputs.rows import RowFile
    from aamtrack.outputs.text_cells import path_cell

    lines = [",".join([path_cell(Path(file)), *map(_cell, values)]) + "\n" for file, *values in rows]
    with RowFile(path, ",".join(columns) + "\n") as table:
        table.write("".join(lines))


def _cell(value: float | str | None) -> str:
    return "" if value is None else f"{value:.3f}" if isinstance(value, float) else str(value)
