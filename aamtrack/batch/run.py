"""Running one job: decode, track, write."""

import operator
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, ExitStack, closing, nullcontext
from functools import partial
from pathlib import Path

import numpy as np

from aamtrack.batch import receipts
from aamtrack.batch.ahead import ahead
from aamtrack.batch.interrupts import deferred_interrupts
from aamtrack.batch.job import Job, Outcome
from aamtrack.claims import Claim
from aamtrack.errors import AamtrackError, SettingError
from aamtrack.files import claiming
from aamtrack.model.aam import Model
from aamtrack.outputs.background import in_background
from aamtrack.outputs.crops import CropsWriter
from aamtrack.outputs.csv_writer import OpenFaceWriter, TracksWriter
from aamtrack.outputs.deeplabcut import DeepLabCutWriter
from aamtrack.results import Frame, Picture
from aamtrack.sources.photos import ArrayPicture
from aamtrack.sources.recordings import Pictures
from aamtrack.tracking.offline import track_pictures
from aamtrack.tracking.tracker import Tracker

_FEWEST_WAITING, _MOST_WAITING, _WAITING_PIXELS = 4, 64, 6_000_000  # frames, and the pixels of them all
_GRACE_SECONDS = 0.4
_NO_PIXELS = np.empty((0, 0), np.uint8)
_LAYOUTS = {"openface": TracksWriter, "openface-2.2": OpenFaceWriter}

# Given the expected number of frames, it yields the function to call for each one.
Watch = Callable[[int | None], AbstractContextManager[Callable[[], None]]]


def run_job(
    job: Job, watch: Watch = lambda total: nullcontext(lambda: None), prepare: Callable[[], None] = lambda: None
) -> Outcome:
    """Failure and Ctrl-C are reported in the outcome. The outputs then hold the frames that it counts.

    `prepare` is called once the input has proved good. Its time is not counted.
    """
    outcome, began = Outcome(), time.monotonic()
    claims: dict[Path, Claim] = {}
    could_write = True
    try:
        with claim_outputs(job) as claims:
            _track(job, watch, prepare, outcome)
    except SettingError:  # no fault of this video
        raise
    except AamtrackError as error:
        outcome.error = str(error)
        could_write = not isinstance(error.__cause__, OSError)
    except KeyboardInterrupt:
        outcome.interrupted = True
    if could_write:
        outcome.kept_in = [(path in claims and claims[path].diverted_to) or path for path in job.outputs]
    outcome.seconds += time.monotonic() - began
    return outcome


def claim_outputs(job: Job) -> AbstractContextManager[dict[Path, Claim]]:
    receipts.vouch(job)
    named = job.csv if job.is_named else None
    return claiming([path for path in job.outputs if path is not named], overwrite=job.overwrite, csv=named)


def run_job_among_others(job: Job, watch: Watch | None = None) -> Outcome:
    """As `run_job`, but not even an unforeseen error may stop the other jobs."""
    try:
        return run_job(job, watch) if watch else run_job(job)
    except Exception as error:
        return Outcome(error=f"{job.recording.path}: {type(error).__name__}: {' '.join(str(error).split())}")


def _track(job: Job, watch: Watch, prepare: Callable[[], None], outcome: Outcome) -> None:
    """Tracking takes turns with measuring, formatting and drawing. Decoding and encoding run beside them."""
    settings = job.settings
    source = job.recording.open(settings.start, settings.end, settings.fps, job.threads)
    waited = time.monotonic()
    prepare()
    outcome.seconds -= time.monotonic() - waited
    with ExitStack() as stack:
        tracker = stack.enter_context(closing(Tracker(**settings.tracker, pixel_aspect=source.pixel_aspect)))
        receipt = receipts.begin(job)
        check_interrupt = stack.enter_context(deferred_interrupts())
        writers = _open_outputs(job, source, tracker.model, stack)
        advance = stack.enter_context(watch(source.frame_count))
        pictures = _checked(source, check_interrupt)
        if job.video or job.crops:
            frames, depth = track_pictures(pictures, tracker), _burst(source)
        else:
            frames, depth = _without_pixels(pictures, tracker), _MOST_WAITING
        ids: set[int] = set()
        # After Ctrl-C the tracker gets a moment to give up the frames that it holds back.
        for frame in stack.enter_context(closing(ahead(frames, depth, partial(check_interrupt, _GRACE_SECONDS)))):
            for write in writers:
                write(frame)
            ids.update(face.id for face in frame.faces)
            outcome.frames += 1
            outcome.frames_with_face += bool(frame.faces)
            outcome.ids = len(ids)
            advance()
        check_interrupt()  # Ctrl-C also ends the program that feeds a pipe, which looks like the end of the video
    receipts.finish(job, receipt)


def _burst(source: Pictures) -> int:
    """How many of its frames may wait for the next stage."""
    return min(max(_WAITING_PIXELS // source.pixels, _FEWEST_WAITING), _MOST_WAITING)


def _checked(pictures: Iterable[Picture], check: Callable[[], None]) -> Iterator[Picture]:
    for picture in pictures:
        check()
        yield picture


def _without_pixels(pictures: Iterable[Picture], tracker: Tracker) -> Iterator[Frame]:
    """While it looks for more faces the tracker holds many pictures, so those are cut down to their grey pixels."""
    light = (p if tracker.is_full else ArrayPicture(p.number, p.timestamp, p.grey.copy()) for p in pictures)
    for frame in track_pictures(light, tracker):
        yield Frame(ArrayPicture(frame.number, frame.timestamp, _NO_PIXELS), frame.faces)


def _open_outputs(job: Job, source: Pictures, model: Model, stack: ExitStack) -> list[Callable[[Frame], None]]:
    writers: list[Callable[[Frame], None]] = []
    if job.crops:  # before the overlay, which draws on the frame
        writers.append(stack.enter_context(CropsWriter(job.crops, source.rate, overwrite=job.overwrite)).write)
    if job.csv:
        layout = _LAYOUTS.get(job.settings.format)
        table = layout(job.csv, model, job.settings.columns) if layout else DeepLabCutWriter(job.csv, model)
        stack.enter_context(table)
        writers.append(lambda frame: table.write(frame.number, frame.timestamp, frame.faces))
    if job.video:
        from aamtrack.outputs.canvas import PlanarCanvas
        from aamtrack.outputs.overlay import Overlay
        from aamtrack.outputs.video_writer import VideoWriter

        video = VideoWriter(job.video, source.rate, source.pixel_aspect, sound=source.sound, threads=job.threads)
        stack.enter_context(video)
        encode = stack.enter_context(in_background(operator.call, _burst(source)))
        overlay = Overlay(job.settings.appearance, axes=job.settings.axes)

        def draw(frame: Frame) -> None:
            times = frame.timestamp, getattr(frame.picture, "duration", None)
            if planes := getattr(frame.picture, "yuv420", None):
                overlay.draw_on(canvas := PlanarCanvas(*planes), frame.faces)
                encode(video.write_i420, canvas.i420, canvas.matrix, *times)
            else:
                overlay.draw(frame.image, frame.faces)
                encode(video.write, frame.image, *times)

        writers.append(draw)
    return writers
