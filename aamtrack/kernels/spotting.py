"""Sliding a linear filter over a feature image."""

import numpy as np

from aamtrack.arrays import Floats
from aamtrack.kernels.jit import kernel
from aamtrack.kernels.simd import load, total, zeros


@kernel
def correlate(features: Floats, weights: Floats) -> Floats:
    """The product of `weights` with each window of `features`. Both are (rows, columns, 8); its sides are even."""
    height, width, _ = weights.shape
    rows, columns, pitch = features.shape[0] - height + 1, features.shape[1] - width + 1, 8 * features.shape[1]
    scores = np.empty((rows, columns), np.float32)
    for row in range(rows):
        for column in range(columns):
            upper = lower = zeros(16)
            for y in range(0, height, 2):
                at, weight = (row + y) * pitch + 8 * column, 8 * width * y
                for x in range(0, 8 * width, 16):
                    upper = upper + load(features, at + x, 16) * load(weights, weight + x, 16)
                    lower = lower + load(features, at + pitch + x, 16) * load(weights, weight + 8 * width + x, 16)
            scores[row, column] = total(upper + lower)
    return scores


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
