"""Photometric augmentation: what real cameras, light and hands do to a face."""

from functools import cache

import cv2
import numpy as np

from aamtrack.arrays import Floats, Image, Shape
from aamtrack.geometry.shape import size

Random = np.random.Generator
_LEVELS = np.linspace(0, 1, 256)


def occlude(image: Image, centre: Floats, radii: Floats, cover: Image, rng: Random) -> Image:
    """Paste an ellipse of a random part of `cover`, and return its mask."""
    mask = np.zeros_like(image)
    cv2.ellipse(mask, (tuple(centre), tuple(2 * radii), rng.uniform(0, 180)), 255, -1)
    cv2.copyTo(_scrap(cover, image, rng), mask, image)
    return mask


def add_glasses(image: Image, shape: Shape, rng: Random) -> Image:
    """Draw spectacles or sunglasses, and return the mask of what they hide."""
    face, framed, lenses = size(shape), image.copy(), np.zeros_like(image)
    axes, drop = face * rng.uniform([0.3, 0.17], [0.42, 0.33]), face * rng.uniform(-0.01, 0.05)
    shade, thickness = int(rng.choice([10, 40, 200], p=[0.5, 0.3, 0.2])), max(1, round(face * rng.uniform(0, 0.03)))
    eyes, tinted, opacity = shape[36:48].reshape(2, 6, 2), rng.random() < 0.3, min(rng.uniform(0.5, 1.2), 1)
    centres = eyes.mean(axis=1) + np.array([face * rng.normal(0, 0.02), drop])
    for eye, centre, temple in zip(eyes, centres, shape[[0, 16]], strict=True):
        width = axes[0] * np.clip(np.ptp(eye[:, 0]) / (0.17 * face), 0.3, 1)  # a turned lens is narrow
        lens = tuple(centre), (width, axes[1]), 0
        cv2.ellipse(framed, lens, shade, -1 if tinted else thickness, cv2.LINE_AA)
        cv2.ellipse(lenses, lens, 255 * (tinted and opacity > 0.88), -1)
        hinge = centre + np.array([np.sign(temple[0] - centre[0]) * width / 2, 0])
        cv2.line(framed, hinge.astype(int), temple.astype(int), shade, thickness, cv2.LINE_AA)
    cv2.addWeighted(framed, opacity, image, 1 - opacity, 0, image)
    return lenses


def add_mask(image: Image, shape: Shape, cover: Image, rng: Random) -> Image:
    """Draw a plain, pleated or patterned face mask, and return where it is."""
    face, first = size(shape), int(rng.integers(1, 4))
    top = shape[28] + (shape[33] - shape[28]) * rng.uniform(0, 0.75)
    outline = np.vstack([shape[first : 17 - first], top, shape[[30, 33, 57]]])
    outline += (outline - outline.mean(axis=0)) * rng.uniform(0, 0.1) + rng.normal(0, 0.008 * face, outline.shape)
    mask = cv2.fillConvexPoly(np.zeros_like(image), cv2.convexHull(outline.astype(np.int32)), 255)
    y, x = np.ogrid[: image.shape[0], : image.shape[1]]
    along = (y + rng.normal(0, 0.2) * x + rng.uniform(-0.3, 0.6) * (x - top[0]) ** 2 / -face) / face
    pleats = rng.exponential(7) * np.sin(along.astype(np.float32) * np.float32(rng.uniform(15, 80)))
    cloth = _shading(image, rng.uniform(15, 245), rng) + pleats
    if rng.random() < 0.4:
        cloth += rng.random() * (_scrap(cover, image, rng) - cloth)
    if rng.random() < 0.6:
        straps = np.array([shape[[first, 0]], shape[[16 - first, 16]]], np.int32)
        cv2.polylines(image, list(straps), False, int(rng.integers(256)), 1, cv2.LINE_AA)
    cv2.copyTo(cloth.clip(0, 255).astype(np.uint8), mask, image)
    return mask


def add_fingers(image: Image, shape: Shape, rng: Random) -> Image:
    """Draw one to four fingers in the face's own shade, most often over the mouth, and return their mask."""
    face, mask, creases = size(shape), np.zeros_like(image), np.zeros_like(image)
    tip = complex(*shape[rng.integers(48, 68) if rng.random() < 0.6 else rng.integers(68)])
    away, width = np.exp(1j * rng.normal(np.pi / 2, 1.1)), face * rng.uniform(0.1, 0.16)
    count = rng.choice([1, 2, 3, 4], p=[0.3, 0.1, 0.2, 0.4])
    for place in np.arange(count) - (count - 1) / 2:
        start = tip + away * (1j * place * width - face * rng.uniform(0.1, 0.35))
        end = start + 2 * face * away * np.exp(1j * rng.normal(0, 0.05))
        ends = (round(start.real), round(start.imag)), (round(end.real), round(end.imag))
        cv2.line(mask, *ends, 255, round(1.1 * width))
        cv2.line(creases, *ends, 0, round(1.2 * width))
        cv2.line(creases, *ends, 255, round(0.8 * width))
    x, y = shape[29].astype(int).clip(3, np.subtract(image.shape[::-1], 4))
    skin = _shading(image, image[y - 3 : y + 4, x - 3 : x + 4].mean() * rng.uniform(0.75, 1.25), rng)
    skin *= 1 - rng.uniform(0.2, 0.8) * (1 - cv2.GaussianBlur(creases, (0, 0), 0.15 * width) / np.float32(255))
    cv2.copyTo(skin.clip(0, 255).astype(np.uint8), mask, image)
    return mask


