"""The search of the Active Shape Model."""

from collections.abc import Iterator

import numpy as np

from aamtrack.arrays import Floats, Shape
from aamtrack.geometry.shape import LIMIT, ShapeModel, align
from aamtrack.model.profiles import ProfileLevel
from aamtrack.stages.search import Search
from aamtrack.stages.view import View

_NO_OFFSET = np.zeros((1, 2))
_FLAT = 0.05  # in spreads of the grey levels: a profile that changes less than this is mostly noise
_SETTLED = 0.9  # Cootes ends a scale when this share of the landmarks stay in the middle of their search


def normals(shape: Shape, neighbours: Floats) -> Shape:
    along = shape[neighbours[:, 1]] - shape[neighbours[:, 0]]
    return along[:, ::-1] * (-1, 1) / (np.hypot(along[:, :1], along[:, 1:]) + 1e-12)


def profiles(view: View, shape: Shape, directions: Shape, length: int, reach: int = 0) -> Floats:
    """(landmarks, 2 * reach + 1, length): the gradients along each direction, centred at each place in reach.

    Each is divided by the sum of its absolute values.
    """
    places = np.arange(length + 2 * reach + 1) - (length / 2 + reach)
    points = shape[:, None] + places[:, None] * directions[:, None]
    greys = view.patches(points.reshape(-1, 2), _NO_OFFSET).reshape(len(shape), -1)
    windows = (greys[:, 1:] - greys[:, :-1])[:, np.arange(2 * reach + 1)[:, None] + np.arange(length)]
    return windows / (np.abs(windows).sum(axis=2, keepdims=True) + _FLAT)


class ProfileSearch(Search):
    def __init__(self, shape_model: ShapeModel, level: ProfileLevel) -> None:
        super().__init__(level)
        self.shape_model, self.level = shape_model, level
        self.limits = LIMIT * np.sqrt(shape_model.variances[: level.n_shape])

    def distances(self, view: View, shape: Shape, directions: Shape, reach: int) -> Floats:
        """(landmarks, 2 * reach + 1): the squared Mahalanobis distance of each place's profile from the mean."""
        means = self.level.means
        white = (profiles(view, shape, directions, means.shape[1], reach) - means[:, None]) @ self.level.whitening
        return np.einsum("ijk,ijk->ij", white, white)

    def plausible(self, points: Shape) -> Shape:
        """The model's shape nearest to the points, with each parameter within its limit."""
        weights = self.shape_model.weights(points)[: len(self.limits)]
        return align(self.shape_model.instance(np.clip(weights, -self.limits, self.limits)), points)

    def steps(self, view: View, shape: Shape) -> Iterator[Shape]:
        reach = self.level.reach
        while True:
            directions = normals(shape, self.level.neighbours)
            moves = self.distances(view, shape, directions, reach).argmin(axis=1) - reach
            shape = self.plausible(shape + moves[:, None] * directions)
            yield shape
            if np.count_nonzero(np.abs(moves) <= reach // 4) >= _SETTLED * len(moves):
                return

    def measure(self, view: View, shape: Shape) -> tuple[Floats, float]:
        return np.empty(0), float(self.distances(view, shape, normals(shape, self.level.neighbours), 0).sum())
