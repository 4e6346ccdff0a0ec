"""Lucas-Kanade against a fixed appearance, as one call: it runs on every tracked frame."""

import numpy as np

from aamtrack.arrays import Floats, Shape
from aamtrack.kernels.jit import kernel
from aamtrack.kernels.linear import reduce_sites
from aamtrack.kernels.sampling import sample

_ITERATIONS = 3
_SETTLED = 0.7  # pixels: a step that moves no landmark this far is the last


@kernel
def align_patches(
    features: Floats,
    stride: int,
    start: Shape,
    offsets: Shape,
    target: Floats,
    gradients: Floats,
    gain: Floats,
    basis: Floats,
    parts: Floats,
) -> tuple[Shape, Floats]:
    """Move `start` until its patches match `target`. Returns it, and what still differs in each part.

    `gain` (n, 2 * sites) takes the sites' slopes to a step in the parameters, and `basis` takes that to the landmarks.
    A part's difference is the mean squared distance of its sites' patches; `parts` gives each site's part.
    """
    shape, settled = start.copy(), False
    points, move, wanted = shape.reshape(-1), np.empty(start.size), target.reshape(-1)
    for iteration in range(_ITERATIONS + 1):
        difference = sample(features, stride, shape, offsets)
        flat = difference.reshape(-1)
        for j in range(len(flat)):
            flat[j] -= wanted[j]
        if settled or iteration == _ITERATIONS:
            break
        slopes, move[:] = reduce_sites(difference.reshape(1, -1), gradients)[0], 0
        for row in range(len(gain)):
            step = 0.0
            for i in range(len(move)):
                step += gain[row, i] * slopes[i]
            for i in range(len(move)):
                move[i] += step * basis[row, i]
        settled = True
        for i in range(len(move)):
            points[i] -= move[i]
            settled &= abs(move[i]) < _SETTLED
    count = 0
    for part in parts:  # `parts.max()` is slow to compile
        count = max(count, part + 1)
    sums, sites = np.zeros(count), np.zeros(count)
    for site in range(len(shape)):
        square = np.float32(0)
        for j in range(difference.shape[1]):
            square += difference[site, j] * difference[site, j]
        sites[parts[site]] += 1
        sums[parts[site]] += (square - sums[parts[site]]) / sites[parts[site]]
    return shape, sums
