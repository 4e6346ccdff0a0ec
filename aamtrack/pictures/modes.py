"""A model's mean, and its leading modes of shape and appearance."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from aamtrack.arrays import Floats
from aamtrack.geometry.shape import LIMIT
from aamtrack.model.combined import CombinedLevel
from aamtrack.model.profiles import ProfileLevel
from aamtrack.model.texture import LIGHTING, TextureModel
from aamtrack.pictures.drawing import BLUE, GREY, ORANGE, frame, plot_shape
from aamtrack.pictures.subjects import Model

_PORTRAIT = 200  # pixels


def draw_model(model: Model, modes: int = 5) -> Figure:
    """A column for the mean, then one for each mode, shown three standard deviations to either side."""
    rows: dict[str, Callable[[Sequence[Axes]], None]] = {"shape": partial(_draw_shapes, model)}
    if model.texture is not None:
        rows["colour, minus"] = partial(_draw_textures, model, model.texture, -1)
        rows["colour, plus"] = partial(_draw_textures, model, model.texture, 1)
    if isinstance(model.scales[-1], ProfileLevel):
        rows["profiles"] = partial(_draw_profiles, model)
    else:
        rows[f"fitted {model.scales[-1].features}"] = partial(_draw_features, model.scales[-1])
    figure = Figure((1.9 * (modes + 1), 1.9 * len(rows) + 0.5))
    figure.subplots_adjust(0.035, 0.01, 0.995, 0.95, 0.03, 0.03)
    panels = figure.subplots(len(rows), modes + 1, subplot_kw={"xticks": [], "yticks": [], "frame_on": False})
    for row, (name, draw) in zip(panels, rows.items(), strict=True):
        draw(row)
        row[0].set_ylabel(name, parse_math=False)
    for column, axes in enumerate(panels[0]):
        axes.set_title(f"mode {column}" if column else "mean")
    return figure


def _draw_shapes(model: Model, row: Sequence[Axes]) -> None:
    mean = model.shape.mean
    changes = (LIMIT * np.sqrt(model.shape.variances)[:, None] * model.shape.components)[: len(row) - 1]
    changes = changes.reshape(-1, len(mean), 2)
    plot_shape(row[0], model, mean, GREY)
    for axes, change in zip(row[1:], changes, strict=False):
        plot_shape(axes, model, mean - change, BLUE)
        plot_shape(axes, model, mean + change, ORANGE)
    for axes in row:
        frame(axes, np.vstack([mean, *(mean - changes), *(mean + changes)]), 0.02)


def _draw_textures(model: Model, texture: TextureModel, side: int, row: Sequence[Axes]) -> None:
    steps = side * LIMIT * np.diag(np.sqrt(texture.variances))[len(LIGHTING) :]
    for axes, parameters in zip(row, [np.zeros(1), *steps], strict=False):
        axes.imshow(texture.portrait(texture.texture(parameters), model.shape.mean, _PORTRAIT, 255)[:, :, ::-1])


def _draw_features(level: Any, row: Sequence[Axes]) -> None:
    """Each sample where it is taken. Of several channels, the mix that varies most over the object is shown."""
    vectors: Floats
    if not isinstance(level, CombinedLevel):
        vectors = np.vstack([level.appearance.mean.ravel(), level.appearance.basis[: len(row) - 1]])
    else:
        vectors = np.vstack([level.mean, level.texture_modes[: len(row) - 1]])
    points = (level.warp.sites(level.ref_frame.reference)[:, None] + level.warp.offsets).reshape(-1, 2)
    for axes, vector in zip(row, vectors, strict=False):
        values = vector.reshape(len(points), -1)
        values = values - values.mean(axis=0)
        mix = np.linalg.eigh(values.T @ values)[1][:, -1]
        shades = values @ mix * (1 if mix.sum() >= 0 else -1)
        axes.scatter(
            points[:, 0], points[:, 1], c=shades, s=9000 / len(points), marker="s", linewidths=0, cmap="cividis"
        )
        frame(axes, points, 0.05)


def _draw_profiles(model: Model, row: Sequence[Axes]) -> None:
    """The mean profile of each landmark, one a line, from the coarsest scale to the finest."""
    for axes, level in zip(row, model.scales, strict=False):
        reach = np.abs(level.means).max()
        axes.imshow(level.means, cmap="RdBu_r", vmin=-reach, vmax=reach, aspect="auto", interpolation="nearest")
        axes.text(0.03, 0.03, f"{level.ref_frame.size:.0f} px", transform=axes.transAxes)
