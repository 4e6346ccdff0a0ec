"""The error of a fit, and the figures that sum up many."""

import numpy as np

from aamtrack.arrays import Floats, Shape

THRESHOLD = 0.08  # a larger error is a failure


def mean_distance(shape: Shape, truth: Shape) -> float:
    """Over the points that have a label."""
    return float(np.nanmean(np.linalg.norm(shape - truth, axis=1)))


def failure_rate(errors: Floats, threshold: float = THRESHOLD) -> float:
    return float(np.mean(~(errors <= threshold)))


def auc(errors: Floats, threshold: float = THRESHOLD) -> float:
    """The area under the cumulative-error curve from 0 to `threshold`, where 1 is a perfect score."""
    return float(np.mean(1 - np.fmin(errors, threshold) / threshold))
