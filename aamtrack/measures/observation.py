"""What the measures are computed from."""

from typing import NamedTuple, Protocol

from aamtrack.arrays import Floats, Shape
from aamtrack.geometry.camera import Intrinsics
from aamtrack.model.aam import Model


class Reading(Protocol):
    """What a network reads from a face's pixels. It runs when an attribute is first read."""

    @property
    def irises(self) -> Floats: ...  # (2, 2) pixels

    @property
    def gaze(self) -> Floats: ...  # (2, 3) unit vectors; -z is the line from the eyes to the camera

    @property
    def blendshapes(self) -> Floats: ...  # (51,) on the Face Landmarker's scale, in alphabetical order


class Observation(NamedTuple):
    """One face in one frame."""

    landmarks: Shape  # float64
    visibility: Floats | None  # as the fit gives it
    reading: Reading | None
    timestamp: float
    intrinsics: Intrinsics


def has_head(model: Model) -> bool:
    return model.head is not None


def has_reading(model: Model) -> bool:
    """Whether the model's faces come with a Reading."""
    return has_head(model)
