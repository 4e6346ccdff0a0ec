"""Reading the eyes' pixels with the lid network, and moving the lids to match."""

import math

import numpy as np

from aamtrack.arrays import Floats, Shape
from aamtrack.kernels.convolution import ONE, run_convolutions
from aamtrack.kernels.jit import kernel
from aamtrack.kernels.simd import load, store, total, zeros
from aamtrack.kernels.simd_int import store_int16

RAISED = 2.0  # pixels: a window's centre is this far above the eye's, toward the brow
FAINT = 8.0  # grey levels: a window with less contrast fades instead of being normalised
LIGHTING = 4  # values: the brightness and the contrast of each window
UPPER_SHARE = 0.75  # of a change of the gap; the lower lid makes the rest


@kernel
def read_lids(
    grey: Floats,
    shape: Shape,
    rings: Floats,
    share: float,
    side: int,
    context: Floats,
    parted: int,
    plan: Floats,
    weights: Floats,
    lines: Floats,
) -> Shape:
    """`shape` with the lids of two eyes moved.

    The first `parted` layers read each eye alone. The others read what those made of both, the lighting, and
    `context` @ shape.
    """
    maps, lighting = eye_windows(grey, shape, rings, side)
    maps = run_convolutions(maps, plan, weights, lines, np.int64(0), parted)
    maps = _joined(maps.reshape(-1), lighting, context, shape.reshape(-1))
    maps = run_convolutions(maps, plan, weights, lines, parted, len(plan))
    return move_lids(shape, rings, maps.reshape(-1), 1 / ONE, share)


@kernel
def eye_windows(grey: Floats, shape: Shape, rings: Floats, side: int) -> tuple[Floats, Floats]:
    """The int16 (2, side, side, 1) pixels round each eye, less their mean and over their contrast, and the lighting.

    A ring is an eye's landmarks: the outer corner, the upper lid, the inner corner, the lower lid. The upper lid does
    not place the window, so a blink does not move it. The second eye is mirrored. `side` is a multiple of 8, and
    `grey` is larger than that: the windows stay inside it.
    """
    windows, window = np.empty((2, side, side, 1), np.int16), np.empty((side, side), np.float32)
    lighting = np.empty(LIGHTING)
    for eye in range(2):
        x = y = -(side - 1) / 2
        for point in (rings[eye, 0], rings[eye, 3], rings[eye, 4], rings[eye, 5]):
            x, y = x + shape[point, 0] / 4, y + shape[point, 1] / 4
        x, y = _inside(x, grey.shape[1] - side), _inside(y - RAISED, grey.shape[0] - side)
        across, down, pitch = np.float32(x - int(x)), np.float32(y - int(y)), grey.shape[1]
        sums, squares = zeros(8), zeros(8)
        for row in range(side):  # only a shift, which is several times as fast as `crop.warp`
            for column in range(0, side, 8):
                a = (int(y) + row) * pitch + int(x) + column
                b = a + pitch
                upper = load(grey, a, 8) + (load(grey, a + 1, 8) - load(grey, a, 8)) * across
                lower = load(grey, b, 8) + (load(grey, b + 1, 8) - load(grey, b, 8)) * across
                pixels = upper + (lower - upper) * down
                store(window, row * side + column, pixels)
                sums, squares = sums + pixels, squares + pixels * pixels
        mean = total(sums) / side**2
        contrast = math.sqrt(max(total(squares) / side**2 - mean**2, 0.0))
        lighting[2 * eye], lighting[2 * eye + 1] = 2 * math.log((mean + 5) / 75), 2 * math.log((contrast + 2) / 20)
        gain = ONE / (contrast + FAINT)
        for i in range(0, side * side, 8):
            store_int16(windows, eye * side * side + i, (load(window, i, 8) - mean) * gain)
    for row in range(side):
        for i in range(side // 2):
            j = np.uint64(side - 1 - i)
            windows[1, row, i, 0], windows[1, row, j, 0] = windows[1, row, j, 0], windows[1, row, i, 0]
    return windows, lighting


@kernel
def _inside(start: float, room: int) -> float:
    start = start if start > 0 else 0.0  # in this form, so that NaN lands inside too
    return min(start, room - 0.001)


@kernel
def _joined(values: Floats, lighting: Floats, context: Floats, points: Floats) -> Floats:
    joined = np.empty((1, 1, 1, len(values) + LIGHTING + len(context)), np.int16)
    for i in range(len(values)):
        joined[0, 0, 0, i] = values[i]
    for i in range(LIGHTING):
        joined[0, 0, 0, len(values) + i] = np.int64(ONE * lighting[i])
    for row in range(len(context)):
        weight = 0.0
        for i in range(len(points)):
            weight += context[row, i] * points[i]
        joined[0, 0, 0, len(values) + LIGHTING + row] = np.int64(ONE * weight)
    return joined


@kernel
def move_lids(shape: Shape, rings: Floats, gaps: Floats, unit: float, share: float) -> Shape:
    """`shape` with its gaps this share of the way to `gaps` * `unit`.

    Each eye has two, as x, y, x, y from the upper lid to the lower. The second eye's are mirrored.
    """
    moved = shape.copy()
    for eye in range(2):
        for pair in range(2):
            upper, lower, at = rings[eye, 1 + pair], rings[eye, 5 - pair], 4 * eye + 2 * pair
            wanted = ((1 - 2 * eye) * unit * gaps[at], max(unit * gaps[at + 1], 0.0))
            for axis in range(2):
                change = share * (wanted[axis] - (shape[lower, axis] - shape[upper, axis]))
                moved[upper, axis] -= UPPER_SHARE * change
                moved[lower, axis] += (1 - UPPER_SHARE) * change
    return moved
