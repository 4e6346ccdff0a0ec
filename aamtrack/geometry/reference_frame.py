"""The small upright frame in which a model sees its object."""

import math
from dataclasses import dataclass
from functools import cached_property

from aamtrack.arrays import Shape
from aamtrack.geometry.shape import size
from aamtrack.tags import stored_as


@stored_as("Canvas")
@dataclass(frozen=True, eq=False)
class ReferenceFrame:
    reference: Shape  # the mean shape, in the reference frame's pixels
    width: int
    height: int

    @staticmethod
    def around(mean: Shape, scale: float, margin: float) -> "ReferenceFrame":
        """A reference frame for `mean` magnified by `scale`, with at least `margin` pixels on every side."""
        shape = (mean - (mean.min(axis=0) + mean.max(axis=0)) / 2) * scale
        width, height = (2 * math.ceil(half + margin) for half in shape.max(axis=0))
        return ReferenceFrame(shape + [(width - 1) / 2, (height - 1) / 2], width, height)  # noqa: RUF005

    @cached_property
    def size(self) -> float:
        """The object's size in the reference frame's pixels."""
        return size(self.reference)
