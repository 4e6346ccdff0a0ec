"""Which landmarks, and which parts of a face, are in plain view."""

import math

import numpy as np

from aamtrack.arrays import Floats
from aamtrack.geometry.face68 import MIRRORED
from aamtrack.kernels.measures import within_frame
from aamtrack.measures.group import Group
from aamtrack.measures.snapshot import Snapshot

# Sides are the person's own. A part is hidden when its points' mean visibility is under its threshold.
RIGHT_EYE, LEFT_EYE, NOSE, RIGHT_BROW, LEFT_BROW, _RIGHT_LIPS, _LEFT_LIPS, BROWS, MOUTH = range(9)
_PARTS = (
    (range(36, 42), 0.5),
    (range(42, 48), 0.5),
    (range(29, 36), 0.4),
    (range(18, 22), 0.25),  # a brow shows through a fringe
    (range(22, 26), 0.25),
    ((48, 49, 50, 58, 59, 60, 61, 67), 0.5),
    ((52, 53, 54, 55, 56, 63, 64, 65), 0.5),
    ((), 1.0),
    ((51, 57, 62, 66), 0.35),  # the middle of the lips
)
_SHARES = np.array([np.isin(range(68), points) / max(len(points) * least, 1e-9) for points, least in _PARTS])

# Degrees of yaw toward the picture's left at which each landmark goes out of view.
_LIMITS = np.full(68, 180.0)
_LIMITS[:8] = 25, 25, 25, 28, 32, 38, 48, 65
_LIMITS[17:22] = 42, 52, 62, 70, 75
_LIMITS[[31, 32]] = 45, 60
_LIMITS[36:42] = 52, 58, 58, 50, 58, 58
_LIMITS[[48, 49, 50, 58, 59, 60, 61, 67]] = 52, 62, 75, 72, 62, 55, 72, 72
_SOFTNESS = 7.0  # degrees
_LIMITS_LEFT, _LIMITS_RIGHT = np.exp(-_LIMITS / _SOFTNESS), np.exp(-_LIMITS[MIRRORED] / _SOFTNESS)

GROUP = Group(
    "visibility", lambda model: {f"visibility_{i}": 3 for i in range(model.n_landmarks)}, lambda face: face.visibility
)


def in_frame(seen: Snapshot) -> Floats:
    """The fit's own visibilities, or else ones, with 0 for each point outside the frame."""
    visibility = np.ones(len(seen.landmarks)) if seen.visibility is None else seen.visibility.copy()
    within_frame(seen.landmarks, seen.intrinsics.width, seen.intrinsics.height, visibility)
    return visibility


def visibility(seen: Snapshot, framed: Floats, yaw: float) -> Floats:
    """`in_frame`'s result. If the fit gave no visibilities, also the chance that the head's own turn hides no point."""
    if seen.visibility is not None:
        return framed
    return framed / (1 + (_LIMITS_LEFT if yaw > 0 else _LIMITS_RIGHT) * math.exp(abs(math.degrees(yaw)) / _SOFTNESS))


def parts_in_view(visibility: Floats) -> Floats:
    """A flag for each of RIGHT_EYE to MOUTH. The mouth needs its middle and one side, as a profile has."""
    shown = _SHARES.dot(visibility) >= 1
    shown[BROWS] = shown[RIGHT_BROW] or shown[LEFT_BROW]
    shown[MOUTH] = shown[MOUTH] and (shown[_RIGHT_LIPS] or shown[_LEFT_LIPS])
    return shown
