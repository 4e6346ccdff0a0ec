"""Fitting with part of a model: fewer modes, or fewer of its pixels."""

from dataclasses import replace
from typing import Any

import numpy as np

from aamtrack.arrays import Floats, Shape
from aamtrack.errors import AamtrackError
from aamtrack.geometry.warp import PatchWarp
from aamtrack.model.aam import Level
from aamtrack.model.appearance import AppearanceModel


def mode_count(variances: Floats, keep: int | float) -> int:
    """`keep` is the most modes (an int), or the share of their variance to explain (a float)."""
    if isinstance(keep, float):
        keep = int(np.searchsorted(np.cumsum(variances), keep * variances.sum())) + 1
    return min(keep, len(variances))


def with_fewer_modes(level: Level, keep: int | float) -> Level:
    model = level.appearance
    count = mode_count(model.variances, keep)
    noise = model.noise + float(model.variances[count:].sum()) / model.mean.size
    modes = {name: getattr(model, name)[:count] for name in ("basis", "variances", "basis_gradients")}
    return replace(level, appearance=replace(model, noise=noise, **modes))


def with_fewer_pixels(level: Level, step: int) -> Level:
    """Every `step`th sample across and down."""
    warp: Any = level.warp
    model, sites = level.appearance, len(level.appearance.mean)
    if isinstance(warp, PatchWarp):
        chosen = _on_grid(warp.offsets, step)
        warp, kept = PatchWarp(warp.offsets[chosen]), np.tile(chosen, sites)
    else:
        kept = _on_grid(warp.pixels, step)
        warp, sites = replace(warp, pixels=warp.pixels[kept]), int(kept.sum())
    kept = np.repeat(kept, model.mean.size // len(kept))
    if kept.sum() < 2 * (len(model.basis) + level.n_shape + 4):
        raise AamtrackError(f"a sampling of {step} leaves too few pixels for this model's modes")
    # The modes must be orthonormal over the pixels that are left, and their gradients mixed to match.
    left, lengths, basis = np.linalg.svd(model.basis[:, kept], full_matrices=False)
    real = lengths > 1e-3
    mixing = (left[:, real] / lengths[real]).T
    thinned = AppearanceModel(
        mean=model.mean.reshape(-1)[kept].reshape(sites, -1),
        basis=np.ascontiguousarray(basis[real]),
        variances=model.variances @ (left * lengths)[:, real] ** 2,
        noise=model.noise,
        mean_gradients=model.mean_gradients.reshape(-1)[np.tile(kept, 2)].reshape(2, sites, -1),
        basis_gradients=mixing @ model.basis_gradients[:, np.tile(kept, 2)],
    )
    return replace(level, warp=warp, appearance=thinned)


def _on_grid(points: Shape, step: int) -> Floats:
    """Which points of a grid lie on every `step`th row and column, counted so that they stay centred."""
    chosen = np.ones(len(points), bool)
    for coordinates in points.T:
        lines, ranks = np.unique(coordinates.round(3), return_inverse=True)
        chosen &= ranks % step == (len(lines) - 1) % step // 2
    return chosen
