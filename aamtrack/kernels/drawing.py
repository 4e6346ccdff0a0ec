"""Anti-aliased lines, each with its own opacity."""

import math

import numpy as np

from aamtrack.arrays import Floats, Image
from aamtrack.kernels.jit import kernel
from aamtrack.kernels.simd import LANES, cast, larger, load, root, smaller, store

_FAR = 1e7  # pixels; a segment that reaches past this, or is not finite, is left out


@kernel
def draw_segments(
    image: Image, points: Floats, pairs: Floats, opacity: Floats, radius: float, colour: tuple[int, int, int]
) -> None:
    """Blend round-ended segments between `pairs` of points into `image`, each as opaque as its fainter end.

    The image is contiguous, and has one channel or three. Eight bytes of a row are blended at a time.
    """
    height, width, channels = image.shape
    reach, length, colours = radius + 0.5, width * channels, np.empty(12, np.float32)
    for i in range(len(colours)):
        colours[i] = colour[i % channels]
    for i in range(pairs.shape[0] if length >= 8 else 0):
        a, b = pairs[i, 0], pairs[i, 1]
        ax, ay, dx, dy = points[a, 0], points[a, 1], points[b, 0] - points[a, 0], points[b, 1] - points[a, 1]
        if not abs(ax) + abs(ay) + abs(dx) + abs(dy) < _FAR:
            continue
        alpha, inverse = min(opacity[a], opacity[b]), 1 / max(dx * dx + dy * dy, 1e-12)
        slope = dx / dy if abs(dy) > 1e-6 else 1e12
        spread = reach * (1 + abs(slope))
        for y in range(max(math.ceil(ay + min(dy, 0) - reach), 0), min(int(ay + max(dy, 0) + reach) + 1, height)):
            middle = slope * (y - ay)
            left, right = max(middle - spread, min(dx, 0) - reach), min(middle + spread, max(dx, 0) + reach)
            for byte in range(channels * max(math.ceil(ax + left), 0), channels * min(int(ax + right) + 1, width), 8):
                start, lanes = min(byte, length - 8), load(LANES, 0, 8)
                x = cast(cast((lanes + (start + 0.5)) * (1 / channels), np.int32), np.float32) - ax
                along = smaller(larger((x * dx + (y - ay) * dy) * inverse, 0), 1)
                across, down = along * dx - x, along * dy - (y - ay)
                cover = root(across * across + down * down) * -1 + reach
                share = smaller(larger(smaller(cover, lanes + (start + 1 - byte)), 0), 1) * alpha  # none is done twice
                old = load(image, y * length + start, 8)
                new = old + (load(colours, np.uint64(start) % np.uint64(3), 8) - old) * share
                store(image, y * length + start, cast(new + 0.5, np.int32))
