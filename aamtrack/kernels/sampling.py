"""Reading a feature image between its cells."""

import numpy as np

from aamtrack.arrays import Floats, Shape
from aamtrack.kernels.jit import kernel
from aamtrack.kernels.simd import cast, larger, load, smaller, store


@kernel
def sample(features: Floats, stride: int, sites: Shape, offsets: Shape) -> Floats:
    """Bilinear samples at every site plus every offset, as (sites, offsets * channels).

    Positions are in pixels, of which a cell of `features` (rows, columns, channels) covers stride x stride.
    The edge is repeated beyond it.
    """
    rows, columns, channels = features.shape
    count, pitch, padded = len(offsets), columns * channels, (len(sites) + 7) // 8 * 8
    places = np.zeros(2 * padded, np.float32)  # in cells: x, then y
    for site in range(len(sites)):
        for axis in range(2):
            places[axis * padded + site] = (sites[site, axis] - (stride - 1) / 2) * (1 / stride)
    corners, fractions = np.empty(count * padded, np.uint32), np.empty(2 * count * padded, np.float32)
    for cell in range(count):
        for site in range(0, padded, 8):
            x = smaller(larger(load(places, site, 8) + offsets[cell, 0] / stride, 0), columns - 1)  # NaN gives 0
            y = smaller(larger(load(places, padded + site, 8) + offsets[cell, 1] / stride, 0), rows - 1)
            column, row = smaller(cast(x, np.int32), columns - 2), smaller(cast(y, np.int32), rows - 2)
            store(corners, cell * padded + site, row * columns + column)
            store(fractions, cell * padded + site, x - cast(column, np.float32))
            store(fractions, (count + cell) * padded + site, y - cast(row, np.float32))
    out, flat = np.empty((len(sites), count * channels), np.float32), features.reshape(-1)
    for site in range(len(sites)):
        for cell in range(count):
            at = np.uint64(cell * padded + site)
            a, across, down = corners[at] * channels, fractions[at], fractions[at + np.uint64(count * padded)]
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
