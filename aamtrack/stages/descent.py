"""Supervised descent: learned steps toward the object, by linear regressors or by a network.

Reference: Xiong and De la Torre, "Supervised Descent Method and its Applications to Face Alignment", CVPR 2013.
"""

from collections.abc import Callable, Iterator, Sequence

import numpy as np

from aamtrack.arrays import Floats, Image, Shape
from aamtrack.geometry.reference_frame import ReferenceFrame
from aamtrack.geometry.shape import SIMILARITY, ShapeModel
from aamtrack.kernels.geometry import farthest, nearest_in
from aamtrack.kernels.linear import project
from aamtrack.model.aam import Level
from aamtrack.model.descent import Regressor
from aamtrack.networks.patch import PatchNetwork
from aamtrack.stages.protocol import Effort, Estimate, FitState
from aamtrack.stages.search import LevelSearch
from aamtrack.stages.view import View

_SETTLED = 0.04  # in object sizes: if a network's step moves no landmark this far, it is the last


class LinearDescent(LevelSearch):
    tolerance = 0.0  # one small step does not mean that the later ones are small

    def __init__(self, shape_model: ShapeModel, level: Level, regressors: Sequence[Regressor]) -> None:
        super().__init__(shape_model, level)
        self.regressors, self.iterations = regressors, len(regressors)

    def steps(self, view: View, shape: Shape) -> Iterator[Shape]:
        parameters = self.parameters(shape)
        for regressor in self.regressors:
            difference = self.difference(view, self.instance(parameters))
            parameters = parameters + project(regressor.matrix, difference) + regressor.bias
            yield self.instance(parameters)


class Modes:
    """The leading modes of a shape model, in a reference frame."""

    def __init__(self, model: ShapeModel, ref_frame: ReferenceFrame, count: int) -> None:
        self.basis = model.basis[: SIMILARITY + count]
        self.reference = ref_frame.reference
        self.deviations = ref_frame.size * np.sqrt(model.variances[:count])

    def nearest(self, shape: Shape) -> tuple[Shape, Floats]:
        """What they make of a shape, and its weights in standard deviations."""
        return nearest_in(shape, self.reference, self.basis, self.deviations)


class NetworkDescent:
    """A step forgets the detail of its start, so no error lingers there."""

    features = "dsift"

    def __init__(self, model: ShapeModel, network: PatchNetwork, iterations: int = 1) -> None:
        self.network, self.ref_frame, self.iterations = network, network.ref_frame, iterations
        self.modes = Modes(model, network.ref_frame, network.modes)

    def refine(self, view: View, estimate: Estimate, state: FitState) -> Estimate:
        shape = estimate.shape
        for _ in range(self.iterations if state.effort is Effort.FULL else 1):
            before, shape = shape, self.move(view.patches, shape)
            if farthest(before, shape) < _SETTLED * self.ref_frame.size:
                break
        return Estimate(shape, estimate.visibility, estimate.confidence)

    def move(self, patches: Callable[[Shape, Shape], Floats], shape: Shape) -> Shape:
        """One step, in the reference frame. `patches` samples it, as a View's does."""
        start, weights = self.modes.nearest(shape)
        moves = self.network(patches(start, self.network.offsets), weights)
        return start + moves[: start.size].reshape(-1, 2)

    def run(self, image: Image, shape: Shape, times: int = 1, pixel_aspect: float = 1.0) -> Shape:
        """In the image, cropping afresh each time."""
        for _ in range(times):
            view = View(image, shape, self.ref_frame, "dsift", pixel_aspect)
            shape = view.to_image(self.move(view.patches, view.to_reference(shape)))
        return shape
