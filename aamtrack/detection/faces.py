"""dlib's face detector, at a chosen face size."""

import pickle
import threading
from functools import cache
from typing import Any

import cv2
import dlib
import numpy as np

from aamtrack.arrays import Image, Shape
from aamtrack.model.aam import Model
from aamtrack.model.shape import Box, into_box

WINDOW = 72  # the smallest face, in pixels, that dlib's window reliably finds
_LEAST_SCORE = -0.3  # below dlib's own 0: the fit's confidence has the last word
_SCALE, _DROP = 0.95, 0.086  # the landmarks' box in dlib's: its size, and how much lower it sits
_local = threading.local()


@cache
def _serialised() -> bytes:
    """Building the detector takes a hundred times as long as copying it."""
    return pickle.dumps(dlib.get_frontal_face_detector())


def detector() -> Any:
    """This thread's own detector: one must not be shared."""
    if not hasattr(_local, "detector"):
        _local.detector = pickle.loads(_serialised())
    return _local.detector


def find_faces(image: Image, min_face: float = 50, pixel_aspect: float = 1.0) -> list[Box]:
    """dlib's boxes round faces of about `min_face` pixels or more, best first. Their x is column * pixel_aspect."""
    grey = image if image.ndim == 2 else cv2.cvtColor(image, cv2.COLOR_BGR2GRAY)
    zoom = WINDOW / min_face
    width, height = max(round(grey.shape[1] * zoom * pixel_aspect), 1), max(round(grey.shape[0] * zoom), 1)
    resized = cv2.resize(grey, (width, height), interpolation=cv2.INTER_AREA if zoom < 0.6 else cv2.INTER_LINEAR)
    return [(left / zoom, top / zoom, right / zoom, bottom / zoom) for left, top, right, bottom in detect(resized)]


def detect(grey: Image) -> list[Box]:
    boxes, _, _ = detector().run(np.ascontiguousarray(grey), 0, _LEAST_SCORE)
    return [(box.left(), box.top(), box.right(), box.bottom()) for box in boxes]


def shape_in(model: Model, box: Box) -> Shape:
    """The mean face, placed as faces sit in dlib's boxes."""
    left, top, right, bottom = box
    x, y, half = (left + right) / 2, (top + bottom) / 2 + _DROP * (bottom - top), _SCALE * (bottom - top) / 2
    return into_box(model.shape.mean, (x - half, y - half, x + half, y + half))
