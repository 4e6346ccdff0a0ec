"""An endless supply of augmented faces, and of wrong shapes to start from."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import NamedTuple, TypeVar

import cv2
import numpy as np

from aamtrack.arrays import Floats, Image, Shape
from aamtrack.geometry.face68 import MIRRORED
from aamtrack.geometry.reference_frame import ReferenceFrame
from aamtrack.geometry.shape import ShapeModel, size
from aamtrack.model.confidence import sigmoid
from aamtrack.training.face.corpus import FILLED_IN, Item
from aamtrack.training.face.degrade import add_fingers, add_glasses, add_mask, film, occlude, relight, scribble
from aamtrack.training.face.reshape import NODE, close_eyes, mirror, repose

Drawn = TypeVar("Drawn")
_BATCH, _POOL = 128, 4096
_FRESH = 32  # new faces a batch: making one costs more than learning from it, so each serves several times
_OVERSAMPLING = 1.2  # faces are made larger than the reference frame, since cropping blurs them once more
_ASSUMED = np.r_[
    np.full(27, 0.12), np.full(41, 0.3)
]  # the weight of an unlabelled visibility: hair hides jaws and brows


class Example(NamedTuple):
    image: Image  # grey
    shape: Shape
    weights: Floats  # how far to trust each point
    visible: Floats  # each point's chance of being in plain view
    sure: Floats  # how far to trust that


def chances(items: Sequence[Item], shares: Mapping[str, float], favour: Floats) -> Floats:
    """How often to draw each item: each set by its share, and its items by `favour`. Clips count alike."""
    sets = np.array([item.set for item in items])
    _, source, lengths = np.unique([item.source for item in items], return_inverse=True, return_counts=True)
    weights = favour / np.where(sets == "clips", lengths[source], 1)
    for name in np.unique(sets):
        weights[sets == name] *= shares.get(name, 0) / max(weights[sets == name].sum(), 1e-9)
    return weights / weights.sum()


def vanishing_yaws(items: Sequence[Item]) -> Floats:
    """The yaw toward the picture's left at which each point has turned away, as the labels best show it."""
    labelled = [(item.yaw, item.weights > FILLED_IN) for item in items if item.visible is not None]
    yaws, visible = map(np.array, zip(*labelled, *((-yaw, seen[MIRRORED]) for yaw, seen in labelled), strict=True))
    trials = np.arange(180, 10, -2)
    return trials[((yaws[yaws > 0] < trials[:, None]) @ (2 * visible[yaws > 0] - 1)).argmax(axis=0)]


