"""The network that reads how far each eye is open."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from aamtrack.arrays import Floats, aligned
from aamtrack.kernels.convolution import ONE
from aamtrack.kernels.network import BLOCK
from aamtrack.networks.patch import Layer
from aamtrack.tags import stored_as

GAPS = 8  # outputs: for each eye, x and y of two steps from the upper lid to the lower, in pixels of the canvas


@stored_as("Convolution")
@dataclass(frozen=True, eq=False)
class Convolution:
    side: int
    stride: int
    layer: Layer  # its inputs are a patch's rows, columns and channels, in that order


@stored_as("LidNetwork")
@dataclass(frozen=True, eq=False)
class LidNetwork:
    """Convolutions that both eyes share, then dense layers over the two, their lighting and the face's shape."""

    window: int  # the side of the square round an eye, in pixels
    convolutions: tuple[Convolution, ...]
    context: Floats  # (rows, 2 * landmarks): takes a shape on the canvas to the dense layers' other inputs
    dense: tuple[Layer, ...]

    @cached_property
    def packed(self) -> tuple[int, Floats, int, Floats, Floats, Floats]:
        """As `read_lids` takes it."""
        steps = [*self.convolutions, *(Convolution(1, 1, layer) for layer in self.dense)]
        layers = [step.layer for step in steps]
        plan = np.array([(step.side, step.stride, step.layer.weights.shape[1]) for step in steps], np.int64)
        pairs = np.concatenate([layer.weights.reshape(-1, 2, BLOCK) for layer in layers]).swapaxes(1, 2)
        lines = np.hstack([[layer.scales, ONE * layer.biases + 0.5] for layer in layers])  # the half rounds
        return (
            self.window,
            self.context,
            len(self.convolutions),
            plan,
            aligned(pairs.ravel(), np.dtype(np.int16)),
            np.ascontiguousarray(lines.reshape(2, -1, BLOCK).swapaxes(0, 1), np.float32),
        )
