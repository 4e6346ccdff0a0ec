"""The cumulative-error curve."""

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from aamtrack.pictures.drawing import BLUE, GREY, ORANGE
from aamtrack.pictures.subjects import Evaluation


def draw_cumulative_error(evaluation: Evaluation) -> Figure:
    """The share of fits within each error, before and after fitting."""
    summary, widest = evaluation.summary(), 2 * evaluation.threshold
    figure = Figure((7, 4.5), layout="constrained")
    axes = figure.subplots()
    curves = [("start", evaluation, evaluation.initial_errors, GREY), ("fit", evaluation, evaluation.errors, BLUE)]
    if (found := evaluation.end_to_end) and len(found.errors):
        curves.append(("end to end", found, found.errors, ORANGE))
    for name, source, errors, colour in curves:
        shares = np.arange(len(errors) + 1) / (len(errors) + len(source.missed))
        steps = np.r_[0, np.sort(errors), max(widest, errors.max())]
        axes.step(
            steps, np.r_[shares, shares[-1]], where="post", color=colour, label=f"{name}: mean {errors.mean():.2%}"
        )
    axes.axvline(evaluation.threshold, color=GREY, linestyle=":", label="failure threshold")
    axes.set(
        xlim=(0, widest), ylim=(0, 1.01), xlabel=f"Error, over the {summary['unit']}", ylabel="Fits within that error"
    )
    axes.set_title("{fitter}, {fits} fits: AUC {auc:.3f}, failures {failure_rate:.1%}".format(**summary), loc="left")
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_formatter(PercentFormatter(1))
    axes.grid(alpha=0.3)
    axes.legend(loc="lower right")
    return figure
