"""The pinhole camera, and a head's place before it."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from aamtrack.arrays import Floats, Shape


@dataclass(frozen=True)
class Intrinsics:
    """The camera that took a picture."""

    width: int
    height: int
    pixel_aspect: float = 1.0  # a pixel's width over its height
    focal: float | None = None  # in pixel heights; None guesses it from the size

    @cached_property
    def pinhole(self) -> Floats:
        """(2, 2): the optical centre, then the focal length, each in pixels across and down."""
        focal = self.focal or (500 * self.width * self.pixel_aspect / 640 + 500 * self.height / 480) / 2
        return np.array([[(self.width - 1) / 2, (self.height - 1) / 2], [focal / self.pixel_aspect, focal]])

    def project(self, points: Floats) -> Shape:
        """The pixels at which (n, 3) points in the camera's frame are seen."""
        centre, focal = self.pinhole
        return points[:, :2] / points[:, 2:] * focal + centre


class Pose(NamedTuple):
    """A head in the camera's frame (x right, y down, z away), in mm and radians, as OpenFace has it."""

    Tx: float
    Ty: float
    Tz: float
    Rx: float  # nose down
    Ry: float  # nose toward the picture's left
    Rz: float  # clockwise

    @property
    def rotation(self) -> Floats:
        """The 3x3 matrix Rx Ry Rz, which takes the head's axes to the camera's."""
        (sin_x, sin_y, sin_z), (cos_x, cos_y, cos_z) = np.sin(self[3:]), np.cos(self[3:])
        about_x = np.array([[1, 0, 0], [0, cos_x, -sin_x], [0, sin_x, cos_x]])
        about_y = np.array([[cos_y, 0, sin_y], [0, 1, 0], [-sin_y, 0, cos_y]])
        about_z = np.array([[cos_z, -sin_z, 0], [sin_z, cos_z, 0], [0, 0, 1]])
        return about_x @ about_y @ about_z
