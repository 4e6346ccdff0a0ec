"""What the driver asks of a stage, and what the stages hand on."""

from dataclasses import dataclass, fields
from enum import IntEnum
from typing import NamedTuple, Protocol

from aamtrack.arrays import Floats, Shape
from aamtrack.geometry.reference_frame import ReferenceFrame
from aamtrack.model.features import FeatureChoice
from aamtrack.stages.rules import Template
from aamtrack.stages.view import View


class Effort(IntEnum):
    LEAST = 0  # for a live frame that is over its budget: no coarse scales, and no second attempt
    QUICK = 1  # half the iterations, and the networks less often
    FULL = 2


class Estimate(NamedTuple):
    shape: Shape  # in the view's reference frame
    visibility: Floats | None = None  # (landmarks,) probabilities, if the confidence model gives them
    confidence: float | None = None  # None until a stage has rated the shape


@dataclass(eq=False, slots=True)
class FitState:
    """What one track carries from frame to frame. A photo's fit starts with an empty one."""

    effort: Effort = Effort.FULL
    template: Template | None = None  # adapted to this person
    residual: Floats | None = None  # (sites, values): what the appearance model left unexplained of the key frame
    key: Template | None = None  # the key frame's own appearance. That is the last frame that was not calm
    last: Estimate | None = None  # the key frame's estimate
    age: int = 0  # frames since the confidence and the eyelids were read
    calm: bool = False  # whether this frame matches the key frame, so that Lucas-Kanade alone fits it
    held: Estimate | None = None  # set while this frame may keep the last confidence and eyelids
    trace: list[tuple["Stage", Shape]] | None = None  # if it is a list, each move is added, in the image's pixels
    side: int | None = None  # the view of a view-based model that the track is in
    seam: Shape | None = None  # what is added to that view's shape, so that the last change of view made no jump
    fading: int = 0  # frames for which the seam stays

    def take(self, other: "FitState") -> None:
        for field in fields(self):
            setattr(self, field.name, getattr(other, field.name))


class Stage(Protocol):
    """It holds nothing that changes from one image to the next."""

    @property
    def canvas(self) -> ReferenceFrame: ...

    @property
    def features(self) -> FeatureChoice: ...

    def refine(self, view: View, estimate: Estimate, state: FitState) -> Estimate: ...
