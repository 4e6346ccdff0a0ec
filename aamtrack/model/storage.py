"""Model files: one .npz of plain arrays, and JSON that says how they make up the model.

A part is a dataclass, stored under its tag (see `aamtrack.tags`) and its fields' names. To change a field, raise
VERSION and migrate older files in `migration`.
"""

import json
import zipfile
import zlib
from collections.abc import Callable
from dataclasses import fields, is_dataclass, replace
from functools import lru_cache
from pathlib import Path
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np

from aamtrack.arrays import aligned
from aamtrack.bundle import DEFAULT_MODEL
from aamtrack.detection.protocol import Detector
from aamtrack.errors import AamtrackError
from aamtrack.files import replacing
from aamtrack.model.aam import Model
from aamtrack.model.consistency import check_model
from aamtrack.model.descriptor import Descriptor
from aamtrack.model.features import CustomFeatures
from aamtrack.model.migration import RENAMED, migrated, migrated_fields
from aamtrack.tags import TYPES, tag_of

VERSION = 4
MAX_BYTES = 4 * 2**30  # unpacked
_LARGEST = 1e15
ORIGINS: WeakKeyDictionary[Model, tuple[Path, tuple[int, ...]]] = WeakKeyDictionary()  # each loaded model's file
_DAMAGE = (
    ValueError,
    LookupError,
    TypeError,
    AttributeError,
    ArithmeticError,
    EOFError,
    RuntimeError,
    zipfile.BadZipFile,
    zlib.error,
)


def save_model(model: Model, path: str | Path) -> None:
    """Write `model` to `path`, whole or not at all."""
    save_part(model, path)


def save_part(part: object, path: str | Path) -> None:
    arrays: dict[str, Any] = {}
    settings = json.dumps({"format": "aamtrack", "version": VERSION, "model": _flatten(part, "model", arrays)})
    with replacing(Path(path)) as temporary, open(temporary, "wb") as file:
        np.savez(file, settings=np.frombuffer(settings.encode(), np.uint8), **arrays)


def load_part(path: Path) -> Any:
    """What `save_part` wrote in this format, unchecked."""
    with np.load(path) as arrays:
        return _build(json.loads(arrays["settings"].tobytes())["model"], arrays)


def load_model(path: str | Path | None = None, *, features: Callable[[Any], Any] | None = None) -> Model:
    """Read a model file; by default, the bundled face model.

    A model that was trained on a Python function's features needs that function again.
    """
    path = Path(path or DEFAULT_MODEL)
    try:
        status = path.stat()
        model = _read(path.absolute(), (status.st_ino, status.st_mtime_ns, status.st_size))
    except AamtrackError as error:
        raise AamtrackError(f"{path}: {error}") from None
    except OSError as error:
        raise AamtrackError(f"{path}: cannot read the model: {error.strerror or error}") from error
    except _DAMAGE as error:
        raise AamtrackError(f"{path}: not an aamtrack model, or a damaged one") from error
    return model if features is None else _with_function(model, features)


def _with_function(model: Model, function: Callable[[Any], Any]) -> Model:
    given = CustomFeatures.of(function)

    def bound(level: Any) -> Any:
        trained = level.features
        if isinstance(trained, str) or trained.channels != given.channels:
            raise AamtrackError(f"the model's features are {trained}, not {given}")
        return replace(level, features=given)

    parts = {name: tuple(map(bound, getattr(model, name))) for name in ("levels", "combined", "profiles")}
    return replace(model, **parts)  # type: ignore[arg-type]


def as_model(model: Model | str | Path | None) -> Model:
    return model if isinstance(model, Model) else load_model(model)


def detector_of(model: Model) -> Detector | None:
    """A face model without a detector borrows the bundled model's."""
    return model.detector or (load_model().detector if model.is_face else None)


def descriptor_of(model: Model) -> Descriptor | None:
    """A face model without a descriptor borrows the bundled model's."""
    return (model.descriptor or load_model().descriptor) if model.is_face else None


@lru_cache(maxsize=2)
def _read(path: Path, stamp: tuple[int, ...]) -> Model:
    """`stamp` makes a changed file load again."""
    with open(path, "rb") as file, np.lib.npyio.NpzFile(file, allow_pickle=False) as arrays:
        if sum(member.file_size for member in zipfile.ZipFile(file).infolist()) > MAX_BYTES:
            raise AamtrackError(f"the model is larger than the limit of {MAX_BYTES // 2**30} GB")
        settings = json.loads(arrays["settings"].tobytes())
        if settings["version"] > VERSION:
            raise AamtrackError(f"the model has format {settings['version']}, newer than {VERSION}: upgrade aamtrack")
        model = _build(migrated_fields(settings["model"]), arrays)
    if not isinstance(model, Model):
        raise TypeError("the file holds something else")
    model = migrated(model, settings["version"])
    check_model(model)
    ORIGINS[model] = path, stamp
    return model


def _flatten(value: Any, name: str, arrays: dict[str, Any], half: bool = False) -> Any:
    if isinstance(value, np.ndarray):
        arrays[name] = value.astype(np.float16) if half else value
        return {"array": name}
    if is_dataclass(value):
        stored = [field for field in fields(value) if field.init and "transient" not in field.metadata]
        parts = {
            f.name: _flatten(getattr(value, f.name), f"{name}.{f.name}", arrays, "half" in f.metadata) for f in stored
        }
        return {"part": tag_of(value), "fields": parts}
    if isinstance(value, tuple):
        return {"items": [_flatten(item, f"{name}.{i}", arrays, half) for i, item in enumerate(value)]}
    return {"value": value.item() if isinstance(value, np.generic) else value}


def _build(node: dict[str, Any], arrays: Any) -> Any:
    if "array" in node:
        array = arrays[node["array"]]
        array = aligned(array, np.dtype(np.float32) if array.dtype == np.float16 else array.dtype)
        if not (array.dtype.isnative and -_LARGEST < array.min(initial=0) <= array.max(initial=0) < _LARGEST):
            raise ValueError("an array holds NaN, or a number that no model has")
        return array
    if "part" in node:
        return TYPES[node["part"]](
            **{RENAMED.get(name, name): _build(item, arrays) for name, item in node["fields"].items()}
        )
    if "items" in node:
        return tuple(_build(item, arrays) for item in node["items"])
    return node["value"]
