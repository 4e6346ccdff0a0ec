"""Ridge regression."""

import numpy as np

from aamtrack.arrays import Floats


def ridge(features: Floats, targets: Floats, strength: float) -> Floats:
    """The matrix R that minimises |targets - features R'|^2 + penalty |R|^2, as (targets, features).

    The penalty is `strength` times the mean eigenvalue of the normal equations, of which the smaller form is solved.
    """
    from scipy.linalg import solve

    wide = features.shape[0] < features.shape[1]
    products = features @ features.T if wide else features.T @ features
    products[np.diag_indices(len(products))] += strength * products.diagonal().mean() + 1e-12
    targets = targets.astype(features.dtype)
    solution = solve(products, targets if wide else features.T @ targets, assume_a="pos", overwrite_a=True)
    return np.ascontiguousarray(solution.T @ features if wide else solution.T)
