"""How far the eyes and the mouth are open."""

import math

from aamtrack.arrays import Floats
from aamtrack.geometry import face68
from aamtrack.kernels.measures import opening
from aamtrack.measures.group import Group
from aamtrack.measures.snapshot import Snapshot
from aamtrack.measures.visibility import LEFT_EYE, MOUTH, RIGHT_EYE

COLUMNS = {"eye_opening_right": 4, "eye_opening_left": 4, "mouth_opening": 4}
GROUP = Group(
    "openings", lambda model: COLUMNS if model.is_face else {}, lambda face: (*face.eye_opening, face.mouth_opening)
)


def eye_opening(seen: Snapshot, shown: Floats) -> tuple[float, float]:
    return _opening(seen, face68.RIGHT_EYE, shown[RIGHT_EYE]), _opening(seen, face68.LEFT_EYE, shown[LEFT_EYE])


def mouth_opening(seen: Snapshot, shown: Floats) -> float:
    return _opening(seen, face68.INNER_LIPS, shown[MOUTH])


def _opening(seen: Snapshot, ring: slice, is_shown: bool) -> float:
    return opening(seen.landmarks[ring], float(seen.intrinsics.pixel_aspect)) if is_shown else math.nan
