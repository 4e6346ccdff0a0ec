"""Capture on a thread of its own, so that a reader always gets the newest frame."""

import logging
import math
import os
import threading
import time
from collections.abc import Iterator
from contextlib import closing
from typing import Any, Self

import cv2
import numpy as np

from aamtrack.arrays import Image
from aamtrack.errors import AamtrackError
from aamtrack.results import Picture
from aamtrack.sources import webcam
from aamtrack.sources.addresses import is_camera, is_url, local_file, name_of
from aamtrack.sources.feeds import Feed
from aamtrack.sources.pixels import ArrayPicture

TIMEOUT = 5.0  # seconds of silence before a source counts as lost
RECONNECT = 60.0  # seconds for which a lost source is tried again
_STREAM_SLACK = 30.0  # extra seconds for a key frame or a playlist's next segment
_DRIVER_SLACK = 2.0  # a failed read takes a second in AVFoundation and DirectShow
_RETRY = 0.5
_POLL = 0.1
_READERS_TURN = 0.3  # of a frame time: a recording that is well ahead leaves the cores to the reader before it decodes
_CLOSING = 0.5  # seconds to wait for a thread that may be stuck in a driver

_log = logging.getLogger("aamtrack")


def is_live(source: object) -> bool:
    """Whether `source` names a camera or a URL rather than a file."""
    return isinstance(source, int | str) and (is_camera(source) or is_url(source))


class LivePicture:
    """A picture with its place in the run. Several threads may read it."""

    def __init__(self, pixels: Picture, number: int, timestamp: float, captured: float) -> None:
        self.number = number  # counts the dropped frames too
        self.timestamp = timestamp
        self.captured = captured  # by time.perf_counter()
        self.dropped: list[float] = []  # the timestamps of the frames just before it that nobody took, or never came
        self.is_blank = False  # it stands in for a frame of a lost source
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

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_converting": None}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, _converting=threading.Lock())


