"""One labelled object, as a landmark file states it."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import numpy as np

from aamtrack.arrays import MAX_SIDE, Floats, Image, Shape
from aamtrack.errors import AamtrackError

Edges = tuple[tuple[int, int], ...]

FEWEST_LANDMARKS, MAX_LANDMARKS = 3, 1000
_SMALLEST_EXTENT = 4  # pixels
_THINNEST = 1e-3  # a shape's width over its length


@dataclass(frozen=True, eq=False)
class Label:
    file: Path
    points: Shape  # x then y; NaN where a point has no label
    axes: Literal["pixels", "fractions", "bottom-up"] = "pixels"
    image: str | None = None  # as the file names it; None is the image with the file's own stem
    entry: str = ""  # tells the objects of one file apart
    edges: Edges = ()  # pairs of landmarks that the file joins
    names: tuple[str, ...] = ()  # of the landmarks, where the format has them
    folders: tuple[str, ...] = (".",)  # where the format keeps its images, from the file's own folder
    image_size: tuple[int, int] | None = None  # the width and height, where the format states them

    @property
    def where(self) -> str:
        return f"{self.file} ({self.entry})" if self.entry else str(self.file)

    def shape(self, image: Image) -> Shape:
        """The points in the pixels of their image, checked."""
        height, width = image.shape[:2]
        if self.image_size not in (None, (width, height)):
            stated = "x".join(map(str, self.image_size or ()))
            raise AamtrackError(f"{self.where}: labels an image of {stated}, but the image is {width}x{height}")
        shape = self.points
        if self.axes == "fractions":
            shape = shape * (width, height)
        elif self.axes == "bottom-up":
            shape = shape * (1, -1) + (0, height)
        check_shape(shape, self.where, image, partial=True)
        return shape


def labelled(shapes: Floats) -> Floats:
    """Which points of a shape, or of several, have a label."""
    return np.asarray(~np.isnan(shapes).any(axis=-1))


def marked_missing(points: Shape) -> Shape:
    """With NaN for half a point, and for the marks that tools write for none, such as -1 -1 and -999 -999."""
    x, y = points.T
    return np.where((((x == y) & (x < 0) & (x == np.floor(x))) | ~labelled(points))[:, None], np.nan, points)


def valid_edges(pairs: list[tuple[int, int]], count: int) -> Edges:
    return tuple((a, b) for a, b in pairs if a != b and min(a, b) >= 0 and max(a, b) < count)


def check_shape(shape: Shape, where: str, image: Image | None = None, *, partial: bool = False) -> None:
    """Refuse a shape that no model can be built on. A `partial` one may lack some points."""
    if shape.ndim != 2 or shape.shape[1] != 2:
        raise AamtrackError(f"{where}: a shape is an array of (landmarks, 2), not {shape.shape}")
    if not FEWEST_LANDMARKS <= len(shape) <= MAX_LANDMARKS:
        raise AamtrackError(f"{where}: has {len(shape)} points, but a shape needs 3 to {MAX_LANDMARKS}")
    known = labelled(shape)
    if known.sum() < (FEWEST_LANDMARKS if partial else len(shape)):
        raise AamtrackError(f"{where}: point {known.argmin() + 1} of {len(shape)} is missing or not a number (NaN)")
    shape = shape[known]
    if np.abs(shape).max() > 3 * MAX_SIDE:
        raise AamtrackError(f"{where}: a point lies far outside any image")
    if image is not None:
        size = np.array(image.shape[1::-1])
        inside = ((shape >= -1) & (shape <= size)).all(axis=1)
        if inside.mean() < 0.5 or (np.abs(shape - size / 2) > 2 * size.max()).any():
            raise AamtrackError(f"{where}: points lie far outside the {size[0]}x{size[1]} image")
    # One pose of an animal may be straight, so a set of labels is judged by its mean shape's width instead.
    if np.ptp(shape, axis=0).max() < _SMALLEST_EXTENT or (not partial and is_straight(shape)):
        raise AamtrackError(f"{where}: the shape is degenerate: its points lie at one place or on one line")


def is_straight(shape: Shape) -> bool:
    length, width = np.linalg.svd(shape - shape.mean(axis=0), compute_uv=False)
    return bool(width < _THINNEST * length)
