"""The tracker that takes one frame at a time."""

import math
import time
from collections.abc import Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import takewhile
from operator import attrgetter
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from aamtrack.arrays import MAX_FRAME_PIXELS, Floats, Image, Shape, checked_image
from aamtrack.errors import AamtrackError
from aamtrack.fitting.settings import checked_aspect, effort_named
from aamtrack.fitting.view_based import driver_for
from aamtrack.geometry.camera import Intrinsics
from aamtrack.geometry.shape import Box
from aamtrack.kernels.geometry import transform
from aamtrack.model.aam import Model
from aamtrack.model.storage import as_model
from aamtrack.results import Face
from aamtrack.stages.protocol import Effort
from aamtrack.stages.reading import Reading
from aamtrack.tracking.gallery import Person, Tracklet
from aamtrack.tracking.manager import TrackManager
from aamtrack.tracking.options import USUAL_FACE, check_options, first_shape
from aamtrack.tracking.scanning import ScanSchedule
from aamtrack.tracking.smoothing import Smoother
from aamtrack.tracking.track import Track, overlap

_ID = attrgetter("id")
_NUMBER = float | int | np.integer | np.floating
_ADMITTING = 0.001  # seconds; after this, a background scan's other starts wait for the next frame
_USUAL_STEP = 1 / 30  # seconds, assumed when timestamps stand still or go back
_LONGEST_STEP = 3600.0  # seconds; a longer one would cost the clock its precision


