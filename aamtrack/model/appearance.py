"""The linear model of the features sampled under a shape."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from aamtrack.arrays import Floats
from aamtrack.kernels.linear import combine, reduce_sites, split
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

    def explain(self, appearance: Floats, mean: Floats) -> tuple[Floats, Floats]:
        """Split the difference from a mean into the modes' weights and the residual."""
        return split(appearance, mean, *self._compact_basis)

    def coupling(self, gradients: Floats) -> Floats:
        """(modes, sites * 2): each mode times the gradients, summed within each site."""
        rows, scales = self._compact_basis
        return reduce_sites(rows, gradients) * scales[:, None]

    def gradients(self, weights: Floats, of_mean: Floats) -> Floats:
        """The gradients of the appearance with these weights, given those of its mean."""
        rows, scales = self._compact_gradients
        return combine(of_mean.reshape(-1), weights * scales[: len(weights)], rows).reshape(of_mean.shape)

    @cached_property
    def _compact_basis(self) -> tuple[Floats, Floats]:
        return _compact(self.basis)

    @cached_property
    def _compact_gradients(self) -> tuple[Floats, Floats]:
        return _compact(self.basis_gradients)


def _compact(rows: Floats) -> tuple[Floats, Floats]:
    """16-bit rows and their scales. Reading a basis is what a pass over it costs, and this halves it."""
    scales = np.maximum(rows.max(axis=1, initial=1e-12), -rows.min(axis=1, initial=0)) / np.float32(32767)
    scaled = rows / scales[:, None]
    return np.rint(scaled, out=scaled).astype(np.int16), scales
