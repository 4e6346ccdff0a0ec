"""Drawing results on a frame: landmarks, ids, head axes, gaze rays and the synthesized appearance."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import lru_cache, partial
from typing import Literal, get_args

import cv2
import numpy as np

from aamtrack.arrays import Floats, Image, Shape, checked_image
from aamtrack.errors import AamtrackError
from aamtrack.geometry.scheme import Scheme
from aamtrack.kernels.geometry import bounds
from aamtrack.model.texture import TextureModel
from aamtrack.outputs.canvas import Canvas, Colour
from aamtrack.outputs.insets import Place, place_insets
from aamtrack.results import Face

Appearance = Literal["inset", "face", "none"]
_APPEARANCES = get_args(Appearance)

_COLOURS = [
    (160, 240, 60), (60, 190, 255), (255, 200, 90), (220, 130, 255),
    (90, 240, 250), (255, 160, 180), (130, 130, 255), (240, 240, 120),
]  # fmt: skip
_DARK = 24
_AXES = {(60, 60, 255): (1, 0, 0), (60, 220, 60): (0, -1, 0), (255, 130, 40): (0, 0, -1)}  # sideways, up, forward
_GAZE = (255, 255, 255)
_NOSE_TIP = 30
_AXIS_LENGTH, _RAY_LENGTH = 0.45, 0.9  # of the face's size
_OPACITY = np.array([(0.35, 0.65), (0.08, 1)])  # visibilities, and the opacity at each
_SMALLEST_DOTTED = 110  # pixels; on a smaller face, dots would hide the lines
_LINE = np.array([[0, 1]])


def draw_overlay(
    bgr: Image, faces: Sequence[Face], *, appearance: Appearance = "inset", landmarks: bool = True, axes: bool = False
) -> None:
    """Draw the faces on the frame that they were found in, in place."""
    Overlay(appearance, landmarks, axes).draw(bgr, faces)


@dataclass
class Overlay:
    """What to draw. Use one for all the frames of a video, and its insets keep their places."""

    appearance: Appearance = "inset"  # the synthesized face: at the picture's edge, over the face itself, or nowhere
    landmarks: bool = True  # and ids
    axes: bool = False  # and gaze rays
    _places: dict[int, Place] = field(default_factory=dict, init=False, repr=False, compare=False)
    _size: tuple[int, ...] = field(default=(), init=False, repr=False, compare=False)

    def draw(self, bgr: Image, faces: Sequence[Face], source: Image | None = None, mirrored: bool = False) -> None:
        """Draw in place: on the faces' own frame, or else on a resized and perhaps mirrored view of `source`."""
        if checked_image(bgr).ndim != 3 or not (bgr.flags.writeable and bgr.flags.c_contiguous):
            raise AamtrackError("the overlay needs a writable, contiguous BGR image: pass a copy")
        self.draw_on(Canvas(bgr), faces, source, mirrored)

    def draw_on(
        self, canvas: Canvas, faces: Sequence[Face], source: Image | None = None, mirrored: bool = False
    ) -> None:
        if self.appearance not in _APPEARANCES:
            raise AamtrackError(f"appearance must be one of {', '.join(_APPEARANCES)}, not {self.appearance!r}")
        size = width, height = canvas.width, canvas.height
        place = _placing(size if source is None else source.shape[1::-1], size, mirrored)
        shapes = {face: place(face.landmarks) for face in faces}
        models = {face: face.model.texture for face in faces if face.model.texture and self.appearance != "none"}
        if self.appearance == "inset":
            boxes = {face.id: bounds(model.vertices(shapes[face])) for face, model in models.items()}
            earlier = self._places if self._size == size else {}
            self._places = place_insets(boxes, width, height, earlier)
            self._size, models = size, {face: model for face, model in models.items() if face.id in self._places}
        # All are read before any is drawn, since faces overlap.
        textures = [canvas.texture_of(face) if source is None else face.synthesized_texture(source) for face in models]
        for (face, model), texture in zip(models.items(), textures, strict=True):
            if self.appearance == "face":
                canvas.paint(model, texture, shapes[face])
            else:
                left, top, side = self._places[face.id]
                shape = face.landmarks * ((1 - 2 * mirrored) * face.intrinsics.pixel_aspect, 1)
                canvas.paste(_inset(face.id, model, texture, shape, side), left, top)
        for face, shape in shapes.items():
            if self.landmarks:
                draw_shape(canvas, shape, face.model.scheme, colour_of(face.id), face.visibility)
                tag, (x, y, _, _) = _tag(face.id, _tag_height(min(size))), bounds(shape)
                canvas.paste(tag, round(x), round(y - 1.3 * tag.shape[0]))
            if self.axes:
                for colour, line in _pointers(face):
                    canvas.segments(place(line), _LINE, np.ones(2), _radius(canvas, _size(shape)) + 0.4, colour)


