"""The linear model of the features sampled under a shape."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from aamtrack.arrays import Floats
from aamtrack.kernels.linear import combine, split
from aamtrack.tags import stored_as


@stored_as("AppearanceModel")
@dataclass(frozen=True, eq=False)
class AppearanceModel:
    mean: Floats  # (sites, values)
    basis: Floats = field(metadata={"half": True})  # (modes, sites * values), orthonormal
    variances: Floats  # (modes,)
    noise: float  # the variance of a value that the modes leave unexplained
    mean_gradients: Floats  # (2, sites, values)
    basis_gradients: Floats = field(metadata={"half": True})  # (modes, 2 * sites * values)

    def explain(self, difference: Floats) -> tuple[Floats, Floats]:
        """Split a difference from the mean into the modes' weights and the residual."""
        return split(difference, *self._compact_basis)

    @cached_property
    def _compact_basis(self) -> tuple[Floats, Floats]:
        """16-bit rows and their scales. Reading the basis is what a pass over it costs, and this halves it."""
        scales = np.maximum(abs(self.basis).max(axis=1), 1e-12) / np.float32(np.iinfo(np.int16).max)
        return np.round(self.basis / scales[:, None]).astype(np.int16), scales

    def gradients(self, weights: Floats, of_mean: Floats) -> Floats:
        """The gradients of the appearance with these weights, given those of its mean."""
        return combine(of_mean.reshape(-1), weights, self.basis_gradients).reshape(of_mean.shape)
