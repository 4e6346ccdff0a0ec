"""Geometric augmentation: new poses, proportions and closed eyes, with the landmarks carried along."""

from functools import cache

import cv2
import numpy as np

from aamtrack.arrays import Floats, Image, Shape
from aamtrack.geometry.scheme import FACE68
from aamtrack.geometry.warp import grid
from aamtrack.kernels.geometry import similarity
from aamtrack.kernels.jit import kernel
from aamtrack.kernels.sampling import sample
from aamtrack.training.augment import mirrored

NODE = 8  # pixels between the nodes of a warp's grid
_NOSE_TIP = 30


def mirror(image: Image, shape: Shape) -> tuple[Image, Shape]:
    return mirrored(image, shape, FACE68.mirror)


def close_eyes(image: Image, shape: Shape, closure: float) -> tuple[Image, Shape]:
    """Stretch the skin of the upper lids over this share of the eyes. The face must be roughly upright."""
    image, shape = image.copy(), shape.copy()
    for first in (36, 42):
        eye = shape[first : first + 6]
        upper, lower, span = eye[[0, 1, 2, 3]], eye[[0, 5, 4, 3]], eye[3, 0] - eye[0, 0]
        left, top = np.floor(eye.min(axis=0) - [0, 0.4 * span]).astype(int)
        right, bottom = np.ceil(eye.max(axis=0)).astype(int) + 1
        if span < 4 or min(left, top) < 0 or right > image.shape[1] or bottom > image.shape[0]:
            continue
        y = np.arange(top, bottom, dtype=np.float32)[:, None]
        x = np.arange(left, right, dtype=np.float32)[None].repeat(len(y), axis=0)
        lid, floor = (np.interp(x[0], *line.T) for line in (upper, lower))
        drop = closure * np.maximum(floor - lid, 0)
        lashes = 0.07 * span
        skin = np.clip((y - lid + 0.35 * span) / np.maximum(0.35 * span + drop - lashes, 1), 0, 1)
        eyeball = np.clip((floor - y) / np.maximum(floor - lid - drop, 1e-3), 0, 1)
        image[top:bottom, left:right] = cv2.remap(
            image, x, (y - drop * skin * eyeball).astype(np.float32), cv2.INTER_LINEAR
        )
        eye[1:3] += closure * (eye[[5, 4]] - eye[1:3]) * [0, 1]
    return image, shape


def repose(
    image: Image, shape: Shape, mean: Shape, face: float, side: int, rng: np.random.Generator, strength: float = 1.0
) -> tuple[Image, Shape]:
    """The face, about `face` pixels in size, turned and stretched, in a square of `side` (a multiple of NODE)."""
    turn, shift = similarity(mean, shape)
    upright = (shape @ [1, 1j] - shift) / turn
    nodes = _nodes(side, face)
    # Turning a head moves each point by its depth: a dome, with the nose standing out of it.
    nose = upright[_NOSE_TIP]
    swing = complex(*rng.normal(0, strength, 2) * [0.075, 0.05])
    dome = np.exp(-((abs(nodes - swing - 0.4 * nose) / 0.46) ** 2.5))
    bump = np.exp(-((abs(nodes - 1.3 * swing - nose) / 0.14) ** 2))
    wobble = cv2.resize(rng.normal(0, 0.016 * strength, (7, 7, 2)), (side // NODE,) * 2, interpolation=cv2.INTER_CUBIC)
    stretch = complex(*rng.normal(0, 0.035 * strength, 2))
    origins = nodes + stretch * nodes.conj() - swing * (dome + 0.3 * bump) + wobble.reshape(-1, 2) @ [1, 1j]

    field = (origins - nodes).astype(np.complex64).view(np.float32).reshape(side // NODE, -1, 2) * np.float32(face)
    moved = _carried(upright.view(float).reshape(-1, 2) * face + (side - 1) / 2, field)
    lookup = (origins * turn + shift).astype(np.complex64).view(np.float32).reshape(field.shape)
    lookup = cv2.resize(lookup, (side, side))
    return cv2.remap(image, lookup, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE), moved  # type: ignore[call-overload]


@kernel
def _carried(points: Shape, field: Floats) -> Shape:
    """Where a warp takes the points: they go the opposite way to the pixels' lookup."""
    moved, centre = points.copy(), np.zeros((1, 2))
    for _ in range(14):
        step = points - sample(field, NODE, moved, centre)
        step -= moved
        step *= 0.7
        moved += step
    return moved


@cache
def _nodes(side: int, face: float) -> Floats:
    return grid(side // NODE, side // NODE, NODE / face) @ [1, 1j]