@lru_cache(maxsize=4)
def _placing(source: tuple[int, ...], target: tuple[int, int], mirrored: bool) -> Callable[[Shape], Shape]:
    """What takes points from a picture of one width and height to a view of it."""
    if source == target and not mirrored:
        return partial(np.ascontiguousarray, dtype=float)
    zoom = np.divide(target, source) * (1 - 2 * mirrored, 1)
    shift = zoom / 2 + (mirrored * target[0] - 0.5, -0.5)
    return lambda points: points * zoom + shift


def colour_of(face_id: int) -> Colour:
    return _COLOURS[face_id % len(_COLOURS)]


def draw_shape(
    canvas: Canvas, shape: Shape, scheme: Scheme, colour: Colour = _COLOURS[0], visibility: Floats | None = None
) -> None:
    """Draw landmarks and their connections. Hidden ones are faint."""
    points = np.ascontiguousarray(shape, float)
    size, (lines, dots) = _size(points), _segments(scheme.connections, len(points))
    opacity = np.ones(len(points)) if visibility is None else np.interp(visibility, *_OPACITY)
    canvas.segments(points, lines, opacity, _radius(canvas, size), colour)
    if size >= _SMALLEST_DOTTED or not scheme.parts:
        canvas.segments(points, dots, opacity, _radius(canvas, size) + (0.9 if scheme.parts else 1.6), colour)


@lru_cache(maxsize=8)
def _segments(connections: tuple[tuple[int, int], ...], points: int) -> tuple[Floats, Floats]:
    """The connections, and a segment from each point to itself, which is a dot."""
    return np.array(connections, np.intp).reshape(-1, 2), np.arange(points).repeat(2).reshape(-1, 2)


def _size(shape: Shape) -> float:
    left, top, right, bottom = bounds(shape)
    return max(right - left, bottom - top)


def _radius(canvas: Canvas, size: float) -> float:
    return max(0.6, min(size, canvas.width, canvas.height) / 500)


def _pointers(face: Face) -> list[tuple[Colour, Floats]]:
    """The head's axes from the tip of the nose, and each open eye's ray, as the two ends of a line."""
    if not (pose := face.pose):
        return []
    aspect, nose = face.intrinsics.pixel_aspect, face.landmarks[_NOSE_TIP]
    # It takes a direction at the head to pixels. One that points at the lens has no length, wherever the head is.
    projection = np.array([[1 / aspect, 0], [0, 1], [-pose.Tx / pose.Tz / aspect, -pose.Ty / pose.Tz]])
    projection *= _size(face.landmarks * (aspect, 1))
    axes = _AXIS_LENGTH * pose.rotation.T @ projection
    pointers = [(colour, np.array([nose, nose + axis @ axes])) for colour, axis in _AXES.items()]
    if face.gaze is not None and face.irises is not None:
        ends = face.irises + _RAY_LENGTH * face.gaze @ projection
        pointers += [(_GAZE, np.array(line)) for line in zip(face.irises, ends, strict=True)]
    return pointers


def _tag_height(frame_size: int) -> int:
    return max(frame_size // 30, 11)


def _inset(face_id: int, model: TextureModel, texture: Image, shape: Shape, side: int) -> Image:
    """A dark tile with the face's portrait and id."""
    tile = model.portrait(texture, shape, side, _DARK)
    cv2.rectangle(tile, (0, 0), (side - 1, side - 1), colour_of(face_id), 2)  # as wide as video's chroma
    Canvas(tile).paste(_tag(face_id, _tag_height(4 * side)), 0, side)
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
