"""The perspective-n-point problem for a deformable shape, by robust Gauss-Newton.

The fit runs in a camera that is turned toward the face, so that yaw is measured from the line of sight.
"""

import math

from aamtrack.arrays import Floats
from aamtrack.kernels.jit import kernel
from aamtrack.kernels.linear import solve

POSE = 6  # the leading unknowns: a turn about each axis, then a move along each
POINTS = 68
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
                total = 0.0
                for p in range(_JAW, POINTS):
                    other = mean[j, p] if j < 3 else 1.0 if j == 3 else rays[axis, p]
                    total += (visibility[p] + 0.05) * (mean[i, p] if i < 3 else 1.0) * other
                system[i, j] = total
        solve(system, 4)
        for i in range(4):
            rigid[axis, i] = system[i, 4]
    xx = xy = yy = 1e-30
    for i in range(3):
        xx, xy, yy = xx + rigid[0, i] ** 2, xy + rigid[0, i] * rigid[1, i], yy + rigid[1, i] ** 2
    root = math.sqrt(max(xx * yy - xy * xy, 1e-6 * (xx + yy) ** 2))
    stretch = math.sqrt(xx + yy + 2.0 * root)  # the sum of the two singular values
    for i in range(3):
        x, y = rigid[0, i] / (root * stretch), rigid[1, i] / (root * stretch)
        rigid[0, i], rigid[1, i] = (yy + root) * x - xy * y, (xx + root) * y - xy * x
    for i in range(3):
        j, k = (i + 1) % 3, (i + 2) % 3
        rigid[2, i] = rigid[0, j] * rigid[1, k] - rigid[0, k] * rigid[1, j]
        rigid[i, 3] = (rigid[i, 3] if i < 2 else 1.0) * 2.0 / stretch


@kernel
def fit_head(
    landmarks: Floats,
    visibility: Floats,
    pinhole: Floats,
    views: Floats,
    modes: Floats,
    weights: Floats,
    free: int,
    rigid: Floats,
    points: Floats,
    system: Floats,
    work: Floats,
) -> float:
    """Fit a pose and the first `free` of the modes' `weights`, whose prior is N(0, 1). Returns the yaw from the sight.

    `views` (knots, 4, 68) holds x, y, z and the inverse variance of the mean shape's points, at even steps of yaw from
    -90 to 90 degrees. `modes` is (n, 3, 68). `rigid` (3, 4) gets the rotation and the position. `points` (2, 68, 3)
    gets the landmarks at the fitted depths: in the camera's frame, then in the head's as they would be seen head-on.
    `system` gets the eliminated normal equations. `work` is (POSE + free + 7, 136), float32.
    """
    size = POSE + free
    errors, rays, shape, slopes = work[size], work[size + 1 :], work[size + 3 :], work[size + 3 :]
    a, b = sight(landmarks, pinhole)
    for p in range(POINTS):
        x, y = (landmarks[p, 0] - pinhole[0, 0]) / pinhole[1, 0], (landmarks[p, 1] - pinhole[0, 1]) / pinhole[1, 1]
        x, y, z = turned(x, y, 1.0, -a, -b, 0.0)
        rays[0, p], rays[1, p] = x / z, y / z
    front = views[len(views) // 2]
    _first_guess(rays, visibility, front, system, rigid)

    yaw = share = change = 1.0
    knot = 0
    for step in range(_MOST_STEPS + 1):
        yaw = math.atan2(-rigid[2, 0], rigid[2, 2])
        share = min(max(yaw / math.pi + 0.5, 0.0), 0.99999) * (len(views) - 1) if abs(yaw) < 4.0 else 0.0
        knot = int(share)
        share -= knot
        for i in range(4):
            for p in range(POINTS):
                shape[i, p] = views[knot, i, p] + share * (views[knot + 1, i, p] - views[knot, i, p])
        for k in range(len(modes)):
            weight = weights[k]
            for i in range(3):
                for p in range(POINTS):
                    shape[i, p] += weight * modes[k, i, p]
        if change < _SETTLED or step == _MOST_STEPS:
            break
        for p in range(POINTS):
            x = rigid[0, 0] * shape[0, p] + rigid[0, 1] * shape[1, p] + rigid[0, 2] * shape[2, p]
            y = rigid[1, 0] * shape[0, p] + rigid[1, 1] * shape[1, p] + rigid[1, 2] * shape[2, p]
            z = rigid[2, 0] * shape[0, p] + rigid[2, 1] * shape[1, p] + rigid[2, 2] * shape[2, p]
            depth = z + rigid[2, 3]
            u, v = (x + rigid[0, 3]) / depth, (y + rigid[1, 3]) / depth
            across, down = (rays[0, p] - u) * depth, (rays[1, p] - v) * depth  # mm
            # The first step has seen no expression yet, so it takes no point for an outlier.
            excess = shape[3, p] * (across * across + down * down) / _OUTLIER**2 if step else 0.0
            gain = math.sqrt(shape[3, p] * (visibility[p] ** 2 + _LEAST_WEIGHT) / (1.0 + excess))
            q = POINTS + p
            work[0, p], work[1, p], work[2, p] = -gain * u * y, gain * (z + u * x), -gain * y
            work[0, q], work[1, q], work[2, q] = -gain * (z + v * y), gain * v * x, gain * x
            work[3, p], work[4, p], work[5, p] = gain, 0.0, -gain * u
            work[3, q], work[4, q], work[5, q] = 0.0, gain, -gain * v
            errors[p], errors[q] = gain * across, gain * down
            for i in range(3):  # how the point's two errors change with its place in the head
                slopes[i, p] = gain * (rigid[0, i] - u * rigid[2, i])
                slopes[i, q] = gain * (rigid[1, i] - v * rigid[2, i])
        for k in range(free):
            for start in (0, POINTS):
                row, by_x, by_y, by_z = work[POSE + k, start:], slopes[0, start:], slopes[1, start:], slopes[2, start:]
                for p in range(POINTS):
                    row[p] = by_x[p] * modes[k, 0, p] + by_y[p] * modes[k, 1, p] + by_z[p] * modes[k, 2, p]
        for i in range(size):
            for j in range(i, size + 1):
                first, second = work[i], work[j]
                total = first[0] - first[0]
                for p in range(2 * POINTS):
                    total += first[p] * second[p]
                system[i, j] = total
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
    return yaw
