"""The small loops of the measures."""

import math

import numpy as np

from aamtrack.arrays import Floats, Shape
from aamtrack.kernels.jit import kernel
from aamtrack.kernels.pose import sight, turned

_FAINTEST = 0.3  # the intensity that noise reaches
_KNEE = 0.75  # of a resting value: where the stretched one starts to rise, so that movements about rest show
_ROOT_FLOOR = 0.005  # keeps a square root from magnifying the noise about zero


@kernel
def within_frame(landmarks: Shape, width: int, height: int, visibility: Floats) -> None:
    """Zero the visibility of each landmark that is outside the frame."""
    for p in range(min(len(landmarks), len(visibility))):
        if not (-0.5 <= landmarks[p, 0] <= width - 0.5 and -0.5 <= landmarks[p, 1] <= height - 0.5):
            visibility[p] = 0.0


@kernel
def opening(ring: Shape, pixel_aspect: float) -> float:
    """The mean gap of an eye or mouth over its width, from its landmarks: a corner first, then clockwise.

    The gap is measured square to the line between the corners, so lids or lips that slide past each other or cross
    count as shut.
    """
    half = len(ring) // 2
    across_x, across_y = pixel_aspect * (ring[half, 0] - ring[0, 0]), ring[half, 1] - ring[0, 1]
    gap_x = gap_y = 0.0
    for upper in range(1, half):
        gap_x += pixel_aspect * (ring[-upper, 0] - ring[upper, 0])
        gap_y += ring[-upper, 1] - ring[upper, 1]
    return max((across_x * gap_y - across_y * gap_x) / (half - 1), 0.0) / max(across_x**2 + across_y**2, 1e-12)


@kernel
def aim_eyes(landmarks: Shape, pinhole: Floats, gaze: Floats) -> None:
    """Turn (2, 3) vectors from the axes of the line of sight to the face into the camera's, at length 1."""
    a, b = sight(landmarks, pinhole)
    for eye in range(2):
        x, y, z = turned(gaze[eye, 0], gaze[eye, 1], gaze[eye, 2], a, b, 0.0)
        length = math.sqrt(x * x + y * y + z * z)
        gaze[eye, 0], gaze[eye, 1], gaze[eye, 2] = x / length, y / length, z / length


@kernel
def eye_offsets(landmarks: Shape, irises: Floats, is_back: bool) -> None:
    """Change the irises' x, y, x, y from pixels to offsets from their eyes' corners, in face sizes; or back."""
    size = math.hypot(landmarks[36, 0] - landmarks[45, 0], landmarks[36, 1] - landmarks[45, 1]) + 1e-9
    size = max(size, 2.0 * math.hypot(landmarks[27, 0] - landmarks[33, 0], landmarks[27, 1] - landmarks[33, 1]))
    for i in range(4):
        corner = 36 + 6 * (i // 2)
        middle = (landmarks[corner, i % 2] + landmarks[corner + 3, i % 2]) / 2
        irises[i] = middle + irises[i] * size if is_back else (irises[i] - middle) / size


@kernel
def blend(values: Floats, others: Floats, places: Floats, share: float, order: Floats) -> Floats:
    """`values` with those at `places` moved a share of the way to `others`, taken in `order` and kept from 0 to 1."""
    mixed, result = values.copy(), np.empty(len(order))
    for i in range(len(places)):
        mixed[places[i]] += share * (others[i] - mixed[places[i]])
    for i in range(len(order)):
        result[i] = min(max(mixed[order[i]], 0.0), 1.0)
    return result


@kernel
def steady(rows: Floats, noise: Floats, fade: float) -> None:
    """A bilateral filter over time, into the first row. Each row ends in its time, and NaN is passed over.

    A change well beyond its column's `noise` gives the earlier rows no weight, and so comes through at once.
    """
    for i in range(len(noise)):
        change, total = 0.0, 1.0
        for row in range(1, len(rows)):
            step, age = rows[row, i] - rows[0, i], (rows[row, -1] - rows[0, -1]) / fade
            weight = 1.0 / (1.0 + (step / noise[i]) ** 2 + age * age) ** 2
            if weight > 0.0:
                change, total = change + weight * step, total + weight
        rows[0, i] += change / total


@kernel
def _above_zero(value: float, softness: float) -> float:
    """Like max(value, 0), but it keeps the order of all values."""
    return (value + math.sqrt(value * value + softness * softness)) / 2


@kernel
def stretch(values: Floats, rest: Floats, full: Floats, known: Floats, kept: Floats, result: Floats) -> None:
    """The `kept` values, from near 0 at `rest` to 1 at `full`. NaN where they are not `known`."""
    for i in range(len(kept)):
        j = kept[i]
        knee = _KNEE * max(rest[j], 0.0)
        span = full[j] - knee
        softness = 0.25 * min(knee, 0.4) / span
        share = _above_zero((values[j] - knee) / span, softness) - _above_zero(-knee / span, softness)
        result[i] = math.nan if not known[j] else 1.0 if share > 1.0 else 0.0 if share < 0.0 else share


@kernel
def intensities(
    values: Floats, rest: Floats, roots: int, known: Floats, places: Floats, weights: Floats, most: float, out: Floats
) -> None:
    """Weighted sums of `values` less `rest`, brought between 0 and `most` without losing their order.

    `places` and `weights` are (2 sides, units, terms). The first `roots` values count by their square roots. A sum
    needs its first term to be `known`, and leaves out the others that are not. `out` gets both sides, then their mean.
    """
    for unit in range(places.shape[1]):
        for side in range(2):
            total = 0.0 if known[places[side, unit, 0]] else math.nan
            for term in range(places.shape[2]):
                j = places[side, unit, term]
                if known[j]:
                    change = values[j] - rest[j]
                    if j < roots:
                        change = math.sqrt(abs(values[j]) + _ROOT_FLOOR) - math.sqrt(abs(rest[j]) + _ROOT_FLOOR)
                    total += weights[side, unit, term] * change
            out[side, unit] = total
        right, left = out[0, unit], out[1, unit]
        out[2, unit] = left if math.isnan(right) else right if math.isnan(left) else (right + left) / 2
        for row in range(3):
            level = _above_zero(out[row, unit] - _FAINTEST, _FAINTEST)
            out[row, unit] = level / math.sqrt(math.sqrt(1.0 + (level / most) ** 4))
