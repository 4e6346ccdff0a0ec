"""Checks on the settings that `Tracker` and `fit_photo` share."""

import numpy as np

from aamtrack.arrays import Shape
from aamtrack.errors import AamtrackError
from aamtrack.fitting import settings
from aamtrack.geometry.shape import Box, into_box, size
from aamtrack.model.aam import Model

USUAL_FACE = 50  # pixels: the default `min_face`
SMALLEST_FACE = 20  # pixels; the detector's time and memory grow with the inverse square


def check_options(max_faces: int | None, min_face: float, focal: float | None) -> None:
    if max_faces is not None:
        settings.whole(1, 1000)("max_faces", max_faces)
    settings.number("min_face", min_face, SMALLEST_FACE, 1e5)
    if focal is not None:
        settings.number("focal", focal, 1, 1e7)


def first_shape(model: Model, init: Shape | Box | None, pixel_aspect: float) -> Shape | None:
    """Where `init`, a box or a shape in the frame's pixels, puts the model."""
    if init is None:
        if not (model.is_face or model.detector):
            raise AamtrackError("this model has no detector to find its object: train it again, or give --init")
        return None
    try:
        points = np.array(init, float, order="C")
    except (TypeError, ValueError):
        points = np.zeros(0)
    if points.shape not in ((4,), model.shape.mean.shape):
        raise AamtrackError(f"init must be a box (left, top, right, bottom) or the model's {model.n_landmarks} points")
    corners = points.reshape(-1, 2) * [pixel_aspect, 1]
    if not (abs(corners).max() < 1e6 and size(corners) > 1) or (points.ndim == 1 and (corners[0] > corners[1]).any()):
        raise AamtrackError("init must be finite and have an area; a box is (left, top, right, bottom)")
    return into_box(model.shape.mean, tuple(corners.ravel())) if points.ndim == 1 else corners
