"""The blendshapes that the networks read: ARKit's, as MediaPipe spells them. Left and right are the person's own."""

import numpy as np

_STEMS = """browDown* browInnerUp browOuterUp* cheekPuff cheekSquint* eyeBlink* eyeLookDown* eyeLookIn* eyeLookOut*
eyeLookUp* eyeSquint* eyeWide* jawForward jaw* jawOpen mouth* mouthClose mouthDimple* mouthFrown* mouthFunnel
mouthLowerDown* mouthPress* mouthPucker mouthRollLower mouthRollUpper mouthShrugLower mouthShrugUpper mouthSmile*
mouthStretch* mouthUpperUp* noseSneer*""".split()  # noqa: SIM905
_SIDES = [(stem.replace("*", "Right"), stem.replace("*", "Left")) for stem in _STEMS]
_TWIN = dict(_SIDES) | {left: right for right, left in _SIDES}

NAMES = tuple(sorted(_TWIN))
TWINS = np.array([NAMES.index(_TWIN[name]) for name in NAMES])  # each one's twin in a mirrored face
OF_EYES = np.array([[NAMES.index(name) for name in pair] for pair in _SIDES if pair[0].startswith("eye")]).T.copy()
