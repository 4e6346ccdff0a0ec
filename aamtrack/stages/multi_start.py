"""Searching from several starts, for an object whose rough pose may lie in the wrong basin."""

from cmath import exp
from dataclasses import replace

import numpy as np

from aamtrack.geometry.shape import ShapeModel
from aamtrack.kernels.geometry import similarity, transform
from aamtrack.stages.protocol import Estimate, FitState
from aamtrack.stages.search import Search
from aamtrack.stages.view import Diverged, View

_TURNS = (1 + 0j, exp(0.25j), exp(-0.25j), 0.85 + 0j, 1.15 + 0j)
_MODES, _DEVIATIONS = 2, 1.5


class MultiStart:
    """Runs a search from turned, resized and reshaped copies of the start, and keeps the lowest cost."""

    def __init__(self, search: Search, shape_model: ShapeModel) -> None:
        self._search, self.ref_frame, self.features = search, search.ref_frame, search.features
        modes = (np.sqrt(shape_model.variances)[:, None] * shape_model.components)[:_MODES]
        changes = _DEVIATIONS * search.ref_frame.size * modes.reshape(-1, *shape_model.mean.shape)
        self._variants = [*((turn, 0.0) for turn in _TURNS), *((1 + 0j, change) for change in (*changes, *-changes))]

    def refine(self, view: View, estimate: Estimate, state: FitState) -> Estimate:
        if not self._search.iterations:
            return estimate
        centre, results = complex(*estimate.shape.mean(axis=0)), []
        for turn, change in self._variants:
            own = replace(state, trace=None if state.trace is None else [])
            start = transform(estimate.shape, turn, centre * (1 - turn)) + change
            try:  # each start and each result has a view of its own, so that the patches turn with it
                turned = view.recropped(view.to_image(start))
                shape = self._search.refine(turned, Estimate(turned.to_reference(turned.shape)), own).shape
            except Diverged:
                continue
            if 0.5 < abs(similarity(self.ref_frame.reference, shape)[0]) < 2:
                end = view.recropped(turned.to_image(shape))
                results.append((self._search.measure(end, end.to_reference(end.shape))[1], end.shape, own.trace))
        if not results:
            raise Diverged
        _, best, trace = min(results, key=lambda result: result[0])
        if state.trace is not None and trace:
            state.trace += trace
        return Estimate(view.to_reference(best))
