"""A small regression network, with weights kept as bytes so that they stay in the cache."""

import numpy as np

from aamtrack.arrays import Floats
from aamtrack.kernels.jit import kernel
from aamtrack.kernels.simd import larger, load, store, zeros

BLOCK = 16  # outputs come in blocks of this many
_UNROLL = 4  # a patch's values come in multiples of this many


@kernel
def run_layers(patches: Floats, extras: Floats, local: Floats, dense: Floats, widths: Floats, lines: Floats) -> Floats:
    """Each layer gives inputs @ weights * scale + bias, rectified but for the last. `extras` join the local outputs.

    `local` is int8 (sites, blocks, values, BLOCK). `dense` is the other layers' int8 (inputs, outputs) in a row, and
    `widths` their outputs. `lines` is (2, every layer's outputs): scale, bias.
    """
    sites, blocks, width, _ = local.shape
    done = sites * blocks * BLOCK
    values = np.empty(done + len(extras), np.float32)
    for block in range(sites * blocks):
        x = patches[block // blocks]
        a = b = c = d = zeros(16)
        for step in range(width // _UNROLL):
            i = step * _UNROLL
            at = (block * width + i) * BLOCK
            a = a + load(local, at, 16) * x[i]
            b = b + load(local, at + 16, 16) * x[i + 1]
            c = c + load(local, at + 32, 16) * x[i + 2]
            d = d + load(local, at + 48, 16) * x[i + 3]
        store(values, block * BLOCK, a + b + c + d)
    _finish(values, done, lines, 0, 0.0)
    for i in range(len(extras)):
        values[done + i] = extras[i]
    for layer in range(len(widths)):
        sums = _sparse_product(values, dense, widths[layer])
        _finish(sums, len(sums), lines, done, 0.0 if layer < len(widths) - 1 else -np.inf)
        values, dense, done = sums, dense[len(values) * len(sums) :], done + len(sums)
    return values


@kernel
def _finish(sums: Floats, count: int, lines: Floats, first: int, floor: float) -> None:
    for i in range(0, count, BLOCK):
        scale, bias = load(lines, first + i, 16), load(lines, lines.shape[1] + first + i, 16)
        store(sums, i, larger(load(sums, i, 16) * scale + bias, floor))


@kernel
def _sparse_product(values: Floats, weights: Floats, width: int) -> Floats:
    """values @ weights. Most rectified values are zero, and their rows are never read."""
    rows, factors = np.zeros(len(values) + 4, np.int64), np.zeros(len(values) + 4, np.float32)
    count = np.uint64(0)
    for i in range(len(values)):
        rows[count], factors[count] = i * width, values[i]
        count += np.uint64(values[i] != 0)
    sums = np.zeros(width, np.float32)
    for k in range(0, np.int64(count), 4):
        first, second, third, fourth = rows[k], rows[k + 1], rows[k + 2], rows[k + 3]
        a, b, c, d = factors[k], factors[k + 1], factors[k + 2], factors[k + 3]
        for i in range(0, width, BLOCK):
            near = load(weights, first + i, 16) * a + load(weights, second + i, 16) * b
            far = load(weights, third + i, 16) * c + load(weights, fourth + i, 16) * d
            store(sums, i, load(sums, i, 16) + near + far)
    return sums
