"""Lucas-Kanade from frame to frame, against the tracked person's own appearance.

Reference: Matthews, Ishikawa and Baker, "The Template Update Problem", PAMI 2004.
"""

from itertools import islice

import numpy as np

from aamtrack.arrays import Floats, Shape
from aamtrack.geometry.scheme import Scheme
from aamtrack.kernels.geometry import farthest
from aamtrack.kernels.linear import add_scaled, cosine, part_differences
from aamtrack.stages.lucas_kanade import LucasKanade
from aamtrack.stages.protocol import Estimate, FitState
from aamtrack.stages.rules import Template
from aamtrack.stages.view import View

_RATE = 0.15  # the share of each key frame in the template
_GRADIENT_RATE, _RELINEARISE = 0.5, 32  # the share of a frame's gradients, once in so many key frames
_SUDDEN_CHANGE = 0.3  # a residual less similar than this to the template's is another face, or a covered one

_ITERATIONS, _SETTLED = 3, 0.7  # the most steps toward a key frame, and the pixels of a step that is the last
_SURE = 0.99  # only a confidence above this is kept
# By effort: the frames for which readings are kept, and the mean squared changes of a part that end that.
_KEPT = (8, 8, 4)
_CHANGE, _EYE_CHANGE, _LARGE_CHANGE = (0.2, 0.2, 0.1), (0.12, 0.12, 0.06), 0.4


class Carry:
    """Aligns a frame with the key frame. What then differs decides which of the other stages must run."""

    def __init__(self, solver: LucasKanade, scheme: Scheme) -> None:
        self.solver, self.canvas, self.features = solver, solver.canvas, solver.features
        self._parts = np.zeros(len(self.canvas.reference), np.int64)
        parts = sorted(scheme.parts, key=lambda part: "eye" not in part[0])
        for index, (_, landmarks) in enumerate(parts):
            self._parts[list(landmarks)] = index
        self._eyes, self._count = sum("eye" in name for name, _ in parts), max(len(parts), 1)

    def refine(self, view: View, estimate: Estimate, state: FitState) -> Estimate:
        state.calm, state.held = False, None
        key, last, shape, effort = state.key, state.last, estimate.shape, state.effort
        if key is None or last is None:
            return estimate
        for iteration in islice(self.solver.iterate(view, shape, shape, key), _ITERATIONS):
            move, shape = farthest(shape, iteration.shape), iteration.shape
            if move < _SETTLED:
                break
        estimate = Estimate(shape, last.visibility, last.confidence)
        state.age += 1
        if state.age < _KEPT[effort] and (last.confidence or 0) > _SURE:
            seen = view.appearance(self.solver.level.warp, shape)
            changes = part_differences(seen, key.mean, self._parts, self._count).tolist()
            if max(changes[: self._eyes], default=0) < _EYE_CHANGE[effort] and max(changes) < _LARGE_CHANGE:
                state.calm, state.held = max(changes) < _CHANGE[effort], estimate
                return estimate
        state.age = 0
        return estimate


class AdaptiveTemplate:
    """One step against the model with its mean adapted to the person, which makes this the key frame.

    The template takes in what the modes leave unexplained: moles, glasses, the shape of a brow. It learns only at
    shapes that other stages found, never at its own results, and so cannot drift.
    """

    def __init__(self, solver: LucasKanade) -> None:
        self.solver, self.canvas, self.features = solver, solver.canvas, solver.features
        self._warp, self._model = solver.level.warp, solver.level.appearance

    def refine(self, view: View, estimate: Estimate, state: FitState) -> Estimate:
        shape, template = estimate.shape, state.template
        if state.residual is None:
            state.residual = self._explain(view, shape, self._model.mean)[1]
            return estimate
        if template is None:
            own = state.residual.copy()
            template = state.template = Template(self._model.mean + own, self._model.mean_gradients, own=own)
        assert template.own is not None
        if template.frames % _RELINEARISE == 0:
            self._relinearise(view, shape, template)
        shape, unexplained = next(self.solver.iterate(view, shape, shape, template))
        residual = template.own + unexplained
        if cosine(residual, template.own) < _SUDDEN_CHANGE:
            return Estimate(estimate.shape, None, 0.0)
        template.frames += 1
        for learner in (template.mean, template.own):
            add_scaled(learner, unexplained, max(_RATE, 1 / template.frames))
        state.key = Template(view.appearance(self._warp, shape), template.gradients, template.system)
        state.residual, state.last = residual, Estimate(shape, estimate.visibility, estimate.confidence)
        return state.last

    def _explain(self, view: View, shape: Shape, mean: Floats) -> tuple[Floats, Floats]:
        return self._model.explain(view.appearance(self._warp, shape) - mean)

    def _relinearise(self, view: View, shape: Shape, template: Template) -> None:
        """Bring the template's gradients toward this face's own, and linearise there."""
        weights, _ = self._explain(view, shape, template.mean)
        error = view.gradients(self._warp, shape) - self.solver.gradients(view, shape, template, weights)
        template.gradients = template.gradients + _GRADIENT_RATE * error
        template.system = self.solver.linearise(self.solver.gradients(view, shape, template, weights))
