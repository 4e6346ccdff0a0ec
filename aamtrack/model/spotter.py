"""A quick guess at where faces are, which spares the detector most of a frame."""

from dataclasses import dataclass

import numpy as np

from aamtrack.arrays import Floats
from aamtrack.kernels.linear import combine, project
from aamtrack.kernels.spotting import correlate, peaks
from aamtrack.tags import stored_as

FACE = 18  # pixels: the size of the faces that it spots
CELLS = 12  # along its window's side
_SPARSENESS = 250  # the network rates at most one window in this many


@stored_as("Spotter")
@dataclass(frozen=True, eq=False)
class Spotter:
    """A linear filter picks windows of dense SIFT, and a network with one hidden layer rates those."""

    weights: Floats  # (CELLS, CELLS, 8)
    least: float  # the filter's score that nearly all faces pass
    hidden: Floats  # (window's values + 1, units): the last row is the biases
    output: Floats  # (units + 1,)

    def rate(self, features: Floats) -> tuple[Floats, Floats]:
        """The top-left cells (row, column) of the likely windows, and the log-odds of a face in each."""
        scores = correlate(features, self.weights)
        corners = peaks(scores, self.least)
        corners = corners[np.argsort(-scores[corners[:, 0], corners[:, 1]])[: 3 + scores.size // _SPARSENESS]]
        units = np.empty((len(corners), self.hidden.shape[1]), np.float32)
        for index, corner in enumerate(corners.tolist()):
            units[index] = combine(self.hidden[-1], window(features, *corner), self.hidden)
        return corners, project(np.maximum(units, 0), self.output[:-1]) + self.output[-1]


def window(features: Floats, row: int, column: int) -> Floats:
    return features[row : row + CELLS, column : column + CELLS].flatten()
