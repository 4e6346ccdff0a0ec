"""The learned parts of a face model: descent to the face, and the judge of the result."""

from dataclasses import dataclass

from aamtrack.model.lids import LidNetwork
from aamtrack.networks.patch import PatchNetwork
from aamtrack.tags import stored_as


@stored_as("Cascade")
@dataclass(frozen=True, eq=False)
class Cascade:
    """Each stage gives the landmarks' moves on its canvas, which is that of the model's level of the same rank."""

    coarse: PatchNetwork  # reaches the face from a detector's box, or after fast motion
    tracking: PatchNetwork  # runs on every frame
    photo: PatchNetwork | None  # the finest, for photos
    judge: PatchNetwork  # on the tracking canvas: the log-odds that a fit is good, then that each point is in view
    calibration: tuple[float, float] = (1.0, 0.0)  # the slope and intercept that make those odds true
    lids: LidNetwork | None = None  # on the tracking canvas

    @property
    def stages(self) -> tuple[PatchNetwork, ...]:
        return (self.coarse, self.tracking, self.photo) if self.photo else (self.coarse, self.tracking)
