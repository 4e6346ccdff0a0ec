"""Training the network that rates a fit and each point's visibility, and making its probabilities true."""

from collections import deque
from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import cv2
import numpy as np
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits as cross_entropy

from aamtrack.arrays import Image, Shape
from aamtrack.geometry.shape import ShapeModel, align, size
from aamtrack.geometry.warp import grid
from aamtrack.kernels.geometry import transform
from aamtrack.networks.patch import PatchNetwork
from aamtrack.networks.trainer import PatchNet, tensor, train
from aamtrack.stages.descent import Modes, NetworkDescent
from aamtrack.stages.view import View
from aamtrack.training.face.degrade import film, occlude, relight, scribble
from aamtrack.training.face.faces import Example, Faces, Spread, batches, covered, perturb
from aamtrack.training.face.stage import sample_patches

GOOD = 0.08  # a good fit's greatest error, in face sizes
_HIDDEN = 0.7  # with this share of the landmarks covered, there is no face to be right about
_NEAR, _FAR = Spread(0.035, 0.05, 0.6), Spread(0.2, 0.3, 0.7, 0.3)
_JITTER = Spread(0.005, 0.006, 0.05)
_ASTRAY = 0.25  # a fit this far off that fools the network is rare but lasts, so it is shown again and again
_HARD_NEGATIVES, _REPLAYED = 6000, 32  # kept, and added to each batch
_KINDS = {"near": 0.05, "fitted": 0.24, "far": 0.08, "covered": 0.05, "elsewhere": 0.1, "stray": 0.26, "scenery": 0.22}
_FRESH = 64  # trials a batch
_MODES, _WIDTHS = 6, (16, 128)
_VISIBILITY = 12.0  # the weight of the points' mean loss, against the fit's


class Trial(NamedTuple):
    example: Example
    shape: Shape
    present: bool  # whether there is a face to be right about

    def is_good(self, shape: Shape, limit: float = GOOD) -> bool:
        truth, weights = self.example.shape, self.example.weights
        return self.present and np.hypot(*(shape - truth).T) @ weights < limit * size(truth) * weights.sum()


def draw_trial(
    faces: Faces, model: ShapeModel, coarse: NetworkDescent, tracking: NetworkDescent, scenery: Sequence[Image] = ()
) -> Trial:
    """A fit of the kinds that tracking meets: right, caught on the wrong features, on a covered face or on none."""
    rng = faces.rng
    kind = rng.choice(list(_KINDS), p=list(_KINDS.values()))
    if kind in ("stray", "scenery"):
        example, shape, present = _stray(faces, model, scenery if kind == "scenery" else ())
    else:
        example, present = _elsewhere(faces) if kind == "elsewhere" else faces.draw(), True
        aim = faces.face * model.mean + faces.side / 2 if kind == "elsewhere" else example.shape
        shape = perturb(aim[None], model, _FAR if kind == "far" else _NEAR, rng)[0]
    image, truth = example[:2]
    if kind == "covered":
        centre = truth.mean(axis=0) + rng.normal(0, 0.3 * faces.face, 2)
        mask = occlude(image, centre, faces.face * rng.uniform(0.3, 0.9, 2), faces.pick().image, rng)
        example.visible[covered(mask, truth)] = 0
        present = bool(covered(mask, truth).mean() < _HIDDEN and example.visible[36:].sum() > 4)
    if kind != "near":
        # A track that has slipped settles, over many frames, on whatever looks most like a face.
        steps = int(rng.choice([1, 2] if kind == "fitted" else [1, 2, 3, 7]))
        shape = tracking.run(image, coarse.run(image, shape, int(rng.integers(3))), steps)
    return Trial(example, shape, present)


