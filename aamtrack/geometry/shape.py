"""The point distribution model: a mean shape, its similarity transforms and its modes of variation."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from aamtrack.arrays import Floats, Shape
from aamtrack.kernels.geometry import bounds, similarity, transform
from aamtrack.tags import stored_as

Box = tuple[float, float, float, float]  # left, top, right, bottom
SIMILARITY = 4  # the leading rows of a basis: scale, rotation, x and y
LIMIT = 3.0  # standard deviations: how far the classic searches let a parameter go


def size(shape: Shape) -> float:
    """The root of the area of the landmarks' box."""
    left, top, right, bottom = bounds(shape)
    return ((right - left) * (bottom - top)) ** 0.5


def as_complex(points: Floats) -> Floats:
    return points[..., 0] + 1j * points[..., 1]


def as_points(numbers: Floats) -> Floats:
    return np.stack([numbers.real, numbers.imag], axis=-1)


def align(source: Shape, target: Shape) -> Shape:
    """`source` under the similarity that takes it nearest to `target`."""
    return transform(source, *similarity(source, target))


def into_box(shape: Shape, box: Box) -> Shape:
    """`shape`, unturned, with the centre and the area of `box`."""
    left, top, right, bottom = box
    scale = ((right - left) * (bottom - top)) ** 0.5 / size(shape)
    return (shape - (shape.min(axis=0) + shape.max(axis=0)) / 2) * scale + [(left + right) / 2, (top + bottom) / 2]


@stored_as("ShapeModel")
@dataclass(frozen=True, eq=False)
class ShapeModel:
    mean: Shape  # centred, of size 1
    components: Floats  # (modes, 2 * landmarks) as x0, y0, x1, ...: orthonormal, and orthogonal to similarities
    variances: Floats  # (modes,), at the mean's size

    @cached_property
    def basis(self) -> Floats:
        """Orthonormal rows: the SIMILARITY components, then the modes."""
        x, y = self.mean.T
        one, zero = np.ones_like(x), np.zeros_like(x)
        rigid = np.array([np.c_[a, b].ravel() for a, b in ((x, y), (-y, x), (one, zero), (zero, one))])
        return np.vstack([rigid / np.linalg.norm(rigid, axis=1, keepdims=True), self.components])

    def upright(self, shape: Shape) -> Shape:
        """`shape` without its pose: it then differs from the mean by no similarity component."""
        turn, shift = similarity(self.mean, shape)
        return transform(shape, 1 / turn, -shift / turn)

    def weights(self, shape: Shape) -> Floats:
        """The weight of each mode in `shape`, whatever its pose."""
        return self.components @ (self.upright(shape) - self.mean).ravel()

    def instance(self, weights: Floats) -> Shape:
        """The upright shape with these weights on the leading modes."""
        return self.mean + (weights @ self.components[: len(weights)]).reshape(-1, 2)
