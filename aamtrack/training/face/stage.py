"""Training one stage of the cascade: a network that moves a shape onto the face."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from aamtrack.arrays import Floats, Image, Shape
from aamtrack.geometry.reference_frame import ReferenceFrame
from aamtrack.geometry.shape import ShapeModel, align
from aamtrack.geometry.warp import grid
from aamtrack.networks.patch import PatchNetwork
from aamtrack.stages.descent import Modes
from aamtrack.stages.view import View
from aamtrack.training.face.faces import Faces, Spread, batches, perturb
from aamtrack.training.face.learner import Learner, schedule

_UPPER = [37, 38, 43, 44, 61, 62, 63]  # lids and inner lips, whose gaps get a loss of their own
_LOWER = [41, 40, 47, 46, 67, 66, 65]
_NUDGE = 0.3  # the share of the spread between a crop's two passes
_ROUNDING = 0.003  # in face sizes: the loss is a distance above this, and a square below


class StageRecipe(NamedTuple):
    face: float  # the face's size on the canvas, in pixels
    margin: float
    spacing: float  # between the 4 x 4 cells of a patch, in pixels
    modes: int  # of the shape that it starts from
    widths: tuple[int, ...]  # of the local layer and the hidden ones
    spread: Spread
    steps: int
    clip_share: float = 0.15
    reshaping: float = 1.0  # how strongly faces are turned and stretched
    gap_weight: float = 1.0
    gap_noise: float = 0.0  # how far the starts' eyes and mouth are opened or shut, in standard deviations

    def canvas(self, model: ShapeModel) -> ReferenceFrame:
        return ReferenceFrame.around(model.mean, self.face, self.margin)


@dataclass
class _Face:
    """A start made from the truth would give the answer away, so each face keeps the network's last estimate."""

    image: Image
    truth: Shape
    estimate: Shape


def train_stage(faces: Faces, model: ShapeModel, recipe: StageRecipe) -> PatchNetwork:
    canvas, offsets, rng = recipe.canvas(model), grid(4, 4, recipe.spacing), faces.rng
    modes, unit = Modes(model, canvas, recipe.modes), 2 * recipe.spread.shift * canvas.size

    def draw() -> _Face:
        image, truth = faces.draw()
        rough = model.weights(truth)[:3] + rng.normal(0, 0.3 * np.sqrt(model.variances[:3]))
        return _Face(image, truth, align(model.instance(rough), truth))

    learner, openings = None, _openings(model)
    nudge = Spread(*(_NUDGE * deviation for deviation in recipe.spread[:3]))
    for rate, batch in zip(schedule(2e-3, recipe.steps), batches(draw, rng), strict=False):
        starts = perturb(np.array([face.estimate for face in batch]), model, recipe.spread, rng)
        views = [View(face.image, start, canvas) for face, start in zip(batch, starts, strict=True)]
        truths = np.array([view.to_canvas(face.truth) for view, face in zip(views, batch, strict=True)])
        shapes = np.array([view.to_canvas(start) for view, start in zip(views, starts, strict=True)])
        for again in (False, True):
            # A network that could tell a settled start from a stale one would trust it, and lag in video.
            shapes = perturb(shapes, model, nudge, rng) if again else shapes
            shapes += np.tensordot(rng.laplace(0, recipe.gap_noise * canvas.size, (len(batch), 2)), openings, 1)
            shapes, weights = map(np.array, zip(*map(modes.nearest, shapes), strict=True))
            patches = np.array([view.patches(shape, offsets) for view, shape in zip(views, shapes, strict=True)])
            learner = learner or Learner(patches, recipe.modes, (*recipe.widths, model.mean.size), rng)
            values = learner.forward(patches, weights)
            shapes += unit * values[-1].reshape(shapes.shape)
            learner.backward(patches, values, _slope((shapes - truths) / canvas.size, recipe.gap_weight))
        assert learner is not None
        learner.update(rate)
        if learner.steps > 100:  # before that, its estimates are noise
            for face, view, shape in zip(batch, views, shapes, strict=True):
                face.estimate = view.to_image(shape)
    assert learner is not None
    return PatchNetwork(canvas, offsets, recipe.modes, *learner.export(unit))


def _openings(model: ShapeModel) -> Floats:
    """(2, landmarks, 2): how the shape goes with one standard deviation of the eyes' gap, and of the mouth's."""
    modes = (model.components * np.sqrt(model.variances)[:, None]).reshape(len(model.variances), -1, 2)
    gaps = modes[:, _LOWER, 1] - modes[:, _UPPER, 1]
    mixes = np.array([gaps[:, :4].sum(axis=1), gaps[:, 4:].sum(axis=1)])
    return np.tensordot(mixes / np.linalg.norm(mixes, axis=1, keepdims=True), modes, 1)


def direction(errors: Floats) -> Floats:
    """The gradient of the loss on (count, points, 2) errors, in face sizes."""
    return errors / np.sqrt((errors**2).sum(axis=2, keepdims=True) + _ROUNDING**2)


def _slope(errors: Floats, gap_weight: float) -> Floats:
    """The gradient of the mean point distance, plus that of the error in the eyes' and mouth's gaps."""
    slope, pull = direction(errors), gap_weight * direction(errors[:, _UPPER] - errors[:, _LOWER])
    slope[:, _UPPER] += pull
    slope[:, _LOWER] -= pull
    return (slope / len(errors)).reshape(len(errors), -1).astype(np.float32)