def _stray(faces: Faces, model: ShapeModel, scenery: Sequence[Image]) -> Trial:
    """A detector's mistake, at any roll: on scenery if there is some, or else on a part of a face."""
    rng, item = faces.rng, faces.pick()
    image, face, roll = item.image, size(item.shape), np.exp(2j * np.pi * rng.random())
    if scenery:
        image = scenery[int(rng.integers(len(scenery)))]
        centre = complex(*rng.uniform(0.15, 0.85, 2) * image.shape[::-1])
        shape = transform(model.mean, roll * min(image.shape) * rng.uniform(0.12, 0.6), centre)
    elif rng.random() < 0.3:  # upside down or sideways, a forehead looks like a mask
        eyes, roll = complex(*item.shape[36:48].mean(axis=0)), rng.choice([-1, -1, 1j, -1j])
        shape = transform(align(model.mean, item.shape), complex(roll), eyes * (1 - roll))
    else:
        centre = complex(*item.shape.mean(axis=0) + face * rng.uniform([-0.7, -0.7], [0.7, 0.9]))
        shape = transform(model.mean, roll * face * rng.uniform(0.25, 1.1), centre)
    return Trial(Example(image, item.shape, item.weights, *np.zeros((2, len(shape)))), shape, not scenery)


def _elsewhere(faces: Faces) -> Example:
    """A view of a photo's surroundings or of the edge of its face, and where that face then is."""
    rng, item = faces.rng, faces.pick()
    away = size(item.shape) * rng.uniform(0.45, 1) * np.array([rng.choice([-1, 1]), rng.uniform(-1, 1)])
    centre = item.shape.mean(axis=0) + away
    zoom, angle = faces.face / size(item.shape) * rng.uniform(0.8, 2.5), rng.choice([0, 0, 90, 180, 270])
    move = cv2.getRotationMatrix2D(tuple(centre), float(angle), zoom)
    move[:, 2] += faces.side / 2 - centre
    image = cv2.warpAffine(item.image, move, (faces.side, faces.side), borderMode=cv2.BORDER_REPLICATE)
    truth = cv2.transform(item.shape[None], move)[0]
    if rng.random() < 0.5:
        scribble(image, truth, rng)
    return Example(film(relight(image, rng), faces.face, rng), truth, item.weights, *np.zeros((2, len(truth))))


def train_confidence(
    faces: Faces, model: ShapeModel, coarse: NetworkDescent, tracking: NetworkDescent, scenery: list[Image], steps: int
) -> PatchNetwork:
    """Its outputs are the log-odds that the fit is good, then that each point is in plain view."""
    rng, ref_frame, offsets = faces.rng, tracking.ref_frame, grid(3, 3, 6)
    network = PatchNet(sample_patches(faces, ref_frame, offsets), _MODES, (*_WIDTHS, 1 + len(model.mean)))
    trials, modes = (
        batches(partial(draw_trial, faces, model, coarse, tracking, scenery), rng, steps, _FRESH),
        Modes(model, ref_frame, _MODES),
    )
    hard: deque[Trial] = deque(maxlen=_HARD_NEGATIVES)

    def loss() -> Tensor:
        fresh = next(trials)
        batch = fresh + [hard[index] for index in rng.integers(max(len(hard), 1), size=min(len(hard), _REPLAYED))]
        shapes = perturb(np.array([trial.shape for trial in batch]), model, _JITTER, rng)
        good = np.array([trial.is_good(shape) for trial, shape in zip(batch, shapes, strict=True)])
        patches, weights = [], []
        for trial, shape in zip(batch, shapes, strict=True):
            view = View(trial.example.image, shape, ref_frame)
            patches.append(view.patches(placed := view.to_reference(shape), offsets))
            weights.append(modes.nearest(placed)[1])
        odds = network(tensor(np.array(patches)), tensor(np.array(weights)))
        fooled = (odds[: len(fresh), 0] > -2).tolist()
        hard.extend(t for t, liked in zip(fresh, fooled, strict=True) if liked and not t.is_good(t.shape, _ASTRAY))
        visible, sure = np.array([trial.example[3:] for trial in batch]).swapaxes(0, 1)
        hidden = cross_entropy(odds[:, 1:], tensor(visible), tensor(sure * good[:, None]))
        return cross_entropy(odds[:, 0], tensor(good)) + _VISIBILITY * hidden

    train(network, loss, steps, 2e-3)
    return PatchNetwork(ref_frame, offsets, _MODES, *network.export())