class TrackPoint(NamedTuple):
    """A track in one frame: a Face that may have no id yet."""

    track: Track
    tracklet: Tracklet
    landmarks: Shape
    confidence: float
    intrinsics: Intrinsics
    visibility: Floats | None
    reading: Reading | None
    clock: float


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
        min_face: float = USUAL_FACE,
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
        check_options(max_faces, min_face, focal)
        self._focal, self._aspect = focal, checked_aspect(pixel_aspect)
        self.model, self.smooth, self.max_faces = as_model(model), smooth, max_faces
        self._direction, self._cascade, self._rgb = direction, cascade, rgb
        self._is_face = self.model.is_face
        self._first = first_shape(self.model, init, self._aspect)
        self._preset = effort_named(effort)
        self.manager = TrackManager(driver_for(self.model, fitter, direction, cascade), max_faces, self._aspect)
        self.manager.effort = self._preset
        self.scans = ScanSchedule(self.model, min_face, self._aspect, max_faces == 1 and not background_scans)
        self.clock = 0.0  # seconds; unlike timestamps, it always advances
        self._timestamp = math.inf
        self._intrinsics = Intrinsics(0, 0)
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
    def is_full(self) -> bool:
        """Whether it follows `max_faces` faces."""
        return self.manager.full

    @property
    def is_seeking(self) -> bool:
        """Whether a later frame may start or resume a track."""
        detects = self._is_face or self.model.detector is not None
        return (detects and not self.manager.full) or bool(self.manager.sought(self.clock))

    def update(self, image: Image, timestamp: float | None = None) -> list[Face]:
        """The faces in the next frame: grey or colour uint8 pixels, taken at `timestamp` seconds (by default, now)."""
        points = self.observe(image, timestamp)
        return sorted([self._face(point, person) for point in points if (person := point.tracklet.presumed)], key=_ID)

    def observe(self, image: Image, timestamp: float | None = None) -> list[TrackPoint]:
        """Take a frame as `update` does, but leave the ids open until `faces` is called."""
        image, manager = self._pixels(image), self.manager
        if timestamp is None:
            timestamp = time.monotonic()
        elif not (isinstance(timestamp, _NUMBER) and -1e30 < timestamp < 1e30):
            raise AamtrackError(f"the timestamp must be a number of seconds, not {timestamp!r}")
        step, self._timestamp = float(timestamp) - self._timestamp, float(timestamp)
        clock = self.clock = self.clock + (min(step, _LONGEST_STEP) if step > 1e-6 else _USUAL_STEP)
        if (self._intrinsics.height, self._intrinsics.width) != image.shape[:2]:
            self._intrinsics = Intrinsics(image.shape[1], image.shape[0], self._aspect, self._focal)
        manager.follow(image, clock)
        if self._first is not None:
            manager.begin(image, clock, self._first)
            self._first = None
        return self._scanned(image)

    def faces(self, points: Iterable[TrackPoint]) -> list[Face]:
        """One frame's faces, with the ids that the evidence so far gives them. Frames must come in order."""
        return sorted([self._face(point, self.manager.identifier.settle(point.tracklet)) for point in points], key=_ID)

    def rescan(self, image: Image) -> list[TrackPoint]:
        """The tracks in the last frame, after searching it for new ones."""
        self.scans.hurry()
        return self._scanned(self._pixels(image))

    def redetect(self) -> None:
        """Fit every face afresh on the next frame, and scan for new ones. People keep their ids."""
        self.manager.lose_all()
        self.scans.hurry()

    def trace_back(self, track: Track, frames: Iterable[tuple[Image, float, list[TrackPoint]]]) -> None:
        """Follow a track that began in the last frame backward, and add it to the points of the frames that show it.

        `frames` has each earlier frame's pixels, clock and points, the latest first.
        """
        past = TrackManager(self.manager.driver, 1, self._aspect)
        past.effort, past.identifier.patient, twin = self.manager.effort, True, past.add(track.observation, 0.0)
        first, found = twin.tracklet, []
        first.means.samples += (track.tracklet.person or track.tracklet).means.samples
        person = past.identifier.settle(first)
        for image, clock, points in frames:
            past.follow(image, track.seen - clock)
            if twin.tracklet.person not in (None, person) or (twin.lost and not past.sought(track.seen - clock)):
                break
            if not twin.lost:
                point = self._point(twin, clock)
                if any(overlap(point.landmarks, other.landmarks) for other in points):
                    break
                found.append((point, points))
        for point, points in takewhile(lambda pair: past.identifier.settle(pair[0].tracklet) is person, found):
            points.append(point._replace(track=track, tracklet=track.tracklet))
            track.tracklet.start, track.tracklet.first = point.clock, point.landmarks * [self._aspect, 1]

    def _pixels(self, image: Image) -> Image:
        image = checked_image(image, "the frame", MAX_FRAME_PIXELS)
        return cv2.cvtColor(image, cv2.COLOR_RGB2BGR) if self._rgb and image.ndim == 3 else image

    def _scanned(self, image: Image) -> list[TrackPoint]:
        """The tracks, after the scans that are due."""
        manager, clock = self.manager, self.clock
        if self._scanning is not None and self._scanning.done():
            starts, began = self._scanning.result(), time.perf_counter()
            while starts and time.perf_counter() - began < _ADMITTING:
                manager.admit(image, clock, [starts.pop(0)])
            self._scanning = self._scanning if starts else None
        while self._scanning is None and not manager.full:
            lost = [track.expected(clock) for track in manager.sought(clock)]
            scan = self.scans.take(clock, [track.observation.shape for track in manager.present], lost)
            if scan is None:
                break
            if self._scanner is None:
                manager.admit(image, clock, scan(image))
            else:
                self._scanning = self._scanner.submit(lambda scan, frame: list(scan(frame)), scan, image.copy())
        return [self._point(track, clock) for track in manager.present]

    def _point(self, track: Track, clock: float) -> TrackPoint:
        seen = track.observation
        shape = track.steady if self.smooth else seen.shape
        landmarks = shape.copy() if self._aspect == 1 else shape / [self._aspect, 1]
        reading = self.manager.driver.reading(seen.view, seen.shape)
        return TrackPoint(
            track, track.tracklet, landmarks, seen.confidence, self._intrinsics, seen.visibility, reading, clock
        )

    def _face(self, point: TrackPoint, person: Person) -> Face:
        _, _, landmarks, confidence, intrinsics, visibility, reading, clock = point
        memory = self.manager.identifier.gallery.memory(person, clock)
        return Face(person.id, landmarks, confidence, self.model, intrinsics, visibility, reading, clock, memory)

    def _warm_up(self) -> None:
        """Load or compile now what the first frames would otherwise wait for."""
        start = transform(self.model.shape.mean, 40 + 0j, 32 + 32j)
        pixels = np.random.default_rng(0).integers(0, 256, (64, 64, 3), np.uint8)
        self.manager.driver.warm_up(pixels, start)
        Smoother(start, self.model.scheme)(start, _USUAL_STEP)
        if descriptor := self.manager.identifier.descriptor:
            descriptor(pixels, start)
        self.scans.warm_up(pixels)
