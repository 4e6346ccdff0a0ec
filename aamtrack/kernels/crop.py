"""Cutting a small upright grey crop out of a frame, at a cost that ignores the frame's size."""

import math
from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np
from numba import types

from aamtrack.arrays import Floats, Image
from aamtrack.kernels.jit import kernel
from aamtrack.kernels.simd import LANES, cast, every, join, load, prefetch, smaller, store
from aamtrack.kernels.simd_gather import gather_bytes, gather_pairs, load_triples
from aamtrack.kernels.simd_int import dot_halves

FINE = 128  # `shrink` gives greys in steps of 1 / FINE
_WHOLE = 16384  # the weight that stands for 1
_BLUE_AND_RED, _GREEN = 1868 + (4899 << 16), 9617  # BT.601's weights
_ALIASING = 1.6  # the most that bilinear sampling may shrink by without a box filter before it
_LARGEST_TURN, _LARGEST_SHIFT, _WIDEST = 1e6, 1e9, 100.0
_AHEAD = 3  # rows of blocks: how early their pixels are fetched


def crop(image: Image, turn: complex, shift: complex, width: int, height: int, pixel_aspect: float = 1.0) -> Floats:
    """Grey pixels where crop point z shows image point turn * z + shift, whose x is in units of pixel height.

    The frame's edge is repeated beyond it. The crop is black if the map is too large to be exact, or not finite.
    """
    return _compiled()(*as_rows(image), turn, shift, width, height, pixel_aspect)


def as_rows(image: Image) -> tuple[Image, int]:
    """The uint8 frame as rows of at least four bytes that lie side by side, and the bytes in a pixel."""
    if image.dtype.char != "B":
        raise TypeError(f"a frame is uint8, not {image.dtype}")
    if image.shape[1] < 4:
        image = image.take(range(4), axis=1, mode="clip")
    rows = image.reshape(len(image), -1)
    return rows if rows.strides[1] == 1 else rows.copy(), 1 if image.ndim == 2 else 3


@cache
def _compiled() -> Callable[..., Floats]:
    """One version serves every frame, whether it is packed or padded, writable or not."""
    rows, whole, point = types.Array(types.uint8, 2, "A", readonly=True), types.int64, types.complex128
    return _crop.compile((rows, whole, point, point, whole, whole, types.float64))  # type: ignore[attr-defined]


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


