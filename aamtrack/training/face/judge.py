"""Training the network that tells good fits from failed ones, and making its probabilities true."""

from collections import deque
from typing import NamedTuple

import cv2
import numpy as np

from aamtrack.arrays import Floats, Image, Shape
from aamtrack.geometry.shape import ShapeModel, size
from aamtrack.geometry.warp import grid
from aamtrack.kernels.geometry import distance
from aamtrack.model.confidence import sigmoid
from aamtrack.networks.patch import PatchNetwork
from aamtrack.stages.descent import NetworkDescent as Stage
from aamtrack.stages.view import View
from aamtrack.training.face.degrade import film, occlude, relight, scribble
from aamtrack.training.face.faces import Faces, Spread, batches, perturb
from aamtrack.training.face.learner import Learner, schedule

GOOD = 0.08  # a good fit's greatest error, in face sizes
_HIDDEN = 0.7  # with this share of the landmarks covered, there is no face to be right about
_NEAR, _FAR = Spread(0.035, 0.05, 0.6), Spread(0.2, 0.3, 0.7, 0.3)
_JITTER = Spread(0.005, 0.006, 0.05)
_GHOST = 0.25  # a fit this far off that fools the judge is rare but lasts, so it is shown again and again
_GHOSTS, _REPLAYED = 3000, 16  # kept, and added to each batch


class Trial(NamedTuple):
    image: Image
    shape: Shape
    truth: Shape | None  # None where there is no face

    def is_good(self, shape: Shape, limit: float = GOOD) -> bool:
        return self.truth is not None and distance(shape, self.truth) < limit * size(self.truth)


def draw_trial(faces: Faces, model: ShapeModel, coarse: Stage, tracking: Stage) -> Trial:
    """A fit of the kinds that tracking meets: right, caught on the wrong features, on a covered face or on none."""
    rng = faces.rng
    kind = rng.choice(["near", "fitted", "far", "covered", "elsewhere"], p=[0.1, 0.22, 0.2, 0.15, 0.33])
    image, truth = _elsewhere(faces) if kind == "elsewhere" else faces.draw()
    aim = faces.face * model.mean + faces.side / 2 if kind == "elsewhere" else truth
    shape, present = perturb(aim[None], model, _FAR if kind == "far" else _NEAR, rng)[0], True
    if kind == "covered":
        centre = truth.mean(axis=0) + rng.normal(0, 0.3 * faces.face, 2)
        mask = occlude(image, centre, faces.face * rng.uniform(0.3, 0.9, 2), faces.pick()[0], rng)
        x, y = truth.round().astype(int).clip(0, faces.side - 1).T
        present = bool(np.count_nonzero(mask[y, x]) < _HIDDEN * len(truth))
    if kind != "near":
        # A track that has slipped settles, over many frames, on whatever looks most like a face.
        shape = tracking.run(image, coarse.run(image, shape, int(rng.integers(3))), int(rng.choice([1, 2, 4, 10])))
    return Trial(image, shape, truth if present else None)


def _elsewhere(faces: Faces) -> tuple[Image, Shape]:
    """A view of a photo's surroundings or of the edge of its face, and where that face then is."""
    rng, (image, shape) = faces.rng, faces.pick()
    centre = shape.mean(axis=0) + size(shape) * rng.uniform(0.45, 1) * np.array(
        [rng.choice([-1, 1]), rng.uniform(-1, 1)]
    )
    zoom, angle = faces.face / size(shape) * rng.uniform(0.8, 2.5), rng.choice([0, 0, 90, 180, 270])
    move = cv2.getRotationMatrix2D(tuple(centre), float(angle), zoom)
    move[:, 2] += faces.side / 2 - centre
    image = cv2.warpAffine(image, move, (faces.side, faces.side), borderMode=cv2.BORDER_REPLICATE)
    truth = cv2.transform(shape[None], move)[0]
    if rng.random() < 0.5:
        scribble(image, truth, rng)
    return film(relight(image, rng), faces.face, rng), truth


def train_judge(faces: Faces, model: ShapeModel, coarse: Stage, tracking: Stage, steps: int) -> PatchNetwork:
    rng, canvas, offsets, learner = faces.rng, tracking.canvas, grid(3, 3, 6), None
    trials = batches(lambda: draw_trial(faces, model, coarse, tracking), rng)
    ghosts: deque[Trial] = deque(maxlen=_GHOSTS)
    for rate, fresh in zip(schedule(1e-3, steps), trials, strict=False):
        batch = fresh + [ghosts[index] for index in rng.integers(max(len(ghosts), 1), size=min(len(ghosts), _REPLAYED))]
        shapes = perturb(np.array([trial.shape for trial in batch]), model, _JITTER, rng)
        views = [View(trial.image, shape, canvas) for trial, shape in zip(batch, shapes, strict=True)]
        patches = np.array([v.patches(v.to_canvas(shape), offsets) for v, shape in zip(views, shapes, strict=True)])
        good = np.array([[trial.is_good(shape)] for trial, shape in zip(batch, shapes, strict=True)])
        learner = learner or Learner(patches, 0, (16, 64, 1), rng)
        values = learner.forward(patches, np.zeros((len(batch), 0)))
        learner.backward(patches, values, ((sigmoid(values[-1]) - good) / len(batch)).astype(np.float32))
        learner.update(rate)
        ghosts += [
            t for t, odds in zip(fresh, values[-1][:, 0], strict=False) if odds > -2 and not t.is_good(t.shape, _GHOST)
        ]
    assert learner is not None
    return PatchNetwork(canvas, offsets, 0, *learner.export())


def calibrate(confidences: Floats, good: Floats) -> tuple[float, float]:
    """Platt scaling: the slope and intercept on the log-odds that best predict `good`."""
    odds = np.log(confidences + 1e-12) - np.log(1 - confidences + 1e-12)
    inputs, line = np.c_[odds, np.ones(len(odds))], np.zeros(2)
    for _ in range(30):
        chance = sigmoid(inputs @ line)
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
