"""The features that describe an expression, and their values in a face at rest. Sides are the person's own."""

from collections.abc import Sequence

import numpy as np

from aamtrack.arrays import Floats
from aamtrack.geometry.face68 import MIRRORED
from aamtrack.measures.visibility import BROWS, LEFT_BROW, LEFT_EYE, MOUTH, NOSE, RIGHT_BROW, RIGHT_EYE
from aamtrack.model.blendshapes import NAMES

SIDES = ("Right", "Left")
_X, _Y = 0, 1
_EYE = (36, 39)

# The network's blendshapes, with "*" for a side: the usual value at rest, and the value at full strength.
RANGES = {
    "browDown*": (0.06, 0.85),
    "browInnerUp": (0.05, 0.95),
    "browOuterUp*": (0.08, 0.95),
    "cheekPuff": (0.0, 1.0),
    "cheekSquint*": (0.0, 1.0),
    "eyeBlink*": (0.11, 0.62),
    "eyeLookDown*": (0.14, 0.9),
    "eyeLookIn*": (0.09, 0.95),
    "eyeLookOut*": (0.09, 0.95),
    "eyeLookUp*": (0.08, 0.7),
    "eyeSquint*": (0.33, 0.85),
    "eyeWide*": (0.01, 0.5),
    "jawForward": (0.0, 1.0),
    "jawLeft": (0.0, 0.5),
    "jawOpen": (0.01, 0.85),
    "jawRight": (0.0, 0.5),
    "mouthClose": (0.0, 0.5),
    "mouthDimple*": (0.01, 0.55),
    "mouthFrown*": (0.002, 0.5),
    "mouthFunnel": (0.002, 0.5),
    "mouthLeft": (0.002, 0.6),
    "mouthLowerDown*": (0.0, 0.85),
    "mouthPress*": (0.045, 0.65),
    "mouthPucker": (0.03, 0.97),
    "mouthRight": (0.002, 0.6),
    "mouthRollLower": (0.02, 0.75),
    "mouthRollUpper": (0.01, 0.75),
    "mouthShrugLower": (0.02, 0.8),
    "mouthShrugUpper": (0.02, 0.5),
    "mouthSmile*": (0.012, 0.95),
    "mouthStretch*": (0.006, 0.7),
    "mouthUpperUp*": (0.0, 0.9),
    "noseSneer*": (0.0, 1.0),
}
# Distances in the head's own axes, on its right side: the axis, from the mean of some landmarks to that of others.
# Then, in mm, the usual value at rest and how far a person's own may be from it.
_DISTANCES = {
    "innerBrow*": (_Y, (20, 21), _EYE, 19.5, 8.0),
    "outerBrow*": (_Y, (18, 19), _EYE, 23.5, 8.0),
    "browGap*": (_X, (21,), (22,), 24.0, 7.0),
    "upperLid*": (_Y, (37, 38), _EYE, 5.2, 2.0),
    "lowerLid*": (_Y, _EYE, (40, 41), 3.2, 1.5),
    "noseWing*": (_Y, _EYE, (31, 32), 44.0, 7.0),
    "noseLip*": (_Y, _EYE, (50, 51), 61.5, 10.0),
    "lipCorner*": (_Y, _EYE, (48,), 70.0, 10.0),
    "lipDroop*": (_Y, (62, 66), (48,), 1.0, 3.0),
    "lipWidth*": (_X, (48,), (51, 57), 25.3, 4.0),
    "lipGap*": (_Y, (61, 62), (67, 66), 0.7, 0.7),
    "lipRed*": (_Y, (50, 51, 67, 66), (61, 62, 58, 57), 7.7, 3.5),
    "lowerLip*": (_Y, (32, 33), (58, 57), 32.0, 8.0),
    "chin*": (_Y, (32, 33), (7, 8), 69.0, 10.0),
}
# How far a person's own resting blendshapes may be from the usual ones, where the shape of a face biases them.
_PERSONAL = {"brow": 0.45, "eyeSquint": 0.3, "eyeBlink": 0.15, "mouthPucker": 0.25, "mouthPress": 0.12}
_CALM = 0.3  # a frame whose blendshapes sum to this much more than the calmest's has 1/e of its weight


def stem_of(name: str) -> str:
    return name if name in RANGES else name.removesuffix("Left").removesuffix("Right") + "*"


def part_of(name: str) -> int:
    """The part that must be in view for a feature to be known."""
    is_left = name.endswith("Left")
    if name.startswith(("browInnerUp", "browGap")):
        return BROWS
    if "brow" in name.lower():
        return LEFT_BROW if is_left else RIGHT_BROW
    if name.startswith(("eye", "cheekSquint")) or "Lid" in name:
        return LEFT_EYE if is_left else RIGHT_EYE
    return NOSE if name.startswith("nose") else MOUTH


def _distance(name: str) -> Floats:
    """The distance as a row of weights on the 68 points' x, y and z."""
    axis, start, end = _DISTANCES[stem_of(name)][:3]
    row = np.zeros((68, 3))
    row[list(end), axis] += 1 / len(end)
    row[list(start), axis] -= 1 / len(start)
    return (row[MIRRORED] * (-1, 1, 1) if name.endswith("Left") else row).ravel()


READ, _MEASURED = [*NAMES], sorted(stem.replace("*", side) for stem in _DISTANCES for side in SIDES)
FEATURES = READ + _MEASURED
_ROWS = np.array([_distance(name) for name in _MEASURED])
PARTS = np.array([part_of(name) for name in FEATURES])
USUAL_REST = np.array([RANGES[stem_of(name)][0] for name in READ] + [_DISTANCES[stem_of(n)][3] for n in _MEASURED])
_REACH = np.array(
    [next((reach for start, reach in _PERSONAL.items() if name.startswith(start)), 0.0) for name in READ]
    + [_DISTANCES[stem_of(name)][4] for name in _MEASURED]
)
# The upper and the lower face rest apart. A smile disturbs both, and where the eyes look neither.
_IS_UPPER = ~np.isin(PARTS, (MOUTH, NOSE))
_EFFORT = np.array(
    [[("Look" not in name and is_upper == half) or "Smile" in name for half in (False, True)]
     for name, is_upper in zip(READ, _IS_UPPER, strict=False)]
) / _CALM  # fmt: skip


def features(blendshapes: Floats, frontal: Floats) -> Floats:
    """The FEATURES, from a reading's blendshapes and the (68, 3) landmarks in the head's axes."""
    return np.concatenate([blendshapes, _ROWS.dot(frontal.ravel())])


def rest_evidence(values: Floats, shown: Floats, yaw: float) -> Floats:
    """One view's features less the usual rest, and each one's weight: high in a calm part that faces the camera."""
    effort = values[: len(READ)].dot(_EFFORT) + (yaw / 0.4) ** 2
    evidence = np.array([values - USUAL_REST, np.exp(-effort)[_IS_UPPER.astype(int)] * shown[PARTS]])
    return evidence if np.isfinite(evidence.sum()) else np.zeros_like(evidence)


def own_rest(evidence: Sequence[Floats]) -> Floats:
    """The person's features at rest, as two rows.

    One view cannot tell a face from its expression, so the first row starts at the usual rest and gains trust with each
    further view. The second takes the views at their word from the start, and so drifts less.
    """
    offsets, weights = np.array(evidence).transpose(1, 0, 2)
    mean = (offsets * weights).sum(axis=0) / (weights.sum(axis=0) + 1e-30)
    trust = np.array([[1 - 1 / len(evidence) ** 2], [1]])
    return USUAL_REST + trust * np.minimum(np.maximum(mean, -_REACH), _REACH)
