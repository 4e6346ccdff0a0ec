"""Reading a feature image between its cells."""

import numpy as np

from aamtrack.arrays import Floats, Shape
from aamtrack.kernels.jit import kernel
from aamtrack.kernels.simd import load, store


@kernel
def sample(features: Floats, stride: int, sites: Shape, offsets: Shape) -> Floats:
    """Bilinear samples at every site plus every offset, as (sites, offsets * channels).

    Positions are in pixels, of which a cell of `features` (rows, columns, channels) covers stride x stride.
    The edge is repeated beyond it.
    """
    rows, columns, channels = features.shape
    count, pitch = len(offsets), columns * channels
    out = np.empty((len(sites), count * channels), np.float32)
    flat = features.reshape(-1)
    scale, centre = 1 / stride, (stride - 1) / 2
    last_x, last_y = columns - 1.001, rows - 1.001
    for site in range(len(sites)):
        site_x, site_y = sites[site, 0] - centre, sites[site, 1] - centre
        for cell in range(count):
            x, y = (site_x + offsets[cell, 0]) * scale, (site_y + offsets[cell, 1]) * scale
            x, y = x if x > 0 else 0.0, y if y > 0 else 0.0  # in this form, so that NaN lands inside too
            x, y = x if x < last_x else last_x, y if y < last_y else last_y
            column, row = int(x), int(y)
            across, down = np.float32(x - column), np.float32(y - row)
            a = row * pitch + column * channels
            b = a + pitch
            if channels == 8:
                upper = load(flat, a, 8) + (load(flat, a + 8, 8) - load(flat, a, 8)) * across
                lower = load(flat, b, 8) + (load(flat, b + 8, 8) - load(flat, b, 8)) * across
                store(out, (site * count + cell) * 8, upper + (lower - upper) * down)
            else:
                for c in range(channels):
                    high = flat[a + c] + (flat[a + c + channels] - flat[a + c]) * across
                    low = flat[b + c] + (flat[b + c + channels] - flat[b + c]) * across
                    out[site, cell * channels + c] = high + (low - high) * down
    return out
