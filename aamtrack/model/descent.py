"""Supervised descent: a cascade of linear regressors at each scale."""

from dataclasses import dataclass

from aamtrack.arrays import Floats
from aamtrack.tags import stored_as


@stored_as("Regressor")
@dataclass(frozen=True, eq=False)
class Regressor:
    """The step in the shape's parameters is `matrix @ (appearance - mean) + bias`.

    Each variant's features are linear in that difference, so its projection is folded into the matrix.
    """

    matrix: Floats  # (parameters, values)
    bias: Floats
