"""An endless supply of augmented faces, and of wrong shapes to start from."""

import math
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple, TypeVar

import cv2
import numpy as np

from aamtrack.arrays import Floats, Image, Shape
from aamtrack.geometry.reference_frame import ReferenceFrame
from aamtrack.geometry.shape import ShapeModel, size
from aamtrack.training.face.degrade import add_glasses, film, occlude, relight
from aamtrack.training.face.reshape import NODE, close_eyes, mirror, repose

Example = tuple[Image, Shape]  # grey
Drawn = TypeVar("Drawn")
_BATCH, _POOL = 64, 2048
_FRESH = 16  # new faces a batch: making one costs more than learning from it, so each serves several times
_OVERSAMPLING = 1.2  # faces are made larger than the canvas, since cropping blurs them once more


class Faces:
    def __init__(
        self,
        examples: Sequence[Example],
        odds: Floats,
        mean: Shape,
        canvas: ReferenceFrame,
        rng: np.random.Generator,
        reshaping: float = 1.0,
    ) -> None:
        """`odds` says how often each example is drawn."""
        self.mean, self.rng, self.cumulative = mean, rng, np.cumsum(odds) / odds.sum()
        self.face = _OVERSAMPLING * canvas.size
        self.side = NODE * math.ceil(1.2 * _OVERSAMPLING * canvas.width / NODE)
        self.examples = [_at_most(image, shape, 1.3 * self.face) for image, shape in examples]
        self.reshaping = reshaping

    def pick(self) -> Example:
        return self.examples[np.searchsorted(self.cumulative, self.rng.random())]

    def draw(self) -> Example:
        rng = self.rng
        image, shape = self.pick()
        if rng.random() < 0.5:
            image, shape = mirror(image, shape)
        if (blink := rng.random()) < 0.2:
            image, shape = close_eyes(image, shape, 0.95 if blink < 0.04 else rng.uniform(-0.2, 0.7))
        image, shape = repose(image, shape, self.mean, self.face, self.side, rng, self.reshaping)
        if rng.random() < 0.1:
            add_glasses(image, shape, rng)
        if rng.random() < 0.35:
            centre = shape[rng.integers(len(shape))] + rng.normal(0, 0.15 * self.face, 2)
            occlude(image, centre, self.face * rng.uniform([0.04, 0.1], [0.25, 0.5]), self.pick()[0], rng)
        image = film(relight(image, rng), self.face, rng)
        if rng.random() < 0.05:  # at the frame's edge, which a crop repeats
            rows = np.rot90(image, int(rng.integers(4)))
            edge = int(self.side / 2 - self.face * rng.uniform(0.2, 0.55))
            rows[:edge] = rows[edge]
        return image, shape


def batches(draw: Callable[[], Drawn], rng: np.random.Generator) -> Iterator[list[Drawn]]:
    pool = [draw() for _ in range(_POOL)]
    while True:
        yield [pool[index] for index in rng.integers(_POOL, size=_BATCH)]
        pool = pool[_FRESH:] + [draw() for _ in range(_FRESH)]


def _at_most(image: Image, shape: Shape, face: float) -> Example:
    zoom = face / size(shape)
    if zoom >= 1:
        return image, shape
    return cv2.resize(image, None, fx=zoom, fy=zoom, interpolation=cv2.INTER_AREA), (shape + 0.5) * zoom - 0.5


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
