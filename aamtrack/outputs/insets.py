"""Where the insets go: along the picture's edges, clear of every face."""

from collections.abc import Iterable, Mapping

from aamtrack.geometry.shape import Box

Place = tuple[int, int, int]  # left, top and side

_DIVISORS = (4, 6, 8)  # an inset's side is the picture's shorter one over one of these
_SMALLEST = 28  # pixels
_MOST_OF_PICTURE = 1 / 8
_MOST_INSETS = 12
_CLEARANCE = 0.15  # of a face's size; without it an inset would flit at the face's edge


def place_insets(boxes: Mapping[int, Box], width: int, height: int, earlier: Mapping[int, Place]) -> dict[int, Place]:
    """Places for as many ids as there is room for. An inset stays where it was until a face touches it."""
    wanted, room = min(len(boxes), _MOST_INSETS), _MOST_OF_PICTURE * width * height
    places = {face: place for face, place in earlier.items() if face in boxes and _is_free(place, boxes.values())}
    if len(places) == wanted:
        return places
    wide = [_widened(*box) for box in boxes.values()]
    best: dict[int, Place] = {}
    for side in (max(min(width, height) // divisor // 2 * 2, _SMALLEST) for divisor in _DIVISORS):
        kept = {face: place for face, place in places.items() if place[2] == side}
        slots = [slot for slot in _slots(width, height, side) if slot not in kept.values()]
        free = [slot for slot in slots if _is_free(slot, wide)]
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


def _widened(left: float, top: float, right: float, bottom: float) -> Box:
    margin = _CLEARANCE * max(right - left, bottom - top)
    return left - margin, top - margin, right + margin, bottom + margin


def _is_free(place: Place, boxes: Iterable[Box]) -> bool:
    x, y, side = place
    return not any(left - side < x <= right and top - side < y <= bottom for left, top, right, bottom in boxes)
