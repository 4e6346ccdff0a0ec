"""`aamtrack fit`."""

import logging
from contextlib import closing
from pathlib import Path
from typing import Annotated

import typer

from aamtrack.cli import options
from aamtrack.cli.progress import counted, progress
from aamtrack.cli.startup import compile_kernels, load_tracking_libraries
from aamtrack.errors import AamtrackError


def fit(
    images: Annotated[
        list[Path], typer.Argument(metavar="IMAGE_OR_FOLDER", help="Photos, or folders with photos under them.")
    ],
    csv: Annotated[Path, typer.Option(metavar="FILE", help="The results; - is standard output.")] = Path("-"),
    jobs: Annotated[
        int | None, typer.Option(metavar="N", min=1, help="Photos fitted at once.  [default: one a core, up to 8]")
    ] = None,
    columns: options.Columns = None,
    model: options.Model = None,
    fitter: options.Fitter = None,
    direction: options.Direction = options.DIRECTION,
    no_cascade: options.NoCascade = False,
    effort: options.Effort = "full",
    max_faces: options.MaxFaces = None,
    min_face: options.MinFace = None,
    focal: options.Focal = None,
    init: options.Init = None,
    overwrite: options.Overwrite = False,
) -> None:
    """Find and fit the faces, or a --model's objects, in photos."""
    options.use_one_math_thread()
    load_tracking_libraries()
    from aamtrack.sources.photos import find_photos
    from aamtrack.sources.suffixes import check_table_name

    photos = find_photos(images)
    check_table_name(csv)
    options.claim_outputs([], [*photos, *options.tracker_inputs(model, init)], overwrite, csv=csv)
    keywords = options.tracker_keywords(model, fitter, direction, max_faces, min_face, focal, init, no_cascade, effort)
    groups = options.column_groups(columns)

    from aamtrack.batch.photos import PhotoWork, fit_photos
    from aamtrack.cores import default_workers
    from aamtrack.model.storage import load_model
    from aamtrack.outputs.csv_writer import PhotoRows
    from aamtrack.outputs.rows import RowFile

    compile_kernels(model, "fit")
    log = logging.getLogger("aamtrack")
    loaded = load_model(model)
    fitted = faces = failed = 0
    results = closing(fit_photos(photos, jobs or default_workers(), PhotoWork(keywords, groups)))
    table = RowFile(csv, PhotoRows(loaded, groups).header)
    with table, progress("Fitting", len(photos), "photos") as advance, results as in_order:
        for result in in_order:
            if isinstance(result, AamtrackError):
                log.error("%s", result)
                failed += 1
            else:
                table.write(result.rows)
                fitted, faces = fitted + 1, faces + result.faces
            advance()
    if fitted or failed > 1:
        unread = f"; {failed} could not be read" if failed else ""
        written = f"; wrote {csv}" if fitted and str(csv) != "-" else ""
        log.info(
            "%s in %s%s%s",
            counted(faces, "face" if loaded.is_face else "object"),
            counted(fitted, "photo"),
            unread,
            written,
        )
    if failed:
        raise typer.Exit(1)
