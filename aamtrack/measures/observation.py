"""What the measures are computed from."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Protocol

import numpy as np

from aamtrack.arrays import Floats, Shape
from aamtrack.geometry.camera import Intrinsics
from aamtrack.kernels.measures import eye_offsets, steady
from aamtrack.model.aam import Model

# The parts of a row of `Observation.signals`, and the noise in each.
BLENDSHAPES, GAZE, IRISES = slice(0, 51), slice(51, 57), slice(57, 61)
_NOISE = np.array([0.05] * 51 + [0.04] * 6 + [0.008] * 4)
_FADE = 0.1  # seconds


class Reading(Protocol):
    """What a network reads from a face's pixels. It runs when an attribute is first read."""

    @property
    def irises(self) -> Floats: ...  # (2, 2) pixels

    @property
    def gaze(self) -> Floats: ...  # (2, 3) unit vectors; -z is the line from the eyes to the camera

    @property
    def blendshapes(self) -> Floats: ...  # (51,) on the Face Landmarker's scale, in alphabetical order


@dataclass(eq=False)
class Observation:
    """One face in one frame."""

    landmarks: Shape  # float64
    visibility: Floats | None  # float64, as the fit gives it
    reading: Reading | None
    timestamp: float
    intrinsics: Intrinsics

    @cached_property
    def signals(self) -> Floats:
        """The reading as one row, with the irises as offsets from their eyes, and then the timestamp."""
        row = np.full(IRISES.stop + 1, np.nan)
        if reading := self.reading:
            row[BLENDSHAPES], row[GAZE], row[IRISES] = reading.blendshapes, reading.gaze.ravel(), reading.irises.ravel()
            eye_offsets(self.landmarks, row[IRISES], False)
        row[-1] = self.timestamp
        return row


def steadied(recent: Sequence[Observation]) -> Floats:
    """The first observation's signals, each averaged with those earlier values that differ from it only by noise."""
    rows = np.array([seen.signals for seen in recent])
    steady(rows, _NOISE, _FADE)
    return rows[0]


def has_head(model: Model) -> bool:
    return model.head is not None


def has_reading(model: Model) -> bool:
    """Whether the model's faces come with a Reading."""
    return has_head(model)
