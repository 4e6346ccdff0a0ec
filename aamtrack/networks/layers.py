"""The stored layers of every network, with their weights rounded to bytes."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from aamtrack.arrays import Floats, aligned
from aamtrack.kernels.network import BLOCK
from aamtrack.tags import stored_as


@stored_as("Layer")
@dataclass(frozen=True, eq=False)
class Layer:
    weights: Floats  # int8 (groups, blocks, inputs, BLOCK)
    scales: Floats
    biases: Floats

    @staticmethod
    def of(weights: Floats, biases: Floats) -> "Layer":
        """Round ([groups,] inputs, outputs) weights to bytes, with one scale an output."""
        weights, padding = weights.reshape(-1, *weights.shape[-2:]), -weights.shape[-1] % BLOCK
        weights, biases = np.pad(weights, ((0, 0), (0, 0), (0, padding))), np.pad(biases, (0, padding))
        scales = np.maximum(abs(weights).max(axis=1, keepdims=True), 1e-12) / 127
        blocks = np.round(weights / scales).reshape(*weights.shape[:2], -1, BLOCK).transpose(0, 2, 1, 3)
        return Layer(np.ascontiguousarray(blocks, np.int8), scales.astype("f4").ravel(), biases.astype("f4"))

    def matrices(self) -> Floats:
        """The (groups, inputs, outputs) weights."""
        groups, _, inputs, _ = self.weights.shape
        return self.weights.transpose(0, 2, 1, 3).reshape(groups, inputs, -1) * self.scales.reshape(groups, 1, -1)


def packed(layers: Sequence[Layer], kind: type) -> tuple[Floats, Floats]:
    """For the kernels: the weights as (blocks, pairs of inputs, BLOCK, 2) in a row, and (blocks, 2, BLOCK) lines."""
    rows = np.concatenate([layer.weights.reshape(-1, 2, BLOCK) for layer in layers]).view(np.uint8)
    pairs = rows[:, 0] + (rows[:, 1].astype("<u2") << 8)  # ten times as fast as swapping the axes
    lines = np.hstack([[layer.scales, layer.biases] for layer in layers]).reshape(2, -1, BLOCK).swapaxes(0, 1)
    return aligned(pairs.view(np.int8).ravel(), np.dtype(kind)), np.array(lines, np.float32, order="C")


@stored_as("Convolution")
@dataclass(frozen=True, eq=False)
class Convolution:
    """Without padding. `side` times the input's channels is even."""

    side: int
    stride: int
    layer: Layer  # its inputs are a patch's rows, columns and channels, in that order
