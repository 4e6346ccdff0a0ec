"""What a model's landmarks are: their names, twins, parts and connections."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from aamtrack.arrays import Shape
from aamtrack.geometry.face68 import FACE_PARTS, MIRRORED, OUTER_EYE_CORNERS
from aamtrack.geometry.shape import size
from aamtrack.tags import stored_as


@stored_as("Scheme")
@dataclass(frozen=True)
class Scheme:
    """Each field is empty where the labels do not say."""

    names: tuple[str, ...] = ()
    connections: tuple[tuple[int, int], ...] = ()  # the pairs that a drawing joins
    mirror: tuple[int, ...] = ()  # each landmark's twin in a mirror image
    parts: tuple[tuple[str, tuple[int, ...]], ...] = ()  # named lines; one that ends where it began is closed
    unit: tuple[int, ...] = ()  # the two landmarks whose distance is the unit of error

    def error_unit(self, truth: Shape) -> float:
        """The distance between the `unit` landmarks, or else the root of the area of the landmarks' box."""
        return float(np.linalg.norm(truth[self.unit[0]] - truth[self.unit[1]])) if self.unit else size(truth)

    def mirrored(self, shape: Shape) -> Shape:
        """`shape` reflected in the line x = 0, with twins swapped."""
        return shape.take(self.mirror, axis=0) * (-1.0, 1.0)


FACE68 = Scheme(
    connections=tuple(edge for line in FACE_PARTS.values() for edge in pairwise(line)),
    mirror=tuple(MIRRORED),
    parts=tuple((name, tuple(line)) for name, line in FACE_PARTS.items()),
    unit=OUTER_EYE_CORNERS,
)
