"""Bars for the main values that drive an avatar."""

import math

from aamtrack.live import screen
from aamtrack.outputs.avatar import Rig

LINES = 2
_COLUMN, _LABEL, _LENGTH, _THICKNESS = 126, 58, 56, 10  # pixels
_FULL_TURN, _FULL_LOOK = math.radians(45), math.radians(30)
_TROUGH = (60, 60, 60)


def draw_bars(rig: Rig, top: int, mirrored: bool) -> None:
    """Expressions fill from the left. Angles fill from the middle, toward the side at which the window shows them."""
    shapes, side = rig.shapes, 1 if mirrored else -1
    (down, right, left_tilt), (look_down, look_right) = rig.turn / _FULL_TURN, rig.eyes.mean(axis=0) / _FULL_LOOK
    expressions = {
        "blink L": shapes["eyeBlinkLeft"],
        "blink R": shapes["eyeBlinkRight"],
        "jaw": shapes["jawOpen"],
        "smile": (shapes["mouthSmileLeft"] + shapes["mouthSmileRight"]) / 2,
        "brows": shapes["browInnerUp"],
    }
    angles = {"turn": side * right, "nod": down, "tilt": -side * left_tilt, "look x": side * look_right}
    for line, (values, zero) in enumerate([(expressions, 0.0), (angles | {"look y": look_down}, 0.5)]):
        for column, (label, value) in enumerate(values.items()):
            left, line_top = screen.MARGIN + column * _COLUMN, top + line * screen.LINE_HEIGHT
            screen.write(label, left, line_top, screen.FAINT)
            x, y = left + _LABEL, line_top + (screen.LINE_HEIGHT - _THICKNESS) // 2
            start, end = sorted(round(_LENGTH * at) for at in (zero, zero + (1 - zero) * min(max(value, -1), 1)))
            screen.surface().fill(_TROUGH, (x, y, _LENGTH, _THICKNESS))
            screen.surface().fill(
                screen.ACCENT if rig.is_tracked else screen.FAINT, (x + start, y, max(end - start, 1), _THICKNESS)
            )
