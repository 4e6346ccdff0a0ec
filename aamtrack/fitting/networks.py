"""Running a patch network on a shape."""

import numpy as np

from aamtrack.arrays import Floats, Image, Shape
from aamtrack.fitting.view import View
from aamtrack.geometry.reference_frame import ReferenceFrame
from aamtrack.geometry.shape import SIMILARITY, ShapeModel
from aamtrack.kernels.geometry import nearest_in
from aamtrack.networks.patch import PatchNetwork


class Modes:
    """The leading modes of a shape model, on a canvas."""

    def __init__(self, model: ShapeModel, canvas: ReferenceFrame, count: int) -> None:
        self.basis = model.basis[: SIMILARITY + count]
        self.reference = canvas.reference
        self.deviations = canvas.size * np.sqrt(model.variances[:count])

    def nearest(self, shape: Shape) -> tuple[Shape, Floats]:
        """What they make of a shape, and its weights in standard deviations."""
        return nearest_in(shape, self.reference, self.basis, self.deviations)


class Stage:
    """One step of learned descent. It forgets the detail of its start, so no error lingers there."""

    def __init__(self, model: ShapeModel, network: PatchNetwork) -> None:
        self.network, self.canvas = network, network.canvas
        self.modes = Modes(model, network.canvas, network.modes)

    def move(self, view: View, shape: Shape) -> Shape:
        """On the canvas."""
        start, weights = self.modes.nearest(shape)
        moves = self.network(view.patches(start, self.network.offsets), weights)
        return start + moves[: start.size].reshape(-1, 2)

    def run(self, image: Image, shape: Shape, times: int = 1, pixel_aspect: float = 1.0) -> Shape:
        """In the image, cropping afresh each time."""
        for _ in range(times):
            view = View(image, shape, self.canvas, "dsift", pixel_aspect)
            shape = view.to_image(self.move(view, view.to_canvas(shape)))
        return shape
