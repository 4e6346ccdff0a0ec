"""The Gauss-Newton loop, for every warp, rule and direction.

References: Matthews and Baker, "Active Appearance Models Revisited", IJCV 2004; Tzimiropoulos and Pantic,
"Gauss-Newton Deformable Part Models for Face Alignment In-the-Wild", CVPR 2014, for patches. `rules` gives the shapes
of the arrays.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from aamtrack.arrays import Floats, Shape
from aamtrack.geometry.shape import SIMILARITY, ShapeModel
from aamtrack.kernels.linear import damp_outliers, project
from aamtrack.model.aam import Level
from aamtrack.stages.rules import RULES, System, Template
from aamtrack.stages.search import LevelSearch
from aamtrack.stages.view import View

_DAMPING = 1e-4  # keeps the equations solvable on a blank image
_LEEWAY = 5e-4  # the most variance that an anchored prior gives a parameter, for a shape of size 1


class Iteration(NamedTuple):
    shape: Shape  # after the step
    residual: Floats  # (sites, values), before the step


class LucasKanade(LevelSearch):
    """Fits one level, under a Gaussian prior on the shape's parameters."""

    def __init__(
        self,
        shape_model: ShapeModel,
        level: Level,
        rule: str,
        direction: str,
        prior: float,
        *,
        anchored: bool = False,
        robust: float = 0.0,
    ) -> None:
        """With a `prior` of 1, the fit is the most probable one if the residuals are independent.

        The prior is centred on the mean shape or, if `anchored`, on the start, whose finer detail is then kept.
        With `robust`, a site loses weight once its cost is that many times a typical site's.
        """
        super().__init__(shape_model, level)
        self.rule, self.forward, self.anchored, self.robust = RULES[rule], direction == "forward", anchored, robust
        moves = [level.warp.sites(row.reshape(-1, 2)).ravel() for row in self.basis]
        self.motion = np.ascontiguousarray(np.transpose(moves), np.float32)
        variances = np.r_[np.full(SIMILARITY, np.inf), shape_model.variances[: level.n_shape]]
        variances = np.minimum(variances / 4, _LEEWAY) if anchored else variances
        precision = prior * level.appearance.noise / (variances * level.ref_frame.size**2)
        self.precision = np.diag(precision + _DAMPING)
        self._pull = precision[:, None] * self.basis
        self._no_step = np.zeros(len(self.basis))
        self.template = Template(level.appearance.mean, level.appearance.mean_gradients)
        if not (self.forward or self.rule.follows_appearance):
            self.template.system = self.linearise(self.template.gradients)

    def linearise(self, gradients: Floats) -> System:
        return System(gradients, self.motion, self.level.appearance, self.precision)

    def gradients(self, view: View, shape: Shape, template: Template, weights: Floats) -> Floats:
        """(2, sites, values): the image's or the template's, as the direction and the rule have it."""
        if self.forward:
            return view.gradients(self.level.warp, shape)
        if self.rule.follows_appearance:
            return self.level.appearance.gradients(weights.astype(np.float32), template.gradients)
        return template.gradients

    def steps(self, view: View, shape: Shape) -> Iterator[Shape]:
        anchor, system = shape, self.template.system
        if not self.anchored:
            anchor, shape = self.ref_frame.reference, self.instance(self.parameters(shape))
        if system is None or self.robust:
            yield from (iteration.shape for iteration in self.iterate(view, shape, anchor, self.template))
            return
        while True:  # a fixed system needs no pass over the appearance basis
            slope = project(system.projected_jacobian, self.difference(view, shape))
            slope = slope + self._pull.dot((shape - anchor).ravel())
            shape = self._after(shape, system.projected_inverse.dot(slope))
            yield shape

    def iterate(self, view: View, shape: Shape, anchor: Shape, template: Template) -> Iterator[Iteration]:
        """Step from `shape` toward `template`, for as long as the caller asks. The prior is centred on `anchor`."""
        warp, model = self.level.warp, self.level.appearance
        step, weights = self._no_step, None
        while True:
            projection, residual = model.explain(view.appearance(warp, shape), template.mean)
            system = template.system or self.linearise(
                self.gradients(view, shape, template, projection if weights is None else weights)
            )
            slope = system.slope(damp_outliers(residual, self.robust) if self.robust else residual)
            if shape is not anchor:
                slope = slope + self._pull.dot((shape - anchor).ravel())
            step, weights = self.rule.solve(system, slope, projection, step)
            shape = self._after(shape, step)
            yield Iteration(shape, residual)

    def _after(self, shape: Shape, step: Floats) -> Shape:
        moved = self.level.warp.compose(shape, -step.dot(self.basis).reshape(-1, 2))
        if self.level.warp.additive:
            return moved
        return shape + (self.basis @ (moved - shape).reshape(-1) @ self.basis).reshape(-1, 2)
