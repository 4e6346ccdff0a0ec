"""How much of a picture has changed."""

import numpy as np

from aamtrack.arrays import Floats
from aamtrack.kernels.jit import kernel


@kernel
def changed_share(before: Floats, after: Floats) -> float:
    """The share of two thumbnails' pixels that differ by more than a change of light explains."""
    a, b = before.reshape(-1), after.reshape(-1)
    count = len(a)
    sum_a = sum_b = square_a = square_b = 0.0
    for i in range(count):
        sum_a, sum_b = sum_a + a[i], sum_b + b[i]
        square_a, square_b = square_a + a[i] * a[i], square_b + b[i] * b[i]
    mean_a, mean_b = sum_a / count, sum_b / count
    spread_a = np.sqrt(max(square_a / count - mean_a * mean_a, 0.0)) + 4
    spread_b = np.sqrt(max(square_b / count - mean_b * mean_b, 0.0)) + 4
    plain = relit = 0
    for i in range(count):
        plain += abs(a[i] - b[i]) > 0.3 * min(spread_a, spread_b)
        relit += abs((a[i] - mean_a) / spread_a - (b[i] - mean_b) / spread_b) > 0.3
    return min(plain, relit) / count
