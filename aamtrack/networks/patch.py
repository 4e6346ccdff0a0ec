"""A small network that reads the patches round the landmarks."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from aamtrack.arrays import Floats, Shape
from aamtrack.geometry.reference_frame import ReferenceFrame
from aamtrack.kernels.network import run_layers
from aamtrack.networks.layers import Layer, packed
from aamtrack.tags import stored_as


@stored_as("PatchNetwork")
@dataclass(frozen=True, eq=False)
class PatchNetwork:
    """One layer for each landmark's own patch, then dense layers over all of them and the shape's weights."""

    ref_frame: ReferenceFrame
    offsets: Shape  # the cells of a patch
    modes: int  # how many of the shape's weights it reads, each in standard deviations
    local: Layer
    dense: tuple[Layer, ...]

    def __call__(self, patches: Floats, weights: Floats) -> Floats:
        return run_layers(patches, weights, *self.packed)

    @cached_property
    def packed(self) -> tuple[Floats, Floats, Floats]:
        """The plan, weights and lines of `run_layers`."""
        layers = self.local, *self.dense
        plan = np.array([layer.weights.shape for layer in layers], np.int64).take((0, 2, 1), axis=1)
        return plan, *packed(layers, np.int8)
