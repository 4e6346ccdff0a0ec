"""Which fitters a model has, and the solvers that make one up."""

from dataclasses import replace
from typing import Any

from aamtrack.errors import AamtrackError, SettingError
from aamtrack.fitting import settings
from aamtrack.fitting.trimming import mode_count, with_fewer_modes, with_fewer_pixels
from aamtrack.model.aam import Level, Model
from aamtrack.model.features import CustomFeatures
from aamtrack.stages.combined_search import CombinedSearch
from aamtrack.stages.descent import LinearDescent
from aamtrack.stages.lucas_kanade import LucasKanade
from aamtrack.stages.profile_search import ProfileSearch
from aamtrack.stages.rules import DIRECTIONS, RULES
from aamtrack.stages.search import Search

DESCENT, SEARCH = "supervised-descent", "search"
_CASCADE_PRIOR = 40.0  # for the levels of a model with a cascade, when they fit without it


def fitter_names(model: Model) -> list[str]:
    """The model's own comes first."""
    if not model.levels:
        return [SEARCH]
    return [DESCENT] * bool(model.descent) + sorted(RULES, key=lambda name: name != "wiberg")


def choose_solvers(
    model: Model, name: str | None, direction: str, cascade: bool, tuning: dict[str, Any]
) -> tuple[str, list[Search]]:
    """The fitter's name, and its solver for each scale. `tuning` holds the model's settings to override."""
    if not cascade and name == DESCENT:
        raise AamtrackError(f"the {DESCENT} fitter is a learned cascade: choose another, or leave the cascade on")
    name, solvers = _solvers(model if cascade else replace(model, descent=()), name, direction, tuning)
    solvers[-1].tolerance /= 4  # no finer scale follows it
    if "iterations" in tuning:
        counts = settings.per_scale("iterations", tuning["iterations"], len(solvers), settings.iteration_count)
        for solver, count in zip(solvers, counts, strict=True):
            solver.iterations = count
    return name, solvers


def _solvers(model: Model, name: str | None, direction: str, tuning: dict[str, Any]) -> tuple[str, list[Search]]:
    names = fitter_names(model)
    name = settings.one_of("fitter", name or names[0], names if name not in (*RULES, DESCENT, SEARCH) else [name])
    direction = settings.one_of("direction", direction, DIRECTIONS)
    if name not in names:
        hint = "; train it with --descent" if name == DESCENT and model.levels else ""
        raise AamtrackError(f"this {model.kind} model has no {name} fitter, only {', '.join(names)}{hint}")
    if isinstance(features := model.scales[0].features, CustomFeatures):
        features.required_function()
    if name in RULES:
        prior = settings.number("prior", tuning.get("prior", _CASCADE_PRIOR if model.cascade else model.prior), 0, 1e9)
        return name, [LucasKanade(model.shape, level, name, direction, prior) for level in _tuned(model, tuning)]
    if unused := [*(key for key in tuning if key != "iterations"), *["direction"] * (direction != "inverse")]:
        raise SettingError(f"{unused[0]} is a setting of the Lucas-Kanade fitters, not of {name}")
    if name == DESCENT:
        return name, [
            LinearDescent(model.shape, level, stages) for level, stages in zip(model.levels, model.descent, strict=True)
        ]
    if model.combined:
        return name, [CombinedSearch(model.shape, level) for level in model.combined]
    return name, [ProfileSearch(model.shape, level) for level in model.profiles]


def _tuned(model: Model, tuning: dict[str, Any]) -> list[Level]:
    levels = list(model.levels)
    changes = {
        "n_shape": lambda level, keep: replace(level, n_shape=mode_count(model.shape.variances, keep)),
        "n_appearance": with_fewer_modes,
        "sampling": with_fewer_pixels,
    }
    for name, change in changes.items():
        if name in tuning:
            check = settings.whole(1, 100) if name == "sampling" else settings.count_or_share
            levels = list(map(change, levels, settings.per_scale(name, tuning[name], len(levels), check)))
    return levels
