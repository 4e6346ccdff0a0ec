"""What the tracker and `fit_photo` ask of a detector."""

from collections.abc import Iterable
from typing import Protocol

from aamtrack.arrays import Image, Shape


class Detector(Protocol):
    def starts(self, image: Image, pixel_aspect: float, min_size: float) -> Iterable[Shape]:
        """Start shapes on the objects of about `min_size` pixels or more, best first. x is in units of pixel height.

        Some may be false: the fit's confidence has the last word. It may be called from any thread.
        """
