"""`aamtrack track`."""

import os
import re
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import Annotated, Literal

import typer

from aamtrack.cli import options
from aamtrack.cli.startup import load_tracking_libraries
from aamtrack.errors import AamtrackError


def track(
    sources: Annotated[
        list[str], typer.Argument(metavar="SOURCE", help="Videos, folders of videos, an image sequence, or -.")
    ],
    csv: Annotated[Path | None, typer.Option(metavar="FILE", help="The tracks; - is standard output.")] = None,
    video: Annotated[Path | None, typer.Option(metavar="FILE", help="The overlay video: .mp4, .mov or .mkv.")] = None,
    out_dir: Annotated[
        Path | None, typer.Option(metavar="FOLDER", help="Write FOLDER/STEM.csv for each video.")
    ] = None,
    overlay: Annotated[bool, typer.Option("--overlay", help="Write STEM.overlay.mp4 beside each STEM.csv.")] = False,
    format: Annotated[
        Literal["openface", "openface-2.2", "deeplabcut"], typer.Option(help="The layout of the CSV.")
    ] = "openface",
    appearance: Annotated[
        Literal["inset", "face", "none"], typer.Option(help="Where the overlay shows the synthesized face.")
    ] = "inset",
    axes: options.Axes = False,
    crops: Annotated[
        Path | None, typer.Option(metavar="FOLDER", help="Write a steadied video and a thumbnail of each face.")
    ] = None,
    start: Annotated[str | None, typer.Option(metavar="TIME", help="Begin here: seconds, or [H:]M:S.")] = None,
    end: Annotated[str | None, typer.Option(metavar="TIME", help="Stop before this time.")] = None,
    fps: Annotated[float, typer.Option(metavar="RATE", help="The frame rate of an image sequence.")] = 30.0,
    jobs: Annotated[
        int | None, typer.Option(metavar="N", min=1, help="Videos tracked at once.  [default: one a core, up to 8]")
    ] = None,
    resume: Annotated[bool, typer.Option("--resume", help="Skip the videos that an earlier run finished.")] = False,
    scheduler: Annotated[str | None, typer.Option(metavar="ADDRESS", help="Run on this Dask cluster.")] = None,
    columns: options.Columns = None,
    model: options.Model = None,
    fitter: options.Fitter = None,
    direction: options.Direction = options.DIRECTION,
    no_cascade: options.NoCascade = False,
    effort: options.Effort = "full",
    max_faces: options.MaxFaces = None,
    min_face: options.MinFace = None,
    no_smooth: options.NoSmooth = False,
    focal: options.Focal = None,
    init: options.Init = None,
    overwrite: options.Overwrite = False,
) -> None:
    """Track faces in video files.

    With no output named, it writes STEM.csv in the current folder.
    """
    for source in sources:
        if not os.path.exists(source) and (source.isdigit() or "://" in source):
            from aamtrack.sources.addresses import name_of

            raise AamtrackError(f"{name_of(source)}: no such file; for a camera or a stream, use `aamtrack live`")
    if "-" in sources:
        if len(sources) > 1 or out_dir or overlay or resume or scheduler:
            raise AamtrackError("standard input is tracked alone, to standard output or to --csv and --video")
        csv = csv if csv or video else Path("-")
    if (csv or video) and (out_dir or overlay or resume or scheduler):
        raise AamtrackError("--csv and --video do not go with --out-dir, --overlay, --resume or --scheduler")
    if columns is not None and format == "deeplabcut":
        raise AamtrackError("--columns does not go with --format deeplabcut, which holds only the landmarks")
    first, last = _seconds("--start", start) or 0.0, _seconds("--end", end)

    options.use_one_math_thread()
    load_tracking_libraries()
    from aamtrack.batch.job import Job, Settings
    from aamtrack.batch.plan import plan_jobs, plan_lone_job
    from aamtrack.files import check_input, check_outputs, make_folder
    from aamtrack.outputs.crops import crop_files_of
    from aamtrack.sources.recordings import find_recordings
    from aamtrack.sources.suffixes import check_table_name
    from aamtrack.sources.timing import check_range

    check_range(first, last)
    keywords = options.tracker_keywords(model, fitter, direction, max_faces, min_face, focal, init, no_cascade, effort)
    groups = options.column_groups(columns)
    settings = Settings(keywords | {"smooth": not no_smooth}, first, last, fps, format, appearance, groups, axes)
    recordings = find_recordings(sources)
    if len(recordings) == 1 and sources != ["-"]:
        check_input(recordings[0].files[0])
    if csv or video:
        if len(recordings) > 1:
            raise AamtrackError(f"--csv and --video take one video, but there are {len(recordings)}; use --out-dir")
        planned = [Job(recordings[0], settings, csv, video, is_named=True)]
    elif out_dir or resume or scheduler or len(recordings) > 1:
        planned = plan_jobs(recordings, settings, make_folder(out_dir or Path()), overlay)
    else:
        planned = [plan_lone_job(recordings[0], settings, overlay, overwrite)]
    planned = [replace(job, overwrite=overwrite) for job in planned]
    inputs = [*(file for recording in recordings for file in recording.files), *options.tracker_inputs(model, init)]
    if crops:
        planned = [replace(job, crops=crops / ("stdin" if sources == ["-"] else job.name)) for job in planned]
    earlier_crops = chain(*crop_files_of(job.crops for job in planned if job.crops).values())
    check_outputs([*(output for job in planned for output in job.outputs), *earlier_crops], inputs)
    if csv:
        check_table_name(csv)
    if video:
        from aamtrack.outputs.video_writer import check_video_name

        check_video_name(video)

    from aamtrack.cli.running import run_many, run_one

    if len(planned) > 1 or resume or scheduler:
        run_many(planned, jobs, scheduler, resume)
    else:
        run_one(planned[0])


def _seconds(option: str, text: str | None) -> float | None:
    if text is None:
        return None
    if not (match := re.fullmatch(r"((?:[0-9]+:){0,2}(?:[0-9]+\.?[0-9]*|\.[0-9]+)) ?s?", text.strip())):
        raise AamtrackError(f"{option} {text}: a time is seconds (90.5), or M:S (1:30.5), or H:M:S")
    return sum(float(part) * 60.0**place for place, part in enumerate(reversed(match[1].split(":"))))
