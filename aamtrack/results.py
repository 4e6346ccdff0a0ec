"""What tracking returns."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Protocol

from aamtrack.arrays import Image, Shape

if TYPE_CHECKING:
    from aamtrack.model.aam import Model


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
class Lens:
    """The camera that took a picture."""

    width: int
    height: int
    pixel_aspect: float = 1.0  # a pixel's width over its height
    focal: float | None = None  # in pixels; None guesses it from the size


@dataclass(eq=False)
class Face:
    """A face, or another tracked object, in one frame. A failed fit gives no Face."""

    id: int
    landmarks: Shape
    confidence: float
    model: "Model" = field(repr=False)
    lens: Lens = field(repr=False)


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
