"""Cutting a small upright grey crop out of a frame, at a cost that ignores the frame's size."""

import math

import numpy as np

from aamtrack.arrays import Floats, Image
from aamtrack.kernels.jit import kernel

BLUE, GREEN, RED = np.float32(0.114), np.float32(0.587), np.float32(0.299)
_ALIASING = 1.6  # the most that bilinear sampling may shrink by without a box filter before it


def crop(image: Image, turn: complex, shift: complex, width: int, height: int, pixel_aspect: float = 1.0) -> Floats:
    """Grey pixels where crop point z shows image point turn * z + shift, whose x is in units of pixel height.

    The frame's edge is repeated beyond it.
    """
    step = int(abs(turn) / _ALIASING) + 1
    xx, xy, yx, yy = turn.real / pixel_aspect, -turn.imag / pixel_aspect, turn.imag, turn.real
    x, y = shift.real / pixel_aspect, shift.imag
    # The region under the crop, in blocks of step x step pixels on a grid that is fixed to the frame.
    left = math.floor((x + min(xx * width, 0) + min(xy * height, 0)) / step) - 1
    top = math.floor((y + min(yx * width, 0) + min(yy * height, 0)) / step) - 1
    columns = int((abs(xx) * width + abs(xy) * height) / step) + 4
    rows = int((abs(yx) * width + abs(yy) * height) / step) + 4
    blocks = shrink(_pixels(image), left, top, columns, rows, step)
    centre = (step // 4 + 3 * step // 4) / 2
    x, y = (x - centre) / step - left, (y - centre) / step - top
    return warp(blocks, xx / step, xy / step, x, yx / step, yy / step, y, width, height)


def thumbnail(image: Image, side: int) -> Floats:
    """The whole frame in about side x side grey pixels."""
    height, width = image.shape[:2]
    step = max(int((height * width) ** 0.5 / side), 1)
    return shrink(_pixels(image), 0, 0, max(width // step, 1), max(height // step, 1), step)


def _pixels(image: Image) -> Image:
    pixels = image[:, :, None] if image.ndim == 2 else image[:]
    pixels.flags.writeable = False  # one compiled version serves writable and read-only frames
    return pixels


@kernel
def shrink(pixels: Image, left: int, top: int, columns: int, rows: int, step: int) -> Floats:
    """The grey of each block: the mean of its four pixels at a quarter and three quarters of its side."""
    height, width, channels = pixels.shape
    near, far = step // 4, 3 * step // 4
    xs = np.empty((columns, 2), np.uint32)
    for column in range(columns):
        xs[column, 0] = min(max((left + column) * step + near, 0), width - 1)
        xs[column, 1] = min(max((left + column) * step + far, 0), width - 1)
    blocks = np.empty((rows, columns), np.float32)
    quarter = np.float32(0.25)
    for row in range(rows):
        upper = pixels[min(max((top + row) * step + near, 0), height - 1)]
        lower = pixels[min(max((top + row) * step + far, 0), height - 1)]
        if channels == 1:
            for column in range(columns):
                a, b = xs[column, 0], xs[column, 1]
                blocks[row, column] = np.float32(upper[a, 0] + upper[b, 0] + lower[a, 0] + lower[b, 0]) * quarter
        else:
            for column in range(columns):
                a, b = xs[column, 0], xs[column, 1]
                blue = np.float32(upper[a, 0] + upper[b, 0] + lower[a, 0] + lower[b, 0])
                green = np.float32(upper[a, 1] + upper[b, 1] + lower[a, 1] + lower[b, 1])
                red = np.float32(upper[a, 2] + upper[b, 2] + lower[a, 2] + lower[b, 2])
                blocks[row, column] = (BLUE * blue + GREEN * green + RED * red) * quarter
    return blocks


@kernel
def warp(
    grey: Floats, xx: float, xy: float, x0: float, yx: float, yy: float, y0: float, width: int, height: int
) -> Floats:
    """Bilinear samples of `grey` under an affine map that stays inside it."""
    out = np.empty((height, width), np.float32)
    flat, pitch = grey.reshape(-1), np.uint32(grey.shape[1])
    corners = np.empty(width, np.uint32)
    across, down = np.empty(width, np.float32), np.empty(width, np.float32)
    for row in range(height):
        start_x, start_y = np.float32(xy * row + x0), np.float32(yy * row + y0)
        for column in range(width):  # vectorises, apart from the loop of scattered reads below
            x = start_x + np.float32(xx) * np.float32(np.int32(column))
            y = start_y + np.float32(yx) * np.float32(np.int32(column))
            whole_x, whole_y = np.int32(x), np.int32(y)
            corners[column] = whole_y * pitch + whole_x
            across[column], down[column] = x - np.float32(whole_x), y - np.float32(whole_y)
        for column in range(width):
            a = corners[column]
            b = a + pitch
            upper = flat[a] + (flat[a + np.uint32(1)] - flat[a]) * across[column]
            lower = flat[b] + (flat[b + np.uint32(1)] - flat[b]) * across[column]
            out[row, column] = upper + (lower - upper) * down[column]
    return out
