"""Evening out the light and the contrast of a small grey crop."""

import numpy as np

from aamtrack.arrays import Floats
from aamtrack.kernels.jit import kernel
from aamtrack.kernels.simd import load, store, zeros


@kernel
def box_mean(grey: Floats, reach: int) -> Floats:
    """The mean of the pixels within `reach` across and down, with the edges mirrored.

    The sides of `grey` are at least 8, and more than `reach`.
    """
    height, width = grey.shape
    means, line = np.empty((height, width), np.float32), np.empty(width + 2 * reach, np.float32)
    for y in range(height):
        for x in range(0, width, 8):
            x, sums = min(x, width - 8), zeros(8)
            for row in range(y - reach, y + reach + 1):
                sums = sums + load(grey, min(abs(row), 2 * height - 2 - row) * width + x, 8)
            store(line, reach + x, sums)
        for x in range(reach):
            line[x], line[reach + width + x] = line[2 * reach - x], line[reach + width - 2 - x]
        for x in range(0, width, 8):
            x, sums = min(x, width - 8), zeros(8)
            for column in range(x, x + 2 * reach + 1):
                sums = sums + load(line, column, 8)
            store(means, y * width + x, sums * (1 / (2 * reach + 1) ** 2))
    return means


@kernel
def plain_and_detail(grey: Floats, top: int, bottom: int, margin: int, reach: int, gain: float) -> Floats:
    """Two channels, times `gain`: the crop at the contrast of its middle, and its detail at an even contrast.

    The middle is the rows from `top` up to `bottom`, less `margin` columns on each side.
    """
    middle, mean, square = grey[top:bottom, margin:-margin], 0.0, 0.0
    for y in range(middle.shape[0]):
        for x in range(middle.shape[1]):
            mean, square = mean + middle[y, x], square + np.float64(middle[y, x]) ** 2
    mean /= middle.size
    scale = np.float32(1 / (np.sqrt(max(square / middle.size - mean**2, 0.0)) + 1))
    pixels, light = grey.reshape(-1), box_mean(grey, reach).reshape(-1)
    squares, channels = np.empty(grey.size, np.float32), np.empty(2 * grey.size, np.float32)
    for i in range(grey.size):
        squares[i] = ((pixels[i] - light[i]) * scale) ** 2
    energy = box_mean(squares.reshape(grey.shape), reach).reshape(-1)
    for i in range(grey.size):
        plain = min(max((pixels[i] - np.float32(mean)) * scale, np.float32(-3)), np.float32(3))
        channels[2 * i] = plain * np.float32(gain / 2)
        channels[2 * i + 1] = (pixels[i] - light[i]) * scale * np.float32(gain) / np.sqrt(energy[i] + np.float32(0.05))
    return channels.reshape(grey.shape[0], grey.shape[1], 2)
