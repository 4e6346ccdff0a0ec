"""Capture on a thread of its own, so that a reader always gets the newest frame."""

import math
import os
import threading
import time
from collections.abc import Iterator
from contextlib import closing
from typing import Self

from aamtrack.arrays import Image
from aamtrack.errors import AamtrackError
from aamtrack.results import Picture
from aamtrack.sources.feeds import Feed, is_camera, is_url, name_of, open_feed

TIMEOUT = 5.0  # seconds without a picture before a source counts as stalled
_CAMERA_START = 5.0  # extra seconds for a camera to power up
_POLL = 0.1
_CLOSING = 0.5  # seconds to wait for a thread that may be stuck in a driver


def is_live(source: object) -> bool:
    """Whether `source` names a camera or a URL rather than a file."""
    return isinstance(source, int | str) and (is_camera(source) or is_url(source))


class LivePicture:
    """A picture with its place in the run. Several threads may read it."""

    def __init__(self, pixels: Picture, number: int, timestamp: float, captured: float) -> None:
        self.number = number  # counts the dropped frames too
        self.timestamp = timestamp
        self.captured = captured  # by time.perf_counter()
        self.dropped: list[float] = []  # the timestamps of the frames just before it that nobody took
        self._pixels = pixels
        self._converting = threading.Lock()

    @property
    def grey(self) -> Image:
        with self._converting:
            return self._pixels.grey

    @property
    def bgr(self) -> Image:
        with self._converting:
            return self._pixels.bgr


class Camera:
    """A camera's number or device, a URL, or a file that plays at its real rate.

    Entering it waits for the first picture; iterating starts the run and gives the newest picture each time.
    `size` and `rate` are requests to a camera. With `paced=False`, a recording gives every frame, without waiting.
    """

    rate: float  # these are known once it is entered
    pixel_aspect: float
    is_recording: bool
    first: Picture

    def __init__(
        self,
        source: int | str | os.PathLike[str] = 0,
        *,
        size: tuple[int, int] | None = None,
        rate: float | None = None,
        timeout: float = TIMEOUT,
        paced: bool = True,
    ) -> None:
        self._source = source if isinstance(source, int) else os.fspath(source)
        self.name = name_of(self._source)
        self._request, self._timeout, self._paced = (size, rate), timeout, paced
        self._changed = threading.Condition()  # guards all that follows
        self._newest: LivePicture | None = None
        self._count = 0
        self._origin = 0.0  # the source's own timestamp of frame 1
        self._zero = 0.0  # when a recording's timestamp 0 is due
        self._paused_at: float | None = time.perf_counter()  # until the reader is ready
        self._deadline = math.inf  # for the read that is under way
        self._opened = self._ended = self._closed = False
        self._error: Exception | None = None
        self._thread = threading.Thread(target=self._capture, name="aamtrack-capture", daemon=True)

    def __enter__(self) -> Self:
        patience = self._timeout + _CAMERA_START * is_camera(self._source)
        self._thread.start()
        try:
            with self._changed:
                self._changed.wait_for(lambda: self._opened or self._ended, patience)
                if not self._opened:
                    cause = "it ended before its first picture" if self._ended else None
                    cause = cause or f"no picture came within {patience:g} s"
                    raise self._error or AamtrackError(f"{self.name}: {cause}")
        except BaseException:
            self.close()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __iter__(self) -> Iterator[LivePicture]:
        if not self._opened:
            raise AamtrackError(f"{self.name}: open it in a `with` block before reading it")
        self.paused = False
        while picture := self._take():
            yield picture

    def close(self) -> None:
        """Release the source and end the iteration. Any thread may call it."""
        with self._changed:
            self._closed = True
            self._changed.notify_all()
        if self._thread.is_alive():
            self._thread.join(_CLOSING)

    @property
    def paused(self) -> bool:
        """While this is set a recording waits, and a live source's frames pass uncounted."""
        return self._paused_at is not None

    @paused.setter
    def paused(self, paused: bool) -> None:
        with self._changed:
            if paused and self._paused_at is None:
                self._paused_at = time.perf_counter()
            elif not paused and self._paused_at is not None:
                self._zero, self._paused_at = self._zero + time.perf_counter() - self._paused_at, None
            self._changed.notify_all()

    def _take(self) -> LivePicture | None:
        with self._changed:
            while not (self._newest or self._ended or self._closed):
                if not self._changed.wait(_POLL) and time.perf_counter() > self._deadline:
                    raise AamtrackError(f"{self.name}: it stalled: no picture came for {self._timeout:g} s")
            if self._closed:
                return None
            if self._newest is None and self._error:
                raise self._error
            picture, self._newest = self._newest, None
            if not self._paced:
                self._changed.notify_all()
            return picture

    def _capture(self) -> None:
        try:
            feed = open_feed(self._source, *self._request, self._timeout)
            with closing(feed.pictures):
                for picture in feed.pictures:
                    if not self._offer(feed, picture):
                        break
        except Exception as error:
            self._error = error
        finally:
            with self._changed:
                self._ended = True
                self._changed.notify_all()

    def _offer(self, feed: Feed, picture: Picture) -> bool:
        """Publish a picture when its time has come. False once the camera is closed."""
        captured = time.perf_counter()
        with self._changed:
            self._deadline = math.inf
            if not self._opened:
                self.rate, self.pixel_aspect, self.is_recording = feed.rate, feed.pixel_aspect, feed.is_recording
                self.first, self._opened = picture, True
                self._changed.notify_all()
            if feed.is_recording:
                captured = self._await_turn(picture, captured)
            if not self.paused:
                self._publish(picture, captured)
            self._deadline = time.perf_counter() + self._timeout
            return not self._closed

    def _await_turn(self, picture: Picture, decoded: float) -> float:
        """Hold a recording's picture back as a camera would. Returns the moment that stands for its capture."""
        while not self._closed:
            now, due = time.perf_counter(), self._zero + picture.timestamp - self._origin
            if self.paused or (self._newest and not self._paced):
                self._changed.wait()
            elif not (self._count and self._paced):
                self._zero = now
                return now
            elif now < due:
                self._changed.wait(due - now)
            else:
                if decoded - due > 1 / self.rate:  # the source fell behind: play on from here, without a burst
                    self._zero += decoded - due
                return max(due, decoded)
        return decoded

    def _publish(self, pixels: Picture, captured: float) -> None:
        if not self._count:
            self._origin = pixels.timestamp
        self._count += 1
        picture = LivePicture(pixels, self._count, pixels.timestamp - self._origin, captured)
        if self._newest:
            picture.dropped = self._newest.dropped
            picture.dropped.append(self._newest.timestamp)
        self._newest = picture
        self._changed.notify_all()


def open_camera(source: int | str) -> Camera:
    """A camera or URL for `aamtrack.track`: the newest frame of a live source, and every frame of a recording."""
    return Camera(source, paced=False)
