"""Learning the shape model."""

import numpy as np

from aamtrack.arrays import Floats, Shape
from aamtrack.geometry.shape import ShapeModel, size
from aamtrack.training.pca import pca


def procrustes(shapes: Floats) -> tuple[Shape, Floats]:
    """Generalised Procrustes alignment of (count, landmarks, 2) shapes.

    Returns their mean (centred, of size 1, at their mean rotation) and the shapes in its tangent space.
    """
    points = np.asarray(shapes, float) @ [1, 1j]
    points -= points.mean(axis=1, keepdims=True)
    mean = points[0]
    for _ in range(100):
        turns = points @ mean.conj() / np.vdot(mean, mean)
        previous, mean = mean, (points / turns[:, None]).mean(axis=0)
        if np.linalg.norm(mean - previous) < 1e-10 * np.linalg.norm(mean):
            break
    aligned = points / turns[:, None] * np.exp(1j * np.angle((turns / abs(turns)).sum()))
    upright = np.stack([aligned.real, aligned.imag], axis=-1)
    upright /= size(upright.mean(axis=0))
    return upright.mean(axis=0), upright


def train_shape(shapes: Floats, keep: int | float) -> ShapeModel:
    """`keep` is the most modes, or the share of the variance that they explain."""
    mean, aligned = procrustes(shapes)
    _, components, variances = pca(aligned.reshape(len(aligned), -1), keep)
    return ShapeModel(mean, components, variances)
