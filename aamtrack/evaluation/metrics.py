"""The error of a fit, and the figures that sum up many."""

import numpy as np

from aamtrack.arrays import Floats, Shape
from aamtrack.geometry.face68 import OUTER_EYE_CORNERS
from aamtrack.geometry.shape import size

THRESHOLD = 0.08  # a larger error is a failure


def error(shape: Shape, truth: Shape, is_face: bool = False) -> float:
    """The mean point distance, over the root of the truth's box area or, for a face, its eye corners' distance."""
    left, right = OUTER_EYE_CORNERS
    unit = np.linalg.norm(truth[left] - truth[right]) if is_face else size(truth)
    return float(np.linalg.norm(shape - truth, axis=1).mean() / max(unit, 1e-9))


def failure_rate(errors: Floats, threshold: float = THRESHOLD) -> float:
    return float(np.mean(~(errors <= threshold)))


def auc(errors: Floats, threshold: float = THRESHOLD) -> float:
    """The area under the cumulative-error curve from 0 to `threshold`, where 1 is a perfect score."""
    return float(np.mean(1 - np.fmin(errors, threshold) / threshold))
