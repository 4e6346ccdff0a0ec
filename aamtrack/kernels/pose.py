"""The perspective-n-point problem for a deformable shape, by robust Gauss-Newton.

The fit runs in a camera that is turned toward the face, so that yaw is measured from the line of sight.
"""

import math
from typing import Any

import numpy as np

from aamtrack.arrays import Floats
from aamtrack.kernels.jit import kernel
from aamtrack.kernels.linear import solve
from aamtrack.kernels.simd import load, root, store, total, zeros

POSE = 6  # the leading unknowns: a turn about each axis, then a move along each
POINTS, PADDED = 68, 72  # the latter is a multiple of 8
_JAW = 17  # points, which the first guess leaves out
_MOST_STEPS = 20
_SETTLED = 6e-4  # radians
_OUTLIER = 2.5  # standard deviations of a point's error, at which its weight is halved
_LEAST_WEIGHT = 1e-4


@kernel
def turned(x: float, y: float, z: float, a: float, b: float, c: float) -> tuple[float, float, float]:
    """(x, y, z) under the rotation whose axis, scaled by the tangent of half its angle, is (a, b, c)."""
    u, v, w = b * z - c * y, c * x - a * z, a * y - b * x
    gain = 2.0 / (1.0 + a * a + b * b + c * c)
    return x + gain * (u + b * w - c * v), y + gain * (v + c * u - a * w), z + gain * (w + a * v - b * u)


@kernel
def sight(landmarks: Floats, pinhole: Floats) -> tuple[float, float]:
    """`turned`'s a and b for the shortest rotation from the camera's axis to the ray through the landmarks' mean."""
    x = y = 0.0
    for p in range(len(landmarks)):
        x, y = x + landmarks[p, 0] / len(landmarks), y + landmarks[p, 1] / len(landmarks)
    x, y = (x - pinhole[0, 0]) / pinhole[1, 0], (y - pinhole[0, 1]) / pinhole[1, 1]
    gain = 1.0 / (1.0 + math.sqrt(1.0 + x * x + y * y))
    return -y * gain, x * gain


@kernel
def _first_guess(rays: Floats, visibility: Floats, mean: Floats, system: Floats, rigid: Floats) -> None:
    """Put in `rigid` the scaled orthographic camera nearest to the least-squares affine one."""
    for axis in range(2):
        for i in range(4):
            for j in range(i, 5):
                product = 0.0
                for p in range(_JAW, POINTS):
                    other = mean[j, p] if j < 3 else 1.0 if j == 3 else rays[axis, p]
                    product += (visibility[p] + 0.05) * (mean[i, p] if i < 3 else 1.0) * other
                system[i, j] = product
        solve(system, 4)
        for i in range(4):
            rigid[axis, i] = system[i, 4]
    xx = xy = yy = 1e-30
    for i in range(3):
        xx, xy, yy = xx + rigid[0, i] ** 2, xy + rigid[0, i] * rigid[1, i], yy + rigid[1, i] ** 2
    area = math.sqrt(max(xx * yy - xy * xy, 1e-6 * (xx + yy) ** 2))
    stretch = math.sqrt(xx + yy + 2.0 * area)  # the sum of the two singular values
    for i in range(3):
        x, y = rigid[0, i] / (area * stretch), rigid[1, i] / (area * stretch)
        rigid[0, i], rigid[1, i] = (yy + area) * x - xy * y, (xx + area) * y - xy * x
    for i in range(3):
        j, k = (i + 1) % 3, (i + 2) % 3
        rigid[2, i] = rigid[0, j] * rigid[1, k] - rigid[0, k] * rigid[1, j]
        rigid[i, 3] = (rigid[i, 3] if i < 2 else 1.0) * 2.0 / stretch


