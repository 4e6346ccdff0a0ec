"""One figure of a tracks CSV."""

import warnings
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator

from aamtrack.arrays import Floats
from aamtrack.errors import AamtrackError
from aamtrack.files import replacing
from aamtrack.outputs.csv_reader import Tracks

# Okabe and Ito's colours, which colour-blind readers can tell apart.
_COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000")
_OTHERS = "#AAAAAA"
_DEGREES = 180 / np.pi
# Label, the columns to average, their factor, and the least range to show, so that mere noise looks flat.
_PANELS = (
    ("Confidence", ("confidence",), 1.0, 1.0),
    ("Pitch (°)\n+ nose down", ("pose_rx",), _DEGREES, 20.0),
    ("Yaw (°)\n+ nose left", ("pose_ry",), _DEGREES, 20.0),
    ("Roll (°)\n+ clockwise", ("pose_rz",), _DEGREES, 20.0),
    ("Distance\n(cm)", ("pose_tz",), 0.1, 10.0),
    ("Eye opening\n(gap / width)", ("eye_opening_right", "eye_opening_left"), 1.0, 0.2),
    ("Mouth opening\n(gap / width)", ("mouth_opening",), 1.0, 0.2),
    ("Gaze (°)\n+ right", ("gaze_angle_x",), _DEGREES, 20.0),
    ("Gaze (°)\n+ down", ("gaze_angle_y",), _DEGREES, 20.0),
    ("Smile\n(blendshape)", ("mouthsmileleft", "mouthsmileright"), 1.0, 0.5),
)
_STEPS = 2000  # finer than the figure's pixels
_MOST_LABELLED_LANES = 12
_MOST_UNIT_MAPS = 3


def check_figure_name(path: Path) -> None:
    if path.suffix.lower() not in (".png", ".svg", ".pdf"):
        raise AamtrackError(f"{path}: the figure's name must end in .png, .svg or .pdf")


def save_figure(figure: Figure, path: Path) -> None:
    with replacing(path) as draft, warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # a title in a script that the font lacks
        figure.savefig(draft, dpi=120)


def tracks_figure(tracks: Tracks, title: str, faces: Sequence[int] | None = None) -> Figure:
    """Panels over one time axis, in one colour for each face. Of many faces, those seen longest get curves."""
    rows_of = tracks.rows_by_face()
    if missing := [face for face in faces or () if face not in rows_of]:
        raise AamtrackError(f"{title}: there is no id {missing[0]}")
    rows_of = {face: rows for face, rows in rows_of.items() if not faces or face in faces}
    longest = sorted(rows_of, key=lambda face: -len(rows_of[face]))[: len(_COLOURS)]
    colours = dict(zip(sorted(longest), _COLOURS, strict=False))
    panels = [panel for panel in _PANELS if all(column in tracks.columns for column in panel[1])]
    units = [name for name in tracks.columns if name.startswith("au")]
    mapped = sorted(longest[:_MOST_UNIT_MAPS]) if units else []

    heights = [np.clip(0.25 * len(rows_of), 0.5, 2.5)] + [1.0] * len(panels) + [0.13 * len(units) + 0.2] * len(mapped)
    figure = Figure((12, 1.15 * sum(heights) + 1.1), layout="constrained")
    presence, *curves = figure.subplots(len(heights), sharex=True, height_ratios=heights)
    times, steps = np.unique(tracks.timestamp, return_inverse=True)
    edges = np.append(times, times[-1] + (np.median(np.diff(times)) if len(times) > 1 else 1.0))
    unit, seconds = ("min", 60.0) if edges[-1] - edges[0] > 600 else ("s", 1.0)
    edges /= seconds

    _draw_presence(presence, edges, {face: steps[rows] for face, rows in rows_of.items()}, colours)
    for axes, (label, columns, factor, least_range) in zip(curves, panels, strict=False):
        values = factor * tracks.mean(*columns)
        for face, colour in colours.items():
            series = np.full(len(times), np.nan)  # a line breaks where the face is absent
            series[steps[rows_of[face]]] = values[rows_of[face]]
            _draw_series(axes, edges[:-1], series, colour)
        low, high = axes.get_ylim() if colours else (0.0, 0.0)
        margin = max(least_range - (high - low), 0) / 2
        axes.set_ylim((0, 1.05) if columns == ("confidence",) else (low - margin, high + margin))
        axes.set_ylabel(label)
        axes.yaxis.set_major_locator(MaxNLocator(4))
        axes.grid(alpha=0.3)
    for axes, face in zip(curves[len(panels) :], mapped, strict=True):
        strengths = np.full((len(units), len(times)), np.nan)
        strengths[:, steps[rows_of[face]]] = [tracks.columns[name][rows_of[face]] for name in units]
        _draw_units(axes, edges, strengths, units, colours[face])
        axes.set_ylabel(f"Action units\nof face {face}")
    curves[-1].set(xlim=(edges[0], edges[-1]), xlabel=f"Time ({unit})")
    figure.align_ylabels()
    presence.set_title(title.encode(errors="replace").decode(), loc="left", parse_math=False)
    keys = [Line2D([], [], color=colour, linewidth=4, label=f"id {face}") for face, colour in colours.items()]
    if others := len(rows_of) - len(colours):
        keys.append(Line2D([], [], color=_OTHERS, linewidth=4, label=f"{others} more (see --face)"))
    if keys:
        figure.legend(handles=keys, loc="outside lower center", ncols=len(keys), frameon=False)
    return figure


