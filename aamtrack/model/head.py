"""Head pose from the 68 landmarks and a 3D face shape."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from aamtrack.arrays import Floats, Shape
from aamtrack.kernels.pose import refine_pose
from aamtrack.results import Intrinsics, Pose
from aamtrack.tags import stored_as

EYE_SPAN = 92.0  # mm between the outer eye corners
# What the jaw, lips, lids and brows cannot move: the eye corners (outer ones first), the nose and the temples.
RIGID = np.array([36, 45, 39, 42, *range(27, 36), 0, 16])


@stored_as("HeadModel")
@dataclass(frozen=True, eq=False)
class HeadModel:
    """The mean face in 3D."""

    points: Floats  # (68, 3) mm from their centroid, facing the camera: x right, y down, z away

    @cached_property
    def _rigid(self) -> Floats:
        return np.array(self.points[RIGID], float, order="C")

    def pose(self, landmarks: Shape, lens: Intrinsics) -> Pose:
        """The pose that best projects the rigid points onto their landmarks."""
        centre, focal = _intrinsics(lens)
        rays = (landmarks.take(RIGID, axis=0) - centre) / focal
        (right_x, right_y), (left_x, left_y) = rays[:2].tolist()
        x, y = (right_x + left_x) / 2, (right_y + left_y) / 2
        # Start with the face looking at the camera, as far away and as rolled as its eyes say.
        away = EYE_SPAN / max(math.hypot(left_x - right_x, left_y - right_y), 1e-9)
        roll = math.atan2(left_y - right_y, left_x - right_x)
        pose = np.array([x * away, y * away, away, -math.atan(y), math.atan(x), roll])
        refine_pose(self._rigid, rays, pose, np.empty((8, 7)))
        *position, pitch, yaw, roll = pose.tolist()
        return Pose._make((*position, pitch, yaw, math.remainder(roll, math.tau)))

    def project(self, pose: Pose, lens: Intrinsics) -> Shape:
        """Where the camera sees the mean face's 68 landmarks in that pose."""
        centre, focal = _intrinsics(lens)
        moved = self.points @ pose.rotation.T + pose[:3]
        return moved[:, :2] / moved[:, 2:] * focal + centre


def _intrinsics(lens: Intrinsics) -> tuple[Floats, Floats]:
    """The optical centre and the focal length, each in pixels across and down."""
    focal = lens.focal or (500 * lens.width * lens.pixel_aspect / 640 + 500 * lens.height / 480) / 2
    return np.array([(lens.width - 1) / 2, (lens.height - 1) / 2]), np.array([focal / lens.pixel_aspect, focal])
