"""Anti-aliased lines, each with its own opacity."""

import math

from aamtrack.arrays import Floats, Image
from aamtrack.kernels.jit import kernel

_FAR = 1e7  # pixels; a segment that reaches past this, or is not finite, is left out


@kernel
def draw_segments(
    bgr: Image, points: Floats, pairs: Floats, opacity: Floats, radius: float, colour: tuple[int, int, int]
) -> None:
    """Blend round-ended segments between `pairs` of points into `bgr`, each as opaque as its fainter end."""
    reach = radius + 0.5
    for i in range(pairs.shape[0]):
        a, b = pairs[i, 0], pairs[i, 1]
        ax, ay, dx, dy = points[a, 0], points[a, 1], points[b, 0] - points[a, 0], points[b, 1] - points[a, 1]
        if not abs(ax) + abs(ay) + abs(dx) + abs(dy) < _FAR:
            continue
        alpha, inverse = min(opacity[a], opacity[b]), 1 / max(dx * dx + dy * dy, 1e-12)
        slope = dx / dy if abs(dy) > 1e-6 else 1e12
        spread = reach * (1 + abs(slope))
        for y in range(max(math.ceil(ay + min(dy, 0) - reach), 0), min(int(ay + max(dy, 0) + reach) + 1, len(bgr))):
            middle = slope * (y - ay)
            left, right = max(middle - spread, min(dx, 0) - reach), min(middle + spread, max(dx, 0) + reach)
            for x in range(max(math.ceil(ax + left), 0), min(int(ax + right) + 1, bgr.shape[1])):
                along = min(max(((x - ax) * dx + (y - ay) * dy) * inverse, 0.0), 1.0)
                cover = reach - math.sqrt((x - ax - along * dx) ** 2 + (y - ay - along * dy) ** 2)
                if cover > 0:
                    share = alpha * min(cover, 1.0)
                    for channel in range(3):
                        bgr[y, x, channel] = bgr[y, x, channel] * (1 - share) + colour[channel] * share + 0.5
