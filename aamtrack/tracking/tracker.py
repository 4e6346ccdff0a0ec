"""The tracker that takes one frame at a time."""

import math
import time
from collections.abc import Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path

import numpy as np

from aamtrack.arrays import Image, Shape, checked_image
from aamtrack.detection.faces import detector, shape_in
from aamtrack.detection.scans import QuickScanner
from aamtrack.errors import AamtrackError
from aamtrack.geometry.shape import Box
from aamtrack.kernels.geometry import transform
from aamtrack.measures import Memory
from aamtrack.model.aam import Model
from aamtrack.model.storage import as_model, load_model
from aamtrack.results import Face, Intrinsics
from aamtrack.tracking.cast import Cast
from aamtrack.tracking.followers import FULL_EFFORT, choose_follower
from aamtrack.tracking.options import check_options, first_shape
from aamtrack.tracking.schedule import QUICK, Schedule
from aamtrack.tracking.shots import Shots
from aamtrack.tracking.smoothing import Smoother
from aamtrack.tracking.track import Track

_NUMBER = float | int | np.number
_USUAL_STEP = 1 / 30  # seconds, assumed when timestamps stand still or go back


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
        background_scans: bool = False,
    ) -> None:
        """`init` is a box or shape in the first frame, for objects that dlib cannot detect.

        With `background_scans` the detector runs on its own thread, so `update` never waits for it, but two runs
        may pick a face up on different frames.
        """
        check_options(max_faces, min_face, focal, pixel_aspect)
        self.model = as_model(model)
        self.smooth, self.effort = smooth, 1 if effort == "quick" else FULL_EFFORT
        self._cascade, self._min_face, self._detected = cascade, min_face, -math.inf
        self._direction, self._focal, self._aspect = direction, focal, float(pixel_aspect)
        self._first = first_shape(self.model, init, self._aspect)
        follower = choose_follower(self.model, fitter, direction, self._aspect, self._cascade)
        self.cast = Cast(follower, self.model.is_face, max_faces, self._aspect)
        self._spotter = (self.model.spotter or load_model().spotter) if self.model.is_face else None
        self._schedule = Schedule(self.cast, self._spotter, min_face) if self._spotter else None
        self.clock = 0.0  # seconds; unlike timestamps, it always advances
        self._timestamp, self._placed = math.inf, 0.0
        self._intrinsics, self._shots = Intrinsics(0, 0), Shots()
        self._scanner = ThreadPoolExecutor(1, "aamtrack-detector") if background_scans else None
        self._scanning: Future[list[Box]] | None = None
        self._warm_up()

    @property
    def fitter(self) -> str:
        return self.cast.follower.name

    @fitter.setter
    def fitter(self, name: str) -> None:
        self.cast.follower = choose_follower(self.model, name, self._direction, self._aspect, self._cascade)

    def update(self, image: Image, timestamp: float | None = None) -> list[Face]:
        """The faces in the next frame: grey or BGR uint8 pixels, taken at `timestamp` seconds (by default, now)."""
        image = checked_image(image)
        self.advance(image, *self.place(image, time.monotonic() if timestamp is None else timestamp))
        self.scan(image)
        return [self.face(track) for track in self.cast.present]

    def redetect(self) -> None:
        """Fit every face afresh on the next frame, and scan for new ones. People keep their ids."""
        self.cast.lose_all()
        self.hurry()

    def _warm_up(self) -> None:
        """Load or compile now what the first frames would otherwise wait for."""
        follower, start = self.cast.follower, transform(self.model.shape.mean, 40 + 0j, 32 + 32j)
        pixels = np.random.default_rng(0).integers(0, 256, (64, 64, 3), np.uint8)
        shots = Shots()
        for image in (pixels, pixels[:, :, 0]):  # packed and padded frames compile apart
            shots.number(image, 0.0)
            follower.warm_up(image, start)
        Smoother(start, self.model.is_face)(start, _USUAL_STEP)
        if self._spotter:
            list(QuickScanner(self._spotter, 40, 1.0).scan(pixels, []))
            detector()

    def close(self) -> None:
        """End the thread of `background_scans`. The tracker cannot be used after this."""
        if self._scanner is not None:
            self._scanner.shutdown(wait=False, cancel_futures=True)

    # The steps of `update`, which `offline.track_pictures` puts together differently.

    def place(self, image: Image, timestamp: float) -> tuple[float, int]:
        """The next frame's time on the tracker's clock, and its shot."""
        if not (isinstance(timestamp, _NUMBER) and math.isfinite(timestamp)):
            raise AamtrackError(f"the timestamp must be a number of seconds, not {timestamp!r}")
        step = float(timestamp) - self._timestamp
        self._placed += step if step > 1e-6 else _USUAL_STEP
        self._timestamp = float(timestamp)
        return self._placed, self._shots.number(image, self._placed) if self.model.is_face else 0

    def advance(self, image: Image, clock: float, shot: int) -> None:
        """Follow the known faces into a frame."""
        self.clock = clock
        if (self._intrinsics.height, self._intrinsics.width) != image.shape[:2]:
            self._intrinsics = Intrinsics(image.shape[1], image.shape[0], self._aspect, self._focal)
        if shot != self.cast.shot:
            self.cast.shot = shot
            self.redetect()
        self.cast.follow(image, clock, self.effort)
        if self._first is not None:
            self.cast.begin(image, clock, self._first)
            self._first = None

    def scan(self, image: Image, wait: float = QUICK) -> None:
        """Look for more faces, if it is time to: `wait` seconds after the last look."""
        if self.model.detector and not self.cast.full and self.clock >= self._detected + wait * bool(self.cast.present):
            self._detected = self.clock
            self.cast.admit(image, self.clock, self.model.detector.starts(image, self._aspect, self._min_face))
        if self._schedule is None:
            return
        if self._scanning is not None and self._scanning.done():
            self._admit(image, self._scanning.result())
            self._scanning = None
        copy = self._scanner is not None
        if self._scanning is None and (boxes := self._schedule.due(image, self.clock, copy=copy, wait=wait)):
            if self._scanner is None:
                self._admit(image, boxes)
            else:
                self._scanning = self._scanner.submit(list, boxes)

    def hurry(self) -> None:
        """Make a scan due at once."""
        if self._schedule is not None:
            self._schedule.hurry()

    def _admit(self, image: Image, boxes: Iterable[Box]) -> None:
        if not self.cast.full:
            self.cast.admit(image, self.clock, (shape_in(self.model, box) for box in boxes))

    def face(self, track: Track) -> Face:
        shape = track.steady if self.smooth else track.sighting.shape
        landmarks = shape.copy() if self._aspect == 1 else shape / [self._aspect, 1]
        track.memory = track.memory or Memory(self.model)
        face = track.id, landmarks, track.sighting.confidence, self.model, self._intrinsics
        return Face(*face, timestamp=track.seen, memory=track.memory)
