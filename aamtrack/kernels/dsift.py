"""Dense SIFT-like features: one cell of eight gradient orientations for every 2 x 2 pixels."""

import numpy as np

from aamtrack.arrays import Floats
from aamtrack.kernels.jit import kernel
from aamtrack.kernels.lanes import larger, load, root, store, total, zeros

_ANGLES = np.arange(8) * np.pi / 4
COSINES, SINES = np.cos(_ANGLES).astype(np.float32), np.sin(_ANGLES).astype(np.float32)
TUNING = np.float32(0.5)  # a gradient counts toward the orientations whose cosine with it is above this
SOFTNESS = np.float32(0.3)  # cells weaker than this share of the mean cell fade instead of being normalised
FLOOR = np.float32(8.0)  # the same for a flat picture, in the units of a cell's sum


@kernel
def dsift(grey: Floats) -> Floats:
    """(height, width) grey, 0 to 255, to (height // 2, width // 2, 8): pooled, smoothed, normalised, rooted."""
    rows, columns = grey.shape[0] // 2, grey.shape[1] // 2
    height, width = 2 * rows, 2 * columns
    cosines, sines = load(COSINES, 0, 8), load(SINES, 0, 8)
    gradient = np.zeros((3, width), np.float32)  # x, y and the share of its length that orientations must pass
    pooled = np.empty((columns + 2, 8), np.float32)
    cells = np.empty((rows, columns, 8), np.float32)
    energy = zeros(8)
    for row in range(rows):
        for column in range(columns):
            store(pooled, 8 * column + 8, zeros(8))
        for y in range(2 * row, 2 * row + 2):
            above, line, below = grey[max(y - 1, 0)], grey[y], grey[min(y + 1, height - 1)]
            for x in range(width - 2):
                dx, dy = line[x + 2] - line[x], below[x + 1] - above[x + 1]
                gradient[0, x + 1], gradient[1, x + 1] = dx, dy
                gradient[2, x + 1] = TUNING * np.sqrt(dx * dx + dy * dy)
            for column in range(columns):
                x = 2 * column
                first = cosines * gradient[0, x] + sines * gradient[1, x] - gradient[2, x]
                second = cosines * gradient[0, x + 1] + sines * gradient[1, x + 1] - gradient[2, x + 1]
                store(pooled, 8 * column + 8, load(pooled, 8 * column + 8, 8) + larger(first, 0) + larger(second, 0))
        store(pooled, 0, load(pooled, 8, 8))
        store(pooled, 8 * columns + 8, load(pooled, 8 * columns, 8))
        for column in range(columns):
            at = 8 * column
            cell = load(pooled, at, 8) + load(pooled, at + 8, 8) * 2 + load(pooled, at + 16, 8)
            store(cells, 8 * row * columns + at, cell)
            energy = energy + cell

    softness = SOFTNESS * np.float32(4 / (rows * columns)) * total(energy) + FLOOR
    features = np.empty((rows, columns, 8), np.float32)
    for row in range(rows):
        up, here, down = 8 * columns * max(row - 1, 0), 8 * columns * row, 8 * columns * min(row + 1, rows - 1)
        for at in range(0, 8 * columns, 8):
            cell = load(cells, up + at, 8) + load(cells, here + at, 8) * 2 + load(cells, down + at, 8)
            store(features, here + at, root(cell * (np.float32(1) / (total(cell) + softness))))
    return features
