"""Pictures without faces, for the detector to refuse."""

import string

import cv2
import numpy as np
from skimage import data

from aamtrack.arrays import Floats, Image
from aamtrack.training.face.degrade import Random

# scikit-image's bundled samples that show nobody.
_SAMPLES = "brick cat checkerboard clock coffee coins grass gravel horse hubble_deep_field immunohistochemistry"
_MORE_SAMPLES = "logo moon page retina rocket text"
_SIDE = 192


def sample_pictures() -> list[Image]:
    pictures = [getattr(data, name)() for name in f"{_SAMPLES} {_MORE_SAMPLES}".split()]
    greys = [np.atleast_3d(p)[:, :, :3].mean(axis=2) for p in [*pictures, data.stereo_motorcycle()[0]]]
    return [(grey * (255 / grey.max())).astype(np.uint8) for grey in greys]


def drawn_picture(textures: list[Image], rng: Random) -> Image:
    """Overlapping ellipses, boxes, lines and words, some of them filled with textures."""
    picture = np.full((_SIDE, _SIDE), rng.integers(256), np.uint8)
    kinds, scale = rng.dirichlet([0.5] * 4), rng.uniform(4, 25)
    for kind in rng.choice(4, rng.integers(10, 150), p=kinds):
        mask, (x, y) = np.zeros_like(picture), rng.integers(-10, _SIDE, size=2).tolist()
        width, height = (1 + rng.exponential(scale, 2)).astype(int).tolist()
        thickness = int(rng.choice([-1, -1, 1, 2, 3]))
        if kind == 0:
            cv2.ellipse(mask, (x, y), (width, height), rng.uniform(0, 180), 0, 360, 255, thickness)
        elif kind == 1:
            cv2.rectangle(mask, (x, y), (x + 2 * width, y + 2 * height), 255, thickness)
        elif kind == 2:
            cv2.line(mask, (x, y), rng.integers(_SIDE, size=2).tolist(), 255, 1 + width // 4)
        else:
            word = "".join(rng.choice(list(string.ascii_letters + string.digits), rng.integers(1, 12)))
            cv2.putText(mask, word, (x, y), int(rng.integers(8)), 0.3 + scale / 20, 255, abs(thickness))
        textured = rng.random() < 0.2
        fill = piece(textures, picture.shape, rng) if textured else np.full_like(picture, rng.integers(256))
        cv2.copyTo(fill, mask, picture)
    return cv2.GaussianBlur(picture, (0, 0), rng.uniform(0.5, 1.5))


def without_faces(grey: Image, boxes: Floats, textures: list[Image], rng: Random) -> Image:
    """A copy with a texture over each (left, top, width, height) box."""
    mask = np.zeros_like(grey)
    for left, top, width, height in boxes.tolist():
        cv2.ellipse(mask, ((left + width / 2, top + height / 2), (1.25 * width, 1.15 * height), 0), 255, -1)
    return cv2.copyTo(piece(textures, grey.shape, rng), mask, grey.copy())


def piece(pictures: list[Image], shape: tuple[int, ...], rng: Random) -> Image:
    """A random square of one of the pictures, resized."""
    picture = pictures[rng.integers(len(pictures))]
    side = int(min(picture.shape) * rng.uniform(0.1, 0.8))
    top, left = rng.integers(np.subtract(picture.shape, side))
    return cv2.resize(picture[top : top + side, left : left + side], shape[::-1])
