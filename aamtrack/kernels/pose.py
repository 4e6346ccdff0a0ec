"""The perspective-n-point problem for a rigid shape that faces the camera."""

import math

from aamtrack.arrays import Floats
from aamtrack.kernels.jit import kernel

_MOST_STEPS = 30
_SETTLED = 1e-5  # radians


@kernel
def refine_pose(points: Floats, rays: Floats, pose: Floats, normal: Floats) -> None:
    """Gauss-Newton on the reprojection error of (n, 3) points, seen at (n, 2) rays (x / z, y / z).

    `pose` is (Tx, Ty, Tz, Rx, Ry, Rz) with R = Rx Ry Rz, and changes in place. `normal` is (8, 7) scratch space:
    the normal equations, then one point's two rows of the Jacobian, each with its residual.
    """
    for _ in range(_MOST_STEPS):
        sin_x, sin_y, sin_z = math.sin(pose[3]), math.sin(pose[4]), math.sin(pose[5])
        cos_x, cos_y, cos_z = math.cos(pose[3]), math.cos(pose[4]), math.cos(pose[5])
        for i in range(6):
            for j in range(7):
                normal[i, j] = 0.0
        for p in range(points.shape[0]):
            x, y, z = points[p, 0], points[p, 1], points[p, 2]
            x, y = cos_z * x - sin_z * y, sin_z * x + cos_z * y
            z, x = cos_y * z - sin_y * x, sin_y * z + cos_y * x
            y, z = cos_x * y - sin_x * z, sin_x * y + cos_x * z
            near = 1.0 / (z + pose[2])
            for axis in range(2):
                row = 6 + axis
                seen = near * (y + pose[1] if axis else x + pose[0])
                by_x, by_y, by_z = near * (1 - axis), near * axis, -near * seen
                # A turn about a unit axis changes the projection by the axis's product with this moment.
                turn_x, turn_y, turn_z = y * by_z - z * by_y, z * by_x - x * by_z, x * by_y - y * by_x
                normal[row, 0], normal[row, 1], normal[row, 2], normal[row, 3] = by_x, by_y, by_z, turn_x
                normal[row, 4] = cos_x * turn_y + sin_x * turn_z
                normal[row, 5] = sin_y * turn_x + cos_y * (cos_x * turn_z - sin_x * turn_y)
                normal[row, 6] = rays[p, axis] - seen
                for i in range(6):
                    for j in range(7):
                        normal[i, j] += normal[row, i] * normal[row, j]
        for pivot in range(6):  # Gauss-Jordan; the matrix is positive definite
            for i in range(6):
                if i != pivot:
                    ratio = normal[i, pivot] / normal[pivot, pivot]
                    for j in range(7):
                        normal[i, j] -= ratio * normal[pivot, j]
        turn = 0.0
        for i in range(3, 6):
            turn += abs(normal[i, 6] / normal[i, i])
        # A long step would overshoot into the mirror solution, or behind the camera.
        share = 1.0 / max(1.0, 2.0 * turn + 2.0 * abs(normal[2, 6] / normal[2, 2] / pose[2]))
        for i in range(6):
            pose[i] += share * normal[i, 6] / normal[i, i]
        if turn < _SETTLED:
            break
