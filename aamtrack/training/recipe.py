"""A training recipe: the caller's settings, checked, with each kind's defaults filled in."""

from collections.abc import Callable
from dataclasses import asdict, dataclass, replace
from itertools import pairwise
from typing import Any

import numpy as np

from aamtrack.arrays import Floats, Shape
from aamtrack.datasets.label import check_shape
from aamtrack.errors import AamtrackError, SettingError
from aamtrack.fitting.settings import count_or_share, iteration_count, number, one_of, per_scale, whole
from aamtrack.model.aam import Model
from aamtrack.model.features import FEATURES, CustomFeatures, FeatureChoice, features_of

AAM_KINDS = ("patch", "holistic", "masked", "linear", "linear-masked")
KINDS = (*AAM_KINDS, "combined", "asm")
WARPS = ("piecewise-affine", "thin-plate")
DESCENTS = ("appearance-weights", "project-out", "mean-template")

MAX_DIAGONAL = 1000
_PRIOR = 100.0
_SHAPE_MODES = {"asm": (3, 12), "combined": (10, 25)}  # by default, at the coarsest scale and the finest
# The settings that only some kinds have.
_APPLIES = {
    "warp": ("holistic", "masked"),
    "patch_shape": ("patch", "masked", "linear-masked"),
    "spacing": (*AAM_KINDS, "combined"),
    "n_appearance": (*AAM_KINDS, "combined"),
    "triangles": ("holistic", "masked", "linear", "combined"),
    "reference": (*AAM_KINDS[1:], "combined"),
    "outline": ("holistic", "linear", "combined"),
    "profile_length": ("asm",),
    "reach": ("asm",),
    "descent": AAM_KINDS,
    "stages": AAM_KINDS,
    "prior": AAM_KINDS,
}


@dataclass(frozen=True)
class ScaleRecipe:
    scale: float
    patch_shape: tuple[int, int]  # width and height
    spacing: int
    n_shape: int | float
    n_appearance: int | float
    iterations: int
    stages: int
    profile_length: int
    reach: int


@dataclass(frozen=True, eq=False)
class Recipe:
    kind: str
    warp: str
    features: FeatureChoice
    diagonal: float
    scales: tuple[ScaleRecipe, ...]
    descent: str | None
    prior: float | None  # None until the number of landmarks is known
    reference: Shape | None
    triangles: Floats | None
    outline: list[int] | None
    seed: int

    def for_landmarks(self, count: int) -> "Recipe":
        """Checked against the data, and with its prior."""
        if self.reference is not None and len(self.reference) != count:
            raise AamtrackError(f"the reference shape has {len(self.reference)} points, but the data has {count}")
        for name, indices in (("triangles", self.triangles), ("outline", self.outline)):
            if indices is not None and not 0 <= np.min(indices) <= np.max(indices) < count:
                raise AamtrackError(f"the {name} must use the landmarks 0 to {count - 1}")
        # The prior offsets residuals that are counted twice where patches overlap, as those of few landmarks do less.
        usual = min(_PRIOR, 1.5 * count) if self.kind == "patch" else _PRIOR
        return replace(self, prior=usual if self.prior is None else self.prior)

    def described(self) -> dict[str, Any]:
        """As JSON values, under the names of `train`'s keywords."""
        scales = [asdict(scale) | {"patch_shape": list(scale.patch_shape)} for scale in self.scales]
        settings = {
            "kind": self.kind,
            "warp": self.warp,
            "features": str(self.features),
            "diagonal": self.diagonal,
            **{"scales" if name == "scale" else name: [scale[name] for scale in scales] for name in scales[0]},
            "descent": self.descent,
            "prior": self.prior,
            "reference": None if self.reference is None else self.reference.tolist(),
            "triangles": None if self.triangles is None else self.triangles.tolist(),
            "outline": self.outline,
            "seed": self.seed,
        }
        if self.descent is None:
            del settings["stages"]
        return {name: v for name, v in settings.items() if v is not None and self.kind in _APPLIES.get(name, KINDS)}


