"""The linear model of the features sampled under a shape."""

from dataclasses import dataclass, field

from aamtrack.arrays import Floats
from aamtrack.kernels.linear import combine, project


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
        flat = difference.reshape(-1)
        weights = project(self.basis, flat)
        return weights, combine(flat, -weights, self.basis).reshape(difference.shape)

    def gradients(self, weights: Floats, of_mean: Floats) -> Floats:
        """The gradients of the appearance with these weights, given those of its mean."""
        return combine(of_mean.reshape(-1), weights, self.basis_gradients).reshape(of_mean.shape)
