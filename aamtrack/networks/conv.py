"""A convolutional network, run in 16-bit integers."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from aamtrack.arrays import Floats
from aamtrack.kernels.convolution import ONE, run_convolutions
from aamtrack.kernels.network import BLOCK
from aamtrack.networks.layers import Convolution, packed
from aamtrack.tags import stored_as


@stored_as("ConvNetwork")
@dataclass(frozen=True, eq=False)
class ConvNetwork:
    """Every layer but the last is rectified. Values lie within +-64, in steps of 1 / ONE."""

    layers: tuple[Convolution, ...]
    channels: int = 1  # of the input

    def __post_init__(self) -> None:
        check_layers(self.layers, self.channels)

    def __call__(self, maps: Floats) -> Floats:
        """int16 (count, height, width, channels) to float32 (count, rows, columns, outputs).

        In `maps`, ONE stands for 1. The outputs are padded to a multiple of BLOCK.
        """
        if maps.shape[3] != self.channels or min(maps.shape[1:3]) < self.field:
            raise ValueError(f"the network cannot read maps of shape {maps.shape}")
        return run_convolutions(maps, *self._packed, 0, len(self.layers)) * np.float32(1 / ONE)

    @cached_property
    def field(self) -> int:
        """The side of the input that one output sees."""
        return receptive_field(self.layers)

    @cached_property
    def _packed(self) -> tuple[Floats, Floats, Floats]:
        return pack(self.layers)


def receptive_field(layers: Sequence[Convolution]) -> int:
    side = 1
    for step in reversed(layers):
        side = (side - 1) * step.stride + step.side
    return side


def check_layers(layers: Sequence[Convolution], channels: int) -> None:
    """The kernels check no bounds, so each layer must fit the one before."""
    for step in layers:
        outputs, weights = len(step.layer.scales), step.layer.weights
        fits = weights.shape == (1, outputs / BLOCK, step.side**2 * channels, BLOCK) and weights.size > 0
        if not fits or min(step.side, step.stride) < 1 or step.side * channels % 2 or len(step.layer.biases) != outputs:
            raise ValueError("a convolution does not fit its input")
        channels = outputs


def pack(layers: Sequence[Convolution]) -> tuple[Floats, Floats, Floats]:
    """The plan, weights and lines of `run_convolutions`."""
    sizes = np.array([(step.layer.weights.size, step.layer.weights.shape[1]) for step in layers])
    plan = np.c_[[(step.side, step.stride) for step in layers], sizes[:, 1], sizes.cumsum(axis=0) - sizes]
    weights, lines = packed([step.layer for step in layers], np.int16)
    lines[:, 1] = ONE * lines[:, 1] + 0.5  # the half rounds
    return np.ascontiguousarray(plan, np.int64), weights, lines
