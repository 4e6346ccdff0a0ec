"""The loop that the iterative stages share."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from itertools import islice

import numpy as np

from aamtrack.arrays import Floats, Shape
from aamtrack.geometry.shape import SIMILARITY, ShapeModel
from aamtrack.kernels.geometry import distance
from aamtrack.model.aam import Level
from aamtrack.model.combined import CombinedLevel
from aamtrack.model.profiles import ProfileLevel
from aamtrack.stages.protocol import Effort, Estimate, FitState
from aamtrack.stages.view import Diverged, View


class Search(ABC):
    """Fits one scale of a model. Shapes are in its reference frame."""

    tolerance = 0.04  # pixels: a mean step this small is the last

    def __init__(self, level: Level | CombinedLevel | ProfileLevel) -> None:
        self.ref_frame, self.features, self.iterations = level.ref_frame, level.features, level.iterations

    @abstractmethod
    def steps(self, view: View, shape: Shape) -> Iterator[Shape]:
        """The shape after each iteration."""

    @abstractmethod
    def measure(self, view: View, shape: Shape) -> tuple[Floats, float]:
        """The appearance parameters at a shape, and the cost there."""

    def refine(self, view: View, estimate: Estimate, state: FitState) -> Estimate:
        shape, most = estimate.shape, self.iterations if state.effort is Effort.FULL else -(-self.iterations // 2)
        for moved in islice(self.steps(view, shape), most):
            move, shape = distance(moved, shape), moved
            if not move < self.ref_frame.size:
                raise Diverged
            if state.trace is not None:
                state.trace.append((self, view.to_image(shape)))
            if move < self.tolerance:
                break
        return Estimate(shape, estimate.visibility, estimate.confidence)


class LevelSearch(Search):
    """A search on the level of an AAM, whose parameters are a similarity and the leading shape modes."""

    def __init__(self, shape_model: ShapeModel, level: Level) -> None:
        super().__init__(level)
        self.level, self.basis = level, shape_model.basis[: SIMILARITY + level.n_shape]

    def parameters(self, shape: Shape) -> Floats:
        return self.basis @ (shape - self.ref_frame.reference).reshape(-1)

    def instance(self, parameters: Floats) -> Shape:
        return self.ref_frame.reference + (parameters @ self.basis).reshape(-1, 2)

    def difference(self, view: View, shape: Shape) -> Floats:
        """From the mean appearance, flattened."""
        return (view.appearance(self.level.warp, shape) - self.level.appearance.mean).reshape(-1)

    def measure(self, view: View, shape: Shape) -> tuple[Floats, float]:
        model = self.level.appearance
        weights, residual = model.explain(view.appearance(self.level.warp, shape), model.mean)
        return weights, float(np.vdot(residual, residual))
