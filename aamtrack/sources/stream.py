"""A stream at a URL."""

import math
import time
from collections.abc import Generator

import av
from av.container import InputContainer

from aamtrack.errors import AamtrackError
from aamtrack.results import Picture
from aamtrack.sources.container import main_stream
from aamtrack.sources.decoded import Normaliser
from aamtrack.sources.feeds import USUAL_RATE, Feed
from aamtrack.sources.network import SEGMENTED_FORMATS, Connection

_LONGEST_LEAP = 5.0  # seconds that a stream's clock may jump ahead before that counts as a restart
_UNTIMED_FORMATS = {"mpjpeg", "mjpeg", "jpeg_pipe", "h264", "hevc"}  # FFmpeg makes their timestamps up


def open_stream(url: str, timeout: float, slack: float, verify: bool) -> Feed:
    """`timeout` is the longest silence, and `slack` the further wait for a key frame or a segment."""
    connection = Connection(url, timeout, slack, verify)
    container = connection.open()
    stream = main_stream(container, connection.name)
    stream.codec_context.thread_type = "SLICE"  # frame threads would hold frames back
    is_segmented = container.format.name in SEGMENTED_FORMATS
    finite = bool(container.duration) or (not is_segmented and (container.size or 0) > 0)
    recorded = finite or is_segmented
    timed = recorded or container.format.name not in _UNTIMED_FORMATS
    rate = float(stream.guessed_rate or 0) if timed else 0.0
    pictures = _pictures(connection, container, stream, _StreamClock(timed, recorded, rate), timeout + slack)
    return Feed(pictures, rate, float(stream.sample_aspect_ratio or 1), recorded, finite)


class _StreamClock:
    """A time that always rises: by the stream's own timestamps while they make sense, else by arrival."""

    def __init__(self, timed: bool, recorded: bool, rate: float) -> None:
        self._timed, self._recorded, self._interval = timed, recorded, 1 / (rate or USUAL_RATE)
        self._time, self._stamp, self._arrival = 0.0, math.nan, time.perf_counter()

    def tick(self, stamp: float | None) -> float:
        now, stamp = time.perf_counter(), stamp if self._timed and stamp is not None else math.nan
        waited, step = now - self._arrival, stamp - self._stamp
        if not 0 < step < waited + _LONGEST_LEAP:
            step = self._interval if self._recorded else max(waited, 1e-3)
        self._time, self._stamp, self._arrival = self._time + step, stamp, now
        return self._time


def _pictures(
    connection: Connection, container: InputContainer, stream: av.VideoStream, clock: _StreamClock, patience: float
) -> Generator[Picture, None, None]:
    number, normaliser, deadline = 0, None, time.perf_counter() + patience
    try:
        with container:
            for packet in container.demux(stream):
                if time.perf_counter() > deadline:
                    raise AamtrackError(f"{connection.name}: nothing that came for {patience:g} s could be decoded")
                try:
                    frames = packet.decode()
                except av.InvalidDataError:  # networks lose packets; the next key frame mends it
                    continue
                for frame in frames:
                    number, normaliser = number + 1, normaliser or Normaliser(connection.name, frame)
                    yield normaliser.picture(frame, number, clock.tick(frame.time))
                    deadline = time.perf_counter() + patience
    except av.FFmpegError as error:
        raise connection.explain(error, opening=False) from None
    if connection.failure:
        raise connection.failure