class Camera:
    """A camera's number or device, a URL, or a file that plays at its real rate.

    Entering it waits for the first picture; iterating starts the run and gives the newest picture each time.
    `size` and `rate` are requests to a camera. With `paced=False`, a recording gives every frame, without waiting.
    A source that ends, fails or is silent for `timeout` seconds is tried again for `reconnect` seconds, and the frames
    of the gap count as dropped. `verify=False` accepts any certificate.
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
        reconnect: float = RECONNECT,
        verify: bool = True,
        paced: bool = True,
    ) -> None:
        self._source = source if isinstance(source, int) else os.fspath(source)
        self.name = name_of(self._source)
        if (size or rate) and not is_camera(self._source):
            raise AamtrackError(f"{self.name}: only a camera can be asked for a size or a frame rate")
        self._request, self._timeout, self._reconnect = (size, rate), timeout, reconnect
        self._verify, self._paced = verify, paced
        # Feeds keep their own time limits. This one is for a driver or a connection that hangs.
        self._patience = timeout + _DRIVER_SLACK + (0 if is_camera(self._source) else _STREAM_SLACK)
        self._changed = threading.Condition()  # guards all that follows
        self._newest: LivePicture | None = None
        self._count, self._latest = 0, 0.0  # the last frame's number and timestamp
        self._origin = 0.0  # the source's own time at timestamp 0
        self._zero = 0.0  # when timestamp 0 is, or was, due
        self._paused_at: float | None = time.perf_counter()  # until the reader is ready
        self._resumed_at = 0.0
        self._deadline = math.inf  # for the read that is under way
        self._lost_at: float | None = None
        self._opened = self._ended = self._closed = self._is_finite = self._was_lost = False
        self._error: Exception | None = None
        self._thread = threading.Thread(target=self._capture, name="aamtrack-capture", daemon=True)

    def __enter__(self) -> Self:
        if is_camera(self._source):
            webcam.await_permission(self._source)
        patience = self._patience + webcam.POWER_UP * is_camera(self._source)
        deadline = time.perf_counter() + patience
        self._thread.start()
        try:
            with self._changed:
                while not (self._opened or self._ended) and time.perf_counter() < deadline:
                    self._changed.wait(_POLL)  # in naps, since Windows delivers Ctrl-C only between them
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
        return self.pictures()

    def pictures(self, *, blanks: bool = False) -> Iterator[LivePicture]:
        """With `blanks`, black pictures keep coming while the source is lost."""
        if not self._opened:
            raise AamtrackError(f"{self.name}: open it in a `with` block before reading it")
        self.paused = False
        while picture := self._take(blanks):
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
            now = time.perf_counter()
            if paused and self._paused_at is None:
                self._paused_at = now
            elif not paused and self._paused_at is not None:
                if self.is_recording or not self._count:
                    self._zero += now - self._paused_at
                self._paused_at, self._resumed_at = None, now
            self._changed.notify_all()

    def _take(self, blanks: bool) -> LivePicture | None:
        with self._changed:
            while not (self._newest or self._ended or self._closed):
                if self._changed.wait(_POLL):
                    continue
                now = time.perf_counter()
                if now > self._deadline:
                    self._lose(AamtrackError(f"{self.name}: it stalled: no picture came for {self._patience:g} s"))
                if self._lost_at is None or self._newest:
                    continue
                if now - self._lost_at > self._reconnect:
                    self._ended = True
                elif blanks and not self.paused and (gap := self._gap(now - self._zero)):
                    blank = ArrayPicture(0, 0.0, np.zeros_like(self.first.grey))
                    self._publish(blank, gap.pop(), now, gap).is_blank = True
            if self._closed:
                return None
            if self._newest is None and self._error:
                raise self._error
            picture, self._newest = self._newest, None
            if not self._paced:
                self._changed.notify_all()
            return picture

    def _capture(self) -> None:
        while True:
            error = None
            try:
                feed = self._open()
                with closing(feed.pictures):
                    for picture in feed.pictures:
                        if not self._offer(feed, picture):
                            return
            except Exception as failure:
                error = failure
            with self._changed:
                self._lose(error)
                if self._changed.wait_for(lambda: self._ended or self._closed, _RETRY):
                    return

    def _open(self) -> Feed:
        """FFmpeg is loaded only for the sources that need it."""
        if is_camera(self._source):
            return webcam.open_webcam(self._source, *self._request, self._timeout)
        if (path := local_file(self._source)) is None:
            from aamtrack.sources.stream import open_stream

            return open_stream(str(self._source), self._timeout, _STREAM_SLACK, self._verify)
        from aamtrack.sources.video import VideoFile

        video = VideoFile(path)
        return Feed((picture for picture in video), video.rate, video.pixel_aspect, is_recording=True, is_finite=True)

    def _lose(self, error: Exception | None) -> None:
        """Note that the source has failed or, without an error, ended."""
        self._deadline, self._was_lost = math.inf, True
        is_foreseen = error is None or isinstance(error, AamtrackError)
        if not (self._opened and self._reconnect and is_foreseen) or self._is_finite:
            self._error, self._ended = error, True
            self._changed.notify_all()
        elif self._lost_at is None and not self._closed:
            _log.warning("%s; reconnecting for up to %g s", error or f"{self.name}: it ended", self._reconnect)
            self._error = error and AamtrackError(f"{error}; it did not come back within {self._reconnect:g} s")
            self._lost_at = time.perf_counter()

    def _offer(self, feed: Feed, picture: Picture) -> bool:
        """Publish a picture when its time has come. False once the run is over."""
        captured = decoded = time.perf_counter()
        if self._was_lost:
            picture = _resized(picture, self.first)
        with self._changed:
            if self._ended:
                return False
            self._deadline = math.inf
            if not self._opened:
                self.rate, self.pixel_aspect, self.is_recording = feed.rate, feed.pixel_aspect, feed.is_recording
                self.first, self._opened, self._is_finite = picture, True, feed.is_finite
                self._changed.notify_all()
            gap = self._rejoin(picture, captured) if self._lost_at is not None else []
            if feed.is_recording:
                captured = self._await_turn(picture, decoded)
            if not self.paused:
                if not self._count:
                    self._origin = picture.timestamp
                timestamp = picture.timestamp - self._origin
                if not (feed.is_recording and self._paced):
                    self._zero = captured - timestamp
                self._publish(picture, timestamp, captured, gap)
            if self._paced and captured - decoded > 2 * _READERS_TURN / self.rate:
                self._changed.wait(_READERS_TURN / self.rate)
            self._deadline = time.perf_counter() + self._patience
            return not self._closed

    def _rejoin(self, picture: Picture, now: float) -> list[float]:
        """Set a new connection's clock to the run's, and return the timestamps that are still owed for the gap."""
        _log.warning("%s: reconnected", self.name)
        timestamp = max(now - self._zero, self._latest + 1 / self.rate)
        self._origin, self._lost_at, self._error = picture.timestamp - timestamp, None, None
        return self._gap(timestamp)

    def _gap(self, until: float) -> list[float]:
        """The timestamps that frames would have had since the last one, or since a pause."""
        since = max(self._latest, self._resumed_at - self._zero)
        count = round((until - since) * self.rate) if self._count else 0
        return [since + step / self.rate for step in range(1, count)]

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

    def _publish(self, pixels: Picture, timestamp: float, captured: float, gap: list[float]) -> LivePicture:
        self._count, self._latest = self._count + len(gap) + 1, timestamp
        picture = LivePicture(pixels, self._count, timestamp, captured)
        if self._newest:
            picture.dropped = self._newest.dropped
            picture.dropped.append(self._newest.timestamp)
        picture.dropped += gap
        self._newest = picture
        self._changed.notify_all()
        return picture


def _resized(picture: Picture, first: Picture) -> Picture:
    """A source may come back in another mode, but coordinates stay in the first picture's pixels."""
    if picture.grey.shape == first.grey.shape:
        return picture
    image = cv2.resize(picture.bgr, first.grey.shape[::-1], interpolation=cv2.INTER_AREA)
    return ArrayPicture(picture.number, picture.timestamp, image)


def open_camera(source: int | str) -> Camera:
    """A camera or URL for `aamtrack.track`: the newest frame of a live source, and every frame of a recording."""
    return Camera(source, paced=False)
