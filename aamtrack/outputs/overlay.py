"""Drawing results on a frame: landmarks, ids and the synthesized appearance."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Literal, get_args

import cv2
import numpy as np

from aamtrack.arrays import Floats, Image, Shape, checked_image
from aamtrack.errors import AamtrackError
from aamtrack.geometry.face68 import FACE_PARTS
from aamtrack.model.texture import TextureModel
from aamtrack.results import Face

Appearance = Literal["inset", "face", "none"]
Colour = tuple[int, int, int]  # BGR

_COLOURS = [
    (160, 240, 60), (60, 190, 255), (255, 200, 90), (220, 130, 255),
    (90, 240, 250), (255, 160, 180), (130, 130, 255), (240, 240, 120),
]  # fmt: skip
_DARK = 24
_PARTS = [np.array(part) for part in FACE_PARTS.values()]
_FRACTION_BITS = 4  # lines are placed to a sixteenth of a pixel, or a steady face would shimmer
_REACH = 1e6  # pixels; further would overflow OpenCV's fixed point
_SMALLEST_INSET = 28
_SMALLEST_DOTTED = 110  # pixels; on a smaller face, dots would hide the lines


def draw_overlay(
    bgr: Image, faces: Sequence[Face], *, appearance: Appearance = "inset", landmarks: bool = True
) -> None:
    """Draw the faces on the frame that they were found in, in place.

    Each face's synthesized appearance goes in an "inset" along the bottom, over the "face" itself, or nowhere.
    """
    if checked_image(bgr).ndim != 3 or not (bgr.flags.writeable and bgr.flags.c_contiguous):
        raise AamtrackError("the overlay needs a writable, contiguous BGR image: pass a copy")
    if appearance not in get_args(Appearance):
        raise AamtrackError(f"appearance must be one of {', '.join(get_args(Appearance))}, not {appearance!r}")
    height, width = bgr.shape[:2]
    pictured = faces if appearance != "none" else []
    if appearance == "inset":
        pictured = pictured[: width // _SMALLEST_INSET if height >= 2 * _SMALLEST_INSET else 0]
    # All are read before any is drawn: faces overlap each other and the insets.
    looks = [(face, face.model.texture, face.synthesized_texture(bgr)) for face in pictured if face.model.texture]
    if appearance == "face":
        for face, texture, parameters in looks:
            texture.paint(bgr, parameters, face.landmarks)
    for face in faces if landmarks else []:
        draw_shape(bgr, face.landmarks, face.model.is_face, colour_of(face.id))
        _draw_id(bgr, face)
    if appearance == "inset" and looks:
        size = min(max(min(height, width) // 4, _SMALLEST_INSET), width // len(looks))
        for place, (face, texture, parameters) in enumerate(looks):
            _paste(bgr, _inset(face, texture, parameters, size), place * size, height - size)


def colour_of(face_id: int) -> Colour:
    return _COLOURS[face_id % len(_COLOURS)]


def draw_shape(bgr: Image, shape: Shape, is_face: bool, colour: Colour = _COLOURS[0]) -> None:
    """Draw landmarks in place: a face's joined by part, any other object's as dots."""
    size = _size(shape)
    points = np.rint(np.clip(shape, -_REACH, _REACH) * (1 << _FRACTION_BITS)).astype(np.int32)
    thickness = 1 + int(min(size, *bgr.shape[:2]) / 450)
    if is_face:
        cv2.polylines(bgr, [points[part] for part in _PARTS], False, colour, thickness, cv2.LINE_AA, _FRACTION_BITS)
    if size >= _SMALLEST_DOTTED or not is_face:
        # A line from a point to itself is a dot, and one call draws them all.
        dots = list(np.repeat(points[:, None], 2, axis=1))
        cv2.polylines(bgr, dots, False, colour, 2 * thickness + (not is_face), cv2.LINE_AA, _FRACTION_BITS)


def _size(shape: Shape) -> float:
    return float((shape.max(axis=0) - shape.min(axis=0)).max())


def _draw_id(bgr: Image, face: Face) -> None:
    tag = _tag(face.id, _tag_height(min(bgr.shape[:2])))
    left, top = face.landmarks.min(axis=0).tolist()
    _paste(bgr, tag, round(left), round(top - 1.3 * tag.shape[0]))


def _tag_height(frame_size: int) -> int:
    return max(frame_size // 30, 11)


def _inset(face: Face, texture: TextureModel, parameters: Floats, size: int) -> Image:
    """A dark tile with the face's portrait and id."""
    tile = texture.portrait(parameters, face.landmarks * (face.intrinsics.pixel_aspect, 1), size, _DARK)
    cv2.rectangle(tile, (0, 0), (size - 1, size - 1), colour_of(face.id))
    _paste(tile, _tag(face.id, _tag_height(4 * size)), 0, size)
    return tile


@lru_cache(maxsize=256)
def _tag(face_id: int, height: int) -> Image:
    """An id in dark figures on its colour. It is drawn large and shrunk, to be legible at any size."""
    font = cv2.FONT_HERSHEY_DUPLEX
    (text_width, text_height), _ = cv2.getTextSize(str(face_id), font, 2, 3)
    pad = text_height // 4
    large = np.full((text_height + 2 * pad, text_width + 3 * pad, 3), colour_of(face_id), np.uint8)
    cv2.putText(large, str(face_id), (3 * pad // 2, text_height + pad // 2), font, 2, (_DARK,) * 3, 3, cv2.LINE_AA)
    return cv2.resize(large, (height * large.shape[1] // large.shape[0], height), interpolation=cv2.INTER_AREA)


def _paste(canvas: Image, patch: Image, left: int, top: int) -> None:
    """Copy `patch` to the place nearest to (left, top) at which all of it shows."""
    patch = patch[: canvas.shape[0], : canvas.shape[1]]
    height, width = patch.shape[:2]
    left, top = min(max(left, 0), canvas.shape[1] - width), min(max(top, 0), canvas.shape[0] - height)
    canvas[top : top + height, left : left + width] = patch
