"""Harder versions of a user's grey training images."""

from collections.abc import Sequence

import cv2
import numpy as np

from aamtrack.arrays import Floats, Image, Shape

Random = np.random.Generator
_BENDING = 0.09  # in the object's radii


def degraded(image: Image, shape: Shape, rng: Random) -> Image:
    """Under other light, and through a worse camera."""
    light = np.exp(rng.normal(rng.uniform(-0.7, 0), rng.uniform(0, 0.25), (4, 4))).astype(np.float32)
    curve = (255 * np.linspace(0, 1, 256) ** np.exp(rng.normal(0, 0.3))).astype(np.float32)
    seen: Floats = cv2.LUT(image, curve) * cv2.resize(light, image.shape[::-1])
    seen = cv2.GaussianBlur(seen, (0, 0), 0.1 + rng.uniform(0, 0.012) * float(np.hypot(*np.ptp(shape, axis=0))))
    noise = rng.standard_normal(image.shape, np.float32) * np.float32(rng.exponential(1.5))
    return (seen + noise).clip(0, 255).astype(np.uint8)


def clutter(image: Image, rng: Random) -> Image:
    """The image's own pieces shuffled and turned, random blotches, or random boxes and lines."""
    (height, width), draw = image.shape, rng.random()
    if draw < 0.25:
        blotches = rng.normal(128, rng.uniform(1, 50), (rng.integers(3, 60),) * 2).clip(0, 255).astype(np.uint8)
        return cv2.resize(blotches, (width, height), interpolation=cv2.INTER_CUBIC)
    if draw < 0.5:
        drawn = np.full_like(image, rng.integers(256))
        for _ in range(max(image.size // 1500, 10)):
            corners = rng.uniform(0, (width, height)) + rng.normal(0, rng.uniform(5, 50), (rng.integers(2, 5), 2))
            cv2.fillPoly(drawn, [corners.astype(np.int32)], int(rng.integers(256)), cv2.LINE_AA)
        return drawn
    side = 24
    rows, columns = max(height // side, 3), max(width // side, 3)
    tiles = cv2.resize(image, (side * columns, side * rows)).reshape(rows, side, columns, side).swapaxes(1, 2)
    tiles = np.array([np.rot90(tile, int(rng.integers(4))) for tile in rng.permutation(tiles.reshape(-1, side, side))])
    return cv2.resize(tiles.reshape(rows, columns, side, side).swapaxes(1, 2).reshape(side * rows, -1), (width, height))


def bent(image: Image, shape: Shape, rng: Random) -> tuple[Image, Shape]:
    """Under a random smooth warp, as a body bends and stretches."""
    centre, radius = (shape.min(axis=0) + shape.max(axis=0)) / 2, np.hypot(*np.ptp(shape, axis=0)) / 2
    weights = radius * _BENDING * rng.standard_normal((5, 2))

    def flow(points: Shape) -> Shape:
        x, y = np.moveaxis(2 * np.tanh((points - centre) / (2 * radius)), -1, 0)
        return np.stack([x, y, x * x, x * y, y * y], axis=-1) @ weights

    height, width = image.shape[:2]
    rows, columns = np.indices((height // 8 + 1, width // 8 + 1)) + 0.5
    coarse = flow(np.dstack([columns * width / columns.shape[1], rows * height / len(rows)]) - 0.5).astype(np.float32)
    source = cv2.resize(coarse, (width, height)) + np.indices((width, height), np.float32).T
    moved = shape
    for _ in range(12):  # the warp's inverse, by fixed-point iteration
        moved = shape - flow(moved)
    return cv2.remap(image, source[:, :, 0], source[:, :, 1], cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE), moved


def mirrored(image: Image, shape: Shape, twins: Sequence[int]) -> tuple[Image, Shape]:
    return cv2.flip(image, 1), flipped(shape[list(twins)], image.shape[1])


def flipped(points: Shape, width: int) -> Shape:
    """Where the points lie in the mirror image of a picture this wide."""
    return points * (-1, 1) + (width - 1, 0)


def varied(image: Image, shape: Shape, twins: Sequence[int], rng: Random) -> tuple[Image, Shape]:
    """Half of the time bent and, if the landmarks have mirror twins, half of the time mirrored."""
    if twins and rng.random() < 0.5:
        image, shape = mirrored(image, shape, twins)
    return bent(image, shape, rng) if rng.random() < 0.5 else (image, shape)
