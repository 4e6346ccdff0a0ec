"""Blendshapes, by ARKit's names, from 0 at rest to 1 at full strength. Left and right are the person's own."""

import math

import numpy as np

from aamtrack.arrays import Floats
from aamtrack.kernels.measures import stretch
from aamtrack.measures import action_units
from aamtrack.measures.expression import PARTS, RANGES, READ, SIDES, stem_of
from aamtrack.measures.group import Group

LEFT_OUT = ("cheekPuff", "jawForward", "tongueOut")  # neither the network nor the landmarks show them
NAMES = tuple(name for name in READ if name not in LEFT_OUT)
_KEPT = np.array([READ.index(name) for name in NAMES])
_FULL = np.array([RANGES[stem_of(name)][1] for name in READ])
# The network never sees these, so each is its side of an action unit that the landmarks show.
_DERIVED = {"cheekSquint": "AU06_r", "noseSneer": "AU09_r"}
_FULL_INTENSITY = 4.0
_TARGETS = np.array([NAMES.index(stem + side) for side in SIDES for stem in _DERIVED])
_SOURCES = np.array(
    [side * len(action_units.NAMES) + action_units.NAMES.index(unit) for side in (0, 1) for unit in _DERIVED.values()]
)

GROUP = Group(
    "blendshapes",
    lambda model: dict.fromkeys(NAMES, 4) if model.has_reading else {},
    lambda face: math.nan if face.blendshapes is None else list(face.blendshapes.values()),
    False,
)


def blendshapes(values: Floats, rest: Floats, shown: Floats, units: Floats) -> Floats:
    """The NAMES' values, from the expression's features, those at rest, and the action units of each side."""
    result = np.empty(len(NAMES))
    stretch(values, rest, _FULL, shown[PARTS], _KEPT, result)
    result[_TARGETS] = np.minimum(units.take(_SOURCES) / _FULL_INTENSITY, 1.0)
    return result
