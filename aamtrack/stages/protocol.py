"""What the driver asks of a stage, and what the stages hand on."""

from dataclasses import dataclass, field, fields
from enum import IntEnum
from typing import NamedTuple, Protocol

import numpy as np

from aamtrack.arrays import Floats, Shape
from aamtrack.geometry.reference_frame import ReferenceFrame
from aamtrack.model.features import FeatureChoice
from aamtrack.stages.rules import Template
from aamtrack.stages.view import View


class Effort(IntEnum):
    LEAST = 0  # for a live frame that is over its budget: no coarse scales, and no second attempt
    QUICK = 1  # half the iterations, and the networks less often
    FULL = 2


class Change(IntEnum):
    """What differs from the key frame, once the two are aligned."""

    NONE = 0  # Lucas-Kanade alone fits the frame
    LIDS = 1  # the eyelids are read too
    SHAPE = 2  # descent runs too, but the eyes are kept
    WHOLE = 3  # every stage runs, and this becomes the key frame


class KeyFrame(NamedTuple):
    """The last frame on which every stage ran."""

    patches: Floats  # (sites, values)
    gradients: Floats  # (2, sites, values)
    gain: Floats  # (parameters, 2 * sites): takes the sites' slopes to a Gauss-Newton step
    visibility: Floats | None
    confidence: float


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
    key: KeyFrame | None = None
    age: int = 0  # frames since the key frame
    wear: float = 0.0  # the sum of their differences from it
    asymmetry: Shape | None = None  # half of what descent's answer for the mirror image has lately differed by
    descents: int = 0  # frames on which that was added
    # Of the frame being fitted:
    change: Change = Change.WHOLE
    carried: Shape = field(default_factory=lambda: np.zeros((0, 2)))  # the shape that matches the key frame best
    trace: list[tuple["Stage", Shape]] | None = None  # if it is a list, each move is added, in the image's pixels
    side: int | None = None  # the view of a view-based model that the track is in
    seam: Shape | None = None  # what is added to that view's shape, so that the last change of view made no jump
    fading: int = 0  # frames for which the seam stays

    def take(self, other: "FitState") -> None:
        for each in fields(self):
            setattr(self, each.name, getattr(other, each.name))


class Stage(Protocol):
    """It holds nothing that changes from one image to the next."""

    @property
    def ref_frame(self) -> ReferenceFrame: ...

    @property
    def features(self) -> FeatureChoice: ...

    def refine(self, view: View, estimate: Estimate, state: FitState) -> Estimate: ...
