"""When the detector runs, and where."""

import math
from collections.abc import Callable, Iterator, Sequence
from itertools import chain

from aamtrack.arrays import Image, Shape
from aamtrack.detection.faces import shape_in
from aamtrack.detection.scans import QuickScanner, around, thorough
from aamtrack.model.aam import Model
from aamtrack.model.storage import load_model

# Seconds between scans.
INTERVAL = 0.4
_THOROUGH = 1.8  # while nobody is in view, in case the proposal detector is blind to a face
_LOST = 0.15  # for something that has just been lost

Scan = Callable[[Image], Iterator[Shape]]  # it gives start shapes, and reads no track, so any thread may run it


class ScanSchedule:
    def __init__(self, model: Model, min_size: float, pixel_aspect: float) -> None:
        self._model, self._min_size, self._aspect = model, min_size, pixel_aspect
        proposals = (model.spotter or load_model().spotter) if model.is_face else None
        self._faces = proposals and QuickScanner(proposals, min_size, pixel_aspect)
        self.interval = INTERVAL  # between scans of the whole frame; at most INTERVAL while nobody is in view
        self.hurry()

    def hurry(self) -> None:
        """Make every scan due at once."""
        self._whole = self._thorough = self._lost = -math.inf

    def take(self, time: float, present: Sequence[Shape], lost: Sequence[Shape]) -> Scan | None:
        """The next scan that is due, which then counts as done. `lost` is where lost tracks are expected."""
        model, faces, size, aspect = self._model, self._faces, self._min_size, self._aspect
        near = lost if time >= self._lost + _LOST else ()
        whole = time >= self._whole + (self.interval if present else min(self.interval, INTERVAL))
        self._lost, self._whole = time if near else self._lost, time if whole else self._whole
        if not faces:
            detector = model.detector
            return (lambda image: iter(detector.starts(image, aspect, size))) if detector and (near or whole) else None
        if near or whole:

            def scan(image: Image) -> Iterator[Shape]:
                scans = [*(around(image, shape, aspect) for shape in near), faces.scan(image, present) if whole else ()]
                return (shape_in(model, box) for box in chain(*scans))

            return scan
        if not present and self._whole >= self._thorough + _THOROUGH:
            self._thorough = self._whole
            return lambda image: (shape_in(model, box) for box in thorough(image, size, aspect))
        return None
