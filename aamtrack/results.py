"""What tracking returns."""

from copy import deepcopy
from dataclasses import dataclass, field
from typing import Any, Protocol

import numpy as np

from aamtrack.arrays import Floats, Image, Shape, checked_image
from aamtrack.errors import AamtrackError
from aamtrack.geometry.camera import Intrinsics as Intrinsics
from aamtrack.geometry.camera import Pose as Pose
from aamtrack.geometry.shape import Box
from aamtrack.kernels.geometry import bounds
from aamtrack.lazy import lazy
from aamtrack.measures import action_units, blendshapes, crop, expression, gaze, openings, visibility
from aamtrack.measures.memory import History, Memory
from aamtrack.measures.snapshot import Reading, Snapshot, steady_blendshapes, steady_eyes
from aamtrack.model.aam import Model
from aamtrack.model.adaptive_texture import redraw_person
from aamtrack.model.head import HeadFit
from aamtrack.model.portable import Portable
from aamtrack.model.texture import TextureModel

MAX_CROP = 4096  # pixels a side
_MEASURES = (
    *("_visibility", "pose", "landmarks_3d", "eye_opening", "mouth_opening"),
    *("gaze", "irises", "blendshapes", "action_units"),
)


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


class _Visibility:
    """A field that is set to what the fit gave, and reads as the measure."""

    def __get__(self, face: "Face", owner: type) -> Floats:
        return face._visibility if face else face  # type: ignore[return-value]  # the class gives the default, None

    def __set__(self, face: "Face", fitted: Floats | None) -> None:
        face.__dict__["_fitted_visibility"] = None if fitted is None else np.asarray(fitted, float)


