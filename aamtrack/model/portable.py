"""Sending a model to another process without its weights."""

from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from aamtrack.bundle import DEFAULT_MODEL
from aamtrack.errors import AamtrackError
from aamtrack.model.aam import Model
from aamtrack.model.head import HeadModel
from aamtrack.model.storage import ORIGINS, load_model


class Portable:
    """Unpickles as the model, read from its file; or, if there is no such file, as an outline that cannot fit."""

    def __init__(self, model: Model) -> None:
        self._model = model

    def __reduce__(self) -> tuple[Any, ...]:
        model = self._model
        path, stamp = ORIGINS.get(model, (None, ()))
        if path == DEFAULT_MODEL.absolute():
            return load_model, ()
        shape = replace(model.shape, components=model.shape.components[:0], variances=model.shape.variances[:0])
        outline = Model(model.kind, shape, (), scheme=model.scheme, head=model.head and HeadModel(model.head.points))
        return _reopened, (path, stamp, outline)


def _reopened(path: Path | None, stamp: tuple[int, ...], outline: Model) -> Model:
    with suppress(AamtrackError):
        if path and ORIGINS[model := load_model(path)] == (path, stamp):
            return model
    return outline
