"""An upright picture of a face, or of another object."""

import math

import cv2
import numpy as np

from aamtrack.arrays import Image, Shape
from aamtrack.geometry.camera import Intrinsics, Pose
from aamtrack.kernels.geometry import similarity

_SIDE = 220.0  # mm that a face's crop spans
_CENTRE = (0.0, -10.0, 15.0)  # mm in the head: a point inside it, which a turn moves little
_MARGIN = 1.4  # an object's crop over its longer side


def head_square(pose: Pose, lens: Intrinsics) -> tuple[complex, complex]:
    """The centre of a face's crop and its top edge, with x in pixel heights. Expressions move neither."""
    rotation = pose.rotation
    centre = rotation @ _CENTRE + pose[:3]
    middle, below = lens.project(np.array([centre, centre + rotation[:, 1]])) @ (lens.pixel_aspect, 1j)
    return middle, (below - middle) / (1j * abs(below - middle)) * _SIDE * lens.pinhole[1, 1] / centre[2]


def object_square(landmarks: Shape, mean: Shape, lens: Intrinsics) -> tuple[complex, complex]:
    """The same for any object, which is turned as the model's mean shape is."""
    turn, shift = similarity(mean, landmarks * (lens.pixel_aspect, 1))
    low, high = mean.min(axis=0), mean.max(axis=0)
    return shift + turn * complex(*(low + high) / 2), turn * _MARGIN * float((high - low).max())


def crop(image: Image, centre: complex, edge: complex, size: int, pixel_aspect: float) -> Image:
    """The square as `size` pixels a side. What lies outside the image is black."""
    fine = size * max(1, min(math.ceil(abs(edge) / size - 0.25), 4096 // size))  # so that shrinking does not alias
    step = edge / fine
    corner = centre - step * (1 + 1j) * (fine - 1) / 2
    matrix = np.array([[step.real, -step.imag, corner.real], [step.imag, step.real, corner.imag]])
    matrix[0] /= pixel_aspect
    square = cv2.warpAffine(image, matrix, (fine, fine), flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP)
    return square if fine == size else cv2.resize(square, (size, size), interpolation=cv2.INTER_AREA)
