"""Which landmarks, and which parts of a face, are in plain view."""

import numpy as np

from aamtrack.arrays import Floats
from aamtrack.geometry.face68 import MIRRORED
from aamtrack.kernels.measures import within_frame
from aamtrack.measures.group import Group
from aamtrack.measures.observation import Observation

# Sides are the person's own. A part is hidden when its points' mean visibility is under _HIDDEN.
RIGHT_EYE, LEFT_EYE, RIGHT_BROW, LEFT_BROW, RIGHT_LIPS, LEFT_LIPS, NOSE, MOUTH = range(8)
_PARTS = (
    range(36, 42),
    range(42, 48),
    range(18, 22),
    range(22, 26),
    (48, 49, 50, 58, 59, 60, 61, 67),
    (52, 53, 54, 55, 56, 63, 64, 65),
    range(28, 36),
    range(48, 68),
)
_MEANS = np.array([np.isin(range(68), part) / len(part) for part in _PARTS])
_HIDDEN = 0.5

# Degrees of yaw toward the picture's left at which each landmark goes out of view.
_LIMITS = np.full(68, 180.0)
_LIMITS[:8] = 25, 25, 25, 28, 32, 38, 48, 65
_LIMITS[17:22] = 42, 52, 62, 70, 75
_LIMITS[[31, 32]] = 45, 60
_LIMITS[36:42] = 52, 58, 58, 50, 58, 58
_LIMITS[[48, 49, 50, 58, 59, 60, 61, 67]] = 52, 62, 75, 72, 62, 55, 72, 72
_SOFTNESS = 7.0  # degrees

GROUP = Group(
    "visibility", lambda model: {f"visibility_{i}": 3 for i in range(model.n_landmarks)}, lambda face: face.visibility
)


def in_frame(seen: Observation) -> Floats:
    """The fit's own visibilities, or else ones, with 0 for each point outside the frame."""
    visibility = np.ones(len(seen.landmarks)) if seen.visibility is None else np.array(seen.visibility, float)
    within_frame(seen.landmarks, seen.intrinsics.width, seen.intrinsics.height, visibility)
    return visibility


def facing(yaw: float) -> Floats:
    """The probability that the head itself does not hide each landmark, at this yaw from the line of sight."""
    limits = _LIMITS if yaw > 0 else _LIMITS[MIRRORED]
    return 1 / (1 + np.exp((abs(np.degrees(yaw)) - limits) / _SOFTNESS))


def parts_in_view(visibility: Floats) -> Floats:
    """A flag for each of RIGHT_EYE to MOUTH. One side of the lips is enough for the mouth, as in a profile."""
    shown = _MEANS.dot(visibility) >= _HIDDEN
    shown[MOUTH] = shown[RIGHT_LIPS] or shown[LEFT_LIPS]
    return shown
