"""A model's recipe and sizes, as plain values."""

from typing import Any

from aamtrack.model.aam import Level, Model
from aamtrack.model.combined import CombinedLevel
from aamtrack.model.profiles import ProfileLevel


def summarise(model: Model) -> dict[str, Any]:
    return {
        "kind": model.kind,
        "landmarks": model.n_landmarks,
        "face": model.is_face,
        "shape_modes": len(model.shape.variances),
        "colour_modes": 0 if model.texture is None else len(model.texture.variances),
        "scales": [_scale(level) for level in model.scales],
        "recipe": {name: value for name, value in model.recipe.items() if name != "edges"},
    }


def _scale(level: Level | CombinedLevel | ProfileLevel) -> dict[str, Any]:
    if isinstance(level, Level):
        modes = {"shape_modes": level.n_shape, "appearance_modes": len(level.appearance.variances)}
        sizes = {"values": level.appearance.mean.size, **modes}
    elif isinstance(level, CombinedLevel):
        sizes = {"values": level.mean.size, "combined_modes": len(level.variances)}
    else:
        sizes = {"values": level.means.size, "shape_modes": level.n_shape}
    ref_frame = f"{level.ref_frame.width}x{level.ref_frame.height}"
    return {"canvas": ref_frame, "features": str(level.features), **sizes, "iterations": level.iterations}
