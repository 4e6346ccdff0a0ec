"""One fit: its shapes over the image, and its error and cost by iteration."""

from itertools import groupby

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter

from aamtrack.pictures.drawing import BLUE, GREEN, GREY, ORANGE, frame, plot_shape
from aamtrack.pictures.subjects import Fit

_PANELS = 5


def draw_fit(fit: Fit) -> Figure:
    """The start and the result or, if the fit has a history, its iterations and curves."""
    shapes = {"start": fit.initial_shape}
    last = len(fit.history) - 1
    for index in np.geomspace(1, last, _PANELS - 1)[:-1].round().astype(int) if last > 1 else ():
        shapes[f"iteration {index}"] = fit.history[index].shape
    shapes["result"] = fit.shape
    figure = Figure((max(2.7 * len(shapes), 8), 6 if fit.history else 4.3), layout="constrained")
    rows = figure.subfigures(2 if fit.history else 1, squeeze=False)[:, 0]
    everything = np.vstack([*shapes.values(), fit.shape if fit.truth is None else fit.truth])
    for axes, (title, shape) in zip(rows[0].subplots(1, len(shapes)), shapes.items(), strict=True):
        axes.imshow(fit.image if fit.image.ndim == 2 else fit.image[:, :, ::-1], cmap="gray", vmin=0, vmax=255)
        if fit.truth is not None:
            plot_shape(axes, fit.model, fit.truth, GREEN, "truth")
        plot_shape(axes, fit.model, shape, ORANGE, "fit")
        frame(axes, everything, 0.15)
        axes.set_title(title if fit.truth is None else f"{title}: {fit.error_of(shape):.1%}")
    axes.legend(loc="lower right", fontsize="small")
    if fit.history:
        _draw_curves(rows[1].subplots(1, 1 if fit.truth is None else 2, squeeze=False)[0], fit)
    return figure


def _draw_curves(panels: list[Axes], fit: Fit) -> None:
    for _, states in groupby(enumerate(fit.history), lambda pair: pair[1].scale):
        iterations, costs = np.array([(index, state.cost) for index, state in states]).T
        panels[-1].plot(iterations, costs, ".-", color=BLUE)
        for axes in panels:
            axes.axvline(iterations[0] - 0.5, color=GREY, linestyle=":")
    panels[-1].set_ylabel("Cost, at each scale")
    if fit.truth is not None:
        panels[0].plot([state.error for state in fit.history], ".-", color=ORANGE)
        panels[0].set(ylabel="Error", ylim=(0, None))
        panels[0].yaxis.set_major_formatter(PercentFormatter(1))
    for axes in panels:
        axes.set_xlabel("Iteration")
        axes.xaxis.set_major_locator(MaxNLocator(integer=True))
        axes.grid(alpha=0.3)
