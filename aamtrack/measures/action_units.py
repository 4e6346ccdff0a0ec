"""Action units, by OpenFace's names and on its scale of 0 to 5.

No FACS-coded data went into these. Each unit is a weighted sum of the changes that its muscles make (Ekman and
Friesen's Facial Action Coding System), less those of the units that it is mistaken for.
"""

import math

import numpy as np

from aamtrack.arrays import Floats
from aamtrack.kernels.measures import intensities
from aamtrack.measures.expression import FEATURES, PARTS, READ, SIDES
from aamtrack.measures.group import Group

# Steps of intensity for each mm of a distance, or for the square root of a blendshape, which spreads weak ones apart.
# A unit is known while the part of its first feature is in view.
_UNITS = {
    1: {"innerBrow": 0.3, "outerBrow": -0.06, "browInnerUp": 2.2, "browDown": -0.4},
    2: {"outerBrow": 0.25, "browOuterUp": 2.4, "browGap": 0.05},
    4: {"browDown": 1.5, "browGap": -0.27, "outerBrow": -0.16, "browOuterUp": -0.5, "mouthSmile": -0.7},
    5: {"upperLid": 0.7, "lowerLid": 0.3, "eyeWide": 2.6, "eyeSquint": -0.6, "innerBrow": 0.04},
    6: {
        "eyeSquint": 2.0,
        "lowerLid": -0.4,
        "mouthSmile": 1.6,
        "mouthUpperUp": 0.6,
        "lipCorner": -0.04,
        "eyeBlink": -0.6,
    },
    7: {"eyeSquint": 2.8, "lowerLid": -0.6, "upperLid": -0.3, "browDown": 0.8, "innerBrow": -0.05, "mouthSmile": -0.4},
    9: {
        "noseWing": -0.14,
        "noseLip": -0.14,
        "lipCorner": 0.08,  # a short face is no sneer
        "innerBrow": -0.16,
        "browDown": 1.1,
        "mouthUpperUp": 0.9,
        "eyeSquint": 1.0,
        "mouthSmile": -1.6,
    },
    10: {"mouthUpperUp": 3.4, "noseLip": -0.16, "mouthSmile": -0.8},
    12: {"mouthSmile": 2.4, "lipWidth": 0.12, "lipCorner": -0.07, "lipDroop": -0.06},
    14: {"mouthDimple": 4.0, "mouthPress": 1.2, "lipWidth": 0.08, "lipGap": -0.05},
    15: {
        "lipDroop": 0.45,
        "mouthFrown": 2.5,
        "mouthShrugLower": 0.6,
        "lipCorner": 0.03,
        "lipGap": -0.1,
        "mouthSmile": -0.4,
    },
    17: {"mouthShrugLower": 2.8, "lowerLip": -0.12, "lipDroop": 0.22, "lipGap": -0.08, "mouthSmile": -0.6},
    20: {
        "lipWidth": 0.33,
        "lipDroop": 0.2,
        "lipCorner": 0.05,
        "mouthStretch": 2.4,
        "mouthLowerDown": 0.6,
        "mouthSmile": -1.6,
        "jawOpen": -0.8,
    },
    23: {
        "lipRed": -0.5,
        "lipWidth": -0.2,
        "mouthPress": 1.2,
        "mouthRollLower": 0.8,
        "mouthRollUpper": 0.6,
        "lipGap": -0.1,
        "mouthSmile": -1.0,
    },
    25: {"lipGap": 0.33, "mouthLowerDown": 0.5, "jawOpen": 0.4},
    26: {"jawOpen": 3.6, "chin": 0.05, "lipGap": 0.03},
    45: {"eyeBlink": 6.0, "upperLid": -0.25, "eyeSquint": -1.5},
}
NAMES = tuple(f"AU{unit:02}_r" for unit in _UNITS)
MOST = 5.0

GROUP = Group(
    "action-units",
    lambda model: dict.fromkeys(NAMES, 4) if model.has_reading else {},
    lambda face: math.nan if face.action_units is None else list(face.action_units.values()),
)


def _terms(side: str) -> tuple[Floats, Floats]:
    """Each unit's features and their weights, padded with zero weights."""
    weights = np.zeros((len(_UNITS), max(map(len, _UNITS.values()))))
    places = weights.astype(int)
    for row, terms in enumerate(_UNITS.values()):
        places[row, : len(terms)] = [FEATURES.index(name if name in FEATURES else name + side) for name in terms]
        weights[row, : len(terms)] = list(terms.values())
    return places, weights


_PLACES, _WEIGHTS = map(np.array, zip(*map(_terms, SIDES), strict=True))


def action_units(values: Floats, rest: Floats, shown: Floats) -> Floats:
    """(3, units): the intensities on the right side, on the left, and over the sides that are in view."""
    result = np.empty((3, len(_UNITS)))
    intensities(values, rest, len(READ), shown[PARTS], _PLACES, _WEIGHTS, MOST, result)
    return result
