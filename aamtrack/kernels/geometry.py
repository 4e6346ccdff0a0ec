"""Similarity transforms. One is a pair of complex numbers: x + iy goes to turn * (x + iy) + shift."""

import numpy as np

from aamtrack.arrays import Floats, Shape
from aamtrack.kernels.jit import kernel


@kernel
def similarity(source: Shape, target: Shape) -> tuple[complex, complex]:
    """The (turn, shift) that takes `source` nearest to `target`, by least squares."""
    count = len(source)
    source_sum = target_sum = product = 0j
    square = 0.0
    for i in range(count):
        a, b = complex(source[i, 0], source[i, 1]), complex(target[i, 0], target[i, 1])
        source_sum += a
        target_sum += b
        product += a.conjugate() * b
        square += a.real * a.real + a.imag * a.imag
    centre = source_sum * (1 / count)
    turn = (product - centre.conjugate() * target_sum) * (1 / (square - (centre.conjugate() * source_sum).real))
    return turn, target_sum * (1 / count) - turn * centre


@kernel
def transform(shape: Shape, turn: complex, shift: complex) -> Shape:
    moved = np.empty((len(shape), 2))
    for i in range(len(shape)):
        point = turn * complex(shape[i, 0], shape[i, 1]) + shift
        moved[i, 0], moved[i, 1] = point.real, point.imag
    return moved


@kernel
def distance(a: Shape, b: Shape) -> float:
    """The mean distance between matching points."""
    length = 0.0
    for i in range(len(a)):
        x, y = a[i, 0] - b[i, 0], a[i, 1] - b[i, 1]
        length += np.sqrt(x * x + y * y)
    return length / len(a)


@kernel
def farthest(a: Shape, b: Shape) -> float:
    """The greatest distance between matching points."""
    square = 0.0
    for i in range(len(a)):
        x, y = a[i, 0] - b[i, 0], a[i, 1] - b[i, 1]
        square = max(square, x * x + y * y)
    return np.sqrt(square)


@kernel
def nearest_in(shape: Shape, mean: Shape, basis: Floats, deviations: Floats) -> tuple[Shape, Floats]:
    """`shape` projected on orthonormal rows round `mean`, and the last rows' weights over their `deviations`."""
    nearest, weights = mean.copy(), np.empty(len(deviations))
    points, centre, out = shape.reshape(-1), mean.reshape(-1), nearest.reshape(-1)
    for row in range(len(basis)):
        weight = 0.0
        for i in range(len(points)):
            weight += basis[row, i] * (points[i] - centre[i])
        for i in range(len(points)):
            out[i] += weight * basis[row, i]
        mode = row - len(basis) + len(deviations)
        if mode >= 0:
            weights[mode] = weight / deviations[mode]
    return nearest, weights


@kernel
def bounds(shape: Shape) -> tuple[float, float, float, float]:
    """Left, top, right and bottom."""
    left, top, right, bottom = np.inf, np.inf, -np.inf, -np.inf
    for i in range(len(shape)):
        left, right = min(left, shape[i, 0]), max(right, shape[i, 0])
        top, bottom = min(top, shape[i, 1]), max(bottom, shape[i, 1])
    return left, top, right, bottom
