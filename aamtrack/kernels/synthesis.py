"""Products with the integer bases of the synthesized appearance."""

import numpy as np

from aamtrack.arrays import Floats
from aamtrack.kernels.jit import kernel
from aamtrack.kernels.simd import cast, load, store, zeros
from aamtrack.kernels.simd_int import dots


@kernel
def dot_rows(rows: Floats, vector: Floats, out: Floats) -> None:
    """out = rows @ vector, for int8 rows."""
    for row in range(rows.shape[0]):
        total = np.float32(0)
        for i in range(rows.shape[1]):
            total += np.float32(rows[row, i]) * vector[i]
        out[row] = total


@kernel
def add_rows(rows: Floats, weights: Floats, out: Floats) -> None:
    """out += weights @ rows, for int8 rows."""
    for row in range(rows.shape[0]):
        weight = weights[row]
        for i in range(rows.shape[1]):
            out[i] += weight * np.float32(rows[row, i])


@kernel
def exact_dots(rows: Floats, vector: Floats) -> Floats:
    """rows @ vector without rounding, for int16 values within +-4095. The length is a multiple of 16."""
    products, lanes = np.zeros(len(rows)), np.empty(8, np.int32)
    for row in range(len(rows)):
        for first in range(0, len(vector), 1024):  # as many as 32 bits hold
            sums = cast(zeros(8), np.int32)
            for i in range(first, min(first + 1024, len(vector)), 16):
                sums = sums + dots(load(rows, row * len(vector) + i, 16, np.int16), load(vector, i, 16, np.int16))
            store(lanes, 0, sums)
            for lane in range(8):
                products[row] += lanes[lane]
    return products
