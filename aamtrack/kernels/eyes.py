"""Reading the eyes' pixels with the lid network, and moving the lids to match."""

import math

import numpy as np

from aamtrack.arrays import Floats, Shape
from aamtrack.kernels.jit import kernel
from aamtrack.kernels.lanes import load, store, total, zeros
from aamtrack.kernels.network import run_layers

WINDOW, PATCH, STRIDE = 32, 8, 4  # pixels: the square round an eye, a patch of it, and the step between patches
ACROSS = (WINDOW - PATCH) // STRIDE + 1
RAISED = 2.0  # pixels: the window's centre is this far above the eye's, toward the brow
FAINT = 8.0  # grey levels: a window with less contrast fades instead of being normalised
UPPER_SHARE = 0.75  # of a change of the gap; the lower lid makes the rest


@kernel
def read_lids(
    grey: Floats, shape: Shape, rings: Floats, share: float, local: Floats, dense: Floats, widths: Floats, lines: Floats
) -> Shape:
    """`shape` with the lids of two eyes moved. The second is mirrored. The last arguments are `run_layers`'."""
    moved = shape.copy()
    for eye in range(2):
        gaps = run_layers(eye_patches(grey, shape, rings[eye], eye == 1), np.zeros(0), local, dense, widths, lines)
        move_lids(moved, rings[eye], eye == 1, gaps, share)
    return moved


@kernel
def eye_patches(grey: Floats, shape: Shape, ring: Floats, mirrored: bool) -> Floats:
    """Overlapping patches round an eye, each less its mean and over the window's contrast: (patches, pixels).

    `ring` is the eye's landmarks: the outer corner, the upper lid, the inner corner, the lower lid. The upper lid
    does not place the window, so a blink does not move it. `grey` must be larger than the window, which stays inside.
    """
    x = y = 0.0
    for point in (ring[0], ring[3], ring[4], ring[5]):
        x, y = x + shape[point, 0] / 4, y + shape[point, 1] / 4
    x, y = _inside(x - (WINDOW - 1) / 2, grey.shape[1]), _inside(y - RAISED - (WINDOW - 1) / 2, grey.shape[0])
    across, down, pitch = np.float32(x - int(x)), np.float32(y - int(y)), grey.shape[1]
    window, sums, squares = np.empty((WINDOW, WINDOW), np.float32), zeros(8), zeros(8)
    for row in range(WINDOW):
        for column in range(0, WINDOW, 8):
            a = (int(y) + row) * pitch + int(x) + column
            b = a + pitch
            upper = load(grey, a, 8) + (load(grey, a + 1, 8) - load(grey, a, 8)) * across
            lower = load(grey, b, 8) + (load(grey, b + 1, 8) - load(grey, b, 8)) * across
            pixels = upper + (lower - upper) * down
            store(window, row * WINDOW + column, pixels)
            sums, squares = sums + pixels, squares + pixels * pixels
    if mirrored:
        for row in range(WINDOW):
            for i in range(WINDOW // 2):
                window[row, i], window[row, WINDOW - 1 - i] = window[row, WINDOW - 1 - i], window[row, i]
    variance = total(squares) / WINDOW**2 - (total(sums) / WINDOW**2) ** 2
    gain = np.float32(1 / (math.sqrt(max(variance, 0.0)) + FAINT))
    patches = np.empty((ACROSS * ACROSS, PATCH * PATCH), np.float32)
    for patch in range(len(patches)):
        first, sums = STRIDE * (patch // ACROSS * WINDOW + patch % ACROSS), zeros(8)
        for row in range(PATCH):
            sums = sums + load(window, first + row * WINDOW, 8)
        mean = total(sums) * np.float32(1 / PATCH**2)
        for row in range(PATCH):
            store(patches, (patch * PATCH + row) * PATCH, (load(window, first + row * WINDOW, 8) - mean) * gain)
    return patches


@kernel
def _inside(start: float, length: int) -> float:
    start = start if start > 0 else 0.0  # in this form, so that NaN lands inside too
    return min(start, length - WINDOW - 0.001)


@kernel
def move_lids(shape: Shape, ring: Floats, mirrored: bool, gaps: Floats, share: float) -> None:
    """Bring an eye's two gaps (x, y, x, y, from the upper lid to the lower) this share of the way to `gaps`."""
    for pair in range(2):
        upper, lower = ring[1 + pair], ring[5 - pair]
        wanted = (-gaps[2 * pair] if mirrored else gaps[2 * pair], max(gaps[2 * pair + 1], np.float32(0)))
        for axis in range(2):
            change = share * (wanted[axis] - (shape[lower, axis] - shape[upper, axis]))
            shape[upper, axis] -= UPPER_SHARE * change
            shape[lower, axis] += (1 - UPPER_SHARE) * change