class Faces:
    def __init__(
        self,
        items: Sequence[Item],
        odds: Floats,
        mean: Shape,
        ref_frame: ReferenceFrame,
        rng: np.random.Generator,
        *,
        vanishing: Floats,
        facing_left: float = 0.5,
        reshaping: float = 1.0,
    ) -> None:
        """`odds` says how often each item is drawn, and `facing_left` what share are to face the picture's left."""
        self.items, self.mean, self.rng, self.cumulative = items, mean, rng, np.cumsum(odds) / odds.sum()
        self.face = _OVERSAMPLING * ref_frame.size
        self.side = NODE * math.ceil(1.2 * _OVERSAMPLING * max(ref_frame.width, ref_frame.height) / NODE)
        self.vanishing, self.facing_left, self.reshaping = vanishing, facing_left, reshaping
        self._shrunk: dict[int, Item] = {}

    def pick(self) -> Item:
        index = int(np.searchsorted(self.cumulative, self.rng.random()))
        if index not in self._shrunk:
            self._shrunk[index] = _at_most(self.items[index], 1.3 * self.face)
        return self._shrunk[index]

    def draw(self) -> Example:
        rng, item = self.rng, self.pick()
        image, shape, weights, yaw, labelled = item.image, item.shape, item.weights, item.yaw, item.visible
        if (yaw > 0) != (rng.random() < self.facing_left):
            (image, shape), weights, yaw = mirror(image, shape), weights[MIRRORED], -yaw
            labelled = None if labelled is None else labelled[MIRRORED]
        if (blink := rng.random()) < 0.2:
            image, shape = close_eyes(image, shape, 0.95 if blink < 0.04 else rng.uniform(-0.2, 0.7))
        image, shape = repose(image, shape, self.mean, self.face, self.side, rng, self.reshaping)
        if rng.random() < 0.1:
            scribble(image, shape + 0.08 * (shape - shape.mean(axis=0)), rng)
        cover = self._cover(image, shape)
        image = film(relight(image, rng), self.face, rng)
        if rng.random() < 0.05:  # at the frame's edge, which a crop repeats
            turns, edge = int(rng.integers(4)), int(self.side / 2 - self.face * rng.uniform(0.2, 0.55))
            np.rot90(image, turns)[:edge], np.rot90(cover, turns)[:edge] = np.rot90(image, turns)[edge], 255
        hidden = covered(cover, shape)
        facing = sigmoid(np.minimum(self.vanishing - yaw, self.vanishing[MIRRORED] + yaw) / 5)
        visible, sure = (facing, _ASSUMED) if labelled is None else (labelled, 1.0)
        return Example(image, shape, weights, np.where(hidden, 0, visible), np.where(hidden, 0.5, sure))

    def _cover(self, image: Image, shape: Shape) -> Image:
        """Put things in front of some faces, and return their mask."""
        rng, cover = self.rng, np.zeros_like(image)
        if rng.random() < 0.1:
            cover |= add_glasses(image, shape, rng)
        if (draw := rng.random()) < 0.24:
            centre = shape[rng.integers(len(shape))] + rng.normal(0, 0.15 * self.face, 2)
            cover |= occlude(image, centre, self.face * rng.uniform([0.04, 0.1], [0.25, 0.5]), self.pick().image, rng)
        elif draw < 0.32:
            cover |= add_fingers(image, shape, rng)
        elif draw < 0.39:
            cover |= add_mask(image, shape, self.pick().image, rng)
        return cover


def covered(mask: Image, shape: Shape) -> Floats:
    x, y = shape.round().astype(int).clip(0, np.subtract(mask.shape[::-1], 1)).T
    return mask[y, x] > 0


def batches(
    draw: Callable[[], Drawn], rng: np.random.Generator, steps: int, fresh: int = _FRESH
) -> Iterator[list[Drawn]]:
    pool = [draw() for _ in range(min(_POOL, fresh * steps))]
    while True:
        yield [pool[index] for index in rng.integers(len(pool), size=_BATCH)]
        pool = pool[fresh:] + [draw() for _ in range(fresh)]


def _at_most(item: Item, face: float) -> Item:
    if (zoom := face / size(item.shape)) >= 1:
        return item
    image = cv2.resize(item.image, None, fx=zoom, fy=zoom, interpolation=cv2.INTER_AREA)
    return item._replace(image=image, shape=(item.shape + 0.5) * zoom - 0.5, taught=None)


class Spread(NamedTuple):
    """How far off a start is, as standard deviations."""

    shift: float  # in face sizes
    turn: float  # radians, and the logarithm of scale
    modes: float  # as a share of each mode's own
    from_mean: float = 0.0  # the share of starts that are the mean shape, as after detection


def perturb(shapes: Floats, model: ShapeModel, spread: Spread, rng: np.random.Generator) -> Floats:
    """Wrong starts for (count, landmarks, 2) shapes: most near, some far."""
    count, mean = len(shapes), model.mean @ [1, 1j]
    points = shapes @ [1, 1j]
    shifts = points.mean(axis=1, keepdims=True)
    turns = (points @ mean.conj() / np.vdot(mean, mean))[:, None]
    reach = rng.uniform(0.15, 1.7, (count, 1))
    # Minor modes get more than their share, so that a network cannot learn to trust them.
    deviations = np.sqrt(model.variances) * np.linspace(1, 2.5, len(model.variances))
    bends = (rng.normal(0, spread.modes, (count, len(deviations))) * reach * deviations) @ model.components
    upright = np.where(rng.random((count, 1)) < spread.from_mean, mean, (points - shifts) / turns + bends.view(complex))
    turn, shift = rng.normal(size=(2, count, 2)).view(complex) * reach
    starts = (upright * np.exp(spread.turn * turn) + spread.shift * shift) * turns + shifts
    return starts.view(float).reshape(shapes.shape)
