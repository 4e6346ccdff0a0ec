"""`aamtrack demo`."""

from pathlib import Path
from typing import Annotated

import typer

from aamtrack.cli import options
from aamtrack.cli.startup import load_tracking_libraries


def demo(
    out_dir: Annotated[Path, typer.Option(metavar="FOLDER", help="Where the results go.")] = Path("aamtrack-demo"),
    overwrite: options.Overwrite = False,
) -> None:
    """Track a bundled clip, to a CSV and an overlay video."""
    options.use_one_math_thread()
    load_tracking_libraries()
    from aamtrack.batch.job import Job, Settings
    from aamtrack.bundle import DEMO_VIDEOS
    from aamtrack.cli.running import run_one
    from aamtrack.files import make_folder
    from aamtrack.sources.recordings import Recording
    from aamtrack.sources.suffixes import OVERLAY_SUFFIX

    clip = DEMO_VIDEOS / "astronaut.mp4"
    folder = make_folder(out_dir).absolute()
    csv, video = folder / f"{clip.stem}.csv", folder / f"{clip.stem}{OVERLAY_SUFFIX}"
    job = Job(Recording(clip), Settings({}), csv, video, overwrite=overwrite)
    run_one(job)
    print(f"Tracks:  {job.csv}\nOverlay: {job.video}")
