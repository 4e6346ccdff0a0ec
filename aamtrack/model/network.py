"""A small network that reads the patches round the landmarks."""

from dataclasses import dataclass

import numpy as np

from aamtrack.arrays import Floats, Shape
from aamtrack.kernels.network import layer
from aamtrack.model.canvas import Canvas


@dataclass(frozen=True, eq=False)
class Layer:
    weights: Floats  # int8, laid out for `kernels.network.layer`
    scales: Floats
    biases: Floats

    def __call__(self, inputs: Floats, floor: float = 0.0) -> Floats:
        return layer(inputs, self.weights, self.scales, self.biases, floor)


@dataclass(frozen=True, eq=False)
class PatchNetwork:
    """One layer for each landmark's own patch, then dense layers over all of them and the shape's weights."""

    canvas: Canvas
    offsets: Shape  # the cells of a patch
    modes: int  # how many of the shape's weights it reads, each in standard deviations
    local: Layer
    dense: tuple[Layer, ...]

    def __call__(self, patches: Floats, weights: Floats) -> Floats:
        values = np.concatenate((self.local(patches.reshape(-1)), weights), dtype=np.float32)
        for hidden in self.dense[:-1]:
            values = hidden(values)
        return self.dense[-1](values, -np.inf)
