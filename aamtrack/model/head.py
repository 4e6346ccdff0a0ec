"""A deformable 3D face, and fitting it to the 68 landmarks."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from aamtrack.arrays import Floats, Shape
from aamtrack.geometry.camera import Intrinsics, Pose
from aamtrack.kernels.pose import PADDED, POINTS, fit_head
from aamtrack.tags import stored_as

EYE_SPAN = 92.0  # mm between the outer eye corners
# What the jaw, lips, lids and brows cannot move: the eye corners, the nose and the temples.
RIGID = np.array([36, 45, 39, 42, *range(27, 36), 0, 16])
_RIGID_ERROR = 4.0  # mm, between a person's rigid points and the mean face's
_ALL_VISIBLE = np.ones(POINTS)


class HeadFit(NamedTuple):
    pose: Pose
    yaw: float  # radians from the line of sight, with the sign of `pose.Ry`
    points: Floats  # (68, 3) the landmarks at the fitted depths, in mm from the camera
    frontal: Floats  # (68, 3) the same in the head's own axes
    identity: Floats  # the weights of the identity modes
    system: Floats  # the eliminated normal equations

    @property
    def precision(self) -> Floats:
        """The inverse covariance of `identity`, if it was fitted."""
        first = len(self.system) - len(self.identity)
        upper = np.triu(self.system[first:, first:-1])
        return upper.T / upper.diagonal() @ upper


@stored_as("HeadModel")
@dataclass(frozen=True, eq=False)
class HeadModel:
    """The mean face in 3D, and how it varies. With `points` alone it is rigid, and only RIGID places it."""

    points: Floats  # (68, 3) mm from their centroid, facing the camera: x right, y down, z away
    expressions: Floats | None = None  # (modes, 68, 3) mm for one standard deviation
    identities: Floats | None = None  # the same, between people
    # At even steps of yaw from -90 to 90 degrees:
    slides: Floats | None = None  # (steps, 68, 3) mm that each landmark moves over the face, as the jaw's outline does
    errors: Floats | None = None  # (steps, 68) mm: the standard deviation of what the modes leave unexplained

    def __post_init__(self) -> None:
        """The kernel checks no bounds."""
        stacks = [stack for stack in (self.expressions, self.identities, self.slides) if stack is not None]
        steps = 3 if self.slides is None else len(self.slides)
        has_errors = self.errors is None or (self.errors.shape == (steps, POINTS) and self.errors.min() > 0)
        if not (has_errors and steps > 1 and {self.points.shape, *(s.shape[1:] for s in stacks)} == {(POINTS, 3)}):
            raise ValueError("the head's arrays do not fit together")

    @cached_property
    def _views(self) -> Floats:
        views = np.zeros((3 if self.slides is None else len(self.slides), 4, POINTS), np.float32)
        views[:, :3] = self.points.T if self.slides is None else (self.points + self.slides).transpose(0, 2, 1)
        views[:, 3] = np.isin(range(POINTS), RIGID) / _RIGID_ERROR**2 if self.errors is None else self.errors**-2.0
        return _padded(views)

    @property
    def modes(self) -> Floats:
        """The expressions, then the identities."""
        parts = [modes for modes in (self.expressions, self.identities) if modes is not None]
        return np.concatenate([np.zeros((0, POINTS, 3)), *parts])

    @cached_property
    def _modes(self) -> Floats:
        return _padded(self.modes.transpose(0, 2, 1))

    def fit(
        self, landmarks: Shape, lens: Intrinsics, visibility: Floats = _ALL_VISIBLE, identity: Floats | None = None
    ) -> HeadFit:
        """Fit the pose and the expression, and the person's shape unless `identity` gives it."""
        if landmarks.shape != (POINTS, 2) or visibility.shape != (POINTS,):
            raise ValueError(f"a head is fitted to {POINTS} landmarks")
        modes, expressions = self._modes, 0 if self.expressions is None else len(self.expressions)
        weights, free = np.zeros(len(modes), np.float32), len(modes)
        if identity is not None:
            weights[expressions:], free = identity, expressions
        landmarks, visibility = np.ascontiguousarray(landmarks, float), np.ascontiguousarray(visibility, float)
        yaw, rigid, points, system = fit_head(landmarks, visibility, lens.pinhole, self._views, modes, weights, free)
        return HeadFit(_pose(rigid), yaw, points[0], points[1], weights[expressions:], system)

    def pose(self, landmarks: Shape, lens: Intrinsics) -> Pose:
        """The pose of a face whose landmarks are all in view."""
        return self.fit(landmarks, lens).pose

    def project(self, pose: Pose, lens: Intrinsics) -> Shape:
        """Where the camera sees the mean face's 68 landmarks in that pose."""
        rotation, points = pose.rotation, self.points
        if self.slides is not None:
            x, _, z = np.array(pose[:3]) @ rotation
            knots = np.linspace(-math.pi / 2, math.pi / 2, len(self.slides))
            shares = [np.interp(-math.atan2(x, z), knots, knot) for knot in np.eye(len(knots))]
            points = points + np.tensordot(shares, self.slides, 1)
        return lens.project(points @ rotation.T + pose[:3])


def _padded(rows: Floats) -> Floats:
    return np.ascontiguousarray(np.pad(rows, ((0, 0), (0, 0), (0, PADDED - POINTS))), np.float32)


def _pose(rigid: Floats) -> Pose:
    """Of a rotation's two sets of angles, the one with the smaller pitch, so that yaw goes on past 90 degrees."""
    (xx, xy, xz, x), (_, _, yz, y), (_, _, zz, z) = rigid.tolist()
    sign = math.copysign(1.0, zz)
    pitch, yaw = math.atan2(-sign * yz, sign * zz), math.atan2(xz, sign * math.hypot(yz, zz))
    return Pose(x, y, z, pitch, yaw, math.atan2(-sign * xy, sign * xx))
