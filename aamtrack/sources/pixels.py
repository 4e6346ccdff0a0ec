"""Pixels in memory as a Picture, and their reduction to 8 bits."""

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from aamtrack.arrays import Image


@dataclass(eq=False)
class ArrayPicture:
    """Grey or BGR pixels as a Picture."""

    number: int
    timestamp: float
    image: Image

    @cached_property
    def grey(self) -> Image:
        return self.image if self.image.ndim == 2 else cv2.cvtColor(self.image, cv2.COLOR_BGR2GRAY)

    @cached_property
    def bgr(self) -> Image:
        return self.image if self.image.ndim == 3 else cv2.cvtColor(self.image, cv2.COLOR_GRAY2BGR)

    def __reduce__(self) -> tuple[type, tuple[object, ...]]:
        return ArrayPicture, (self.number, self.timestamp, vars(self).get("bgr", self.image))


@dataclass
class WhiteLevel:
    """Cameras store 10, 12 or 14 bits in 16-bit files, so white is the top of the fewest bits that hold the pixels.

    Within a recording it only rises, so that a dark frame stays dark.
    """

    white: float = 1.0

    def to_8_bit(self, image: Image) -> Image:
        if image.dtype == np.uint8:
            return image
        if image.dtype.kind == "f":
            image = np.nan_to_num(image, posinf=0, neginf=0)
            white = float(image.max())
        else:
            image = image.astype(image.dtype.newbyteorder("="), copy=False)
            brightest = int(image.max())
            white = next((2**bits - 1 for bits in (8, 10, 12, 14, 16) if brightest < 2**bits), brightest)
        self.white = max(self.white, white)
        return cv2.convertScaleAbs(image, alpha=255 / self.white)