def _draw_presence(axes: Axes, edges: Floats, steps_of: dict[int, Floats], colours: dict[int, str]) -> None:
    """One lane for each face, filled while it is tracked."""
    bars, bar_colours = [], []
    for lane, (face, steps) in enumerate(steps_of.items()):
        breaks = np.flatnonzero(np.diff(steps) > 1)
        for left, right in zip(edges[steps[np.r_[0, breaks + 1]]], edges[steps[np.r_[breaks, -1]] + 1], strict=True):
            bars.append([(left, lane - 0.35), (right, lane - 0.35), (right, lane + 0.35), (left, lane + 0.35)])
            bar_colours.append(colours.get(face, _OTHERS))
    axes.add_collection(PolyCollection(bars, facecolors=bar_colours, edgecolors=bar_colours, linewidths=0.3))
    every = len(steps_of) // _MOST_LABELLED_LANES + 1
    axes.set_yticks(range(len(steps_of))[::every], [str(face) for face in steps_of][::every])
    axes.set(ylim=(max(len(steps_of), 1) - 0.5, -0.5), ylabel="Present\n(id)")
    if not steps_of:
        axes.text(0.5, 0.5, "nothing found in any frame", ha="center", va="center", transform=axes.transAxes)


def _draw_series(axes: Axes, times: Floats, values: Floats, colour: str) -> None:
    if len(values) > 2 * _STEPS:  # keep each stretch's extremes, so that a blink in a long film still shows
        starts = np.linspace(0, len(values), _STEPS, endpoint=False).astype(int)
        values = np.column_stack([np.fmin.reduceat(values, starts), np.fmax.reduceat(values, starts)]).ravel()
        times = times[starts].repeat(2)
    known = np.pad(np.isfinite(values), 1)
    alone = known[1:-1] & ~known[:-2] & ~known[2:]  # a line of one point would not show
    axes.plot(times, values, color=colour, linewidth=0.9, marker=".", markersize=3, markevery=alone.tolist())


def _draw_units(axes: Axes, edges: Floats, strengths: Floats, names: Sequence[str], colour: str) -> None:
    """A lane for each action unit: white at 0, darkest at 5, and grey where it is unknown."""
    starts = np.unique(np.linspace(0, len(edges) - 1, _STEPS, endpoint=False).astype(int))
    shades = LinearSegmentedColormap.from_list("", ["white", colour, "black"]).with_extremes(bad="#DDDDDD")
    peaks, lanes = np.fmax.reduceat(strengths, starts, axis=1), np.arange(len(names) + 1) - 0.5
    mesh = axes.pcolormesh(edges[[*starts, -1]], lanes, peaks, cmap=shades, vmin=0, vmax=5, rasterized=True)
    axes.set_yticks(range(len(names)), [name[:4].upper() for name in names], fontsize=7)
    axes.invert_yaxis()
    axes.figure.colorbar(mesh, cax=axes.inset_axes((1.005, 0, 0.01, 1)))
