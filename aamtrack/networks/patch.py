"""A small network that reads the patches round the landmarks."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from aamtrack.arrays import Floats, Shape
from aamtrack.geometry.reference_frame import ReferenceFrame
from aamtrack.kernels.network import BLOCK, run_layers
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


@stored_as("PatchNetwork")
@dataclass(frozen=True, eq=False)
class PatchNetwork:
    """One layer for each landmark's own patch, then dense layers over all of them and the shape's weights."""

    canvas: ReferenceFrame
    offsets: Shape  # the cells of a patch
    modes: int  # how many of the shape's weights it reads, each in standard deviations
    local: Layer
    dense: tuple[Layer, ...]

    def __call__(self, patches: Floats, weights: Floats) -> Floats:
        return run_layers(patches, weights, *self.packed)

    @cached_property
    def packed(self) -> tuple[Floats, Floats, Floats, Floats]:
        """The layers as `run_layers` takes them."""
        return (
            self.local.weights,
            np.concatenate([layer.weights[0].transpose(1, 0, 2).ravel() for layer in self.dense]),
            np.array([len(layer.scales) for layer in self.dense]),
            np.hstack([np.array([layer.scales, layer.biases]) for layer in (self.local, *self.dense)]),
        )
