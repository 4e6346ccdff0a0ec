"""Faces as tracking leaves them, with what the eye and expression networks should read there."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from aamtrack.arrays import Floats, Shape
from aamtrack.geometry.face68 import MIRRORED
from aamtrack.geometry.shape import size
from aamtrack.model.blendshapes import TWINS
from aamtrack.stages.descent import NetworkDescent
from aamtrack.stages.view import View
from aamtrack.training.augment import flipped
from aamtrack.training.face.corpus import Item, Taught
from aamtrack.training.face.degrade import add_glasses, film, relight
from aamtrack.training.face.faces import Spread, perturb
from aamtrack.training.face.reshape import mirror

_START = Spread(0.015, 0.03, 0.2)
_DEGRADED = 0.55  # the share of faces
_OVERLAP = 25, 40  # degrees of yaw at which either view may track a face


class Lesson(NamedTuple):
    view: View
    shape: Shape  # the network's own fit, since the labels would give the answer away
    taught: Taught  # in the view. What no teacher gave is NaN
    is_shut: bool  # people labelled both eyes so


def lessons(
    items: Sequence[Item], odds: Floats, frontal: Sequence[Any], turned: Sequence[Any], rng: np.random.Generator
) -> Callable[[], Lesson]:
    """`frontal` and `turned` are each a shape model and its tracking network."""
    views = [(model, NetworkDescent(model, network)) for model, network in (frontal, turned)]
    cumulative = np.cumsum(odds) / odds.sum()

    def draw() -> Lesson:
        item = items[int(np.searchsorted(cumulative, rng.random()))]
        image, shape, is_turned = item.image, item.shape, abs(item.yaw) > rng.uniform(*_OVERLAP)
        degraded = item.set != "poor"  # those were before their teacher saw them
        taught = item.taught or Taught.of(shape)
        if item.yaw < 0 if is_turned else rng.random() < 0.5:
            (image, shape), taught = mirror(image, shape), _mirrored(taught, image.shape[1])
        if degraded and rng.random() < 0.05 and add_glasses(glassed := image.copy(), shape, rng).max() == 0:
            image = glassed
        if degraded and rng.random() < _DEGRADED:
            image = film(relight(image, rng), size(shape), rng)
        model, descent = views[is_turned]
        start = perturb(shape[None], model, _START, rng)[0]
        view = View(image, descent.run(image, start), descent.ref_frame)
        gaze = complex(*taught.gaze[:2]) * abs(view.turn) / view.turn
        placed = view.to_reference(taught.shape), view.to_reference(taught.irises), np.array([gaze.real, gaze.imag])
        return Lesson(
            view,
            descent.move(view.patches, view.to_reference(view.shape)),
            Taught(*placed, taught.blendshapes),
            "shut_train" in item.source,
        )

    return draw


def _mirrored(taught: Taught, width: int) -> Taught:
    shape, irises = flipped(taught.shape[MIRRORED], width), flipped(taught.irises[::-1], width)
    return Taught(shape, irises, taught.gaze * [-1, 1, 1], taught.blendshapes[TWINS])
