"""A small regression network, with weights kept as bytes so that they stay in the cache."""

from typing import Any

import numpy as np

from aamtrack.arrays import Floats
from aamtrack.kernels.jit import kernel
from aamtrack.kernels.simd import cast, larger, load, store, zeros
from aamtrack.kernels.simd_int import add_pairs, no_sums, store_int16

BLOCK = 16  # outputs come in blocks of this many


@kernel
def run_layers(patches: Floats, extras: Floats, plan: Floats, weights: Floats, lines: Floats) -> Floats:
    """Each layer gives inputs @ weights * scale + bias, rectified but for the last. `extras` join the first's outputs.

    A row of `plan` is a layer's groups, and the inputs and blocks of each. The first layer has a group for each patch.
    `weights` is int8 (blocks, pairs of inputs, BLOCK, 2) in a row, and `lines` is (blocks, 2, BLOCK): scale, bias.
    """
    values, count, at, line = patches.reshape(-1), patches.size, 0, 0
    for layer in range(len(plan)):
        groups, inputs, blocks = plan[layer, 0], plan[layer, 1], plan[layer, 2]
        whole, unit = _quantised(values, count, inputs)
        count, floor = groups * blocks * BLOCK, 0.0 if layer < len(plan) - 1 else -np.inf
        values = np.empty(count + len(extras), np.float32)
        for block in range(groups * blocks):
            sums = cast(add_products(no_sums(), weights, at, whole, block // blocks * inputs, inputs), np.float32)
            scale, bias = load(lines, line, 16) * unit, load(lines, line + BLOCK, 16)
            store(values, block * BLOCK, larger(sums * scale + bias, floor))
            at, line = at + inputs * BLOCK, line + 2 * BLOCK
        for i in range(0 if layer else len(extras)):
            values[count], count = extras[i], count + 1
    return values[:count]


@kernel
def add_products(sums: Any, weights: Floats, at: int, values: Floats, start: int, count: int) -> Any:
    """`sums` plus `count` int16 values from `start` on, times a block of weights from `at` on."""
    for i in range(0, count, 2):
        sums = add_pairs(sums, load(weights, at + i * BLOCK, 32, np.int16), values, start + i)
    return sums


@kernel
def _quantised(values: Floats, count: int, inputs: int) -> tuple[Floats, float]:
    """The first `count` values as int16, as finely as a sum of `inputs` products allows, and what 1 stands for."""
    whole, lanes, highs = np.empty(count, np.int16), np.empty(8, np.float32), zeros(8) + 1e-12
    for i in range(0, count, 8):
        part = load(values, min(i, count - 8), 8)
        highs = larger(larger(part, part * -1), highs)
    store(lanes, 0, highs)
    highest = lanes[0]
    for lane in lanes:  # `lanes.max()` is slow to compile
        highest = max(highest, lane)
    unit = highest / min(32767, 2**24 // inputs)
    for i in range(0, count, 8):
        store_int16(whole, min(i, count - 8), load(values, min(i, count - 8), 8) * (1 / unit) + 0.5)
    return whole, unit
