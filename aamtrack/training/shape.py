"""Learning the shape model."""

import numpy as np

from aamtrack.arrays import Floats, Shape
from aamtrack.datasets.label import labelled
from aamtrack.errors import AamtrackError
from aamtrack.geometry.shape import SIMILARITY, ShapeModel, size
from aamtrack.kernels.geometry import similarity, transform
from aamtrack.training.pca import pca

_ROUNDS = 12
_LABEL_NOISE = 0.01  # of the object's size
_MODES = 30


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
    """`keep` is the most modes, or the share of the variance that they explain. Points may be missing (NaN)."""
    mean, aligned = procrustes(completed_shapes(shapes))
    _, components, variances = pca(aligned.reshape(len(aligned), -1), keep)
    return ShapeModel(mean, components, variances)


def completed_shapes(shapes: Floats) -> Floats:
    """With each missing (NaN) point where the other points, and the other shapes, make it most probable.

    It alternates between learning a shape model and completing the shapes by it.
    """
    shapes = np.asarray(shapes, float)
    known = labelled(shapes)
    if known.all():
        return shapes
    mean, partial = _partial_mean(shapes, known), np.flatnonzero(~known.all(axis=1))
    model, filled = ShapeModel(mean, np.empty((0, mean.size)), np.empty(0)), shapes.copy()
    for _ in range(_ROUNDS):
        filled[partial] = [completed(model, shape) for shape in shapes[partial]]
        model = train_shape(filled, _MODES)
    return filled


def completed(model: ShapeModel, shape: Shape) -> Shape:
    """`shape` with its missing (NaN) points at their most probable places."""
    known = labelled(shape)
    if known.all():
        return shape
    turn, shift = similarity(model.mean[known], shape[known])
    offsets = (transform(shape[known], 1 / turn, -shift / turn) - model.mean[known]).ravel()
    seen = model.basis[:, np.repeat(known, 2)]
    precision = np.diag(np.r_[np.zeros(SIMILARITY), _LABEL_NOISE**2 / model.variances] + 1e-9)
    weights = np.linalg.solve(seen @ seen.T + precision, seen @ offsets)
    return np.where(known[:, None], shape, transform(model.mean + (weights @ model.basis).reshape(-1, 2), turn, shift))


def _partial_mean(shapes: Floats, known: Floats) -> Shape:
    """The mean shape, grown from the most complete one by aligning each shape on the points that they share."""
    mean = shapes[known.sum(axis=1).argmax()]
    for _ in range(_ROUNDS):
        sums, counts = np.zeros_like(mean), np.zeros(len(mean))
        for shape, has in zip(shapes, known, strict=True):
            if (shared := has & ~np.isnan(mean[:, 0])).sum() > 1 and np.ptp(shape[shared], axis=0).any():
                sums[has] += transform(shape[has], *similarity(shape[shared], mean[shared]))
                counts += has
        mean = sums / np.where(counts, counts, np.nan)[:, None]
    if not counts.all():
        raise AamtrackError(f"point {counts.argmin() + 1} of {len(mean)} is never labelled together with two others")
    return (mean - mean.mean(axis=0)) / max(size(mean), 1e-9)
