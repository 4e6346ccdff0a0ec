"""The heavy steps of a Gauss-Newton iteration. They run on one thread, whatever BLAS is set to.

An appearance is (sites, values); its gradients are (2, sites, values), along x then y.
"""

import numpy as np

from aamtrack.arrays import Floats
from aamtrack.kernels.jit import kernel
from aamtrack.kernels.simd import load, total, zeros


@kernel
def project(basis: Floats, vector: Floats) -> Floats:
    """basis @ vector."""
    weights = np.empty(len(basis), vector.dtype)
    for i in range(len(basis)):
        weight = vector.dtype.type(0)
        for j in range(len(vector)):
            weight += basis[i, j] * vector[j]
        weights[i] = weight
    return weights


@kernel
def combine(base: Floats, weights: Floats, basis: Floats) -> Floats:
    """base + weights @ basis[: len(weights)]."""
    out = base.copy()
    whole = len(weights) // 4 * 4
    for i in range(0, whole, 4):  # four rows a pass, to spare reads and writes of `out`
        a, b, c, d = weights[i], weights[i + 1], weights[i + 2], weights[i + 3]
        first, second, third, fourth = basis[i], basis[i + 1], basis[i + 2], basis[i + 3]
        for j in range(len(out)):
            out[j] += a * first[j] + b * second[j] + c * third[j] + d * fourth[j]
    for i in range(whole, len(weights)):
        for j in range(len(out)):
            out[j] += weights[i] * basis[i, j]
    return out


@kernel
def split(appearance: Floats, mean: Floats, rows: Floats, scales: Floats) -> tuple[Floats, Floats]:
    """The weights of `appearance` - `mean` on the orthonormal basis `rows` * `scales`, and what they leave."""
    difference, seen, usual = np.empty(mean.size, np.float32), appearance.reshape(-1), mean.reshape(-1)
    for j in range(len(difference)):
        difference[j] = seen[j] - usual[j]
    weights, factors = project(rows, difference), np.empty(len(scales), np.float32)
    for i in range(len(scales)):
        weights[i] *= scales[i]
        factors[i] = -weights[i] * scales[i]
    return weights, combine(difference, factors, rows).reshape(mean.shape)


@kernel
def reduce_sites(rows: Floats, gradients: Floats) -> Floats:
    """Each row (an appearance, flattened) times the gradients, summed within each site: (rows, sites * 2)."""
    _, sites, values = gradients.shape
    out = np.empty((len(rows), 2 * sites), np.float32)
    whole, length = values // 8 * 8, sites * values
    flat = gradients.reshape(-1)
    for i in range(len(rows)):
        for site in range(sites):
            start = site * values
            xs = ys = zeros(8)
            for j in range(start, start + whole, 8):
                part = load(rows, i * length + j, 8)
                xs, ys = xs + part * load(flat, j, 8), ys + part * load(flat, length + j, 8)
            x, y = total(xs), total(ys)
            for j in range(start + whole, start + values):
                x += rows[i, j] * flat[j]
                y += rows[i, j] * flat[length + j]
            out[i, 2 * site], out[i, 2 * site + 1] = x, y
    return out


@kernel
def site_squares(appearance: Floats) -> Floats:
    """The sum of squares within each site."""
    squares = np.empty(len(appearance), np.float32)
    for site in range(len(appearance)):
        square = np.float32(0)
        for j in range(appearance.shape[1]):
            square += appearance[site, j] * appearance[site, j]
        squares[site] = square
    return squares


@kernel
def damp_outliers(residual: Floats, limit: float) -> Floats:
    """`residual`, with each site scaled down once its cost passes `limit` times that of the sites that fit well."""
    costs, typical = site_squares(residual), np.inf
    for _ in range(3):  # the mean of costs that are capped near it
        capped = 0.0
        for cost in costs:
            capped += min(cost, 1.5 * typical)
        typical = capped / len(costs)
    damped = np.empty(residual.shape, np.float32)
    for site in range(len(costs)):
        weight = np.float32(min(limit * typical / (costs[site] + 1e-12), 1.0))
        for j in range(residual.shape[1]):
            damped[site, j] = weight * residual[site, j]
    return damped


@kernel
def add_scaled(target: Floats, other: Floats, factor: float) -> None:
    """target += factor * other."""
    out, values = target.reshape(-1), other.reshape(-1)
    for j in range(len(out)):
        out[j] += np.float32(factor) * values[j]


@kernel
def cosine(a: Floats, b: Floats) -> float:
    """Of the angle between two appearances."""
    first, second = a.reshape(-1), b.reshape(-1)
    product = first_square = second_square = np.float32(0)
    for j in range(len(first)):
        product += first[j] * second[j]
        first_square += first[j] * first[j]
        second_square += second[j] * second[j]
    return float(product / (np.sqrt(first_square * second_square) + 1e-12))


@kernel
def solve(system: Floats, size: int) -> None:
    """Solve `size` positive definite equations, given as an upper triangle with the right side in column `size`.

    That column gets the solution, and the triangle is left eliminated.
    """
    for pivot in range(size):
        for i in range(pivot + 1, size):
            ratio = system[pivot, i] / system[pivot, pivot]
            for j in range(i, size + 1):
                system[i, j] -= ratio * system[pivot, j]
    for i in range(size - 1, -1, -1):
        total = system[i, size]
        for j in range(i + 1, size):
            total -= system[i, j] * system[j, size]
        system[i, size] = total / system[i, i]
