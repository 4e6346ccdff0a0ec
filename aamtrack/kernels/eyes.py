"""Reading the eyes' pixels with the eye network, and moving the lids to match."""

import math

import numpy as np

from aamtrack.arrays import Floats, Shape
from aamtrack.kernels.convolution import ONE, run_convolutions
from aamtrack.kernels.jit import kernel
from aamtrack.kernels.simd import load, store, total, zeros
from aamtrack.kernels.simd_int import store_int16

# Where the outputs' parts begin. Each holds the first eye's values, then the second's, whose x is mirrored.
GAPS = 0  # x and y of two steps from the upper lid to the lower, in pixels
IRISES = 8  # pixels from the eye's centre. A network may end before these
GAZES = 12  # x and y of a unit vector, whose z is along the line of sight
BLENDSHAPES, OUTPUTS = 16, 30  # see `model.blendshapes.OF_EYES`

RAISED = 2.0  # pixels: a window's centre is this far above the eye's, toward the brow
FAINT = 8.0  # grey levels: a window with less contrast fades instead of being normalised
LIGHTING = 4  # values: the brightness and the contrast of each window
UPPER_SHARE = 0.75  # of a change of the gap; the lower lid makes the rest


@kernel
def read_eyes(
    grey: Floats,
    shape: Shape,
    rings: Floats,
    side: int,
    context: Floats,
    parted: int,
    plan: Floats,
    weights: Floats,
    lines: Floats,
) -> Floats:
    """The network's outputs.

    The first `parted` layers read each eye alone. The others read what those made of both, the lighting, and
    `context` @ shape.
    """
    maps, lighting = eye_windows(grey, shape, rings, side)
    maps = run_convolutions(maps, plan, weights, lines, np.int64(0), parted)  # type: ignore[arg-type]  # no literal
    maps = _joined(maps.reshape(-1), lighting, context, shape.reshape(-1))
    maps = run_convolutions(maps, plan, weights, lines, parted, len(plan))
    outputs = np.empty(maps.shape[3], np.float32)
    for i in range(len(outputs)):
        outputs[i] = maps[0, 0, 0, i] / ONE
    return outputs


@kernel
def place_eyes(
    shape: Shape, rings: Floats, outputs: Floats, turn: complex, shift: complex, aspect: float
) -> tuple[Floats, Floats]:
    """The irises in the image's pixels and the gaze in its axes, from a crop that a negative `aspect` mirrors."""
    irises, gazes = np.empty((2, 2)), np.empty((2, 3))
    for eye in range(2):
        flip, row = 1 - 2 * eye, eye if aspect > 0 else 1 - eye
        iris = eye_centre(shape, rings[eye]) + complex(flip * outputs[IRISES + 2 * eye], outputs[IRISES + 2 * eye + 1])
        iris = iris * turn + shift
        gaze = complex(flip * outputs[GAZES + 2 * eye], outputs[GAZES + 2 * eye + 1]) * turn * (1 / abs(turn))
        gaze *= 1 / max(abs(gaze), 1.0)
        irises[row, 0], irises[row, 1] = iris.real / aspect, iris.imag
        gazes[row, 0], gazes[row, 1] = gaze.real if aspect > 0 else -gaze.real, gaze.imag
        gazes[row, 2] = -math.sqrt(max(1 - abs(gaze) ** 2, 0.0))
    return irises, gazes


@kernel
def eye_centre(shape: Shape, ring: Floats) -> complex:
    """The upper lid has no part in it, so a blink does not move it."""
    centre = 0j
    for point in (ring[0], ring[3], ring[4], ring[5]):
        centre += complex(shape[point, 0] / 4, shape[point, 1] / 4)
    return centre


@kernel
def eye_windows(grey: Floats, shape: Shape, rings: Floats, side: int) -> tuple[Floats, Floats]:
    """The int16 (2, side, side, 1) pixels round each eye, less their mean and over their contrast, and the lighting.

    A ring is an eye's landmarks: the outer corner, the upper lid, the inner corner, the lower lid. The second eye is
    mirrored. `side` is a multiple of 8, and `grey` is larger than that: the windows stay inside it.
    """
    windows, window = np.empty((2, side, side, 1), np.int16), np.empty((side, side), np.float32)
    lighting = np.empty(LIGHTING)
    for eye in range(2):
        centre = eye_centre(shape, rings[eye])
        x, y = centre.real - (side - 1) / 2, centre.imag - (side - 1) / 2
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
def move_lids(shape: Shape, rings: Floats, gaps: Floats, share: float) -> Shape:
    """`shape` with its gaps this share of the way to `gaps`.

    Each eye has two, as x, y, x, y from the upper lid to the lower. The second eye's are mirrored.
    """
    moved = shape.copy()
    for eye in range(2):
        for pair in range(2):
            upper, lower, at = rings[eye, 1 + pair], rings[eye, 5 - pair], GAPS + 4 * eye + 2 * pair
            wanted = ((1 - 2 * eye) * gaps[at], max(gaps[at + 1], 0.0))
            for axis in range(2):
                change = share * (wanted[axis] - (shape[lower, axis] - shape[upper, axis]))
                moved[upper, axis] -= UPPER_SHARE * change
                moved[lower, axis] += (1 - UPPER_SHARE) * change
    return moved
