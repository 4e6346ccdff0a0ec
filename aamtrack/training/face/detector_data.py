"""What the face detector learns from: the corpus's faces, more that only YuNet labelled, and scenery."""

from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np

from aamtrack.arrays import Floats, Image, Shape
from aamtrack.detection.verification import turn_reader
from aamtrack.geometry.face68 import MIRRORED
from aamtrack.geometry.shape import as_complex, as_points, size
from aamtrack.training.face.corpus import Item
from aamtrack.training.face.degrade import Random
from aamtrack.training.face.mosaics import Painter, portrait
from aamtrack.training.face.scenery import drawn_picture, piece, sample_pictures, without_faces
from aamtrack.training.face.teacher import model_labels

# How often each set is drawn. "rough" is the FairFace photos that the corpus leaves out, most of them turned or dim.
_SHARES = {"train": 9, "turned": 12, "fitted": 4, "profiles": 17, "clips": 2, "fairface": 25, "lfw": 9, "cfp": 3}
_SHARES |= {"shut": 3, "rough": 16}
_ROUGH_TRUST, _ROUGH_SCORE = 0.2, 0.7  # in a shape made from five points; YuNet's least score for it
_SCENERY = {"lfw": 6000, "train": 2000, "turned": 1300}  # photos
_PIECES, _DRAWINGS, _PIECE = 1000, 1000, (224, 224)


def painter_for(data: Path, items: list[Item], unseen: list[Item], seed: int, length: float = 1.0) -> Painter:
    """It shows the faces of `items`, and none of `unseen`. A `length` under 1 takes less scenery."""
    rng = np.random.default_rng(seed)
    frontal = [item.shape for item in items if abs(item.yaw) < 15]
    reader = turn_reader(np.mean([(shape - shape.mean(axis=0)) / size(shape) for shape in frontal], axis=0))
    portraits = [portrait(item.image, item.shape, reader, min(1.3 * item.weights.mean(), 1), rng) for item in items]
    used = {item.path for item in items + unseen}
    rough = _rough_faces(data, used, [item.shape for item in items if item.set in ("turned", "profiles")])
    portraits += [portrait(grey, shape, reader, _ROUGH_TRUST, rng) for grey, shape in rough]
    names = [item.set for item in items] + ["rough"] * (len(portraits) - len(items))
    odds = np.array([1 + abs(item.yaw) / 20 for item in items] + [1] * (len(portraits) - len(items)))
    for name in set(names):
        chosen = np.array(names) == name
        odds[chosen] *= _SHARES[name] / odds[chosen].sum()
    return Painter(portraits, odds, list(scenery_of(data, rng, min(length, 1))), np.array(MIRRORED), seed)


def _rough_faces(data: Path, used: set[str], examples: list[Shape]) -> Iterator[tuple[Image, Shape]]:
    """Each gets the mean of the `examples` that fit YuNet's five points best."""
    shapes = as_complex(np.array(examples))
    shapes = np.vstack([shapes, -shapes[:, MIRRORED].conj()])
    shapes -= _five(shapes).mean(axis=1, keepdims=True)
    shapes /= np.linalg.norm(_five(shapes), axis=1, keepdims=True)
    labels, fives = model_labels(data, "fairface"), _five(shapes).conj()
    for path, box in zip(labels["path"], labels["boxes"][:, 0], strict=True):
        if path not in used and box[14] > _ROUGH_SCORE:
            points = as_complex(box[4:14].reshape(5, 2))
            turns = fives @ (points - points.mean())
            best = np.argsort(-abs(turns))[:8]
            yield _grey(data / path), as_points(turns[best] @ shapes[best] / len(best) + points.mean())


def _five(shapes: Floats) -> Floats:
    """The eyes, the nose's tip and the mouth's corners."""
    return np.c_[shapes[:, 36:48].reshape(-1, 2, 6).mean(axis=2), shapes[:, [30, 48, 54]]]


def scenery_of(data: Path, rng: Random, share: float) -> Iterator[Image]:
    samples = sample_pictures()
    yield from (piece(samples, _PIECE, rng) for _ in range(int(share * _PIECES) + 1))
    yield from (drawn_picture(samples, rng) for _ in range(int(share * _DRAWINGS) + 1))
    for name, count in _SCENERY.items():
        labels = model_labels(data, name)
        for index in rng.permutation(len(labels["path"]))[: int(share * count)]:
            boxes = labels["boxes"][index]
            if 0 < len(found := boxes[np.isfinite(boxes[:, 0]), :4]) < len(boxes):  # a full list may leave faces out
                yield without_faces(_grey(data / labels["path"][index]), found, samples, rng)


def _grey(path: Path) -> Image:
    return np.asarray(cv2.imread(str(path), cv2.IMREAD_GRAYSCALE))