def _shading(image: Image, shade: float, rng: Random) -> Floats:
    nodes = shade * np.exp(rng.normal(0, rng.uniform(0, 0.2), (rng.integers(4, 14),) * 2))
    return cv2.resize(nodes.astype(np.float32), image.shape[::-1], interpolation=cv2.INTER_CUBIC)


def _scrap(cover: Image, image: Image, rng: Random) -> Image:
    """A random part of `cover` at the size of `image`. It is upside down, so that a piece of a face is no face."""
    height, width = (max(int(side * rng.uniform(0.1, 0.5)), 2) for side in cover.shape)
    top, left = rng.integers(np.subtract(cover.shape, (height, width)) + 1)
    return cv2.resize(cover[top : top + height, left : left + width][::-1], image.shape[::-1])


def scribble(image: Image, spared: Shape, rng: Random) -> None:
    """Draw sharp clutter, as on shelves and whiteboards, everywhere but on the face."""
    drawn = np.full_like(image, rng.integers(256)) if rng.random() < 0.4 else image.copy()
    for _ in range(rng.integers(5, 60)):
        points = rng.integers(len(image), size=2) + rng.normal(0, rng.uniform(2, 20), (rng.integers(2, 6), 2))
        shade, thickness = int(rng.integers(256)), int(rng.integers(1, 4))
        if rng.random() < 0.3:
            cv2.rectangle(drawn, points[0].astype(int), points[1].astype(int), shade, rng.choice([-1, thickness]))
        else:
            cv2.polylines(drawn, [points.astype(np.int32)], False, shade, thickness, cv2.LINE_AA)
    outside = cv2.fillConvexPoly(np.ones_like(image), cv2.convexHull(spared.astype(np.int32)), 0)
    cv2.copyTo(drawn, outside, image)


def relight(image: Image, rng: Random) -> Image:
    curve = 255 * _LEVELS ** np.exp(rng.normal(0, 0.35))
    light = np.exp(rng.normal(0, rng.uniform(0, 0.45), (rng.integers(3, 9),) * 2)).astype(np.float32)
    if rng.random() < 0.25:
        light *= rng.uniform(0.12, 0.6)
    field = cv2.resize(light * np.float32(rng.uniform(0.7, 1.05)), image.shape[::-1])
    return cv2.multiply(cv2.LUT(image, curve.astype(np.float32)), field, dtype=cv2.CV_8U)


def film(image: Image, face: float, rng: Random) -> Image:
    """Blur, low resolution, noise and compression, for a face of `face` pixels."""
    shape, draw = image.shape[::-1], rng.random()
    if draw < 0.12:
        image = cv2.GaussianBlur(image, (0, 0), face * rng.uniform(0.005, 0.018))
    elif draw < 0.24:
        streak, half = np.zeros((9, 9), np.float32), np.clip(rng.normal(0, 0.025 * face, 2), -4, 4).round().astype(int)
        cv2.line(streak, 4 - half, 4 + half, 1)
        image = cv2.filter2D(image, -1, streak / streak.sum())
    shrink = min(np.exp(rng.uniform(np.log(36), np.log(110))) / face, 1) if rng.random() < 0.42 else 1
    if shrink < 1:
        image = cv2.resize(cv2.GaussianBlur(image, (0, 0), 0.35 / shrink), [round(side * shrink) for side in shape])
    if rng.random() < 0.5:
        top, left = rng.integers(256, size=2)
        grain = _grain()[top : top + image.shape[0], left : left + image.shape[1]]
        image = cv2.addWeighted(image, 1, grain, rng.exponential(2) / 32, 0, dtype=cv2.CV_8U)
    if rng.random() < 0.2:
        packed = cv2.imencode(".jpg", image, [cv2.IMWRITE_JPEG_QUALITY, int(rng.integers(20, 70))])[1]
        image = np.asarray(cv2.imdecode(packed, cv2.IMREAD_GRAYSCALE))
    return cv2.resize(image, shape) if shrink < 1 else image


@cache
def _grain() -> Floats:
    """Normal noise of deviation 32."""
    return np.random.default_rng(0).normal(0, 32, (768, 768)).clip(-127, 127).astype(np.int8)
