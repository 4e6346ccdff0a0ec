"""What a live run can read: a camera, a stream, or a file that stands in for one."""

import math
import os
import re
import sys
import time
from collections.abc import Generator
from dataclasses import dataclass
from typing import Any

import av
import cv2

from aamtrack.errors import AamtrackError
from aamtrack.results import Picture
from aamtrack.sources.container import open_container
from aamtrack.sources.decoded import Normaliser
from aamtrack.sources.photos import ArrayPicture
from aamtrack.sources.video import VideoFile

_USUAL_RATE = 30.0
_FASTEST_RATE = 1000.0  # a higher figure is a time base, not a frame rate
_CAMERA_PATIENCE = 1.0  # seconds of failed reads: some cameras fail their first few
_LONGEST_LEAP = 5.0  # seconds that a stream's clock may jump ahead before that counts as a restart
_UNTIMED_FORMATS = {"mpjpeg", "mjpeg", "jpeg_pipe", "h264", "hevc"}  # FFmpeg makes their timestamps up
_SEGMENTED_FORMATS = {"hls", "dash"}  # these arrive seconds at a time


@dataclass
class Feed:
    """Pictures as they come. Their numbers are ignored, and their timestamps may start anywhere."""

    pictures: Generator[Picture, None, None]
    rate: float  # frames a second, as the source claims
    pixel_aspect: float = 1.0
    is_recording: bool = False  # its frames can be read ahead of their time, and wait during a pause

    def __post_init__(self) -> None:
        self.rate = float(self.rate) if 0 < self.rate <= _FASTEST_RATE else _USUAL_RATE


def is_camera(source: object) -> bool:
    """Whether `source` is a camera's number or device."""
    return isinstance(source, int) or bool(re.fullmatch(r"[0-9]+|/dev/video[0-9]+|/dev/v4l/.+", str(source)))


def is_url(source: object) -> bool:
    return bool(re.match(r"[A-Za-z][A-Za-z0-9+.-]+://", str(source)))


def local_file(source: int | str) -> str | None:
    """The path of the file that `source` names, if it is one."""
    path = str(source).removeprefix("file://")
    return None if is_camera(source) or is_url(path) else path


def name_of(source: int | str) -> str:
    """What messages call the source. A URL loses its password and its query, which often holds one."""
    if is_url(source):
        return re.sub(r"://[^/]*@", "://", str(source)).partition("?")[0]
    return f"camera {source}" if is_camera(source) else str(source)


def open_feed(source: int | str, size: tuple[int, int] | None, rate: float | None, timeout: float) -> Feed:
    if is_camera(source):
        return _camera(source, size, rate)
    if size or rate:
        raise AamtrackError(f"{name_of(source)}: only a camera can be asked for a size or a frame rate")
    if (path := local_file(source)) is None:
        return _stream(str(source), timeout)
    video = VideoFile(path)
    return Feed((picture for picture in video), video.rate, video.pixel_aspect, is_recording=True)


def _camera(source: int | str, size: tuple[int, int] | None, rate: float | None) -> Feed:
    name = name_of(source)
    index = int(source) if str(source).isdecimal() or isinstance(source, int) else None
    if index is not None and not 0 <= index < 100:  # OpenCV takes the hundreds for the choice of a driver
        raise AamtrackError(f"{name}: there is no such camera; they are numbered from 0")
    camera = cv2.VideoCapture(str(source), cv2.CAP_V4L2) if index is None else cv2.VideoCapture(index)
    if not camera.isOpened():
        raise AamtrackError(f"{name}: {_why_not_open(str(source) if index is None else f'/dev/video{index}')}")
    if size:
        # Uncompressed, USB 2 carries only about ten 720p frames a second.
        camera.set(cv2.CAP_PROP_FOURCC, cv2.VideoWriter.fourcc(*"MJPG"))
        camera.set(cv2.CAP_PROP_FRAME_WIDTH, size[0])
        camera.set(cv2.CAP_PROP_FRAME_HEIGHT, size[1])
    if rate:
        camera.set(cv2.CAP_PROP_FPS, rate)
    return Feed(_camera_pictures(camera, name), camera.get(cv2.CAP_PROP_FPS))


