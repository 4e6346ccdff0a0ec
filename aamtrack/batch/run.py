"""Running one job: decode, track, write."""

import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, ExitStack, closing, contextmanager, nullcontext
from pathlib import Path

from aamtrack.batch import receipts
from aamtrack.batch.interrupts import deferred_interrupts
from aamtrack.batch.job import Job, Outcome
from aamtrack.claims import Claim
from aamtrack.errors import AamtrackError
from aamtrack.files import claiming
from aamtrack.model.aam import Model
from aamtrack.outputs.background import in_background
from aamtrack.outputs.csv_writer import TracksWriter
from aamtrack.outputs.deeplabcut import DeepLabCutWriter
from aamtrack.outputs.overlay import draw_overlay
from aamtrack.outputs.video_writer import VideoWriter
from aamtrack.results import Face, Frame, Picture
from aamtrack.sources.photos import ArrayPicture
from aamtrack.sources.sequence import ImageSequence
from aamtrack.sources.video import VideoFile
from aamtrack.tracking.offline import track_pictures
from aamtrack.tracking.tracker import Tracker

_BURST_SECONDS = 0.05

# Given the expected number of frames, it yields the function to call for each one.
Watch = Callable[[int | None], AbstractContextManager[Callable[[], None]]]


def run_job(job: Job, watch: Watch = lambda total: nullcontext(lambda: None)) -> Outcome:
    """Failure and Ctrl-C are reported in the outcome. The outputs then hold the frames that it counts."""
    outcome, began = Outcome(), time.monotonic()
    claims: dict[Path, Claim] = {}
    could_write = True
    try:
        with claim_outputs(job) as claims:
            _track(job, watch, outcome)
    except AamtrackError as error:
        outcome.error = str(error)
        could_write = not isinstance(error.__cause__, OSError)
    except KeyboardInterrupt:
        outcome.interrupted = True
    if could_write:
        outcome.kept_in = [(path in claims and claims[path].diverted_to) or path for path in job.outputs]
    outcome.seconds = time.monotonic() - began
    return outcome


def claim_outputs(job: Job) -> AbstractContextManager[dict[Path, Claim]]:
    receipts.vouch(job)
    named = job.csv if job.is_named else None
    return claiming([path for path in job.outputs if path is not named], overwrite=job.overwrite, csv=named)


def run_job_among_others(job: Job, *watch: Watch) -> Outcome:
    """As `run_job`, but not even an unforeseen error may stop the other jobs."""
    try:
        return run_job(job, *watch)
    except Exception as error:
        return Outcome(error=f"{job.recording.path}: {type(error).__name__}: {' '.join(str(error).split())}")


def _track(job: Job, watch: Watch, outcome: Outcome) -> None:
    settings = job.settings
    source = job.recording.open(settings.start, settings.end, settings.fps, job.threads)
    with ExitStack() as stack:
        tracker = stack.enter_context(closing(Tracker(**settings.tracker, pixel_aspect=source.pixel_aspect)))
        receipt = receipts.begin(job)
        check_interrupt = stack.enter_context(deferred_interrupts())
        writers = _open_outputs(job, source, tracker.model, stack)
        advance = stack.enter_context(watch(source.frame_count))
        ids: set[int] = set()
        pictures = _checked(source, check_interrupt)
        for frame in track_pictures(pictures if job.video else _lightened(pictures, tracker), tracker):
            for write in writers:
                write(frame)
            ids.update(face.id for face in frame.faces)
            outcome.frames += 1
            outcome.frames_with_face += bool(frame.faces)
            outcome.ids = len(ids)
            advance()
    receipts.finish(job, receipt)


def _checked(pictures: Iterable[Picture], check: Callable[[], None]) -> Iterator[Picture]:
    for picture in pictures:
        check()
        yield picture


def _lightened(pictures: Iterable[Picture], tracker: Tracker) -> Iterator[Picture]:
    """While it looks for more faces the tracker holds many pictures, so those are cut down to their grey pixels."""
    for picture in pictures:
        yield picture if tracker.is_full else ArrayPicture(picture.number, picture.timestamp, picture.grey.copy())


@contextmanager
def _in_bursts(write: Callable[[int, float, list[Face]], None]) -> Iterator[Callable[[Frame], None]]:
    """Rows cost less when several are made in a row, while their code and data are in the processor's cache."""
    waiting: list[tuple[int, float, list[Face]]] = []
    due = 0.0

    def flush() -> None:
        rows, waiting[:] = waiting[:], []
        for row in rows:
            write(*row)

    def add(frame: Frame) -> None:
        nonlocal due
        waiting.append((frame.number, frame.timestamp, frame.faces))
        if (now := time.monotonic()) >= due:
            due = now + _BURST_SECONDS
            flush()

    try:
        yield add
    finally:
        flush()


def _open_outputs(
    job: Job, source: VideoFile | ImageSequence, model: Model, stack: ExitStack
) -> list[Callable[[Frame], None]]:
    writers: list[Callable[[Frame], None]] = []
    if job.csv:
        layout = DeepLabCutWriter if job.settings.format == "deeplabcut" else TracksWriter
        table: DeepLabCutWriter | TracksWriter = layout(job.csv, model)
        stack.enter_context(table)
        writers.append(stack.enter_context(_in_bursts(table.write)))
    if job.video:
        # The sound is read in a second pass, which a pipe does not allow.
        sound = (source.path, source.origin) if isinstance(source, VideoFile) and source.path.is_file() else None
        video = VideoWriter(job.video, source.rate, source.pixel_aspect, sound=sound, threads=job.threads)

        def draw_and_encode(frame: Frame) -> None:
            image = frame.image
            draw_overlay(image, frame.faces, appearance=job.settings.appearance)
            video.write(image, frame.timestamp, getattr(frame.picture, "duration", None))

        stack.enter_context(video)
        writers.append(stack.enter_context(in_background(draw_and_encode)))
    return writers
