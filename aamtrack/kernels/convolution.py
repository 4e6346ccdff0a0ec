"""Convolutional layers on 16-bit values."""

import numpy as np

from aamtrack.arrays import Floats
from aamtrack.kernels.jit import kernel
from aamtrack.kernels.network import BLOCK, add_products
from aamtrack.kernels.simd import cast, larger, load
from aamtrack.kernels.simd_int import add_pairs, no_sums, store_int16

ONE = 512  # the int16 that stands for 1
_AT_ONCE = 6  # places: their sums fill the registers of AVX2


@kernel
def run_convolutions(maps: Floats, plan: Floats, weights: Floats, lines: Floats, first: int, end: int) -> Floats:
    """The layers from `first` up to `end`. All are rectified but the plan's last.

    A row of `plan` is a layer's side, stride and blocks, then where its weights and its lines begin.
    """
    for layer in range(first, end):
        start, floor = plan[layer, 4], 0.0 if layer < len(plan) - 1 else -np.inf
        own = lines[start : start + plan[layer, 2]]
        maps = convolve(maps, plan[layer, 0], plan[layer, 1], weights[plan[layer, 3] :], own, floor)
    return maps


@kernel
def convolve(maps: Floats, side: int, stride: int, weights: Floats, lines: Floats, floor: float) -> Floats:
    """patch @ weights * scale + bias, at least `floor`, over int16 (count, height, width, channels) maps.

    `weights` is int16 (blocks, pairs of inputs, BLOCK, 2) in a row, and `lines` is (blocks, 2, BLOCK): scale, bias.
    """
    count, height, width, channels = maps.shape
    rows, columns, outputs = (height - side) // stride + 1, (width - side) // stride + 1, len(lines) * BLOCK
    starts, places = np.zeros(count * rows * columns + _AT_ONCE, np.int64), 0
    for i in range(count):
        for row in range(rows):
            for column in range(columns):
                starts[places] = ((i * height + row * stride) * width + column * stride) * channels
                places += 1
    result = np.empty((len(starts), outputs), np.int16)
    alone = places % _AT_ONCE if places % _AT_ONCE <= _AT_ONCE // 2 else 0  # the last few places go one by one
    for block in range(len(lines)):
        scale, bias = load(lines, 2 * block * BLOCK, 16), load(lines, (2 * block + 1) * BLOCK, 16)
        for place in range(0, places - alone, _AT_ONCE):
            s, t, u = starts[place], starts[place + 1], starts[place + 2]
            v, w, x = starts[place + 3], starts[place + 4], starts[place + 5]
            a = b = c = d = e = f = no_sums()
            at = block * side * side * channels * BLOCK
            for row in range(side):
                for pair in range(side * channels // 2):
                    i, both = row * width * channels + 2 * pair, load(weights, at, 32, np.int16)
                    a, b = add_pairs(a, both, maps, s + i), add_pairs(b, both, maps, t + i)
                    c, d = add_pairs(c, both, maps, u + i), add_pairs(d, both, maps, v + i)
                    e, f = add_pairs(e, both, maps, w + i), add_pairs(f, both, maps, x + i)
                    at += 2 * BLOCK
            for i, sums in enumerate((a, b, c, d, e, f)):
                store_int16(
                    result, (place + i) * outputs + block * BLOCK, larger(cast(sums, np.float32) * scale + bias, floor)
                )
        for place in range(places - alone, places):
            sums, length = no_sums(), side * channels
            for row in range(side):
                at, start = (block * side + row) * length * BLOCK, starts[place] + row * width * channels
                sums = add_products(sums, weights, at, maps, start, length)
            store_int16(result, place * outputs + block * BLOCK, larger(cast(sums, np.float32) * scale + bias, floor))
    return result[:places].reshape(count, rows, columns, outputs)
