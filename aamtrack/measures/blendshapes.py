"""Blendshapes, by ARKit's names. Left and right are the person's own."""

import math

import numpy as np

from aamtrack.arrays import Floats
from aamtrack.measures.group import Group
from aamtrack.measures.observation import Reading, has_reading

_STEMS = """browDown* browInnerUp browOuterUp* cheekPuff cheekSquint* eyeBlink* eyeLookDown* eyeLookIn* eyeLookOut*
eyeLookUp* eyeSquint* eyeWide* jawForward jawLeft jawOpen jawRight mouthClose mouthDimple* mouthFrown* mouthFunnel
mouthLeft mouthLowerDown* mouthPress* mouthPucker mouthRight mouthRollLower mouthRollUpper mouthShrugLower
mouthShrugUpper mouthSmile* mouthStretch* mouthUpperUp* noseSneer*"""
READ = sorted({stem.replace("*", side) for stem in _STEMS.split() for side in ("Left", "Right")})
NAMES = tuple(name for name in READ if name not in ("cheekPuff", "jawForward"))
_KEPT = np.array([READ.index(name) for name in NAMES])

GROUP = Group(
    "blendshapes",
    lambda model: dict.fromkeys(NAMES, 4) if has_reading(model) else {},
    lambda face: math.nan if face.blendshapes is None else list(face.blendshapes.values()),
    False,
)


def blendshapes(reading: Reading) -> Floats:
    return reading.blendshapes[_KEPT]
