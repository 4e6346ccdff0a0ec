"""Principal component analysis."""

import numpy as np

from aamtrack.arrays import Floats

_NEGLIGIBLE = 1e-6  # of the largest variance: float32 rounding lies below this


def pca(rows: Floats, keep: int | float) -> tuple[Floats, Floats, Floats]:
    """The mean, the orthonormal components (one a row) and their variances, largest first.

    `keep` is the most components (an int) or the share of the variance to explain (a float up to 1).
    With fewer rows than columns, the small matrix of row products is decomposed instead of the covariance.
    """
    mean = rows.mean(axis=0)
    components, squares = principal_axes(rows - mean, keep)
    return mean, components, (squares / max(len(rows) - 1, 1)).astype(rows.dtype)


def principal_axes(centred: Floats, keep: int | float, spread: float | None = None) -> tuple[Floats, Floats]:
    """The components of centred rows, and the sum of squares along each.

    `spread` is the whole sum of squares that a share refers to, if the rows hold only part of it.
    """
    from scipy.linalg import eigh

    wide = centred.shape[0] < centred.shape[1]
    products = centred @ centred.T if wide else centred.T @ centred
    size = len(products)
    most = size if isinstance(keep, float) else min(max(keep, 1), size)
    values, vectors = eigh(products if size > 500 else products.astype(float), subset_by_index=(size - most, size - 1))
    values, vectors = values[::-1], vectors[:, ::-1]
    count = int((values > max(_NEGLIGIBLE * values[0], 1e-18)).sum())
    if isinstance(keep, float):
        count = min(count, int(np.searchsorted(np.cumsum(values), keep * (spread or values.sum()))) + 1)
    else:
        count = min(count, keep)
    values, vectors = values[:count], vectors[:, :count]
    components = (vectors / np.sqrt(values)).T.astype(centred.dtype) @ centred if wide else vectors.T
    return np.ascontiguousarray(components, centred.dtype), values
