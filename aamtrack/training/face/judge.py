"""Training the network that tells good fits from failed ones, and making its probabilities true."""

from collections.abc import Callable
from typing import NamedTuple

import cv2
import numpy as np

from aamtrack.arrays import Floats, Image, Shape
from aamtrack.fitting.networks import Stage
from aamtrack.fitting.view import View
from aamtrack.kernels.geometry import distance
from aamtrack.model.canvas import Canvas
from aamtrack.model.network import PatchNetwork
from aamtrack.model.shape import ShapeModel, size
from aamtrack.model.warp import grid
from aamtrack.training.face.degrade import film, occlude
from aamtrack.training.face.faces import Faces, Spread, batches, perturb
from aamtrack.training.face.learner import Learner, schedule

GOOD = 0.08  # a good fit's greatest error, in face sizes
_HIDDEN = 0.7  # with this share of the landmarks covered, there is no face to be right about
_NEAR, _FAR = Spread(0.035, 0.05, 0.6), Spread(0.2, 0.3, 0.7, 0.3)
_JITTER = Spread(0.008, 0.01, 0.08)


class Trial(NamedTuple):
    image: Image
    shape: Shape
    truth: Shape | None  # None where there is no face

    def is_good(self, shape: Shape) -> bool:
        return self.truth is not None and distance(shape, self.truth) < GOOD * size(self.truth)


def draw_trial(faces: Faces, model: ShapeModel, fit: Callable[[Image, Shape], Shape]) -> Trial:
    """A fit of the kinds that tracking meets: right, caught on the wrong features, on a covered face or on none."""
    rng, (image, truth) = faces.rng, faces.draw()
    kind = rng.choice(["near", "fitted", "far", "covered", "none"], p=[0.15, 0.2, 0.25, 0.17, 0.23])
    start = perturb(truth[None], model, _FAR if kind == "far" else _NEAR, rng)[0]
    present = kind != "none"
    if kind == "covered":
        centre = truth.mean(axis=0) + rng.normal(0, 0.3 * faces.face, 2)
        mask = occlude(image, centre, faces.face * rng.uniform(0.3, 0.9, 2), faces.pick()[0], rng)
        x, y = truth.round().astype(int).clip(0, faces.side - 1).T
        present = np.count_nonzero(mask[y, x]) < _HIDDEN * len(truth)
    elif kind == "none":
        image = _no_face(faces)
    return Trial(image, start if kind == "near" else fit(image, start), truth if present else None)


def _no_face(faces: Faces) -> Image:
    """A magnified piece of a photo's surroundings, or of its face."""
    rng, (image, shape) = faces.rng, faces.pick()
    while True:
        side = max(int(min(image.shape) * rng.uniform(0.1, 0.6)), 2)
        corner = rng.integers(np.subtract(image.shape[::-1], side) + 1)
        if ((shape > corner) & (shape < corner + side)).all(axis=1).mean() < 0.3:
            break
    piece = np.rot90(image[corner[1] : corner[1] + side, corner[0] : corner[0] + side], rng.integers(4))
    return film(cv2.resize(piece, (faces.side, faces.side), interpolation=cv2.INTER_CUBIC), faces.face, rng)


def train_judge(
    faces: Faces, model: ShapeModel, canvas: Canvas, coarse: Stage, fine: Stage, steps: int
) -> PatchNetwork:
    rng, offsets, learner = faces.rng, grid(3, 3, 6), None

    def fit(image: Image, start: Shape) -> Shape:
        return fine.run(image, coarse.run(image, start, int(rng.integers(3))))

    for rate, batch in zip(schedule(1e-3, steps), batches(lambda: draw_trial(faces, model, fit), rng), strict=False):
        shapes = perturb(np.array([trial.shape for trial in batch]), model, _JITTER, rng)
        views = [View(trial.image, shape, canvas) for trial, shape in zip(batch, shapes, strict=True)]
        patches = np.array([v.patches(v.to_canvas(shape), offsets) for v, shape in zip(views, shapes, strict=True)])
        good = np.array([[trial.is_good(shape)] for trial, shape in zip(batch, shapes, strict=True)])
        learner = learner or Learner(patches, 0, (16, 64, 1), rng)
        values = learner.forward(patches, np.zeros((len(batch), 0)))
        learner.backward(patches, values, ((_sigmoid(values[-1]) - good) / len(batch)).astype(np.float32))
        learner.update(rate)
    assert learner is not None
    return PatchNetwork(canvas, offsets, 0, *learner.export())


def calibrate(confidences: Floats, good: Floats) -> tuple[float, float]:
    """Platt scaling: the slope and intercept on the log-odds that best predict `good`."""
    odds = np.log(confidences + 1e-12) - np.log(1 - confidences + 1e-12)
    inputs, line = np.c_[odds, np.ones(len(odds))], np.zeros(2)
    for _ in range(30):
        chance = _sigmoid(inputs @ line)
        curvature = inputs.T * (chance * (1 - chance)) @ inputs + np.eye(2)
        line += np.linalg.solve(curvature, inputs.T @ (good - chance) - line)
    return float(line[0]), float(line[1])


def reliability(confidences: Floats, good: Floats) -> list[dict[str, float]]:
    """For each fifth of the confidence's range that has fits: their count, mean confidence and rate of success."""
    fifths = np.minimum(confidences * 5, 4).astype(int)
    members = [fifths == fifth for fifth in np.unique(fifths)]
    return [
        {
            "fits": int(m.sum()),
            "confidence": round(float(confidences[m].mean()), 3),
            "good": round(float(good[m].mean()), 3),
        }
        for m in members
    ]


def _sigmoid(odds: Floats) -> Floats:
    return 0.5 + 0.5 * np.tanh(odds / 2)
