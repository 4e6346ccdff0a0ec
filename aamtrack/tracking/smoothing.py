"""Steady landmarks without lag."""

import numpy as np

from aamtrack.arrays import Shape
from aamtrack.geometry.scheme import Scheme
from aamtrack.kernels.smoothing import steady

# The motion that is likely to be noise, in face sizes. Eyes and lips have little, so that blinks and speech pass.
WHOLE_NOISE = 0.003
PART_NOISE = {"jaw": 0.014, "brow": 0.009, "nose": 0.009, "eye": 0.002, "lips": 0.0025}
OBJECT_NOISE = 0.005  # for the landmarks of anything but a face
RATES = np.array([1.0, 20.0, 10.0])  # see `steady`


class Smoother:
    def __init__(self, shape: Shape, scheme: Scheme) -> None:
        self._last = shape
        self._parts, noise = np.ones(len(shape), np.int64), [WHOLE_NOISE, OBJECT_NOISE]
        if scheme.parts:
            noise = [WHOLE_NOISE]
            for name, landmarks in scheme.parts:
                self._parts[list(landmarks)] = len(noise)
                noise.append(next((PART_NOISE[word] for word in name.split() if word in PART_NOISE), OBJECT_NOISE))
        self._noise = np.array(noise)
        self._activity = np.full(len(noise), 10.0)  # a new track has yet to settle

    def __call__(self, shape: Shape, seconds: float) -> Shape:
        self._last = steady(self._last, shape, seconds, self._parts, self._noise, self._activity, RATES)
        return self._last
