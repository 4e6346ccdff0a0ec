"""Where each eye looks, and where its iris is."""

import math
from typing import Any

from aamtrack.arrays import Floats
from aamtrack.kernels.measures import aim_eyes, eye_offsets
from aamtrack.measures.group import Group
from aamtrack.measures.snapshot import GAZE, IRISES, Snapshot

COLUMNS = {
    **{f"gaze_{eye}_{axis}": 4 for eye in (0, 1) for axis in "xyz"},
    **{f"gaze_angle_{axis}": 4 for axis in "xy"},
    **{f"iris_{eye}_{axis}": 2 for eye in (0, 1) for axis in "xy"},
}
_SHUT = 0.13  # an eye's gap over its width


def gaze(seen: Snapshot, eyes: Floats, openings: tuple[float, float]) -> Floats:
    """(2, 3) unit vectors in the camera's axes."""
    vectors = eyes[GAZE].reshape(2, 3).copy()
    aim_eyes(seen.landmarks, seen.intrinsics.pinhole, vectors)
    return _of_open_eyes(vectors, openings)


def irises(seen: Snapshot, eyes: Floats, openings: tuple[float, float]) -> Floats:
    """(2, 2) pixels."""
    places = eyes[IRISES].copy()
    eye_offsets(seen.landmarks, places, True)
    return _of_open_eyes(places.reshape(2, 2), openings)


def gaze_angles(vectors: Floats) -> tuple[float, float]:
    """The mean direction of the eyes that have one, in radians toward the picture's right and down."""
    first, second = vectors.tolist()
    first, second = second if math.isnan(first[0]) else first, first if math.isnan(second[0]) else second
    forward = -first[2] - second[2]
    return math.atan2(first[0] + second[0], forward), math.atan2(first[1] + second[1], forward)


def _of_open_eyes(rows: Floats, openings: tuple[float, float]) -> Floats:
    for eye, opening in enumerate(openings):
        if not opening >= _SHUT:  # a hidden eye's is NaN
            rows[eye] = math.nan
    return rows


def _values(face: Any) -> Any:
    if face.gaze is None:
        return math.nan
    return [*face.gaze.ravel().tolist(), *face.gaze_angles, *face.irises.ravel().tolist()]


GROUP = Group("gaze", lambda model: COLUMNS if model.has_reading else {}, _values)
