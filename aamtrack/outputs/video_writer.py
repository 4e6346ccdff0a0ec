"""Writing H.264 video that browsers play."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from fractions import Fraction
from pathlib import Path
from typing import Self

import av
import cv2

from aamtrack.arrays import Image
from aamtrack.cores import usable_cores
from aamtrack.errors import AamtrackError
from aamtrack.files import replacing
from aamtrack.outputs.sound import Sound
from aamtrack.sources.container import local_url

_CONTAINERS = {".mp4": "mp4", ".m4v": "mp4", ".mov": "mov", ".mkv": "matroska"}
_SMALL_FRAME = 200_000  # pixels: one thread encodes these as fast as they come, and more only get in the way
_TICKS = 120_000  # a second; the frames of every common rate, 29.97 included, fall on whole ticks
# No B-frames and no look-ahead: they would double the time and the memory, for a file a third smaller.
X264 = {"preset": "superfast", "crf": "22", "bf": "0", "x264-params": "sync-lookahead=0"}
_BT709, _BT601, _LIMITED_RANGE = 1, 6, 1
_MATRICES = {_BT709: "ITU709", _BT601: "ITU601"}


def check_video_name(path: str | Path) -> None:
    if Path(path).suffix.lower() not in _CONTAINERS:
        raise AamtrackError(f"{path}: the video is H.264, so its name must end in .mp4, .mov or .mkv")


class VideoWriter:
    """Use it in a `with` block. However the block ends, the frames so far become a playable file.

    An earlier file stays as it was if no frame came or a write failed. `rate` is only a hint: each frame is shown at
    its own timestamp, less the first one's. `sound` is a file, and the time on its clock at timestamp 0.
    """

    def __init__(
        self,
        path: str | Path,
        rate: float = 30.0,
        pixel_aspect: float = 1.0,
        *,
        sound: tuple[Path, float] | None = None,
        threads: int | None = None,
        encoder: dict[str, str] = X264,
    ) -> None:
        check_video_name(path)
        self._path, self._rate, self._pixel_aspect = Path(path), rate, pixel_aspect
        self._sound_source, self._threads = sound, threads or min(usable_cores(), 4)
        self._encoder = encoder
        self._sound: Sound | None = None
        self._cleanup = ExitStack()
        self._first: float | None = None
        self._pts, self._duration = -1, 1
        self._is_complete = False
        self._failure: AamtrackError | None = None

    def write(self, bgr: Image, timestamp: float, duration: float | None = None) -> None:
        """Add a frame. `duration` matters only for the last one."""
        if bgr.shape[0] % 2 or bgr.shape[1] % 2:  # browsers need even sides
            bgr = cv2.copyMakeBorder(bgr, 0, bgr.shape[0] % 2, 0, bgr.shape[1] % 2, cv2.BORDER_REPLICATE)
        # OpenCV converts six times as fast as FFmpeg's scaler.
        self.write_i420(cv2.cvtColor(bgr, cv2.COLOR_BGR2YUV_I420), _BT601, timestamp, duration)

    def write_i420(self, planes: Image, matrix: int, timestamp: float, duration: float | None = None) -> None:
        """The same for limited-range planes. `matrix` is their colour matrix, as H.273 numbers it."""
        if self._failure:
            raise self._failure
        with self._abandoning_on_error():
            frame = av.VideoFrame.from_numpy_buffer(planes, "yuv420p")
            if self._first is None:
                self._open(frame.width, frame.height, matrix)
                self._first = timestamp
            if (frame.width, frame.height) != self._size or matrix != self._matrix:
                source, target = _MATRICES[matrix], _MATRICES[self._matrix]
                frame = frame.reformat(*self._size, None, source, target, "AREA")
            frame.pts = self._pts = max(round((timestamp - self._first) * _TICKS), self._pts + 1)
            self._duration = max(round((duration or 1 / self._rate) * _TICKS), 1)
            self._encode(frame)

    def _open(self, width: int, height: int, matrix: int) -> None:
        draft = self._cleanup.enter_context(replacing(self._path, lambda: self._is_complete))
        self._size, self._matrix = (width, height), matrix
        kind = _CONTAINERS[self._path.suffix.lower()]
        index_first = {} if kind == "matroska" else {"movflags": "+faststart"}
        self._output = self._cleanup.enter_context(av.open(local_url(draft), "w", kind, container_options=index_first))
        rate = Fraction(min(self._rate, 240)).limit_denominator(1001) or 1
        self._stream = self._output.add_stream(
            "libx264", rate, self._encoder, width=width, height=height, time_base=Fraction(1, _TICKS)
        )
        codec = self._stream.codec_context
        codec.sample_aspect_ratio = Fraction(self._pixel_aspect).limit_denominator(10_000)
        codec.color_primaries = codec.color_trc = _BT709
        codec.colorspace, codec.color_range = matrix, _LIMITED_RANGE
        codec.thread_type, codec.thread_count = "FRAME", self._threads if width * height > _SMALL_FRAME else 1
        if self._sound_source:
            self._sound = Sound(self._sound_source[0], self._output)
            self._cleanup.callback(self._sound.close)

    def _encode(self, frame: av.VideoFrame | None) -> None:
        for packet in self._stream.encode(frame):
            packet.duration = self._duration  # the container keeps only the last one
            self._output.mux(packet)
        if self._sound and self._sound_source and self._first is not None:
            seconds = (self._pts + (self._duration if frame is None else 0)) / _TICKS
            self._sound.write(self._sound_source[1] + self._first, seconds)

    @contextmanager
    def _abandoning_on_error(self) -> Iterator[None]:
        try:
            yield
        except (av.FFmpegError, OSError) as error:
            self._failure = failure = AamtrackError(f"{self._path}: cannot write it: {error.strerror}")
            with suppress(av.FFmpegError, AamtrackError):
                self._cleanup.__exit__(AamtrackError, failure, None)
            raise failure from error

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self._is_complete = error[0] is None
        if self._failure:
            return
        with self._abandoning_on_error():
            if self._pts < 0:  # interrupted while opening: there is nothing to keep
                self._cleanup.__exit__(KeyboardInterrupt, KeyboardInterrupt(), None)
                return
            self._encode(None)
            if self._sound:
                self._sound.finish()
            self._cleanup.close()
