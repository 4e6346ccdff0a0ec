"""A patterned tile with a notch, under warps that are known exactly."""

from dataclasses import replace
from functools import cache

import cv2
import numpy as np

import aamtrack
from aamtrack.datasets import load_dataset
from aamtrack.progress import silent
from aamtrack.training.family import train_fitting
from aamtrack.training.recipe import make_recipe

SIDE = 160
# In order round the outline, which is concave.
OUTLINE = np.array(
    [
        (-40, -36),
        (-14, -38),
        (0, -8),
        (14, -38),
        (40, -36),
        (43, 0),
        (40, 36),
        (14, 39),
        (-14, 39),
        (-40, 36),
        (-43, 0),
    ],
    float,
)
SMALL = {"diagonal": 100, "scales": (0.5, 1.0)}


@cache
def _patterns():
    rng = np.random.default_rng(0)
    patterns = [cv2.resize(rng.normal(size=(16, 16)), (SIDE, SIDE), interpolation=cv2.INTER_CUBIC) for _ in range(5)]
    mask = cv2.fillPoly(np.zeros((SIDE, SIDE)), [(OUTLINE + SIDE / 2).astype(np.int32)], 1.0)
    return np.array(patterns), cv2.GaussianBlur(mask, None, 1)


def tile(seed):
    """An image and its landmarks: stretched, bent twice, then scaled, turned and moved."""
    rng = np.random.default_rng(seed)
    stretch, bend, sway = rng.uniform(-1, 1, 3) * (0.15, 0.004, 0.004)
    turn = np.exp(complex(*rng.uniform(-0.15, 0.15, 2)))
    shift = complex(*(SIDE / 2 + rng.uniform(-6, 6, 2)))

    x, y = OUTLINE.T * [[1 + stretch], [1]]
    y = y + bend * x**2
    points = turn * (x + sway * y**2 + 1j * y) + shift

    rows, columns = np.indices((SIDE, SIDE))
    back = (columns + 1j * rows - shift) / turn
    x = back.real - sway * back.imag**2
    maps = [np.float32(axis + SIDE / 2) for axis in (x / (1 + stretch), back.imag - bend * x**2)]
    patterns, mask = _patterns()
    surface = 50 + mask * (110 + np.tensordot([30, *rng.normal(0, 4, 4)], patterns, 1))
    image = cv2.remap(surface, *maps, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE) * rng.uniform(0.8, 1.1)
    return (image + rng.normal(0, 1, image.shape)).clip(0, 255).astype(np.uint8), np.c_[points.real, points.imag]


def tiles(count=10, first=0):
    return [tile(seed) for seed in range(first, first + count)]


@cache
def trained_whole(**settings):
    return aamtrack.train(tiles(), **SMALL | settings)


@cache
def trained(**settings):
    """It borrows the patch model's detector and confidence, which take the longest to learn."""
    patch = trained_whole(kind="patch")
    if settings == {"kind": "patch"}:
        return patch
    recipe = make_recipe(**SMALL | settings).for_landmarks(len(OUTLINE))
    model = train_fitting(load_dataset(tiles()), recipe, np.random.default_rng(0), silent)
    return replace(model, detector=patch.detector, confidence=patch.confidence, texture=patch.texture)


def write(folder, count=10):
    folder.mkdir()
    for index, (image, shape) in enumerate(tiles(count)):
        cv2.imwrite(str(folder / f"{index}.png"), image)
        np.savetxt(folder / f"{index}.pts", shape + 1, header="{", footer="}", comments="")
    return folder
