"""A trained model and its parts."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from aamtrack.model.appearance import AppearanceModel
from aamtrack.model.canvas import Canvas
from aamtrack.model.shape import ShapeModel
from aamtrack.model.warp import Warp

if TYPE_CHECKING:
    from aamtrack.model.cascade import Cascade
    from aamtrack.model.head import HeadModel
    from aamtrack.model.texture import TextureModel

FACE_LANDMARKS = 68


@dataclass(frozen=True, eq=False)
class Level:
    """The model at one scale."""

    canvas: Canvas
    features: str
    warp: Warp
    appearance: AppearanceModel
    n_shape: int  # the shape modes fitted here, beside the similarity components
    iterations: int


@dataclass(frozen=True, eq=False)
class Model:
    kind: str
    shape: ShapeModel
    levels: tuple[Level, ...]  # coarse to fine
    is_face: bool = False  # the 68 iBUG points: dlib can start it, and it has eyes, a mouth and a pose
    cascade: "Cascade | None" = None
    texture: "TextureModel | None" = None
    head: "HeadModel | None" = None
    recipe: dict[str, Any] = field(default_factory=dict)

    @property
    def n_landmarks(self) -> int:
        return len(self.shape.mean)
