"""A small regression network, with weights kept as bytes so that they stay in the cache."""

import numpy as np

from aamtrack.arrays import Floats
from aamtrack.kernels.jit import kernel
from aamtrack.kernels.lanes import larger, load, store, zeros

BLOCK = 16  # outputs come in blocks of this many
UNROLL = 4  # inputs come in multiples of this many


@kernel
def run_layers(patches: Floats, extras: Floats, sizes: Floats, weights: Floats, lines: Floats) -> Floats:
    """Each layer gives inputs @ weights * scale + bias, rectified but for the last. `extras` join the first's outputs.

    `sizes` is (layers, 3): groups, blocks and inputs. A group has inputs and weights of its own.
    `weights` is every layer's int8 (groups, blocks, inputs, BLOCK) in a row, and `lines` its (2, outputs): scale, bias.
    """
    values = patches.reshape(-1)
    weight = output = 0
    for layer in range(len(sizes)):
        groups, blocks, width = sizes[layer, 0], sizes[layer, 1], sizes[layer, 2]
        count, floor = groups * blocks * BLOCK, 0.0 if layer < len(sizes) - 1 else -np.inf
        joined = len(extras) if layer == 0 else 0
        out = np.empty(count + joined, np.float32)
        for block in range(groups * blocks):
            x = values[block // blocks * width :]
            a = b = c = d = zeros(16)
            for step in range(width // UNROLL):
                i = step * UNROLL
                a = a + load(weights, weight, 16) * x[i]
                b = b + load(weights, weight + 16, 16) * x[i + 1]
                c = c + load(weights, weight + 32, 16) * x[i + 2]
                d = d + load(weights, weight + 48, 16) * x[i + 3]
                weight += UNROLL * BLOCK
            scale, bias = load(lines, output, 16), load(lines, lines.shape[1] + output, 16)
            store(out, block * BLOCK, larger((a + b + c + d) * scale + bias, floor))
            output += BLOCK
        for i in range(joined):
            out[count + i] = extras[i]
        values = out
    return values
