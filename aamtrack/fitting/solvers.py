"""What the coarse-to-fine driver asks of each scale, and the answers of the appearance models."""

from collections.abc import Iterator, Sequence
from typing import Protocol

import numpy as np

from aamtrack.arrays import Floats, Shape
from aamtrack.fitting.lucas_kanade import LucasKanade
from aamtrack.fitting.view import View
from aamtrack.geometry.reference_frame import ReferenceFrame
from aamtrack.geometry.shape import SIMILARITY, ShapeModel
from aamtrack.kernels.linear import project
from aamtrack.model.aam import Level
from aamtrack.model.descent import Regressor
from aamtrack.model.features import FeatureChoice


class Scale(Protocol):
    @property
    def canvas(self) -> ReferenceFrame: ...

    @property
    def features(self) -> FeatureChoice: ...

    @property
    def iterations(self) -> int: ...


class Solver(Protocol):
    """Fits at one scale. Shapes are on the canvas."""

    @property
    def level(self) -> Scale: ...

    @property
    def settles(self) -> bool:
        """Whether one small step means that the later ones are small too."""

    def steps(self, view: View, shape: Shape) -> Iterator[Shape]:
        """The shape after each iteration."""

    def measure(self, view: View, shape: Shape) -> tuple[Floats, float]:
        """The appearance parameters at a shape, and the cost there."""


class LevelSolver:
    """What Lucas-Kanade and supervised descent share."""

    def __init__(self, shape_model: ShapeModel, level: Level) -> None:
        self.level, self.basis = level, shape_model.basis[: SIMILARITY + level.n_shape]

    def parameters(self, shape: Shape) -> Floats:
        return self.basis @ (shape - self.level.canvas.reference).reshape(-1)

    def instance(self, parameters: Floats) -> Shape:
        return self.level.canvas.reference + (parameters @ self.basis).reshape(-1, 2)

    def difference(self, view: View, shape: Shape) -> Floats:
        """From the mean appearance, flattened."""
        return (view.appearance(self.level.warp, shape) - self.level.appearance.mean).reshape(-1)

    def measure(self, view: View, shape: Shape) -> tuple[Floats, float]:
        weights, residual = self.level.appearance.explain(self.difference(view, shape))
        return weights, float(residual @ residual)


class GaussNewton(LevelSolver):
    settles = True

    def __init__(self, shape_model: ShapeModel, level: Level, rule: str, direction: str, prior: float) -> None:
        """With a `prior` of 1, the fit is the most probable one if the residuals are independent."""
        super().__init__(shape_model, level)
        variances = shape_model.variances[: level.n_shape] * level.canvas.size**2
        precision = np.r_[np.zeros(SIMILARITY), prior * level.appearance.noise / variances]
        self.loop = LucasKanade(shape_model, level, rule, direction, precision)

    def steps(self, view: View, shape: Shape) -> Iterator[Shape]:
        return self.loop.shapes(view, self.instance(self.parameters(shape)), self.level.canvas.reference)


class SupervisedDescent(LevelSolver):
    settles = False

    def __init__(self, shape_model: ShapeModel, level: Level, regressors: Sequence[Regressor]) -> None:
        super().__init__(shape_model, level)
        self.regressors = regressors

    def steps(self, view: View, shape: Shape) -> Iterator[Shape]:
        parameters = self.parameters(shape)
        for regressor in self.regressors:
            difference = self.difference(view, self.instance(parameters))
            parameters = parameters + project(regressor.matrix, difference) + regressor.bias
            yield self.instance(parameters)
