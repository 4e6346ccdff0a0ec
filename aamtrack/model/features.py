"""The features that a model can be built on."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple

import cv2
import numpy as np

from aamtrack.arrays import Floats
from aamtrack.errors import AamtrackError
from aamtrack.kernels.dsift import dsift
from aamtrack.tags import stored_as

_BLUR = 0.8  # pixels; it makes a value change smoothly enough for its gradient to mean something
_FLAT = 2.0  # grey levels; a spread or a gradient this small is mostly noise


class Features(NamedTuple):
    compute: Callable[[Floats], Floats]  # float32 grey (0 to 255) to float32 (rows, columns, channels)
    stride: int  # the pixels along one side of a cell


def intensity(grey: Floats) -> Floats:
    """Grey levels, less their mean and over their spread, so that exposure does not matter."""
    smooth = cv2.GaussianBlur(grey, (5, 5), _BLUR)
    mean, spread = (value.item() for value in cv2.meanStdDev(smooth))
    return ((smooth - mean) / (spread + _FLAT))[:, :, None]


def igo(grey: Floats) -> Floats:
    """Image gradient orientations, as their cosine and sine. They fade where there is no gradient."""
    smooth = cv2.GaussianBlur(grey, (5, 5), _BLUR)
    x, y = (cv2.Sobel(smooth, cv2.CV_32F, dx, 1 - dx, scale=1 / 4) for dx in (1, 0))
    length = cv2.magnitude(x, y) + _FLAT
    return cv2.merge([x / length, y / length])


FEATURES = {"dsift": Features(dsift, 2), "intensity": Features(intensity, 1), "igo": Features(igo, 1)}
CHANNELS = {"dsift": 8, "intensity": 1, "igo": 2}


@stored_as("CustomFeatures")
@dataclass(frozen=True, eq=False)
class CustomFeatures:
    """A caller's own function. A model file keeps its name and its number of channels, never its code."""

    name: str
    channels: int
    function: Callable[[Floats], Floats] | None = field(default=None, metadata={"transient": True})

    @staticmethod
    def of(function: Callable[[Floats], Floats]) -> "CustomFeatures":
        name = getattr(function, "__name__", type(function).__name__)
        ramp = np.arange(32 * 40, dtype=np.float32).reshape(32, 40) % 251
        return CustomFeatures(name, np.atleast_3d(function(ramp)).shape[2], function)

    def __str__(self) -> str:
        return f"{self.name} ({self.channels} channels)"

    def required_function(self) -> Callable[[Floats], Floats]:
        if self.function is None:
            raise AamtrackError(f"this model needs the Python function {self.name}: load_model(path, features=...)")
        return self.function

    def compute(self, grey: Floats) -> Floats:
        values = np.array(np.atleast_3d(self.required_function()(grey)), np.float32, order="C")
        if values.shape != (*grey.shape, self.channels):
            wanted = (*grey.shape, self.channels)
            raise AamtrackError(f"the features {self.name!r} must give an array of {wanted}, not {values.shape}")
        return np.nan_to_num(values, copy=False, posinf=0, neginf=0)


FeatureChoice = str | CustomFeatures


def features_of(choice: FeatureChoice) -> Features:
    return FEATURES[choice] if isinstance(choice, str) else Features(choice.compute, 1)
