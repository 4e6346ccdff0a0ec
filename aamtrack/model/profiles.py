"""The Active Shape Model's appearance: a gradient profile across each landmark."""

from dataclasses import dataclass

from aamtrack.arrays import Floats
from aamtrack.geometry.reference_frame import ReferenceFrame
from aamtrack.tags import stored_as


@stored_as("ProfileLevel")
@dataclass(frozen=True, eq=False)
class ProfileLevel:
    """The model at one scale of the pyramid."""

    ref_frame: ReferenceFrame
    neighbours: Floats  # (landmarks, 2) indices: a landmark's normal is square to the line between these two
    means: Floats  # (landmarks, length) normalised gradient profiles
    whitening: Floats  # (landmarks, length, length): after it, Mahalanobis distances are plain ones
    reach: int  # how many pixels to search on either side
    n_shape: int
    iterations: int

    features = "intensity"
