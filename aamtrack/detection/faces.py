"""dlib's face detector, at a chosen face size."""

import pickle
import threading
from contextlib import suppress
from functools import cache
from typing import Any

import dlib
import numpy as np

from aamtrack.arrays import Image, Shape
from aamtrack.errors import AamtrackError
from aamtrack.files import replacing
from aamtrack.geometry.shape import Box, into_box
from aamtrack.kernels.crop import crop, shrink
from aamtrack.kernels.jit import cache_folder
from aamtrack.model.aam import Model

WINDOW = 72  # the smallest face, in pixels, that dlib's window reliably finds
_LEAST_SCORE = -0.3  # below dlib's own 0: the fit's confidence has the last word
_SCALE, _DROP = 0.95, 0.086  # the landmarks' box in dlib's: its size, and how much lower it sits
_local = threading.local()


@cache
def _serialised() -> bytes:
    """Building the detector takes a quarter of a command's start, so it is kept beside the compiled kernels."""
    folder = cache_folder(shrink)
    path = folder and folder / f"detector-{dlib.__version__}.pickle"
    if path and path.is_file():
        return path.read_bytes()
    built = pickle.dumps(dlib.get_frontal_face_detector())
    if path:
        with suppress(AamtrackError), replacing(path) as temporary:
            temporary.write_bytes(built)
    return built


def detector() -> Any:
    """This thread's own detector: one must not be shared."""
    if not hasattr(_local, "detector"):
        _local.detector = pickle.loads(_serialised())
    return _local.detector


def find_faces(image: Image, min_face: float = 50, pixel_aspect: float = 1.0, region: Box | None = None) -> list[Box]:
    """dlib's boxes round faces of about `min_face` pixels or more, best first. x is in units of pixel height."""
    frame = 0, 0, image.shape[1] * pixel_aspect, image.shape[0]
    left, top, right, bottom = region or frame
    scale = min_face / WINDOW
    width, height = round((right - left) / scale), round((bottom - top) / scale)
    if min(width, height) < WINDOW / 2:
        return []
    grey = crop(image, complex(scale), complex(left, top), width, height, pixel_aspect).astype(np.uint8)
    boxes, _, _ = detector().run(grey, 0, _LEAST_SCORE)
    return [
        (left + scale * box.left(), top + scale * box.top(), left + scale * box.right(), top + scale * box.bottom())
        for box in boxes
    ]


def shape_in(model: Model, box: Box) -> Shape:
    """The mean face, placed as faces sit in dlib's boxes."""
    left, top, right, bottom = box
    x, y, half = (left + right) / 2, (top + bottom) / 2 + _DROP * (bottom - top), _SCALE * (bottom - top) / 2
    return into_box(model.shape.mean, (x - half, y - half, x + half, y + half))