@kernel
def fit_head(
    landmarks: Floats, visibility: Floats, pinhole: Floats, views: Floats, modes: Floats, weights: Floats, free: int
) -> tuple[float, Floats, Floats, Floats]:
    """Fit a pose and the first `free` of the modes' `weights`, whose prior is N(0, 1).

    `views` (knots, 4, PADDED) holds x, y, z and the inverse variance of the mean shape's points, at even steps of yaw
    from -90 to 90 degrees. `modes` is (n, 3, PADDED).

    Returns the yaw from the sight; the (3, 4) rotation and position; the (2, 68, 3) landmarks at the fitted depths, in
    the camera's frame and then in the head's as they would be seen head-on; and the eliminated normal equations.
    """
    size = POSE + free
    rigid, points, system = np.empty((3, 4)), np.empty((2, POINTS, 3)), np.zeros((size, size + 1))
    rays, shape = np.zeros((3, PADDED), np.float32), np.empty((4, PADDED), np.float32)  # a ray's x, y and weight
    rows = np.empty((size + 1, 2, PADDED), np.float32)
    a, b = sight(landmarks, pinhole)
    for p in range(POINTS):
        x, y = (landmarks[p, 0] - pinhole[0, 0]) / pinhole[1, 0], (landmarks[p, 1] - pinhole[0, 1]) / pinhole[1, 1]
        x, y, z = turned(x, y, 1.0, -a, -b, 0.0)
        rays[0, p], rays[1, p], rays[2, p] = x / z, y / z, visibility[p] ** 2 + _LEAST_WEIGHT
    front = views[len(views) // 2]
    _first_guess(rays, visibility, front, system, rigid)

    yaw = share = change = 1.0
    knot = 0
    for step in range(_MOST_STEPS + 1):
        yaw = math.atan2(-rigid[2, 0], rigid[2, 2])
        share = min(max(yaw / math.pi + 0.5, 0.0), 0.99999) * (len(views) - 1) if abs(yaw) < 4.0 else 0.0
        knot = int(share)
        share -= knot
        for at in range(0, 4 * PADDED, 8):
            before, after = load(views, 4 * PADDED * knot + at, 8), load(views, 4 * PADDED * (knot + 1) + at, 8)
            store(shape, at, before + (after - before) * share)
        for k in range(len(modes)):
            for at in range(0, 3 * PADDED, 8):
                store(shape, at, load(shape, at, 8) + load(modes, 3 * PADDED * k + at, 8) * weights[k])
        if change < _SETTLED or step == _MOST_STEPS:
            break
        # The first step has seen no expression yet, so it takes no point for an outlier.
        _linearise(rays, shape, rigid, modes, 1 / _OUTLIER**2 if step else 0.0, rows)
        for i in range(size):
            for j in range(i, size + 1):
                sums = zeros(16)
                for at in range(0, 2 * PADDED, 16):
                    sums = sums + load(rows, 2 * PADDED * i + at, 16) * load(rows, 2 * PADDED * j + at, 16)
                system[i, j] = total(sums)
            system[i, i] += 1.0 if i >= POSE else 1e-7
            system[i, size] -= weights[i - POSE] if i >= POSE else 0.0
        solve(system, size)
        change = abs(system[0, size]) + abs(system[1, size]) + abs(system[2, size]) + abs(system[5, size] / rigid[2, 3])
        part = 1.0 / max(1.0, 2.0 * change)  # a long step would overshoot into the mirror solution
        for i in range(3):
            x, y, z = 0.5 * part * system[0, size], 0.5 * part * system[1, size], 0.5 * part * system[2, size]
            rigid[0, i], rigid[1, i], rigid[2, i] = turned(rigid[0, i], rigid[1, i], rigid[2, i], x, y, z)
            rigid[i, 3] += part * system[3 + i, size]
        for k in range(free):
            weights[k] += part * system[POSE + k, size]

    for p in range(POINTS):
        z = rigid[2, 0] * shape[0, p] + rigid[2, 1] * shape[1, p] + rigid[2, 2] * shape[2, p] + rigid[2, 3]
        x, y = rays[0, p] * z, rays[1, p] * z
        points[0, p, 0], points[0, p, 1], points[0, p, 2] = turned(x, y, z, a, b, 0.0)
        x, y, z = x - rigid[0, 3], y - rigid[1, 3], z - rigid[2, 3]
        for i in range(3):
            slide = views[knot, i, p] + share * (views[knot + 1, i, p] - views[knot, i, p]) - front[i, p]
            points[1, p, i] = rigid[0, i] * x + rigid[1, i] * y + rigid[2, i] * z - slide
    for i in range(4):
        rigid[0, i], rigid[1, i], rigid[2, i] = turned(rigid[0, i], rigid[1, i], rigid[2, i], a, b, 0.0)
    return yaw, rigid, points, system


@kernel
def _linearise(rays: Floats, shape: Floats, rigid: Floats, modes: Floats, robustness: float, rows: Floats) -> None:
    """Fill `rows` with how the points' weighted x and y change with each unknown, and last with their errors, in mm."""
    for p in range(0, PADDED, 8):
        x, y, z = _mixed(shape, p, rigid, 0), _mixed(shape, p, rigid, 1), _mixed(shape, p, rigid, 2)
        depth, precision = z + rigid[2, 3], load(shape, 3 * PADDED + p, 8)
        u, v = (x + rigid[0, 3]) / depth, (y + rigid[1, 3]) / depth
        across, down = (load(rays, p, 8) - u) * depth, (load(rays, PADDED + p, 8) - v) * depth
        excess = precision * (across * across + down * down) * robustness
        gain, none = root(precision * load(rays, 2 * PADDED + p, 8) / (excess + 1)), zeros(8)
        by_x, by_y = (
            (u * y * -1, z + u * x, y * -1, none + 1, none, u * -1),
            (v * y * -1 - z, v * x, x, none, none + 1, v * -1),
        )
        for i in range(POSE):
            store(rows, 2 * PADDED * i + p, by_x[i] * gain)
            store(rows, 2 * PADDED * i + PADDED + p, by_y[i] * gain)
        for i in range(POSE, len(rows) - 1):
            at = 3 * PADDED * (i - POSE) + p
            away = _mixed(modes, at, rigid, 2)
            store(rows, 2 * PADDED * i + p, (_mixed(modes, at, rigid, 0) - u * away) * gain)
            store(rows, 2 * PADDED * i + PADDED + p, (_mixed(modes, at, rigid, 1) - v * away) * gain)
        store(rows, rows.size - 2 * PADDED + p, across * gain)
        store(rows, rows.size - PADDED + p, down * gain)


@kernel
def _mixed(points: Floats, at: int, rigid: Floats, axis: int) -> Any:
    """One coordinate of eight points, rotated."""
    x, y, z = load(points, at, 8), load(points, at + PADDED, 8), load(points, at + 2 * PADDED, 8)
    return x * rigid[axis, 0] + y * rigid[axis, 1] + z * rigid[axis, 2]
