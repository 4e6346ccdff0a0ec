"""A linear filter on the dense SIFT of a whole object and its surroundings."""

from dataclasses import dataclass

from aamtrack.arrays import Floats, Image, Shape
from aamtrack.geometry.reference_frame import ReferenceFrame
from aamtrack.kernels.crop import crop
from aamtrack.kernels.dsift import dsift
from aamtrack.kernels.geometry import similarity
from aamtrack.tags import stored_as


@stored_as("WindowFilter")
@dataclass(frozen=True, eq=False)
class WindowFilter:
    frame: ReferenceFrame  # the mean shape in the window, whose sides are multiples of 4 pixels
    weights: Floats  # (height / 2, width / 2, 8)
    bias: float

    def score(self, image: Image, shape: Shape) -> float:
        """The log-odds that the object has this shape's place, size and turn."""
        features = window_features(self.frame, image, shape)
        return float(features.reshape(-1) @ self.weights.reshape(-1)) + self.bias


def window_features(frame: ReferenceFrame, image: Image, shape: Shape) -> Floats:
    return dsift(crop(image, *similarity(frame.reference, shape), frame.width, frame.height))
