"""Dense SIFT-like features: one cell of eight gradient orientations for every 2 x 2 pixels."""

import numpy as np

from aamtrack.arrays import Floats
from aamtrack.kernels.jit import kernel
from aamtrack.kernels.simd import larger, load, root, store, total, zeros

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
    slopes = np.zeros((2, 3, width), np.float32)  # of two rows: x, y and what an orientation's share must pass
    cells = np.empty((rows, columns, 8), np.float32)
    energy = zeros(8)
    for row in range(rows):
        for half in range(2):
            y = 2 * row + half
            above, line, below = grey[max(y - 1, 0)], grey[y], grey[min(y + 1, height - 1)]
            for x in range(width - 2):
                dx, dy = line[x + 2] - line[x], below[x + 1] - above[x + 1]
                slopes[half, 0, x + 1], slopes[half, 1, x + 1] = dx, dy
                slopes[half, 2, x + 1] = TUNING * np.sqrt(dx * dx + dy * dy)
        left = middle = zeros(8)
        for column in range(columns):
            right = zeros(8)
            for half in range(2):
                for side in range(2):
                    x = 2 * column + side
                    right = right + larger(
                        cosines * slopes[half, 0, x] + sines * slopes[half, 1, x] - slopes[half, 2, x], 0
                    )
            if column:
                store(cells, 8 * (row * columns + column - 1), left + middle * 2 + right)
            left, middle = middle if column else right, right
            energy = energy + right
        store(cells, 8 * (row * columns + columns - 1), left + middle * 3)

    softness = SOFTNESS * np.float32(16 / (rows * columns)) * total(energy) + FLOOR
    upper = cells[0].copy()  # the cells become the features in place, so the row above is kept as it was
    for row in range(rows):
        here, down = 8 * columns * row, 8 * columns * min(row + 1, rows - 1)
        for at in range(0, 8 * columns, 8):
            middle = load(cells, here + at, 8)
            cell = load(upper, at, 8) + middle * 2 + load(cells, down + at, 8)
            store(upper, at, middle)
            store(cells, here + at, root(cell * (np.float32(1) / (total(cell) + softness))))
    return cells
