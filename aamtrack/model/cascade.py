"""The learned parts of a face model: descent to the face, and the judge of the result."""

from dataclasses import dataclass

from aamtrack.arrays import Floats
from aamtrack.model.network import PatchNetwork


@dataclass(frozen=True, eq=False)
class Cascade:
    stages: tuple[PatchNetwork, ...]  # coarse to fine; each gives the landmarks' moves, in face sizes
    judge: PatchNetwork  # gives the log-odds that a fit is good
    calibration: Floats  # the slope and intercept that make those odds true on held-out fits
