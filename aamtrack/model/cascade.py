"""The learned parts of a face model: descent to the face, and the result's confidence."""

from dataclasses import dataclass

from aamtrack.model.lids import LidNetwork
from aamtrack.networks.patch import PatchNetwork
from aamtrack.tags import stored_as


@stored_as("Cascade")
@dataclass(frozen=True, eq=False)
class Cascade:
    """Each stage gives the landmarks' moves in the reference frame of the model's level of the same rank."""

    coarse: PatchNetwork  # reaches the face from a detector's box, or after fast motion
    tracking: PatchNetwork  # for video; the confidence and the lids share its reference frame
    photo: PatchNetwork | None  # the finest, for photos
    confidence: PatchNetwork  # the log-odds that a fit is good, then that each point is in view
    calibration: tuple[float, float] = (1.0, 0.0)  # the slope and intercept that make those odds true
    lids: LidNetwork | None = None

    @property
    def stages(self) -> tuple[PatchNetwork, ...]:
        return (self.coarse, self.tracking, self.photo) if self.photo else (self.coarse, self.tracking)
