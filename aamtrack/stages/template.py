"""Lucas-Kanade against the tracked person's own appearance.

Reference: Matthews, Ishikawa and Baker, "The Template Update Problem", PAMI 2004.
"""

import numpy as np

from aamtrack.arrays import Floats, Shape
from aamtrack.kernels.linear import add_scaled, cosine
from aamtrack.stages.lucas_kanade import LucasKanade
from aamtrack.stages.protocol import Estimate, FitState, KeyFrame
from aamtrack.stages.rules import Template
from aamtrack.stages.view import View

_RATE = 0.15  # the share of each key frame in the template
_GRADIENT_RATE, _RELINEARISE = 0.5, 32  # the share of a frame's gradients, once in so many key frames
_SUDDEN_CHANGE = 0.3  # a residual less similar than this to the template's is another face, or a covered one
_DAMPING = 0.08  # of the prior, in steps toward the key frame


class AdaptiveTemplate:
    """One step against the model with its mean adapted to the person, which makes this the key frame.

    The template takes in what the modes leave unexplained: moles, glasses, the shape of a brow. It learns only at
    shapes that other stages found, never at its own results, and so cannot drift.
    """

    def __init__(self, solver: LucasKanade) -> None:
        self.solver, self.ref_frame, self.features = solver, solver.ref_frame, solver.features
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
        relinearise = template.frames % _RELINEARISE == 0
        steering = self._relinearise(view, shape, template) if relinearise or state.key is None else state.key[1:3]
        shape, unexplained = next(self.solver.iterate(view, shape, shape, template))
        residual = template.own + unexplained
        if cosine(residual, template.own) < _SUDDEN_CHANGE:
            return Estimate(estimate.shape, None, 0.0)
        template.frames += 1
        for learner in (template.mean, template.own):
            add_scaled(learner, unexplained, max(_RATE, 1 / template.frames))
        state.key = KeyFrame(
            view.appearance(self._warp, shape), *steering, estimate.visibility, estimate.confidence or 0
        )
        state.residual, state.age, state.wear = residual, 0, 0.0
        return Estimate(shape, estimate.visibility, estimate.confidence)

    def _explain(self, view: View, shape: Shape, mean: Floats) -> tuple[Floats, Floats]:
        return self._model.explain(view.appearance(self._warp, shape), mean)

    def _relinearise(self, view: View, shape: Shape, template: Template) -> tuple[Floats, Floats]:
        """Bring the template's gradients toward this face's own, and linearise there. Returns a key frame's share."""
        weights, _ = self._explain(view, shape, template.mean)
        error = view.gradients(self._warp, shape) - self.solver.gradients(view, shape, template, weights)
        template.gradients = template.gradients + _GRADIENT_RATE * error
        system = template.system = self.solver.linearise(self.solver.gradients(view, shape, template, weights))
        hessian = system.hessian - (1 - _DAMPING) * self.solver.precision
        return system.gradients, np.linalg.solve(hessian, system.motion.T)
