"""A labelled object, cut out of its image."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from pathlib import Path

import cv2
import numpy as np

from aamtrack.arrays import Floats, Image, Shape
from aamtrack.datasets.label import Edges, labelled

MARGIN = 0.5
DIAGONAL = 300.0


@dataclass(frozen=True, eq=False)
class Scene:
    """A whole image, read when it is needed, and all its labelled objects."""

    read: Callable[[], Image]
    shapes: tuple[Shape, ...]  # x is in units of pixel height
    pixel_aspect: float = 1.0


@dataclass(frozen=True, eq=False)
class Sample:
    name: str
    image: Image = field(repr=False)  # BGR or grey
    shape: Shape = field(repr=False)  # in `image`; NaN where a point has no label
    scale: Floats = field(repr=False)  # the x and y size of a pixel of `image`, in the source's pixels
    origin: Floats = field(repr=False)  # where the source shows pixel (0, 0) of `image`
    edges: Edges = field(default=(), repr=False)
    names: tuple[str, ...] = field(default=(), repr=False)  # of the landmarks
    scene: Scene | None = field(default=None, repr=False)  # what it was cut from
    files: tuple[Path, ...] = field(default=(), repr=False)  # what it was read from

    @property
    def grey(self) -> Image:
        return self.image if self.image.ndim == 2 else cv2.cvtColor(self.image, cv2.COLOR_BGR2GRAY)

    def to_source(self, points: Floats) -> Floats:
        """Points of `image`, in the pixels of the image that it was cut from."""
        return points * self.scale + self.origin

    def reordered(self, order: list[int]) -> "Sample":
        """With its landmarks in this order."""
        edges = tuple((order.index(a), order.index(b)) for a, b in self.edges)
        return replace(self, shape=self.shape[order], names=tuple(self.names[i] for i in order), edges=edges)

    def in_scene(self) -> tuple[Scene, Shape]:
        """The whole image, or else the crop, and the shape there."""
        if self.scene is None:
            return Scene(lambda: self.image, (self.shape,)), self.shape
        return self.scene, self.to_source(self.shape) * (self.scene.pixel_aspect, 1)


Crop = Callable[..., Sample]  # crop_sample with its margin and diagonal set


def crop_sample(
    name: str,
    image: Image,
    shape: Shape,
    *,
    margin: float = MARGIN,
    diagonal: float = DIAGONAL,
    pixel_aspect: float = 1.0,
) -> Sample:
    """Keep the landmarks' box and `margin` of its longer side round it, with square pixels.

    It shrinks until the box's diagonal is at most `diagonal`. Missing points may lie anywhere near, so they widen
    the margin.
    """
    stretch = np.array([pixel_aspect, 1.0])
    known = labelled(shape)
    low, high = shape[known].min(axis=0), shape[known].max(axis=0)
    extent = (high - low) * stretch
    border = (margin if known.all() else 2 * margin + 0.5) * extent.max() / stretch
    limits = np.array(image.shape[1::-1])
    start = np.clip(np.floor(low - border), 0, limits - 1).astype(int)
    stop = np.clip(np.ceil(high + border) + 1, start + 1, limits).astype(int)
    zoom = stretch * min(1.0, diagonal / np.hypot(*extent))
    width, height = np.maximum(np.round((stop - start) * zoom), 1).astype(int)
    pixels = cv2.resize(image[start[1] : stop[1], start[0] : stop[0]], (width, height), interpolation=cv2.INTER_AREA)
    scale = (stop - start) / (width, height)
    origin = start + (scale - 1) / 2
    return Sample(name, pixels, np.ascontiguousarray((shape - origin) / scale), scale, origin)
