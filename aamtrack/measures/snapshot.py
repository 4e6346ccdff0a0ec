"""What the measures are computed from."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from aamtrack.arrays import Floats, Shape
from aamtrack.geometry.camera import Intrinsics
from aamtrack.kernels.measures import eye_offsets, steady
from aamtrack.lazy import lazy
from aamtrack.model.blendshapes import NAMES

GAZE, IRISES = slice(0, 6), slice(6, 10)  # in `Snapshot.eyes`
_BLENDSHAPE_NOISE, _EYE_NOISE = np.full(len(NAMES), 0.05), np.array([0.04] * 6 + [0.008] * 4)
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
class Snapshot:
    """One face in one frame."""

    landmarks: Shape  # float64
    visibility: Floats | None  # float64, as the fit gives it
    reading: Reading | None
    timestamp: float
    intrinsics: Intrinsics

    @lazy
    def blendshapes(self) -> Floats:
        """The reading's, and then the timestamp."""
        row = np.empty(len(_BLENDSHAPE_NOISE) + 1)
        row[:-1], row[-1] = self.reading.blendshapes if self.reading else np.nan, self.timestamp
        return row

    @lazy
    def eyes(self) -> Floats:
        """The reading's gaze, its irises as offsets from their eyes, and the timestamp."""
        if not self.reading:
            return np.full(len(_EYE_NOISE) + 1, np.nan)
        row = np.empty(len(_EYE_NOISE) + 1)
        row[GAZE], row[IRISES], row[-1] = self.reading.gaze.ravel(), self.reading.irises.ravel(), self.timestamp
        eye_offsets(self.landmarks, row[IRISES], False)
        return row


def steady_blendshapes(recent: Sequence[Snapshot]) -> Floats:
    return _steadied([seen.blendshapes for seen in recent], _BLENDSHAPE_NOISE)


def steady_eyes(recent: Sequence[Snapshot]) -> Floats:
    return _steadied([seen.eyes for seen in recent], _EYE_NOISE)


def _steadied(latest_first: list[Floats], noise: Floats) -> Floats:
    """The latest values, each averaged with those earlier ones that differ from it only by noise."""
    rows = np.array(latest_first)
    steady(rows, noise, _FADE)
    return rows[0, :-1]
