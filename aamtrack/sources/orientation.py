"""The eight ways in which stored pixels can be turned and mirrored for display."""

from dataclasses import dataclass

import cv2

from aamtrack.arrays import Image


@dataclass(frozen=True)
class Orientation:
    """A transposition, then flips."""

    transpose: bool = False
    flip_x: bool = False
    flip_y: bool = False

    @classmethod
    def of_exif(cls, tag: object) -> "Orientation":
        return cls(tag in (5, 6, 7, 8), tag in (2, 3, 6, 7), tag in (3, 4, 7, 8))

    @property
    def inverse(self) -> "Orientation":
        return Orientation(True, self.flip_y, self.flip_x) if self.transpose else self

    def apply(self, image: Image) -> Image:
        if self.transpose:
            image = cv2.transpose(image)
        if self.flip_x or self.flip_y:
            axis = -1 if self.flip_x and self.flip_y else int(self.flip_x)
            image = cv2.flip(image, axis, dst=image if self.transpose else None)
        return image
