"""The parts of a view-based face model: one for faces near frontal, and one for faces turned to the picture's left.

Reference: Cootes, Wheeler, Walker and Taylor, "View-based active appearance models", IVC 2002.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from aamtrack.arrays import Floats, Image, Shape
from aamtrack.geometry.reference_frame import ReferenceFrame
from aamtrack.geometry.scheme import FACE68
from aamtrack.geometry.shape import ShapeModel
from aamtrack.geometry.warp import PatchWarp, grid
from aamtrack.model.aam import Level, Model
from aamtrack.model.cascade import Cascade
from aamtrack.networks.patch import PatchNetwork
from aamtrack.stages.confidence import Confidence
from aamtrack.stages.descent import NetworkDescent
from aamtrack.stages.protocol import Estimate, FitState
from aamtrack.stages.view import View
from aamtrack.training.appearance import train_appearance
from aamtrack.training.face.confidence import draw_trial, train_confidence
from aamtrack.training.face.corpus import Item
from aamtrack.training.face.detector_data import scenery_of
from aamtrack.training.face.faces import Faces, chances, vanishing_yaws
from aamtrack.training.face.reshape import mirror
from aamtrack.training.face.stage import StageRecipe, train_stage
from aamtrack.training.face.workshop import Workshop
from aamtrack.training.logistic import fit_logistic
from aamtrack.training.shape import train_shape

_SHAPE_MODES = 40
_SAMPLE = 4000  # faces for a shape or appearance model
_TRIALS = 10_000  # held-out fits that calibrate the confidence


@dataclass(frozen=True)
class ViewRecipe:
    yaws: tuple[float, float]  # the least and the most, in degrees
    stages: Mapping[str, StageRecipe]  # coarse to fine
    levels: tuple[tuple[int, int, int], ...]  # for each stage's scale: shape modes, appearance modes, iterations
    shares: Mapping[str, float]  # of each set in the shape and appearance models
    rated: Mapping[str, float]  # of each set in the confidence network's faces
    confidence_steps: int

    @property
    def is_turned(self) -> bool:
        return self.yaws[0] > 0

    def shape(self, shop: Workshop) -> ShapeModel:
        return train_shape(np.array([shape for _, shape in self._sample(shop)]), _SHAPE_MODES)

    def stage(self, name: str, shop: Workshop, shape: ShapeModel) -> PatchNetwork:
        recipe = self.stages[name]
        faces = self._faces(shop, shape, recipe, recipe.shares)
        return train_stage(
            faces, shape, self._ref_frame(shape, recipe), recipe._replace(steps=shop.steps(recipe.steps))
        )

    def aam(self, shop: Workshop, shape: ShapeModel) -> tuple[Level, ...]:
        examples, warp, levels = self._sample(shop), PatchWarp(grid(3, 3, 4)), []
        for recipe, (n_shape, n_appearance, iterations) in zip(self.stages.values(), self.levels, strict=True):
            ref_frame = self._ref_frame(shape, recipe)
            appearance = train_appearance(examples, ref_frame, "dsift", warp, n_appearance)
            levels.append(Level(ref_frame, "dsift", warp, appearance, n_shape, iterations))
        return tuple(levels)

    def confidence(self, shop: Workshop, shape: ShapeModel, *networks: PatchNetwork) -> PatchNetwork:
        coarse, tracking = (NetworkDescent(shape, network) for network in networks)
        scenery = list(scenery_of(shop.data, shop.rng, min(shop.length, 1)))
        return train_confidence(
            self._rated(shop, shape), shape, coarse, tracking, scenery, shop.steps(self.confidence_steps)
        )

    def model(
        self, shop: Workshop, shape: ShapeModel, levels: tuple[Level, ...], rater: PatchNetwork, *stages: PatchNetwork
    ) -> Model:
        """With its confidence calibrated by Platt scaling."""
        cascade = Cascade(stages[0], stages[1], stages[2] if len(stages) > 2 else None, rater)
        model = Model("patch", shape, levels, FACE68, cascade)
        confidences, good = self.trials(model, self._rated(shop, shape, held_out=True), shop.steps(_TRIALS))
        slope, intercept = fit_logistic(np.log(confidences + 1e-12) - np.log(1 - confidences + 1e-12), good, penalty=1)
        return replace(model, cascade=replace(cascade, calibration=(float(slope), float(intercept))))

    @staticmethod
    def trials(model: Model, faces: Faces, count: int) -> tuple[Floats, Floats]:
        """The confidence of fits on these faces, and whether each was good."""
        assert model.cascade is not None
        coarse, tracking = (NetworkDescent(model.shape, network) for network in model.cascade.stages[:2])
        rater, results = Confidence(model), []
        for trial in (draw_trial(faces, model.shape, coarse, tracking) for _ in range(count)):
            view = View(trial.example.image, trial.shape, rater.ref_frame)
            estimate = rater.refine(view, Estimate(view.to_reference(trial.shape)), FitState())
            results.append((estimate.confidence, trial.is_good(trial.shape)))
        confidences, good = np.array(results, float).T
        return confidences, good

    def _ref_frame(self, shape: ShapeModel, recipe: StageRecipe) -> ReferenceFrame:
        """A turned face is narrower, so its scale goes by its height."""
        height = np.ptp(shape.mean[:, 1]) if self.is_turned else 1
        return ReferenceFrame.around(shape.mean, recipe.face / height, recipe.margin)

    def _within(self, items: list[Item]) -> Floats:
        """Faces outside the view's yaws are left out. In the turned view, those near its edge count for less."""
        yaws, (least, most) = np.abs([item.yaw for item in items]), self.yaws
        return (yaws <= most) * (np.clip((yaws - least) / 30, 0, 1) if self.is_turned else 1.0)

    def _sample(self, shop: Workshop) -> list[tuple[Image, Shape]]:
        items = shop.faces[0]
        drawn = shop.rng.choice(
            len(items), shop.steps(_SAMPLE) + 200, p=chances(items, self.shares, self._within(items))
        )
        faces = ((items[index], shop.rng.random() < 0.5) for index in drawn)
        flips = ((item, item.yaw < 0 if self.is_turned else flip) for item, flip in faces)
        return [mirror(item.image, item.shape) if flip else (item.image, item.shape) for item, flip in flips]

    def _faces(self, shop: Workshop, shape: ShapeModel, recipe: StageRecipe, shares: Mapping[str, float]) -> Faces:
        items = shop.faces[0]
        favour = self._within(items)
        if not self.is_turned:  # unusual shapes count for more
            leading = np.array([shape.weights(item.shape)[:12] for item in items])
            favour = favour * np.sqrt((leading**2 / shape.variances[:12]).mean(axis=1)).clip(0, 2.5)
        settings = chances(items, shares, favour), shape.mean, self._ref_frame(shape, recipe), shop.rng
        left = 1 if self.is_turned else 0.5
        return Faces(items, *settings, vanishing=vanishing_yaws(items), facing_left=left, reshaping=recipe.reshaping)

    def _rated(self, shop: Workshop, shape: ShapeModel, held_out: bool = False) -> Faces:
        """The confidence network also meets faces that belong to the other view, and that face the other way."""
        items, ref_frame = shop.faces[held_out], self._ref_frame(shape, self.stages["tracking"]._replace(margin=30))
        odds, left = chances(items, self.rated, self._within(items) + 0.08), 0.92 if self.is_turned else 0.5
        return Faces(
            items, odds, shape.mean, ref_frame, shop.rng, vanishing=vanishing_yaws(shop.faces[0]), facing_left=left
        )
