"""Cutting a small upright grey crop out of a frame, at a cost that ignores the frame's size."""

import math

import numpy as np

from aamtrack.arrays import Floats, Image
from aamtrack.kernels.jit import kernel
from aamtrack.kernels.simd import load, store

BLUE, GREEN, RED = np.float32(0.114), np.float32(0.587), np.float32(0.299)
_ALIASING = 1.6  # the most that bilinear sampling may shrink by without a box filter before it
_SPARSE = 3  # with blocks larger than this, converting only the pixels used beats converting whole rows
_LARGEST_TURN, _LARGEST_SHIFT, _WIDEST = 1e6, 1e9, 100.0


def crop(image: Image, turn: complex, shift: complex, width: int, height: int, pixel_aspect: float = 1.0) -> Floats:
    """Grey pixels where crop point z shows image point turn * z + shift, whose x is in units of pixel height.

    The frame's edge is repeated beyond it. The crop is black if the map is too large to be exact, or not finite.
    """
    return _crop(*_rows(image), complex(turn), complex(shift), width, height, float(pixel_aspect))


@kernel
def _crop(
    frame: Image, channels: int, turn: complex, shift: complex, width: int, height: int, pixel_aspect: float
) -> Floats:
    if not (abs(turn) < _LARGEST_TURN and abs(shift) < _LARGEST_SHIFT and 1 / _WIDEST < abs(pixel_aspect) < _WIDEST):
        return np.zeros((height, width), np.float32)
    step = max(int(abs(turn) / _ALIASING) + 1, int(abs(turn)))
    xx, xy, yx, yy = turn.real / pixel_aspect, -turn.imag / pixel_aspect, turn.imag, turn.real
    x, y = shift.real / pixel_aspect, shift.imag
    # The region under the crop, in blocks of step x step pixels on a grid that is fixed to the frame.
    left = math.floor((x + min(xx * width, 0) + min(xy * height, 0)) / step) - 1
    top = math.floor((y + min(yx * width, 0) + min(yy * height, 0)) / step) - 1
    columns = int((abs(xx) * width + abs(xy) * height) / step) + 4
    rows = int((abs(yx) * width + abs(yy) * height) / step) + 4
    blocks = shrink(frame, channels, left, top, columns, rows, step)
    centre = (step // 4 + 3 * step // 4) / 2
    x, y = (x - centre) / step - left, (y - centre) / step - top
    return warp(blocks, xx / step, xy / step, x, yx / step, yy / step, y, width, height)


def _rows(image: Image) -> tuple[Image, int]:
    """The frame as rows of bytes, and the bytes in a pixel."""
    rows = image.reshape(len(image), -1)
    rows.setflags(write=False)  # one compiled version serves writable and read-only frames
    return rows, 1 if image.ndim == 2 else 3


@kernel
def shrink(frame: Image, channels: int, left: int, top: int, columns: int, rows: int, step: int) -> Floats:
    """The grey of each block: the mean of its four pixels at a quarter and three quarters of its side."""
    height, width = frame.shape[0], frame.shape[1] // channels
    near, far = step // 4, 3 * step // 4
    first = min(max(left * step, 0), width - 1)
    span = min(max((left + columns) * step, 1), width) - first
    xs = np.empty((columns, 2), np.uint32)
    for column in range(columns):
        xs[column, 0] = min(max((left + column) * step + near, 0), width - 1) - first
        xs[column, 1] = min(max((left + column) * step + far, 0), width - 1) - first
    blocks, line = np.empty((rows, columns), np.float32), np.empty(span, np.float32)
    for row in range(rows):
        upper = frame[min(max((top + row) * step + near, 0), height - 1), first * channels :]
        lower = frame[min(max((top + row) * step + far, 0), height - 1), first * channels :]
        if step > _SPARSE:
            for column in range(columns):
                for x in (xs[column, 0], xs[column, 1]):
                    line[x] = _grey(upper, lower, x, channels)
        elif channels == 1:  # with the channels known, these loops vectorise
            for x in range(span):
                line[x] = _grey(upper, lower, x, 1)
        else:
            for x in range(span):
                line[x] = _grey(upper, lower, x, 3)
        if step == 1:  # the usual cases, in forms that vectorise
            start = min(max(-left, 0), columns)
            inside = blocks[row, start : start + span]
            for x in range(len(inside)):
                inside[x] = line[x] * np.float32(0.5)
            blocks[row, :start], blocks[row, start + span :] = line[0] / 2, line[span - 1] / 2
        elif step == 2 and span == 2 * columns:
            for column in range(columns):
                blocks[row, column] = (line[2 * column] + line[2 * column + 1]) * np.float32(0.25)
        else:
            for column in range(columns):
                blocks[row, column] = (line[xs[column, 0]] + line[xs[column, 1]]) * np.float32(0.25)
    return blocks


@kernel
def _grey(upper: Image, lower: Image, x: int, channels: int) -> np.float32:
    """Pixel x of two rows, summed. Numba widens integers to 64 bits, so casts keep the vectors' lanes narrow."""
    if channels == 1:
        return np.float32(np.int32(upper[x] + lower[x]))
    blue, green = np.int32(upper[3 * x] + lower[3 * x]), np.int32(upper[3 * x + 1] + lower[3 * x + 1])
    return (
        BLUE * np.float32(blue)
        + GREEN * np.float32(green)
        + RED * np.float32(np.int32(upper[3 * x + 2] + lower[3 * x + 2]))
    )


@kernel
def warp(
    grey: Floats, xx: float, xy: float, x0: float, yx: float, yy: float, y0: float, width: int, height: int
) -> Floats:
    """Bilinear samples of `grey` under an affine map that stays inside it."""
    out = np.empty((height, width), np.float32)
    flat, pitch = grey.reshape(-1), np.uint32(grey.shape[1])
    corners = np.empty(width, np.uint32)
    across, down = np.empty(width, np.float32), np.empty(width, np.float32)
    uppers, lowers = np.empty((width, 2), np.float32), np.empty((width, 2), np.float32)
    for row in range(height):
        start_x, start_y = np.float32(xy * row + x0), np.float32(yy * row + y0)
        for column in range(width):  # the scattered reads have a loop of their own, so that the others vectorise
            x = start_x + np.float32(xx) * np.float32(np.int32(column))
            y = start_y + np.float32(yx) * np.float32(np.int32(column))
            whole_x, whole_y = np.int32(x), np.int32(y)
            corners[column] = whole_y * pitch + whole_x
            across[column], down[column] = x - np.float32(whole_x), y - np.float32(whole_y)
        for column in range(width):
            store(uppers, 2 * column, load(flat, corners[column], 2))
            store(lowers, 2 * column, load(flat, corners[column] + pitch, 2))
        for column in range(width):
            upper = uppers[column, 0] + (uppers[column, 1] - uppers[column, 0]) * across[column]
            lower = lowers[column, 0] + (lowers[column, 1] - lowers[column, 0]) * across[column]
            out[row, column] = upper + (lower - upper) * down[column]
    return out
