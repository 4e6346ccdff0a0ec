"""Sliding a linear filter over a feature image."""

import numpy as np

from aamtrack.arrays import Floats
from aamtrack.kernels.jit import kernel
from aamtrack.kernels.simd import load, total, zeros

_LOWEST = np.float32(-1e30)


@kernel
def correlate_sparsely(features: Floats, weights: Floats, least: float) -> Floats:
    """The product of `weights` with every second window of `features`, and round those where it is above `least`.

    Both are (rows, columns, 8), and the sides of `weights` are even. Other windows get the lowest score.
    """
    rows, columns = len(features) - len(weights) + 1, features.shape[1] - weights.shape[1] + 1
    scores = np.full((rows, columns), _LOWEST, np.float32)
    for row in range(0, rows, 2):
        for column in range(0, columns - 6, 8):
            _four_products(features, weights, row, column, scores[row])
        for column in range(0, columns, 2):
            if scores[row, column] == _LOWEST:
                scores[row, column] = _product(features, weights, row, column)
            if scores[row, column] > least:
                for y in range(max(row - 1, 0), min(row + 2, rows)):
                    for x in range(max(column - 1, 0), min(column + 2, columns)):
                        if scores[y, x] == _LOWEST:
                            scores[y, x] = _product(features, weights, y, x)
    return scores


@kernel
def _product(features: Floats, weights: Floats, row: int, column: int) -> np.float32:
    height, width, pitch = weights.shape[0], weights.shape[1], 8 * features.shape[1]
    upper = lower = zeros(16)
    for y in range(0, height, 2):
        at, weight = (row + y) * pitch + 8 * column, 8 * width * y
        for x in range(0, 8 * width, 16):
            upper = upper + load(features, at + x, 16) * load(weights, weight + x, 16)
            lower = lower + load(features, at + pitch + x, 16) * load(weights, weight + 8 * width + x, 16)
    return total(upper + lower)


@kernel
def _four_products(features: Floats, weights: Floats, row: int, column: int, scores: Floats) -> None:
    """Of the windows at `column` and 2, 4 and 6 cells on. Each vector of features is loaded once for all four."""
    height, width, pitch = weights.shape[0], weights.shape[1], 8 * features.shape[1]
    first = second = third = fourth = zeros(16)
    for y in range(height):
        at = (row + y) * pitch + 8 * column
        a, b, c = load(features, at, 16), load(features, at + 16, 16), load(features, at + 32, 16)
        for x in range(0, 8 * width, 16):
            weight, d = load(weights, 8 * width * y + x, 16), load(features, at + x + 48, 16)
            first, second = first + a * weight, second + b * weight
            third, fourth = third + c * weight, fourth + d * weight
            a, b, c = b, c, d
    scores[column], scores[column + 2] = total(first), total(second)
    scores[column + 4], scores[column + 6] = total(third), total(fourth)


@kernel
def peaks(scores: Floats, least: float) -> Floats:
    """The (row, column) of each score above `least` that none of its eight neighbours exceeds."""
    rows, columns = scores.shape
    found, count = np.empty((rows * columns, 2), np.int32), 0
    for row in range(rows):
        for column in range(columns):
            if scores[row, column] > least:
                highest = scores[row, column]
                for y in range(max(row - 1, 0), min(row + 2, rows)):
                    for x in range(max(column - 1, 0), min(column + 2, columns)):
                        highest = max(highest, scores[y, x])
                found[count, 0], found[count, 1] = row, column
                count += highest == scores[row, column]
    return found[:count]
