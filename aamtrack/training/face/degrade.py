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
    height, width = (max(int(side * rng.uniform(0.1, 0.5)), 2) for side in cover.shape)
    top, left = rng.integers(np.subtract(cover.shape, (height, width)) + 1)
    # Upside down, so that a piece of another face is no face.
    cv2.copyTo(cv2.resize(cover[top : top + height, left : left + width][::-1], image.shape[::-1]), mask, image)
    return mask


def add_glasses(image: Image, shape: Shape, rng: Random) -> None:
    face, framed = size(shape), image.copy()
    axes, drop = face * rng.uniform([0.3, 0.17], [0.42, 0.33]), face * rng.uniform(-0.01, 0.05)
    shade, thickness = int(rng.choice([10, 40, 200], p=[0.5, 0.3, 0.2])), max(1, round(face * rng.uniform(0, 0.03)))
    centres = shape[36:48].reshape(2, 6, 2).mean(axis=1) + np.array([face * rng.normal(0, 0.02), drop])
    tinted = rng.random() < 0.25
    for centre, temple in zip(centres, shape[[0, 16]], strict=True):
        cv2.ellipse(framed, (tuple(centre), tuple(axes), 0), shade, -1 if tinted else thickness, cv2.LINE_AA)
        hinge = centre + np.array([np.sign(temple[0] - centre[0]) * axes[0] / 2, 0])
        cv2.line(framed, hinge.astype(int), temple.astype(int), shade, thickness, cv2.LINE_AA)
    opacity = rng.uniform(0.5, 1)
    cv2.addWeighted(framed, opacity, image, 1 - opacity, 0, image)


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
