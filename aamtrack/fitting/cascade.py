"""Fitting a face model that has a cascade: learned descent into the basin, then Lucas-Kanade."""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from aamtrack.arrays import Image, Shape
from aamtrack.fitting import settings
from aamtrack.fitting.lucas_kanade import LucasKanade
from aamtrack.fitting.networks import Stage
from aamtrack.fitting.rules import DIRECTIONS, RULES
from aamtrack.fitting.view import View
from aamtrack.geometry.face68 import MIRRORED
from aamtrack.geometry.shape import SIMILARITY
from aamtrack.kernels.geometry import transform
from aamtrack.model.aam import Level, Model
from aamtrack.model.confidence import sigmoid

SURE = 0.9  # a fit with less confidence is worth another try
_RETRIES = (0.9 + 0.4j, 0.9 - 0.4j, 0.8 + 0j, 1.25 + 0j)
_NO_WEIGHTS = np.zeros(0)
_PHOTO_TRUST = 60.0  # in the cascade's shape over the appearance model's


class CascadeFit(NamedTuple):
    shape: Shape
    confidence: float
    path: list[Shape]  # after each stage


class CascadeFitter:
    def __init__(self, model: Model, name: str | None = None, direction: str = "inverse") -> None:
        assert model.cascade is not None
        self.model, self.cascade = model, model.cascade
        self.name = settings.one_of("fitter", name or "wiberg", list(RULES))
        self.direction = settings.one_of("direction", direction, DIRECTIONS)
        self.coarse, self.tracking, self.photo = (Stage(model.shape, network) for network in model.cascade.stages)

    def anchored(self, level: Level, trust: float, robust: float = 0.0) -> LucasKanade:
        """A solver whose prior holds it near the cascade's shape, and nearer still in the minor modes."""
        leeway = np.minimum(self.model.shape.variances[: level.n_shape] / 4, 5e-4) * level.canvas.size**2
        precision = trust * level.appearance.noise / np.r_[np.full(SIMILARITY, 5e-4 * level.canvas.size**2), leeway]
        return LucasKanade(self.model.shape, level, self.name, self.direction, precision, robust)

    @cached_property
    def _finest(self) -> LucasKanade:
        return self.anchored(self.model.levels[-1], _PHOTO_TRUST)

    def fit(self, image: Image, shape: Shape, pixel_aspect: float = 1.0) -> CascadeFit:
        """The most careful fit, for a photo. A doubtful one is made again from turned and resized starts."""
        best, centre = self._fit(image, shape, pixel_aspect), complex(*shape.mean(axis=0))
        for turn in _RETRIES:
            if best.confidence < SURE:
                again = self._fit(image, transform(shape, turn, centre * (1 - turn)), pixel_aspect)
                best = max(best, again, key=lambda fit: fit.confidence)
        return best

    def _fit(self, image: Image, shape: Shape, pixel_aspect: float) -> CascadeFit:
        """Each stage averages its answers for the image and its mirror."""
        path = []
        for stages in [[self.coarse]] * 4 + [[self.tracking]] * 2 + [[self.tracking, self.photo]] * 2:
            # A negative aspect mirrors the crop.
            direct = sum(stage.run(image, shape, 1, pixel_aspect) for stage in stages)
            mirrored = sum(stage.run(image, _mirror(shape), 1, -pixel_aspect) for stage in stages)
            shape = (direct + _mirror(np.asarray(mirrored))) / (2 * len(stages))
            path.append(shape)
        view = View(image, shape, self._finest.level.canvas, "dsift", pixel_aspect)
        anchor = view.to_canvas(shape)
        shape = view.to_image(next(self._finest.iterate(view, anchor, anchor)).shape)
        return CascadeFit(shape, self.confidence(image, shape, pixel_aspect), [*path, shape])

    def confidence(self, image: Image, shape: Shape, pixel_aspect: float = 1.0) -> float:
        view = View(image, shape, self.cascade.judge.canvas, "dsift", pixel_aspect)
        return self.judge(view, view.to_canvas(shape))

    def judge(self, view: View, shape: Shape) -> float:
        """The probability that a shape on the tracking canvas is within 8% of face size of the truth."""
        judge, (slope, intercept) = self.cascade.judge, self.cascade.calibration
        odds = slope * float(judge(view.patches(shape, judge.offsets), _NO_WEIGHTS)[0]) + intercept
        return float(sigmoid(odds))


def _mirror(shape: Shape) -> Shape:
    return shape[MIRRORED] * [-1.0, 1.0]
