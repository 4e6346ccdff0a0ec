"""One layer of a small regression network, with weights kept as bytes so that they stay in the cache."""

import numpy as np

from aamtrack.arrays import Floats
from aamtrack.kernels.jit import kernel
from aamtrack.kernels.lanes import larger, load, store, zeros

BLOCK = 16  # outputs come in blocks of this many
UNROLL = 4  # inputs come in multiples of this many


@kernel
def layer(inputs: Floats, weights: Floats, scales: Floats, biases: Floats, floor: float) -> Floats:
    """max(inputs @ weights * scales + biases, floor) for each group, flattened.

    `inputs` is flat, one run a group; `weights` is int8 (groups, blocks, inputs, BLOCK).
    """
    groups, blocks, width, _ = weights.shape
    out = np.empty(groups * blocks * BLOCK, np.float32)
    for block in range(groups * blocks):
        x = inputs[block // blocks * width :]
        a = b = c = d = zeros(16)
        for step in range(width // UNROLL):
            i = step * UNROLL
            at = (block * width + i) * BLOCK
            a = a + load(weights, at, 16) * x[i]
            b = b + load(weights, at + 16, 16) * x[i + 1]
            c = c + load(weights, at + 32, 16) * x[i + 2]
            d = d + load(weights, at + 48, 16) * x[i + 3]
        at = block * BLOCK
        store(out, at, larger((a + b + c + d) * load(scales, at, 16) + load(biases, at, 16), floor))
    return out
