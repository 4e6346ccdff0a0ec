"""The tracker that takes one frame at a time."""

import math
import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path

import cv2
import numpy as np

from aamtrack.arrays import Image, Shape, check_size, checked_image
from aamtrack.errors import AamtrackError
from aamtrack.fitting.settings import effort_named
from aamtrack.fitting.view_based import driver_for
from aamtrack.geometry.camera import Intrinsics
from aamtrack.geometry.shape import Box
from aamtrack.kernels.geometry import transform
from aamtrack.model.aam import Model
from aamtrack.model.storage import as_model
from aamtrack.results import Face
from aamtrack.stages.protocol import Effort
from aamtrack.tracking.manager import SEARCH, TrackManager
from aamtrack.tracking.options import check_options, first_shape
from aamtrack.tracking.scanning import ScanSchedule
from aamtrack.tracking.shots import Shots
from aamtrack.tracking.smoothing import Smoother
from aamtrack.tracking.track import Track

_NUMBER = float | int | np.integer | np.floating
_USUAL_STEP = 1 / 30  # seconds, assumed when timestamps stand still or go back
_LONGEST_STEP = 3600.0  # seconds; a longer one would cost the clock its precision


class Tracker:
    """Follows faces through the frames that it is given, in order. One tracker serves one video on one thread."""

    def __init__(
        self,
        model: Model | str | Path | None = None,
        *,
        fitter: str | None = None,
        direction: str = "inverse",
        cascade: bool = True,
        effort: str = "full",
        max_faces: int | None = None,
        min_face: float = 50,
        smooth: bool = True,
        focal: float | None = None,
        init: Shape | Box | None = None,
        pixel_aspect: float = 1.0,
        rgb: bool = False,
        background_scans: bool = False,
    ) -> None:
        """`init` is a box or shape in the first frame, for an object that the model cannot detect.

        With `background_scans` the detector runs on its own thread, so `update` never waits for it, but two runs
        may pick a face up on different frames.
        """
        check_options(max_faces, min_face, focal, pixel_aspect)
        self.model, self.smooth, self.max_faces = as_model(model), smooth, max_faces
        self._direction, self._cascade, self._rgb = direction, cascade, rgb
        self._focal, self._aspect, self._is_face = focal, float(pixel_aspect), self.model.is_face
        self._first = first_shape(self.model, init, self._aspect)
        self._preset = effort_named(effort)
        self.manager = TrackManager(driver_for(self.model, fitter, direction, cascade), max_faces, self._aspect)
        self.manager.effort = self._preset
        self.scans = ScanSchedule(self.model, min_face, self._aspect)
        self.before_cut: Callable[[], None] | None = None  # is called while the tracks are still the last shot's
        self.clock = 0.0  # seconds; unlike timestamps, it always advances
        self._timestamp = math.inf
        self._intrinsics, self._shots = Intrinsics(0, 0), Shots()
        self._scanner = ThreadPoolExecutor(1, "aamtrack-detector") if background_scans else None
        self._scanning: Future[list[Shape]] | None = None
        self._warm_up()

    def __enter__(self) -> "Tracker":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """End the thread of `background_scans`. The tracker cannot be used after this."""
        if self._scanner is not None:
            self._scanner.shutdown(wait=False, cancel_futures=True)

    @property
    def fitter(self) -> str:
        return self.manager.driver.name

    @fitter.setter
    def fitter(self, name: str) -> None:
        self.manager.driver = driver_for(self.model, name, self._direction, self._cascade)

    @property
    def effort(self) -> int:
        """An `Effort`. It can be set for the next frames, up to the one that the tracker was made with."""
        return self.manager.effort

    @effort.setter
    def effort(self, effort: int) -> None:
        self.manager.effort = min(Effort(effort), self._preset)

    @property
    def shot(self) -> int:
        return self.manager.shot

    @property
    def is_full(self) -> bool:
        """Whether it follows `max_faces` faces."""
        return self.manager.full

    @property
    def is_seeking(self) -> bool:
        """Whether a later frame may start or resume a track."""
        detects = self._is_face or self.model.detector is not None
        return (detects and not self.manager.full) or bool(self.manager.missing(self.clock, SEARCH))

    def update(self, image: Image, timestamp: float | None = None) -> list[Face]:
        """The faces in the next frame: grey or colour uint8 pixels, taken at `timestamp` seconds (by default, now)."""
        image, manager = self._pixels(image), self.manager
        if timestamp is None:
            timestamp = time.monotonic()
        elif not (isinstance(timestamp, _NUMBER) and -1e30 < timestamp < 1e30):
            raise AamtrackError(f"the timestamp must be a number of seconds, not {timestamp!r}")
        step, self._timestamp = float(timestamp) - self._timestamp, float(timestamp)
        clock = self.clock + (min(step, _LONGEST_STEP) if step > 1e-6 else _USUAL_STEP)
        if self._is_face and (shot := self._shots.number(image, clock)) != manager.shot:
            if self.before_cut is not None:
                self.before_cut()
            manager.shot = shot
            self.redetect()
        self.clock = clock
        if (self._intrinsics.height, self._intrinsics.width) != image.shape[:2]:
            self._intrinsics = Intrinsics(image.shape[1], image.shape[0], self._aspect, self._focal)
        manager.follow(image, clock)
        if self._first is not None:
            manager.begin(image, clock, self._first)
            self._first = None
        return self._scanned(image)

    def rescan(self, image: Image) -> list[Face]:
        """The faces in the last frame, after searching it for new ones."""
        self.scans.hurry()
        return self._scanned(self._pixels(image))

    def redetect(self) -> None:
        """Fit every face afresh on the next frame, and scan for new ones. People keep their ids."""
        self.manager.lose_all()
        self.scans.hurry()

    def trace_back(self, id: int, frames: Iterable[tuple[Image, float]]) -> Iterator[Face | None]:
        """Follow a face of the last frame through earlier ones, given with their clocks, for as long as it is seen."""
        track = next(track for track in self.manager.present if track.id == id)
        past = TrackManager(self.manager.driver, 1, self._aspect)
        past.effort, twin = self.manager.effort, past.add(track.observation, 0.0)
        twin.id = id
        for image, clock in frames:
            past.follow(image, track.seen - clock)
            if twin.lost and not past.missing(track.seen - clock, SEARCH):
                return
            yield None if twin.lost else self._face(twin, clock)

    def _pixels(self, image: Image) -> Image:
        image = checked_image(image)
        check_size("the frame", image.shape[1], image.shape[0])
        return cv2.cvtColor(image, cv2.COLOR_RGB2BGR) if self._rgb and image.ndim == 3 else image

    def _scanned(self, image: Image) -> list[Face]:
        """The faces, after the scans that are due."""
        manager, clock = self.manager, self.clock
        if self._scanning is not None and self._scanning.done():
            manager.admit(image, clock, self._scanning.result())
            self._scanning = None
        while self._scanning is None and not manager.full:
            lost = [track.expected(clock) for track in manager.missing(clock, SEARCH)]
            scan = self.scans.take(clock, [track.observation.shape for track in manager.present], lost)
            if scan is None:
                break
            if self._scanner is None:
                manager.admit(image, clock, scan(image))
            else:
                self._scanning = self._scanner.submit(lambda scan, frame: list(scan(frame)), scan, image.copy())
        return [self._face(track, clock) for track in manager.present]

    def _face(self, track: Track, clock: float) -> Face:
        seen = track.observation
        shape = track.steady if self.smooth else seen.shape
        landmarks = shape.copy() if self._aspect == 1 else shape / [self._aspect, 1]
        return Face(
            track.id,
            landmarks,
            seen.confidence,
            self.model,
            self._intrinsics,
            seen.visibility,
            self.manager.driver.reading(seen.view, seen.shape),
            clock,
            track.memory,
        )

    def _warm_up(self) -> None:
        """Load or compile now what the first frames would otherwise wait for."""
        start = transform(self.model.shape.mean, 40 + 0j, 32 + 32j)
        pixels, shots = np.random.default_rng(0).integers(0, 256, (64, 64, 3), np.uint8), Shots()
        for image in (pixels, pixels[:, :, 0]):  # packed and padded frames compile apart
            shots.number(image, 0.0)
            self.manager.driver.warm_up(image, start)
        Smoother(start, self.model.scheme)(start, _USUAL_STEP)
        self.scans.warm_up(pixels)
