"""dlib's HOG detector, on one small window round an upright, frontal face."""

import cmath
import pickle
import threading
from contextlib import suppress
from functools import cache
from typing import Any

import dlib
import numpy as np

from aamtrack.arrays import Image, Shape
from aamtrack.detection.verification import Detection
from aamtrack.errors import AamtrackError
from aamtrack.files import replacing
from aamtrack.geometry.face68 import turn_of
from aamtrack.geometry.shape import into_box
from aamtrack.kernels.crop import crop, shrink
from aamtrack.kernels.jit import cache_folder

_FACE, _SIDE = 72, 96  # pixels: the face, which just fills dlib's window, and the crop
_UPRIGHT = 0.2  # radians of roll
_FRONTAL = 0.35  # as `turn_of` measures: about 20 degrees of yaw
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


def hog_start(image: Image, pixel_aspect: float, face: Detection) -> Shape | None:
    """The face's shape in dlib's box, if dlib finds it."""
    if abs(cmath.phase(face.turn)) > _UPRIGHT or abs(turn_of(face.shape)) > _FRONTAL:
        return None
    scale = abs(face.turn) / _FACE
    corner = face.centre - scale * _SIDE / 2 * (1 + 1j)
    boxes = detector()(crop(image, complex(scale), corner, _SIDE, _SIDE, pixel_aspect).astype(np.uint8))
    if not boxes:
        return None
    box = boxes[0]
    centre = corner + scale * complex(box.dcenter().x, box.dcenter().y + _DROP * box.height())
    half = scale * _SCALE * box.height() / 2
    return into_box(face.shape, (centre.real - half, centre.imag - half, centre.real + half, centre.imag + half))