@dataclass(eq=False, repr=False)
class Face:
    """A face, or another tracked object, in one frame. A failed fit gives no Face.

    Each measure is computed when first read. It is None if the model cannot give it, and NaN while its part is hidden.
    """

    id: int
    landmarks: Shape
    confidence: float
    model: Model
    intrinsics: Intrinsics
    visibility: _Visibility = _Visibility()  # (landmarks,) the probability that each is in plain view
    reading: Reading | None = None
    timestamp: float = 0.0
    memory: Memory | History | None = None  # the person's; the face keeps only its view of it
    _fitted_visibility: Floats | None = field(init=False)
    _person: Memory | None = field(init=False, default=None)

    def __post_init__(self) -> None:
        landmarks = np.asarray(self.landmarks, float).copy()
        self._seen = Snapshot(landmarks, self._fitted_visibility, self.reading, self.timestamp, self.intrinsics)
        if isinstance(self.memory, Memory):
            self._person, self.memory = self.memory, self.memory.add(self._seen)

    def __repr__(self) -> str:
        return f"Face(id={self.id}, landmarks={self.landmarks!r}, confidence={self.confidence})"

    def __getstate__(self) -> dict[str, Any]:
        """The measures themselves, in place of all that they are computed from."""
        state = {name: getattr(self, name) for name in ("id", "landmarks", "confidence", "intrinsics", *_MEASURES)}
        return state | {"timestamp": self.timestamp, "model": Portable(self.model)}

    def __copy__(self) -> "Face":
        twin = object.__new__(Face)
        twin.__dict__.update(self.__dict__)
        return twin

    def __deepcopy__(self, copied: dict[int, Any]) -> "Face":
        twin = object.__new__(Face)
        twin.__dict__.update(deepcopy(self.__getstate__() | {"model": None}, copied), model=self.model)
        return twin

    @lazy
    def _history(self) -> History | None:
        return self.memory if isinstance(self.memory, History) else Memory(self.model).add(self._seen)

    @lazy
    def _in_frame(self) -> Floats:
        return visibility.in_frame(self._seen)

    @lazy
    def _head(self) -> HeadFit | None:
        if self.model.head is None or self._history is None:
            return None
        return self.model.head.fit(self._seen.landmarks, self.intrinsics, self._in_frame, self._history.identity)

    @lazy
    def _visibility(self) -> Floats:
        if self._fitted_visibility is None and self._head:
            return visibility.visibility(self._seen, self._in_frame, self._head.yaw)
        return self._in_frame

    @lazy
    def _shown(self) -> Floats:
        return visibility.parts_in_view(self._visibility)

    @lazy
    def _eyes(self) -> Floats | None:
        return steady_eyes(self._history.recent) if self.reading and self._history else None

    @lazy
    def _expression(self) -> tuple[Floats, Floats, Floats] | None:
        """The expression's features, the rest that blendshapes start from, and the action units of each side."""
        if self.reading is None or self._head is None or self._history is None:
            return None
        values = expression.features(steady_blendshapes(self._history.recent), self._head.frontal)
        wary, ready = self._history.rest
        return values, ready if self.memory else wary, action_units.action_units(values, wary, self._shown)

    @property
    def box(self) -> Box:
        """The left, top, right and bottom of the landmarks, in pixels."""
        return bounds(self.landmarks)

    @lazy
    def pose(self) -> Pose | None:
        """The head's position and rotation."""
        return self._head and self._head.pose

    @lazy
    def landmarks_3d(self) -> Floats | None:
        """(68, 3) mm from the camera. They project onto `landmarks`."""
        return self._head and self._head.points

    @lazy
    def eye_opening(self) -> tuple[float, float] | None:
        """Gap over width of the person's right eye (landmarks 36 to 41), then the left."""
        return openings.eye_opening(self._seen, self._shown) if self.model.is_face else None

    @lazy
    def mouth_opening(self) -> float | None:
        """Gap over width of the inner lips."""
        return openings.mouth_opening(self._seen, self._shown) if self.model.is_face else None

    @lazy
    def gaze(self) -> Floats | None:
        """(2, 3) each eye's direction, of length 1, in the camera's axes. NaN for an eye that is shut."""
        if self._eyes is None or self.eye_opening is None:
            return None
        return gaze.gaze(self._seen, self._eyes, self.eye_opening)

    @property
    def gaze_angles(self) -> tuple[float, float] | None:
        """Both eyes' mean direction, in radians toward the picture's right and down."""
        return None if self.gaze is None else gaze.gaze_angles(self.gaze)

    @lazy
    def irises(self) -> Floats | None:
        """(2, 2) each iris's centre, in pixels. NaN for an eye that is shut."""
        if self._eyes is None or self.eye_opening is None:
            return None
        return gaze.irises(self._seen, self._eyes, self.eye_opening)

    @lazy
    def blendshapes(self) -> dict[str, float] | None:
        """From 0 to 1, by ARKit's names."""
        if self._expression is None:
            return None
        values, rest, units = self._expression
        shapes = blendshapes.blendshapes(values, rest, self._shown, units)
        return dict(zip(blendshapes.NAMES, shapes.tolist(), strict=True))

    @lazy
    def action_units(self) -> dict[str, float] | None:
        """From 0 to 5, by OpenFace's names: "AU01_r" and so on."""
        return self._expression and dict(zip(action_units.NAMES, self._expression[2][2].tolist(), strict=True))

    def crop(self, image: Image, size: int = 256) -> Image:
        """An upright, square picture of the face, given the frame that it was found in."""
        if not (isinstance(size, int | np.integer) and 0 < size <= MAX_CROP):
            raise AamtrackError(f"a crop's size must be a whole number from 1 to {MAX_CROP}, not {size!r}")
        if self.pose:
            square = crop.head_square(self.pose, self.intrinsics)
        else:
            square = crop.object_square(self.landmarks, self.model.shape.mean, self.intrinsics)
        return crop.crop(self._own_frame(image), *square, int(size), self.intrinsics.pixel_aspect)

    def appearance(self, image: Image) -> Floats:
        """The colour appearance model's parameters for this face, given the frame that it was found in."""
        return self._texture.project(self._own_frame(image), self.landmarks)

    def synthesize(self, image: Image, size: int = 256) -> Image:
        """The model's own drawing of this face, as a square BGR picture, given the frame that it was found in."""
        shape = self.landmarks * (self.intrinsics.pixel_aspect, 1)
        return self._texture.portrait(self.synthesized_texture(image), shape, size)

    def synthesized_texture(self, image: Image) -> Image:
        """That drawing on the reference shape. In video, the model learns the person from each frame that it draws."""
        return self.redraw(self._texture.sample(self._own_frame(image), self.landmarks))

    def redraw(self, sampled: Image) -> Image:
        """The same, given the texture that the frame shows."""
        if self._person is None:
            return self._texture.redraw(sampled)
        return redraw_person(self._texture, self._person, sampled, self.timestamp)

    def _own_frame(self, image: Image) -> Image:
        image = checked_image(image)
        if image.shape[:2] != (self.intrinsics.height, self.intrinsics.width):
            found_in, given = f"{self.intrinsics.width}x{self.intrinsics.height}", f"{image.shape[1]}x{image.shape[0]}"
            raise AamtrackError(f"the face was found in a {found_in} image, but this one is {given}")
        return image

    @property
    def _texture(self) -> TextureModel:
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
