"""Steady landmarks without lag."""

import numpy as np

from aamtrack.arrays import Shape
from aamtrack.geometry.face68 import FACE_PARTS
from aamtrack.kernels.smoothing import steady

# The motion that is likely to be noise, in face sizes. Eyes and lips have little, so that blinks and speech pass.
WHOLE_NOISE = 0.003
PART_NOISE = {"jaw": 0.02, "brow": 0.012, "nose": 0.012, "eye": 0.002, "lips": 0.0025}
OBJECT_NOISE = 0.005  # for the landmarks of anything but a face
RATES = np.array([1.0, 20.0, 10.0])  # see `steady`


class Smoother:
    def __init__(self, shape: Shape, is_face: bool) -> None:
        self._last = shape
        self._parts, noise = np.ones(len(shape), np.int64), [WHOLE_NOISE, OBJECT_NOISE]
        if is_face:
            noise = [WHOLE_NOISE]
            for name, landmarks in FACE_PARTS.items():
                self._parts[landmarks] = len(noise)
                noise += [value for kind, value in PART_NOISE.items() if kind in name.split()]
        self._noise = np.array(noise)
        self._activity = np.full(len(noise), 10.0)  # a new track has yet to settle

    def __call__(self, shape: Shape, seconds: float) -> Shape:
        self._last = steady(self._last, shape, seconds, self._parts, self._noise, self._activity, RATES)
        return self._last
