"""The search of the combined AAM."""

import cmath
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from aamtrack.arrays import Floats, Shape
from aamtrack.geometry.shape import LIMIT, ShapeModel
from aamtrack.kernels.geometry import similarity, transform
from aamtrack.kernels.linear import combine, project
from aamtrack.model.combined import POSE, CombinedLevel, aligned_textures
from aamtrack.stages.search import Search
from aamtrack.stages.view import View

_STEP_SIZES = (1.0, 1.5, 0.5, 0.25)  # Cootes': the first that lowers the cost is taken
_SHAPE_FIRST = 100.0  # how much more a start's shape counts than the texture under it


class Instance(NamedTuple):
    """The model's parameters, and its pose in the reference frame."""

    weights: Floats
    turn: complex
    shift: complex

    def moved(self, step: Floats) -> "Instance":
        """After a step, whose pose is in the object's own frame."""
        x, y, angle, growth = step[:POSE].tolist()
        turn = self.turn * cmath.exp(complex(min(growth, 1.0), angle))
        return Instance(self.weights + step[POSE:], turn, self.shift + self.turn * complex(x, y))


class CombinedSearch(Search):
    def __init__(self, shape_model: ShapeModel, level: CombinedLevel) -> None:
        super().__init__(level)
        self.shape_model, self.level = shape_model, level
        self.limits = LIMIT * np.sqrt(level.variances)
        shapes, textures = level.shape_modes, level.texture_modes
        self._weighted_modes = _SHAPE_FIRST * level.shape_weight**2 * shapes
        self._inverse = np.linalg.inv(self._weighted_modes @ shapes.T + textures @ textures.T)

    def texture(self, view: View, shape: Shape) -> Floats:
        """The normalised texture under a shape, less the mean."""
        return aligned_textures(view.appearance(self.level.warp, shape).reshape(-1), self.level.mean) - self.level.mean

    def nearest(self, view: View, shape: Shape) -> Instance:
        """The instance that has this shape, as near as can be, and the texture under it."""
        change = (self.shape_model.upright(shape) - self.shape_model.mean).reshape(-1)
        correlation = self._weighted_modes @ change + project(self.level.texture_modes, self.texture(view, shape))
        return Instance(self._inverse @ correlation, *similarity(self.shape_model.mean, shape))

    def shape_of(self, instance: Instance) -> Shape:
        upright = self.shape_model.mean + (instance.weights @ self.level.shape_modes).reshape(-1, 2)
        return transform(upright, instance.turn, instance.shift)

    def difference(self, view: View, instance: Instance) -> Floats:
        """The image's texture under an instance, less the instance's own."""
        texture = self.texture(view, self.shape_of(instance))
        return combine(texture, -instance.weights.astype(np.float32), self.level.texture_modes)

    def steps(self, view: View, shape: Shape) -> Iterator[Shape]:
        instance = self._clamped(self.nearest(view, shape))
        difference = self.difference(view, instance)
        while True:
            step, cost = project(self.level.regression, difference), difference @ difference
            for step_size in _STEP_SIZES:
                trial = self._clamped(instance.moved(step_size * step))
                difference = self.difference(view, trial)
                if difference @ difference < cost:
                    break
            else:
                return
            instance = trial
            yield self.shape_of(instance)

    def measure(self, view: View, shape: Shape) -> tuple[Floats, float]:
        instance = self.nearest(view, shape)
        difference = self.difference(view, instance)
        return instance.weights, float(difference @ difference)

    def _clamped(self, instance: Instance) -> Instance:
        return instance._replace(weights=np.clip(instance.weights, -self.limits, self.limits))
