"""A trained model and its parts."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from aamtrack.detection import objects as objects  # registers its tag
from aamtrack.detection.protocol import Detector
from aamtrack.geometry import dense_warps as dense_warps  # registers their tags
from aamtrack.geometry.reference_frame import ReferenceFrame
from aamtrack.geometry.scheme import FACE68, Scheme
from aamtrack.geometry.shape import ShapeModel
from aamtrack.geometry.warp import Warp
from aamtrack.model.appearance import AppearanceModel
from aamtrack.model.cascade import Cascade
from aamtrack.model.combined import CombinedLevel
from aamtrack.model.confidence import ConfidenceModel
from aamtrack.model.descent import Regressor
from aamtrack.model.descriptor import Descriptor
from aamtrack.model.features import FeatureChoice
from aamtrack.model.head import HeadModel
from aamtrack.model.lids import LidNetwork
from aamtrack.model.profiles import ProfileLevel
from aamtrack.model.texture import TextureModel
from aamtrack.networks.patch import PatchNetwork
from aamtrack.tags import stored_as


@stored_as("Level")
@dataclass(frozen=True, eq=False)
class Level:
    """The model at one scale."""

    ref_frame: ReferenceFrame
    features: FeatureChoice
    warp: Warp
    appearance: AppearanceModel
    n_shape: int  # the shape modes fitted here, beside the similarity components
    iterations: int


@stored_as("Model")
@dataclass(frozen=True, eq=False)
class Model:
    kind: str
    shape: ShapeModel
    levels: tuple[Level, ...]  # coarse to fine; the combined AAM and the ASM have their own instead
    scheme: Scheme = field(default_factory=Scheme)  # with FACE68, the face detectors start it and it has measures
    cascade: Cascade | None = None
    texture: TextureModel | None = None
    head: HeadModel | None = None
    recipe: dict[str, Any] = field(default_factory=dict)
    prior: float = 10.0  # the weight of the shape prior in Lucas-Kanade fits
    descent: tuple[tuple[Regressor, ...], ...] = ()  # the stages of each level
    combined: tuple[CombinedLevel, ...] = ()
    profiles: tuple[ProfileLevel, ...] = ()
    confidence: ConfidenceModel | None = None  # a model with a cascade has its confidence model there
    detector: Detector | None = None  # a face model without one borrows the bundled model's
    turned: "Model | None" = None  # of the same face turned to the picture's left, up to full profile
    eyes: LidNetwork | None = None  # reads the irises and the gaze, in the tracking reference frame of either view
    expressions: PatchNetwork | None = None  # reads the blendshapes there
    descriptor: Descriptor | None = None  # tells people apart; a face model without one borrows the bundled model's

    @cached_property
    def is_face(self) -> bool:
        return self.scheme == FACE68

    @property
    def has_reading(self) -> bool:
        """Whether it measures gaze and expressions."""
        return bool(self.head and self.eyes and self.expressions)

    @property
    def n_landmarks(self) -> int:
        return len(self.shape.mean)

    @property
    def scales(self) -> tuple[Level | CombinedLevel | ProfileLevel, ...]:
        """The levels of whichever kind it has."""
        return self.levels or self.combined or self.profiles

    def __repr__(self) -> str:
        return f"<{self.kind} model of {self.n_landmarks} landmarks>"

    def _repr_png_(self) -> bytes:
        from aamtrack.pictures import draw_model, png

        return png(draw_model(self))
