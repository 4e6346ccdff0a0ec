"""Dense SIFT-like features: one cell of eight gradient orientations for every 2 x 2 pixels.

Vectors run along a row, one orientation at a time. Gradients and votes are 16-bit, in sixteenths of a grey level. The
loops are short, so that the CPU overlaps their steps.
"""

from typing import Any

import numpy as np

from aamtrack.arrays import Floats
from aamtrack.kernels.jit import kernel
from aamtrack.kernels.simd import cast, larger, load, root, store, store_transposed, total, weave, zeros
from aamtrack.kernels.simd_int import dots

TUNING = np.float32(0.5)  # a gradient counts toward the orientations whose cosine with it is above this
SOFTNESS = np.float32(0.3)  # cells weaker than this share of the mean cell fade instead of being normalised
FLOOR = np.float32(8.0)  # the same for a flat picture, in the units of a cell's sum
_FINE = 16
_WEIGHTS = np.array([256, 181] * 4, np.int16).repeat(16)  # of each orientation: diagonal votes are root 2 too large
_ROOT_2_LESS_1 = 27146  # in 65536ths


@kernel
def dsift(grey: Floats) -> Floats:
    """(height, width) grey, 0 to 255, to (height // 2, width // 2, 8): pooled, smoothed, normalised, rooted.

    Both sides are at least 4.
    """
    rows, columns = grey.shape[0] // 2, grey.shape[1] // 2
    pitch = (columns + 7) // 8 * 8
    votes, energy = _votes(grey, 2 * pitch)
    softness = SOFTNESS * np.float32(16 / (rows * columns)) * energy + FLOOR * _FINE * _WEIGHTS[0]
    span, cells = pitch + 8, np.empty((rows * columns + 8) * 8, np.float32)
    line = np.zeros(8 * span, np.int32)  # a row of cells for each orientation, with its ends repeated
    blocks = np.empty(9 * pitch, np.float32)  # for each eight cells: their orientations, and their gains
    for row in range(rows):
        above, here, below = 16 * pitch * max(row - 1, 0), 16 * pitch * row, 16 * pitch * min(row + 1, rows - 1)
        for angle in range(8):  # smooth downward, and pool
            weights = load(_WEIGHTS, 16 * angle, 16, np.int16)
            for column in range(0, pitch, 8):
                at = 2 * (angle * pitch + column)
                ends = load(votes, above + at, 16, np.int16) + load(votes, below + at, 16, np.int16)
                store(line, angle * span + column + 1, dots(ends + load(votes, here + at, 16, np.int16) * 2, weights))
            line[angle * span], line[angle * span + columns + 1] = line[angle * span + 1], line[angle * span + columns]
        for column in range(0, pitch, 8):  # smooth across
            sums = zeros(8) + softness
            for angle in range(8):
                at = angle * span + column
                ends = load(line, at, 8, np.int32) + load(line, at + 2, 8, np.int32)
                cell = cast(ends + load(line, at + 1, 8, np.int32) * 2, np.float32)
                store(blocks, 9 * column + 8 * angle, cell)
                sums = sums + cell
            store(blocks, 9 * column + 64, (zeros(8) + 1) / sums)
        for column in range(0, pitch, 8):  # normalise
            gains = load(blocks, 9 * column + 64, 8)
            for angle in range(8):
                at = 9 * column + 8 * angle
                store(blocks, at, root(load(blocks, at, 8) * gains))
            store_transposed(cells, 8 * (row * columns + column), blocks, 9 * column)
    return cells[: rows * columns * 8].reshape(rows, columns, 8)


@kernel
def _votes(grey: Floats, pitch: int) -> tuple[Floats, np.float32]:
    """(rows of cells, 8 orientations, `pitch` pixels) in a row, and their weighted sum."""
    rows, width = grey.shape[0] // 2, grey.shape[1]
    pixels, inside = np.empty(grey.size + 32, np.int16), np.zeros(pitch, np.int16)
    for at in range(0, grey.size, 16):
        at = min(at, grey.size - 16)
        store(pixels, at + 1, cast(load(grey, at, 16) * _FINE + 0.5, np.int32))
    for x in range(1, width // 2 * 2 - 1):  # the outermost columns do not vote
        inside[x] = -1
    votes, energy = np.empty(rows * 8 * pitch, np.int16), zeros(8)
    slopes = np.empty(6 * pitch, np.int16)  # for each 16 pixels of two rows: x, y and what a vote must pass
    for row in range(rows):
        for half in range(2):
            y = 2 * row + half
            above, line, below = max(y - 1, 0) * width + 1, y * width + 1, min(y + 1, 2 * rows - 1) * width + 1
            for x in range(0, pitch, 16):
                mask, at = load(inside, x, 16, np.int16), 6 * x + 48 * half
                dx = (load(pixels, line + x + 1, 16, np.int16) - load(pixels, line + x - 1, 16, np.int16)) & mask
                dy = (load(pixels, below + x, 16, np.int16) - load(pixels, above + x, 16, np.int16)) & mask
                both = weave(dx, dy)
                store(slopes, at, dx)
                store(slopes, at + 16, dy)
                store(slopes, at + 32, cast(root(cast(dots(both, both), np.float32)) * TUNING + 0.5, np.int32))
        for x in range(0, pitch, 16):
            for diagonal in range(2):
                a, b, c, d = _vote(slopes, 6 * x, diagonal)
                e, f, g, h = _vote(slopes, 6 * x + 48, diagonal)
                four = a + e, b + f, c + g, d + h
                for quarter in range(4):
                    store(votes, (8 * row + 2 * quarter + diagonal) * pitch + x, four[quarter])
                sums = dots(four[0] + four[1] + four[2] + four[3], load(_WEIGHTS, 16 * diagonal, 16, np.int16))
                energy = energy + cast(sums, np.float32)
    return votes, total(energy)


@kernel
def _vote(slopes: Floats, at: int, diagonal: int) -> Any:
    """Of 16 pixels, for the four upright or the four diagonal orientations."""
    x, y = load(slopes, at, 16, np.int16), load(slopes, at + 16, 16, np.int16)
    bar = load(slopes, at + 32, 16, np.int16)
    if diagonal:
        x, y, bar = x + y, y - x, bar + cast((cast(bar, np.int32) * _ROOT_2_LESS_1) >> 16, np.int16)
    return larger(x - bar, 0), larger(y - bar, 0), larger(bar * -1 - x, 0), larger(bar * -1 - y, 0)
