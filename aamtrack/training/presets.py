"""Named recipes, which fix every setting."""

import os
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from aamtrack.errors import AamtrackError
from aamtrack.files import make_folder
from aamtrack.fitting.settings import one_of, whole
from aamtrack.model.aam import Model
from aamtrack.progress import Progress

PRESETS = ("face68",)


def train_preset(
    data: object, preset: str | None, cache: str | Path | None, seed: int, progress: Progress, **settings: Any
) -> Model:
    if preset is None or cache is None:
        raise AamtrackError("a preset and a cache folder for its parts go together: give both")
    preset, seed = one_of("preset", preset, PRESETS), whole(0, 2**63)("seed", seed)
    if given := [name for name, value in settings.items() if value is not None]:
        raise AamtrackError(f"the preset {preset} fixes every setting but the seed: leave out {given[0]}")
    if not isinstance(data, str | os.PathLike) or not os.path.isdir(data):
        raise AamtrackError(f"the preset {preset} needs a folder of face data, laid out as models/README.md says")
    if find_spec("torch") is None:
        raise AamtrackError(f"the preset {preset} needs PyTorch: pip install 'aamtrack[train]'")
    from aamtrack.training.face.recipe import train_face_model

    return train_face_model(Path(data), cache=make_folder(Path(cache)), seed=seed, progress=progress)
