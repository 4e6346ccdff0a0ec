"""One labelled object, as a landmark file states it."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import numpy as np

from aamtrack.arrays import MAX_SIDE, Image, Shape
from aamtrack.errors import AamtrackError

Edges = tuple[tuple[int, int], ...]

MAX_LANDMARKS = 1000
_SMALLEST_EXTENT = 4  # pixels
_THINNEST = 1e-3  # a shape's width over its length


@dataclass(frozen=True, eq=False)
class Label:
    file: Path
    points: Shape  # x then y
    axes: Literal["pixels", "fractions", "bottom-up"] = "pixels"
    image: str | None = None  # as the file names it; None is the image with the file's own stem
    entry: str = ""  # tells the objects of one file apart
    edges: Edges = ()  # pairs of landmarks that the file joins
    names: tuple[str, ...] = ()  # of the landmarks, where the format has them

    @property
    def where(self) -> str:
        return f"{self.file} ({self.entry})" if self.entry else str(self.file)

    def shape(self, image: Image) -> Shape:
        """The points in the pixels of their image, checked."""
        height, width = image.shape[:2]
        shape = self.points
        if self.axes == "fractions":
            shape = shape * (width, height)
        elif self.axes == "bottom-up":
            shape = shape * (1, -1) + (0, height)
        check_shape(shape, self.where, image)
        return shape


def check_shape(shape: Shape, where: str, image: Image | None = None) -> None:
    """Refuse a shape that no model can be built on."""
    if shape.ndim != 2 or shape.shape[1] != 2:
        raise AamtrackError(f"{where}: a shape is an array of (landmarks, 2), not {shape.shape}")
    if not 3 <= len(shape) <= MAX_LANDMARKS:
        raise AamtrackError(f"{where}: has {len(shape)} points, but a shape needs 3 to {MAX_LANDMARKS}")
    missing = np.flatnonzero(~np.isfinite(shape).all(axis=1))
    if missing.size:
        raise AamtrackError(f"{where}: point {missing[0] + 1} of {len(shape)} is missing or not a number (NaN)")
    if np.abs(shape).max() > 3 * MAX_SIDE:
        raise AamtrackError(f"{where}: a point lies far outside any image")
    if image is not None:
        size = np.array(image.shape[1::-1])
        inside = ((shape >= -1) & (shape <= size)).all(axis=1)
        if inside.mean() < 0.5 or (np.abs(shape - size / 2) > 2 * size.max()).any():
            raise AamtrackError(f"{where}: points lie far outside the {size[0]}x{size[1]} image")
    length, width = np.linalg.svd(shape - shape.mean(axis=0), compute_uv=False)
    if np.ptp(shape, axis=0).max() < _SMALLEST_EXTENT or width < _THINNEST * length:
        raise AamtrackError(f"{where}: the shape is degenerate: its points lie at one place or on one line")
