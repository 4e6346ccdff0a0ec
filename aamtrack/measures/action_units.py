"""Action units, by OpenFace's names and on its scale of 0 to 5."""

import math

from aamtrack.measures.group import Group
from aamtrack.measures.observation import has_reading

NAMES = tuple(f"AU{unit:02}_r" for unit in (1, 2, 4, 5, 6, 7, 9, 10, 12, 14, 15, 17, 20, 23, 25, 26, 45))

GROUP = Group(
    "action-units",
    lambda model: dict.fromkeys(NAMES, 3) if has_reading(model) else {},
    lambda face: math.nan if face.action_units is None else list(face.action_units.values()),
)
