"""The coarse-to-fine driver."""

from itertools import islice
from typing import NamedTuple

import numpy as np

from aamtrack.arrays import Image, Shape
from aamtrack.errors import AamtrackError
from aamtrack.fitting.lucas_kanade import LucasKanade
from aamtrack.fitting.rules import DIRECTIONS, RULES
from aamtrack.fitting.view import View
from aamtrack.model.aam import Model
from aamtrack.model.shape import SIMILARITY


class Fit(NamedTuple):
    shape: Shape
    confidence: float


class Fitter:
    """Fits a model to images. It holds nothing that changes from one image to the next."""

    def __init__(self, model: Model, name: str | None = None, direction: str = "inverse", prior: float = 1.0) -> None:
        self.model, self.name = model, name or "wiberg"
        if self.name not in RULES:
            raise AamtrackError(f"no fitter is called {name!r}: choose from {', '.join(RULES)}")
        if direction not in DIRECTIONS:
            raise AamtrackError(f"no direction is called {direction!r}: choose from {', '.join(DIRECTIONS)}")
        self.solvers = []
        for level in model.levels:
            variances = model.shape.variances[: level.n_shape] * level.canvas.size**2
            precision = np.r_[np.zeros(SIMILARITY), prior * level.appearance.noise / variances]
            self.solvers.append(LucasKanade(model.shape, level, self.name, direction, precision))

    def fit(self, image: Image, shape: Shape, *, pixel_aspect: float = 1.0, effort: int = 2) -> Fit:
        for solver in self.solvers:
            level = solver.level
            view = View(image, shape, level.canvas, level.features, pixel_aspect)
            reference = level.canvas.reference
            start = reference + (solver.basis @ (view.to_canvas(shape) - reference).ravel() @ solver.basis).reshape(
                -1, 2
            )
            for iteration in islice(solver.iterate(view, start, reference), level.iterations):
                shape = view.to_image(iteration.shape)
        return Fit(shape, 1.0)
