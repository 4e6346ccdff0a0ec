"""Where the insets go: along the picture's edges, clear of every face."""

from collections.abc import Mapping

import numpy as np

from aamtrack.arrays import Floats

Place = tuple[int, int, int]  # left, top and side

_DIVISORS = (4, 6, 8)  # an inset's side is the picture's shorter one over one of these
_SMALLEST = 28  # pixels
_MOST_OF_PICTURE = 1 / 8
_MOST_INSETS = 12
_CLEARANCE = 0.15  # of a face's size; without it an inset would flit at the face's edge


def place_insets(
    boxes: Mapping[int, Floats], width: int, height: int, earlier: Mapping[int, Place]
) -> dict[int, Place]:
    """Places for as many ids as there is room for. An inset stays where it was until a face touches it."""
    faces = np.array(list(boxes.values()), float).reshape(-1, 4)
    wide = faces + _CLEARANCE * (faces[:, 2:] - faces[:, :2]).max(axis=1, keepdims=True) * (-1, -1, 1, 1)
    wanted, room = min(len(boxes), _MOST_INSETS), _MOST_OF_PICTURE * width * height
    places = {face: place for face, place in earlier.items() if face in boxes and not _touched([place], faces)[0]}
    if len(places) == wanted:
        return places
    best: dict[int, Place] = {}
    for side in (max(min(width, height) // divisor, _SMALLEST) for divisor in _DIVISORS):
        kept = {face: place for face, place in places.items() if place[2] == side}
        slots = [slot for slot in _slots(width, height, side) if slot not in kept.values()]
        free = [slot for slot, is_touched in zip(slots, _touched(slots, wide), strict=True) if not is_touched]
        more = min(wanted, int(room / side**2)) - len(kept)
        kept |= zip([face for face in boxes if face not in kept][:more], free, strict=False)
        best = max(best, kept, key=len)
        if len(best) == wanted:
            break
    return max(places, best, key=len)


def _slots(width: int, height: int, side: int) -> list[Place]:
    """Squares that do not overlap: along the bottom, up the left and right sides, and along the top."""
    if min(width, height) < 2 * side:
        return []
    lefts = [*range(0, width - 2 * side + 1, side), width - side]
    sides = [(left, top, side) for top in range(height - 2 * side, side - 1, -side) for left in (0, width - side)]
    return [*((left, height - side, side) for left in lefts), *sides, *((left, 0, side) for left in lefts)]


def _touched(places: list[Place], boxes: Floats) -> Floats:
    squares = np.array(places).reshape(-1, 1, 3)
    low, high = squares[..., :2], squares[..., :2] + squares[..., 2:]
    return ((low <= boxes[:, 2:]) & (high > boxes[:, :2])).all(axis=2).any(axis=1)
