"""Searching from several starts, for an object whose rough pose may lie in the wrong basin."""

from cmath import exp
from dataclasses import replace

import numpy as np

from aamtrack.kernels.geometry import transform
from aamtrack.stages.protocol import Estimate, FitState
from aamtrack.stages.search import Search
from aamtrack.stages.view import Diverged, View

_TURNS = (1 + 0j, exp(0.25j), exp(-0.25j), 0.85 + 0j, 1.15 + 0j)


class MultiStart:
    """Runs a search from turned and resized copies of the start, and keeps the result with the lowest cost."""

    def __init__(self, search: Search) -> None:
        self._search, self.canvas, self.features = search, search.canvas, search.features

    def refine(self, view: View, estimate: Estimate, state: FitState) -> Estimate:
        centre, grey, results = complex(*estimate.shape.mean(axis=0)), view.grey.astype(np.uint8), []
        for turn in _TURNS:
            own = replace(state, trace=None if state.trace is None else [])
            start = transform(estimate.shape, turn, centre * (1 - turn))
            turned = View(grey, start, self.canvas, self.features)  # so that the patches turn too
            try:
                found = self._search.refine(turned, Estimate(turned.to_canvas(start)), own).shape
            except Diverged:
                continue
            results.append((self._search.measure(turned, found)[1], turned.to_image(found), own.trace))
        if not results:
            raise Diverged
        _, best, trace = min(results, key=lambda result: result[0])
        if state.trace is not None and trace:
            state.trace += [(stage, view.to_image(shape)) for stage, shape in trace]
        return Estimate(best)