def _why_not_open(device: str) -> str:
    if sys.platform != "linux":
        return "cannot open it: there is no such camera, it is busy, or the system's privacy settings forbid it"
    if not os.path.exists(device):
        return "there is no such camera; plug one in, or name another camera, a URL or a file"
    if not os.access(device, os.R_OK | os.W_OK):
        return f"no permission to use {device}; join the group that owns it, usually 'video'"
    return "cannot open it: it is busy in another program, or it is not a device that gives pictures"


def _camera_pictures(camera: Any, name: str) -> Generator[Picture, None, None]:
    try:
        number, last_good = 0, time.perf_counter()
        while True:
            try:
                worked, image = camera.read()
            except cv2.error:  # a torn JPEG
                worked = False
            if worked:
                number, last_good = number + 1, time.perf_counter()
                yield ArrayPicture(number, last_good, image)
            elif time.perf_counter() - last_good < _CAMERA_PATIENCE:
                time.sleep(0.02)
            elif number:
                raise AamtrackError(f"{name}: it stopped giving pictures; it may have been unplugged")
            else:
                raise AamtrackError(f"{name}: it gives no pictures; it may be busy in another program")
    finally:
        camera.release()


def _stream(url: str, timeout: float) -> Feed:
    name = name_of(url)
    # FFmpeg would study a stream for five seconds, and lose RTSP's packets to firewalls.
    options = {"analyzeduration": "500000", "rtsp_flags": "prefer_tcp"}
    try:
        container = open_container(url, options, timeout=timeout)
    except av.error.ExitError:
        raise AamtrackError(f"{name}: no picture came within {timeout:g} s") from None
    except av.FFmpegError as error:
        raise AamtrackError(f"{name}: cannot open the stream: {error.strerror}") from None
    stream = container.streams.best("video")
    if not isinstance(stream, av.VideoStream) or stream.codec_context is None:
        container.close()
        raise AamtrackError(f"{name}: the stream has no video that can be decoded")
    stream.thread_type = "SLICE"  # frame threads would hold frames back
    recorded = bool(container.duration) or (container.size or 0) > 0 or container.format.name in _SEGMENTED_FORMATS
    timed = recorded or container.format.name not in _UNTIMED_FORMATS
    rate = float(stream.guessed_rate or 0) if timed else 0.0
    pictures = _stream_pictures(container, stream, name, _StreamClock(timed, recorded, rate), timeout)
    return Feed(pictures, rate, float(stream.sample_aspect_ratio or 1), recorded)


class _StreamClock:
    """A time that always rises: by the stream's own timestamps while they make sense, else by arrival."""

    def __init__(self, timed: bool, recorded: bool, rate: float) -> None:
        self._timed, self._recorded, self._interval = timed, recorded, 1 / (rate or _USUAL_RATE)
        self._time, self._stamp, self._arrival = 0.0, math.nan, time.perf_counter()

    def tick(self, stamp: float | None) -> float:
        now, stamp = time.perf_counter(), stamp if self._timed and stamp is not None else math.nan
        waited, step = now - self._arrival, stamp - self._stamp
        if not 0 < step < waited + _LONGEST_LEAP:
            step = self._interval if self._recorded else max(waited, 1e-3)
        self._time, self._stamp, self._arrival = self._time + step, stamp, now
        return self._time


def _stream_pictures(
    container: Any, stream: Any, name: str, clock: _StreamClock, timeout: float
) -> Generator[Picture, None, None]:
    number, normaliser = 0, None
    try:
        with container:
            for packet in container.demux(stream):
                try:
                    frames = packet.decode()
                except av.InvalidDataError:  # networks lose packets; the next key frame mends it
                    continue
                for frame in frames:
                    number, normaliser = number + 1, normaliser or Normaliser(name, frame)
                    yield normaliser.picture(frame, number, clock.tick(frame.time))
    except av.error.ExitError:
        raise AamtrackError(f"{name}: it stalled: no picture came for {timeout:g} s") from None
    except av.FFmpegError as error:
        raise AamtrackError(f"{name}: the stream broke off: {error.strerror}") from None
