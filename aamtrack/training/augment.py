"""Harder versions of a user's grey training images."""

import cv2
import numpy as np

from aamtrack.arrays import Image, Shape

Random = np.random.Generator


def degraded(image: Image, shape: Shape, rng: Random) -> Image:
    """Under other light, and through a worse camera."""
    light = np.exp(rng.normal(rng.uniform(-0.7, 0), rng.uniform(0, 0.25), (4, 4))).astype(np.float32)
    curve = (255 * np.linspace(0, 1, 256) ** np.exp(rng.normal(0, 0.3))).astype(np.float32)
    seen = cv2.LUT(image, curve) * cv2.resize(light, image.shape[::-1])
    seen = cv2.GaussianBlur(seen, (0, 0), 0.1 + rng.uniform(0, 0.012) * float(np.hypot(*np.ptp(shape, axis=0))))
    seen += rng.standard_normal(image.shape, np.float32) * np.float32(rng.exponential(1.5))
    return seen.clip(0, 255).astype(np.uint8)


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
