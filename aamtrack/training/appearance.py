"""Learning an appearance model at one scale."""

from collections.abc import Iterable

import numpy as np

from aamtrack.arrays import Image, Shape
from aamtrack.fitting.view import View
from aamtrack.model.appearance import AppearanceModel
from aamtrack.model.canvas import Canvas
from aamtrack.model.warp import Warp
from aamtrack.training.pca import pca


def train_appearance(
    examples: Iterable[tuple[Image, Shape]], canvas: Canvas, features: str, warp: Warp, keep: int | float
) -> AppearanceModel:
    """`keep` is the most modes, or the share of the variance that they explain."""
    appearances, slopes = [], []
    for image, shape in examples:
        view = View(image, shape, canvas, features)
        on_canvas = view.to_canvas(shape)
        appearances.append(view.appearance(warp, on_canvas))
        slopes.append(view.gradients(warp, on_canvas))
    count, layout = len(appearances), appearances[0].shape
    rows, gradients = np.reshape(appearances, (count, -1)), np.reshape(slopes, (count, -1))
    mean, basis, variances = pca(rows, keep)
    rows -= mean
    weights = rows @ basis.T
    # A mode is a weighted sum of the examples, so its gradients are the same sum of theirs.
    basis_gradients = (weights / (weights**2).sum(axis=0)).T @ gradients
    spread = float(np.vdot(rows, rows))
    noise = max(spread - float(np.vdot(weights, weights)), 0.01 * spread) / rows.size
    mean_gradients = gradients.mean(axis=0).reshape(2, *layout)
    return AppearanceModel(mean.reshape(layout), basis, variances, noise, mean_gradients, basis_gradients)
