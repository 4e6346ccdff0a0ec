"""What the overlay draws on: BGR pixels, or a video frame's own planes, which spares two conversions of the frame."""

from collections.abc import Sequence
from functools import lru_cache

import cv2
import numpy as np

from aamtrack.arrays import Floats, Image, Shape
from aamtrack.geometry.shape import Box
from aamtrack.kernels.drawing import draw_segments
from aamtrack.kernels.geometry import bounds
from aamtrack.model.texture import TextureModel
from aamtrack.results import Face

Colour = tuple[int, int, int]  # BGR


class Canvas:
    """BGR pixels, drawn on in place."""

    def __init__(self, bgr: Image) -> None:
        self._bgr = bgr
        self.height, self.width = bgr.shape[:2]

    def texture_of(self, face: Face) -> Image:
        """The synthesized texture of a face that was found in this picture."""
        return face.synthesized_texture(self._bgr)

    def paint(self, model: TextureModel, texture: Image, shape: Shape) -> None:
        model.paint(self._bgr, texture, shape)

    def segments(self, points: Shape, pairs: Floats, opacity: Floats, radius: float, colour: Colour) -> None:
        draw_segments(self._bgr, points, pairs, opacity, radius, colour)

    def paste(self, patch: Image, left: int, top: int) -> None:
        """Copy a BGR patch to the place nearest to (left, top) at which all of it shows."""
        patch = patch[: self.height, : self.width]
        height, width = patch.shape[:2]
        self._put(patch, min(max(left, 0), self.width - width), min(max(top, 0), self.height - height))

    def _put(self, patch: Image, left: int, top: int) -> None:
        self._bgr[top : top + patch.shape[0], left : left + patch.shape[1]] = patch


class PlanarCanvas(Canvas):
    """A copy of limited-range YUV 4:2:0 planes, with even sides.

    It converts by BT.601 whatever the frame's `matrix` is. That returns the frame's own colours as they were, and only
    tints the overlay's a little.
    """

    def __init__(self, planes: Sequence[Image], matrix: int) -> None:
        self.matrix, (self.height, self.width) = matrix, planes[0].shape
        self.i420 = np.empty((self.height * 3 // 2, self.width), np.uint8)
        self._planes = _planes_of(self.i420)
        for own, plane in zip(self._planes, planes, strict=True):
            own[:] = plane

    def texture_of(self, face: Face) -> Image:
        assert face.model.texture
        return face.redraw(face.model.texture.sample(self.i420[:, :, None], face.landmarks))

    def paint(self, model: TextureModel, texture: Image, shape: Shape) -> None:
        left, top, right, bottom = self._even(bounds(model.vertices(shape)))
        luma, *chroma = self._within(left, top, right, bottom)
        if luma.size:
            bgr = cv2.cvtColorTwoPlane(luma, np.dstack(chroma), cv2.COLOR_YUV2BGR_NV12)
            model.paint(bgr, texture, shape - (left, top))
            self._put(bgr, left, top)

    def segments(self, points: Shape, pairs: Floats, opacity: Floats, radius: float, colour: Colour) -> None:
        sizes = (points, radius), *[(points / 2 - 0.25, radius / 2)] * 2
        for plane, (places, reach), value in zip(self._planes, sizes, _yuv(colour), strict=True):
            draw_segments(plane[:, :, None], places, pairs, opacity, reach, (value, value, value))

    def _put(self, patch: Image, left: int, top: int) -> None:
        """A chroma sample covers 2 x 2 pixels, so the patch moves and shrinks to even numbers."""
        height, width, left, top = (number // 2 * 2 for number in (*patch.shape[:2], left, top))
        if height and width:
            planes = _planes_of(cv2.cvtColor(patch[:height, :width], cv2.COLOR_BGR2YUV_I420))
            for own, plane in zip(self._within(left, top, left + width, top + height), planes, strict=True):
                own[:] = plane

    def _even(self, box: Box) -> list[int]:
        """The box with a margin for interpolation, on even pixels within the canvas."""
        edges = zip(box, (-2, -2, 4, 4), (self.width, self.height) * 2, strict=True)
        return [int(min(most, max(0, edge + margin))) // 2 * 2 for edge, margin, most in edges]

    def _within(self, left: int, top: int, right: int, bottom: int) -> list[Image]:
        luma, *chroma = self._planes
        rows, columns = slice(top // 2, bottom // 2), slice(left // 2, right // 2)
        return [luma[top:bottom, left:right], *(plane[rows, columns] for plane in chroma)]


def _planes_of(i420: Image) -> tuple[Image, ...]:
    height = len(i420) * 2 // 3
    return i420[:height], *i420[height:].reshape(2, height // 2, -1)


@lru_cache
def _yuv(colour: Colour) -> list[int]:
    return cv2.cvtColor(np.full((2, 2, 3), colour, np.uint8), cv2.COLOR_BGR2YUV_I420).ravel()[3:].tolist()
