"""When the detector runs, and where."""

import math
from collections.abc import Callable, Iterator, Sequence

from aamtrack.arrays import Image, Shape
from aamtrack.detection import hog
from aamtrack.detection.changes import Changes
from aamtrack.detection.face_detector import FaceDetector
from aamtrack.detection.verification import Detection
from aamtrack.model.aam import Model
from aamtrack.model.storage import detector_of

# Seconds between scans.
INTERVAL = 0.45  # at most, so that a face which stays for half a second is seen
_LOST = 0.15  # for something that has just been lost
_EVERYWHERE = 7.2  # at most, between scans that include unchanged regions. The wait starts at INTERVAL and doubles
_REACH, _SHRINKAGE = 1.5, 0.6  # in its own sizes: how far away, and how small, a lost face is sought

Scan = Callable[[Image], Iterator[Shape]]  # it gives start shapes, and reads no track, so any thread may run it


class ScanSchedule:
    def __init__(self, model: Model, min_size: float, pixel_aspect: float, is_one_enough: bool = False) -> None:
        self._is_one_enough = is_one_enough
        self._detector, self._min_size, self._aspect = detector_of(model), min_size, pixel_aspect
        self._changes = Changes(min_size, pixel_aspect)
        self.interval = INTERVAL  # a caller may shorten it
        self._time, self._step, self._present = 0.0, 0.0, 0
        self.hurry()

    def hurry(self) -> None:
        """Make every scan due at once."""
        self._whole = self._lost = self._everywhere = -math.inf
        self._wait = INTERVAL

    def take(self, time: float, present: Sequence[Shape], lost: Sequence[Shape]) -> Scan | None:
        """The scan that is due, which then counts as done. `lost` is where lost tracks are expected."""
        if time > self._time:
            self._time, self._step = time, time - self._time
        near = lost if time >= self._lost + _LOST else ()
        # A loss may be a cut. Otherwise this frame is scanned if the next would be too late.
        late = time > self._whole and time + self._step > self._whole + min(self.interval, INTERVAL)
        whole = late or (bool(near) and len(present) < self._present)
        self._present, detector = len(present), self._detector
        if detector is None or not (near or whole):
            return None
        self._lost, self._whole = time if near else self._lost, time if whole else self._whole
        if not isinstance(detector, FaceDetector):
            return lambda image: iter(detector.starts(image, self._aspect, self._min_size))
        is_hopeful = self._is_one_enough and self._everywhere == -math.inf
        if everywhere := whole and time >= self._everywhere:
            self._everywhere, self._wait = time + self._wait, min(2 * self._wait, _EVERYWHERE)

        def scan(image: Image) -> Iterator[Shape]:
            for shape in near:
                yield from self._starts(image, self._around(detector, image, shape, present))
            if is_hopeful:  # most first frames show a large face, and a search for those alone takes far less
                yield from self._starts(image, detector.find(image, self._aspect, 2 * self._min_size))
            if whole and (region := self._changes.take(image, present, everywhere)):
                yield from self._starts(image, detector.find(image, self._aspect, self._min_size, region, present))

        return scan

    def warm_up(self, image: Image) -> None:
        """Load or compile now what the first scan would otherwise wait for."""
        if isinstance(self._detector, FaceDetector):
            self._detector.starts(image, 1.0, min(image.shape[:2]) / 2)
            hog.detector()

    def _around(self, detector: FaceDetector, image: Image, shape: Shape, known: Sequence[Shape]) -> list[Detection]:
        _, centre, turn, _ = detector.verifier.place(shape)
        x, y, reach = centre.real, centre.imag, _REACH * abs(turn)
        height, width = image.shape[0], image.shape[1] * self._aspect
        region = max(x - reach, 0), max(y - reach, 0), min(x + reach, width), min(y + reach, height)
        return detector.find(image, self._aspect, _SHRINKAGE * abs(turn), region, known)

    def _starts(self, image: Image, faces: list[Detection]) -> Iterator[Shape]:
        """dlib's start where it has one, then the verifier's, which is fitted only if dlib's fails."""
        for face in faces:
            if (start := hog.hog_start(image, self._aspect, face)) is not None:
                yield start
            yield face.shape
