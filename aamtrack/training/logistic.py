"""Logistic regression."""

from collections.abc import Sequence

import numpy as np

from aamtrack.arrays import Floats
from aamtrack.model.confidence import sigmoid

Bounds = Sequence[tuple[float | None, float | None]]


def fit_logistic(
    features: Floats,
    labels: Floats,
    *,
    penalty: float = 0.01,
    importance: Floats | None = None,
    bounds: Bounds | None = None,
    tolerance: float | None = None,
) -> Floats:
    """The weights of (rows, columns) `features` that best predict `labels` (0 to 1), with the intercept last.

    `penalty` is the weights' L2 penalty, against the sum of the rows' losses, each times its `importance`.
    `bounds` holds the least and the most of each weight and of the intercept.
    """
    from scipy.optimize import minimize

    inputs = np.asarray(features, np.result_type(features, np.float32)).reshape(len(labels), -1)
    targets, shares = np.asarray(labels, float), np.ones(len(labels)) if importance is None else importance
    # Centred features make the intercept independent of the weights, and the search several times shorter.
    centre = np.zeros(inputs.shape[1], inputs.dtype) if bounds else inputs.mean(axis=0)
    inputs = inputs - centre

    def cost(line: Floats) -> tuple[float, Floats]:
        weights = line[:-1]
        odds = inputs @ weights.astype(inputs.dtype) + line[-1]
        errors = shares * (sigmoid(odds) - targets)
        loss = shares @ (np.logaddexp(0, odds) - targets * odds) + penalty * weights @ weights / 2
        return loss, np.r_[errors.astype(inputs.dtype) @ inputs + penalty * weights, errors.sum()]

    line: Floats = minimize(
        cost, np.zeros(inputs.shape[1] + 1), jac=True, method="L-BFGS-B", bounds=bounds, tol=tolerance
    ).x
    line[-1] -= centre @ line[:-1]
    return line
