"""When the detector runs, and how."""

import math
from collections.abc import Iterator
from itertools import chain

from aamtrack.arrays import Image, Shape
from aamtrack.detection.scans import QuickScanner, around, thorough
from aamtrack.geometry.shape import Box
from aamtrack.model.spotter import Spotter
from aamtrack.tracking.cast import SEARCH, Cast

# Seconds between scans.
QUICK = 0.4
_THOROUGH = 1.8  # while nobody is in view, in case the spotter is blind to a face
_LOST = 0.15  # round a face that has just been lost


class Schedule:
    def __init__(self, cast: Cast, spotter: Spotter, min_face: float) -> None:
        self._cast, self._min_face = cast, min_face
        self._scanner = QuickScanner(spotter, min_face, cast.pixel_aspect)
        self.hurry()

    def hurry(self) -> None:
        """Make every scan due at once."""
        self._quick = self._thorough = self._lost = -math.inf

    def due(self, image: Image, time: float, *, copy: bool = False, wait: float = QUICK) -> Iterator[Box] | None:
        """The scans to run now, if any. They run as their boxes are read; with `copy`, on a copy of the image.

        `wait` is the seconds from one scan of the whole frame to the next.
        """
        cast = self._cast
        if cast.full:
            return None
        missing = cast.missing(time, SEARCH) if time >= self._lost + _LOST else []
        quick = time >= self._quick + wait
        if not (missing or quick):
            return None
        image = image.copy() if copy else image
        scans = [around(image, track.expected(time), cast.pixel_aspect) for track in missing]
        if missing:
            self._lost = time
        if quick:
            self._quick = time
            scans.append(self._whole(image, time, [track.sighting.shape for track in cast.present]))
        return chain(*scans)

    def _whole(self, image: Image, time: float, known: list[Shape]) -> Iterator[Box]:
        yield from self._scanner.scan(image, known)
        if not self._cast.present and time >= self._thorough + _THOROUGH:
            self._thorough = time
            yield from thorough(image, self._min_face, self._cast.pixel_aspect)
