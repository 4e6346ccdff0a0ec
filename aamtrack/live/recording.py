"""Recording a live run. Each recorder is a context manager that yields a function to call with every frame."""

import logging
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from aamtrack.model.aam import Model
from aamtrack.outputs.background import in_background
from aamtrack.outputs.csv_writer import Columns, TracksWriter
from aamtrack.outputs.overlay import Overlay
from aamtrack.results import Frame
from aamtrack.sources.camera import Camera, LivePicture

Sink = Callable[[Frame], None]

_BACKLOG = 16  # frames that may wait for the encoder


@contextmanager
def csv_recorder(path: Path, model: Model, columns: Columns = None) -> Iterator[Sink]:
    """Every frame gets a row. A dropped frame's has no face, like any other frame's without a result."""
    with TracksWriter(path, model, columns) as writer:

        def record(frame: Frame) -> None:
            dropped = frame.picture.dropped if isinstance(frame.picture, LivePicture) else []
            for number, timestamp in enumerate(dropped, frame.number - len(dropped)):
                writer.write(number, timestamp, [])
            writer.write(frame.number, frame.timestamp, frame.faces)

        yield record


@contextmanager
def video_recorder(path: Path, camera: Camera, overlay: Overlay) -> Iterator[Sink]:
    """Draws and encodes on its own thread. An encoder that falls behind costs the video frames, never the tracks."""
    from aamtrack.outputs.video_writer import VideoWriter  # FFmpeg loads only when it is needed

    room, left_out = threading.Semaphore(_BACKLOG), 0
    with VideoWriter(path, rate=camera.rate, pixel_aspect=camera.pixel_aspect) as writer:

        def encode(frame: Frame) -> None:
            try:
                image = frame.image.copy()
                overlay.draw(image, frame.faces)
                writer.write(image, frame.timestamp)
            finally:
                room.release()

        def record(frame: Frame) -> None:
            nonlocal left_out
            if isinstance(frame.picture, LivePicture) and frame.picture.is_blank:
                return
            if room.acquire(blocking=False):
                submit(frame)
            else:
                left_out += 1

        try:
            with in_background(encode, depth=_BACKLOG) as submit:
                yield record
        finally:
            if left_out:
                logging.getLogger("aamtrack").warning("%s lacks %d frames: the encoder fell behind.", path, left_out)