@kernel
def shrink(frame: Image, channels: int, left: int, top: int, columns: int, rows: int, step: int) -> Floats:
    """The grey of each block: the mean of its four pixels at a quarter and three quarters of its side.

    An int32 holds a block's grey in its low half, and that of the block below in its high half, so that one read gives
    the four of a bilinear sample. Rows are padded to a multiple of 8.
    """
    height, width = frame.shape[0], frame.shape[1] // channels
    near, far, pitch = step // 4, 3 * step // 4, (columns + 7) // 8 * 8
    # A pixel is read as four bytes from within its row, and shifted into place.
    blocks, scratch = np.empty((rows, pitch), np.int32), np.zeros((3, 2 * pitch), np.int32)
    starts, shifts, above, sums = scratch[0], scratch[1], scratch[2, :pitch], scratch[2, pitch:]
    for i in range(2 * pitch):
        x = channels * min(max((left + i % pitch) * step + (near if i < pitch else far), 0), width - 1)
        starts[i], shifts[i] = min(x, frame.shape[1] - 4), 8 * max(x + 4 - frame.shape[1], 0)
    # Between these columns, small blocks lie wholly inside the frame, and their pixels are read side by side.
    first = min((max(-left, 0) + 7) // 8 * 8, pitch)
    end = max(min((width // step - left) // 8 * 8, pitch), first) if step <= 2 else first
    for row in range(rows + 1):
        upper = min(max((top + row) * step + near, 0), height - 1) * frame.strides[0]
        lower = min(max((top + row) * step + far, 0), height - 1) * frame.strides[0]
        for at in range(starts[0], starts[-1] + 64, max(64, channels * step // 2)):
            prefetch(frame, upper + at + _AHEAD * step * frame.strides[0])
            prefetch(frame, lower + at + _AHEAD * step * frame.strides[0])
        for start, stop in ((0, first), (end, pitch)):
            for column in range(start, stop, 8):
                nearer = _scattered(frame, upper, lower, starts, shifts, column, channels)
                store(sums, column, nearer + _scattered(frame, upper, lower, starts, shifts, pitch + column, channels))
        upper, lower = upper + left * step * channels, lower + left * step * channels
        for column in range(first, end if step == 1 else 0, 8):
            store(sums, column, _adjacent(frame, upper + column * channels, upper + column * channels, channels) * 2)
        for column in range(first, end if step == 2 else 0, 8):
            at, after = 2 * column * channels, (2 * column + 8) * channels
            both = join(
                _adjacent(frame, upper + at, lower + at, channels),
                _adjacent(frame, upper + after, lower + after, channels),
            )
            store(sums, column, every(both, 2, 0) + every(both, 2, 1))
        for column in range(0, pitch, 8):
            greys = load(sums, column, 8, np.int32) >> 9  # from 4 * _WHOLE to FINE
            store(blocks, max(row - 1, 0) * pitch + column, load(above, column, 8, np.int32) + (greys << 16))
            store(above, column, greys)
    return blocks


@kernel
def _adjacent(frame: Image, upper: int, lower: int, channels: int) -> Any:
    """The greys of eight pixels in a row, summed over two rows, times _WHOLE."""
    if channels == 1:
        return (load(frame, upper, 8, np.int32) + load(frame, lower, 8, np.int32)) * _WHOLE
    return _weighted(load_triples(frame, upper), load_triples(frame, lower))


@kernel
def _scattered(frame: Image, upper: int, lower: int, starts: Floats, shifts: Floats, at: int, channels: int) -> Any:
    """The same, for any eight pixels."""
    bits = load(shifts, at, 8, np.int32)
    first, second = gather_bytes(frame, upper, starts, at) >> bits, gather_bytes(frame, lower, starts, at) >> bits
    return ((first & 255) + (second & 255)) * _WHOLE if channels == 1 else _weighted(first, second)


@kernel
def _weighted(first: Any, second: Any) -> Any:
    outer, green = (first & 0xFF00FF) + (second & 0xFF00FF), ((first >> 8) & 255) + ((second >> 8) & 255)
    return dot_halves(outer, _BLUE_AND_RED) + green * _GREEN


@kernel
def warp(
    blocks: Floats, xx: float, xy: float, x0: float, yx: float, yy: float, y0: float, width: int, height: int
) -> Floats:
    """Bilinear samples of what `shrink` gives, under an affine map that stays inside it."""
    out, pitch = np.empty(height * width + 8, np.float32), (width + 7) // 8 * 8
    corners, weights, across = np.empty(pitch, np.int32), np.empty(pitch, np.int32), np.empty(pitch, np.float32)
    for row in range(height):
        start_x, start_y, columns = xy * row + x0, yy * row + y0, load(LANES, 0, 8)
        for column in range(0, width, 8):
            x, y = smaller(columns, width - 1) * xx + start_x, smaller(columns, width - 1) * yx + start_y
            whole_x, whole_y, columns = cast(x, np.int32), cast(y, np.int32), columns + 8
            down = cast((y - cast(whole_y, np.float32)) * _WHOLE, np.int32)
            store(corners, column, whole_y * blocks.shape[1] + whole_x)
            store(across, column, x - cast(whole_x, np.float32))
            store(weights, column, (down << 16) - down + _WHOLE)
        for column in range(0, width, 8):
            (first, second), halves = gather_pairs(blocks, corners, column), load(weights, column, 8, np.int32)
            left, right = cast(dot_halves(first, halves), np.float32), cast(dot_halves(second, halves), np.float32)
            store(out, row * width + column, (left + (right - left) * load(across, column, 8)) * (1 / FINE / _WHOLE))
    return out[: height * width].reshape(height, width)


@kernel
def to_bytes(grey: Floats) -> Image:
    """Rounded, and clipped to 0 to 255."""
    pixels, values = np.empty(grey.size, np.uint8), grey.reshape(-1)
    for i in range(len(pixels)):
        value = values[i] + np.float32(0.5)
        value = value if value > 0 else np.float32(0)
        pixels[i] = np.int32(value if value < 255 else np.float32(255))
    return pixels.reshape(grey.shape)