def make_recipe(**settings: Any) -> Recipe:
    """From `train`'s keywords, where None asks for the default."""
    given = {name: value for name, value in settings.items() if value is not None}
    kind = one_of("kind", given.get("kind", "patch"), KINDS)
    for name, kinds in _APPLIES.items():
        if name in given and kind not in kinds:
            raise SettingError(f"{name} is a setting of the kinds {', '.join(kinds)}, not of {kind}")
    if "stages" in given and "descent" not in given:
        raise SettingError("stages is a setting of supervised descent: choose a descent too")
    if "triangles" in given and "outline" in given:
        raise AamtrackError("give triangles or an outline, not both")
    features = _features(given.get("features", "dsift" if kind in AAM_KINDS else "intensity"), kind)
    reference = given.get("reference")
    if reference is not None:
        reference = _array("reference", reference, float)
        check_shape(reference * (100 / max(np.abs(np.nan_to_num(reference)).max(), 1e-9)), "the reference shape")
    diagonal = number("diagonal", given.get("diagonal", 180.0), 20, MAX_DIAGONAL)
    return Recipe(
        kind=kind,
        warp=one_of("warp", given.get("warp", WARPS[0]), WARPS),
        features=features,
        diagonal=diagonal,
        scales=_scales(given, kind, diagonal, features_of(features).stride),
        descent=one_of("descent", given["descent"], DESCENTS) if "descent" in given else None,
        prior=number("prior", given["prior"], 0, 1e9) if "prior" in given else None,
        reference=reference,
        triangles=_triangles(given["triangles"]) if "triangles" in given else None,
        outline=_outline(given["outline"]) if "outline" in given else None,
        seed=whole(0, 2**63)("seed", given.get("seed", 0)),
    )


def recipe_of(model: Model) -> Recipe:
    """The recipe that made a model."""
    if "kind" not in model.recipe or model.cascade is not None:
        raise AamtrackError("this model cannot be trained again from labels alone: use one that `train` made")
    features = model.scales[0].features
    return make_recipe(**model.recipe | {"features": features if isinstance(features, str) else features.function})


def _scales(given: dict[str, Any], kind: str, diagonal: float, stride: int) -> tuple[ScaleRecipe, ...]:
    scales = given.get("scales", [scale for scale in (0.25, 0.5, 1.0) if scale * diagonal >= 20])
    count = max(np.size(scales), 1)
    scales = per_scale("scales", scales, count, lambda name, v: number(name, v, 10 / diagonal, MAX_DIAGONAL / diagonal))
    if any(coarse > fine for coarse, fine in pairwise(scales)):
        raise AamtrackError(f"the scales must go from coarse to fine, such as 0.5,1, not {scales}")

    def graded(coarsest: int, finest: int) -> list[int]:
        return [round(value) for value in np.geomspace(finest, coarsest, count)[::-1]]

    dense_spacing = [round(stride * max(1, (scale * diagonal / 45) ** 0.5)) for scale in scales]
    defaults: dict[str, tuple[Any, Callable[[str, Any], Any]]] = {
        "patch_shape": (13, _patch_shape),
        "spacing": (2 * stride if kind == "patch" else dense_spacing, whole(1, 100)),
        "n_shape": (graded(*_SHAPE_MODES.get(kind, (6, 25))), count_or_share),
        "n_appearance": (graded(25, 100), count_or_share),
        "iterations": (graded(20, 10), iteration_count),
        "stages": (2, whole(1, 20)),
        "profile_length": (15, whole(3, 101)),
        "reach": (3, whole(1, 100)),
    }
    columns = {name: per_scale(name, given.get(name, value), count, check) for name, (value, check) in defaults.items()}
    return tuple(ScaleRecipe(s, **{name: column[i] for name, column in columns.items()}) for i, s in enumerate(scales))


def _patch_shape(name: str, value: Any) -> tuple[int, int]:
    sides = per_scale(name, value, 2, whole(1, 201)) if np.size(value) in (1, 2) else []
    if not sides:
        raise SettingError(f"{name} must be a side, or a (width, height), not {value!r}")
    return sides[0], sides[1]


def _features(features: Any, kind: str) -> FeatureChoice:
    choice = CustomFeatures.of(features) if callable(features) else one_of("feature", features, FEATURES)
    if kind == "asm" and choice != "intensity":
        raise AamtrackError("an asm reads gradient profiles of the intensity, and takes no other features")
    return choice


def _array(name: str, values: Any, dtype: type) -> Floats:
    try:
        array: Floats = np.array(values, dtype, order="C")
    except (TypeError, ValueError, OverflowError):
        raise AamtrackError(f"the {name} must be an array of numbers") from None
    if not array.size:
        raise AamtrackError(f"the {name} must not be empty")
    return array


def _triangles(values: Any) -> Floats:
    triangles = _array("triangles", values, np.int32)
    if triangles.shape[1:] != (3,) or not np.diff(np.sort(triangles)).all():
        raise AamtrackError("each of the triangles must be three different landmarks")
    return triangles


def _outline(values: Any) -> list[int]:
    outline = _array("outline", values, int).ravel().tolist()
    if len(set(outline)) < 3:
        raise AamtrackError("an outline needs at least three landmarks")
    return outline
