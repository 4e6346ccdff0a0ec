"""When the detector runs."""

import math

from aamtrack.arrays import Image
from aamtrack.detection.scans import Scan, around, largest_first
from aamtrack.tracking.cast import SEARCH, Cast

_LARGE = 80  # pixels: faces from this size are promised within half a second, smaller ones within two
_EVERY_LARGE, _EVERY_SMALL = 0.42, 1.7  # seconds
_EVERY_EMPTY = 0.25  # for large faces, while there is nobody to track
_EVERY_LOST = 0.15  # round a lost face


class Schedule:
    def __init__(self, cast: Cast, min_face: float) -> None:
        self._cast, self.min_face = cast, min_face
        self.hurry()

    def hurry(self) -> None:
        """Make a whole scan due at once."""
        self._small = self._large = self._lost = -math.inf

    def due(self, image: Image, time: float, *, routine: bool = True) -> list[Scan]:
        """The scans to run now. Without `routine`, only those that a start, a cut or a loss calls for."""
        cast, scans = self._cast, []
        if not cast.is_face or cast.full:
            return []
        if time >= self._lost + _EVERY_LOST and (missing := cast.missing(time, SEARCH)):
            self._lost = time
            scans = [around(track.expected(time)) for track in missing]
        if self._small == -math.inf or (routine and time >= self._small + _EVERY_SMALL):
            self._small = self._large = time
            return scans + self.whole(image, self.min_face)
        if routine and time >= self._large + (_EVERY_LARGE if cast.present else _EVERY_EMPTY):
            self._large = time
            return scans + self.whole(image, max(self.min_face, _LARGE))
        return scans

    def whole(self, image: Image, min_face: float) -> list[Scan]:
        """With few places to fill, the search can stop early."""
        cast = self._cast
        return list(largest_first(image, min_face, cast.pixel_aspect)) if cast.most == 1 else [Scan(min_face)]
