"""What the figures share."""

import io

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from aamtrack.arrays import Shape
from aamtrack.pictures.subjects import Model
from aamtrack.training.topology import contour_edges

BLUE, ORANGE, GREEN, GREY = "#0072B2", "#E66100", "#00C08B", "#777777"


def png(figure: Figure) -> bytes:
    buffer = io.BytesIO()
    figure.savefig(buffer, format="png", dpi=80)
    return buffer.getvalue()


def plot_shape(axes: Axes, model: Model, shape: Shape, colour: str, label: str | None = None) -> None:
    """The landmarks, joined along their contours."""
    edges = np.array(contour_edges(model.shape.mean, model.scheme.connections), int).reshape(-1, 2)
    pieces = np.concatenate([shape[edges], np.full((len(edges), 1, 2), np.nan)], axis=1)
    axes.plot(*pieces.reshape(-1, 2).T, color=colour, linewidth=1, label=label)
    axes.plot(*shape.T, ".", color=colour, markersize=3)


def frame(axes: Axes, points: Shape, margin: float) -> None:
    """Show a square round the points, with y down and no ticks."""
    low, high = points.min(axis=0), points.max(axis=0)
    (x, y), half = (low + high) / 2, (0.5 + margin) * (high - low).max()
    axes.set(xlim=(x - half, x + half), ylim=(y + half, y - half), aspect="equal", xticks=[], yticks=[])
