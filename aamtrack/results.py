"""What tracking returns."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple, Protocol

import numpy as np

from aamtrack.arrays import Floats, Image, Shape, checked_image
from aamtrack.errors import AamtrackError
from aamtrack.geometry.face68 import INNER_LIPS, LEFT_EYE, RIGHT_EYE, opening

if TYPE_CHECKING:
    from aamtrack.model.aam import Model
    from aamtrack.model.texture import TextureModel


class Picture(Protocol):
    """One decoded frame, with its rotation and mirror flags applied."""

    @property
    def number(self) -> int: ...  # counts decoded frames from 1

    @property
    def timestamp(self) -> float: ...  # seconds from the first frame

    @property
    def grey(self) -> Image: ...  # may be a view whose rows are padded

    @property
    def bgr(self) -> Image: ...


@dataclass(frozen=True)
class Intrinsics:
    """The camera that took a picture."""

    width: int
    height: int
    pixel_aspect: float = 1.0  # a pixel's width over its height
    focal: float | None = None  # in pixel heights; None guesses it from the size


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


@dataclass(eq=False)
class Face:
    """A face, or another tracked object, in one frame. A failed fit gives no Face."""

    id: int
    landmarks: Shape
    confidence: float
    model: "Model" = field(repr=False)
    intrinsics: Intrinsics = field(repr=False)

    @cached_property
    def pose(self) -> Pose | None:
        """The head's position and rotation. None unless the model has a 3D face."""
        return self.model.head.pose(self.landmarks, self.intrinsics) if self.model.head else None

    @property
    def eye_opening(self) -> tuple[float, float] | None:
        """Gap over width of the person's right eye (landmarks 36 to 41), then the left. None for other objects."""
        if not self.model.is_face:
            return None
        aspect = self.intrinsics.pixel_aspect
        return opening(self.landmarks[RIGHT_EYE], aspect), opening(self.landmarks[LEFT_EYE], aspect)

    @property
    def mouth_opening(self) -> float | None:
        """Gap over width of the inner lips. None for other objects."""
        return opening(self.landmarks[INNER_LIPS], self.intrinsics.pixel_aspect) if self.model.is_face else None

    def appearance(self, image: Image) -> Floats:
        """The colour appearance model's parameters for this face, given the frame that it was found in."""
        image = checked_image(image)
        if image.shape[:2] != (self.intrinsics.height, self.intrinsics.width):
            found_in, given = f"{self.intrinsics.width}x{self.intrinsics.height}", f"{image.shape[1]}x{image.shape[0]}"
            raise AamtrackError(f"the face was found in a {found_in} image, but this one is {given}")
        return self._texture.project(image, self.landmarks)

    def synthesize(self, image: Image, size: int = 256) -> Image:
        """The model's own drawing of this face, as a square BGR picture, given the frame that it was found in."""
        shape = self.landmarks * (self.intrinsics.pixel_aspect, 1)
        return self._texture.portrait(self.appearance(image), shape, size)

    @property
    def _texture(self) -> "TextureModel":
        if self.model.texture is None:
            raise AamtrackError("this model has no colour appearance model to draw with")
        return self.model.texture


@dataclass(eq=False)
class Frame:
    """A picture and the faces in it, in order of id."""

    picture: Picture
    faces: list[Face]

    @property
    def number(self) -> int:
        return self.picture.number

    @property
    def timestamp(self) -> float:
        return self.picture.timestamp

    @property
    def image(self) -> Image:
        """The frame's BGR pixels."""
        return self.picture.bgr
