"""Averaging descent's answer with that for the mirror image, whose errors are partly others."""

from functools import partial

import numpy as np

from aamtrack.arrays import Floats, Shape
from aamtrack.geometry.scheme import Scheme
from aamtrack.stages.descent import NetworkDescent
from aamtrack.stages.protocol import Estimate, FitState
from aamtrack.stages.view import View

_EVERY = 8  # runs: the two answers' difference changes slowly, so it is measured only now and then
_RATE = 0.4  # the share of each measurement
_ORIENTATIONS = [4, 3, 2, 1, 0, 7, 6, 5]  # of dense SIFT: each one's mirror image


class Symmetry:
    """For a frontal model, whose reference frame is its own mirror image. It follows a step of `descent`."""

    def __init__(self, descent: NetworkDescent, scheme: Scheme) -> None:
        self.ref_frame, self.features = descent.ref_frame, descent.features
        self._descent, self._scheme, self._width = descent, scheme, np.array([descent.ref_frame.width - 1, 0])

    def refine(self, view: View, estimate: Estimate, state: FitState) -> Estimate:
        shape = estimate.shape
        if state.asymmetry is None or state.descents % _EVERY == 0:
            mirrored = self._descent.move(partial(self._mirrored_patches, view), self._flipped(shape))
            half = (self._flipped(mirrored) - shape) / 2
            state.asymmetry = half if state.asymmetry is None else state.asymmetry + _RATE * (half - state.asymmetry)
        state.descents += 1
        return Estimate(shape + state.asymmetry, estimate.visibility, estimate.confidence)

    def _mirrored_patches(self, view: View, sites: Shape, offsets: Shape) -> Floats:
        cells = view.patches(sites * (-1, 1) + self._width, offsets * (-1, 1)).reshape(-1, len(_ORIENTATIONS))
        return cells.take(_ORIENTATIONS, axis=1).reshape(len(sites), -1)

    def _flipped(self, shape: Shape) -> Shape:
        return self._scheme.mirrored(shape) + self._width
