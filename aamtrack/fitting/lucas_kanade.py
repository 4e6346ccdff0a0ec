"""The Gauss-Newton loop, for every warp, rule and direction."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from aamtrack.arrays import Floats, Shape
from aamtrack.fitting.rules import RULES, System
from aamtrack.fitting.view import View
from aamtrack.geometry.shape import SIMILARITY, ShapeModel
from aamtrack.kernels.linear import damp_outliers, project
from aamtrack.model.aam import Level

_DAMPING = 1e-4  # keeps the equations solvable on a blank image


@dataclass(eq=False)
class Template:
    """The appearance that a fit aims at: the model's mean, or one that a track has adapted to its person."""

    mean: Floats
    gradients: Floats
    system: System | None = None  # while it is set, it serves instead of a new linearisation


class Iteration(NamedTuple):
    shape: Shape  # on the canvas, after the step
    weights: Floats  # the appearance weights before the step
    residual: Floats  # (sites, values), before the step


class LucasKanade:
    """Fits one level. A Gaussian prior holds the shape's parameters near those of an anchor shape."""

    def __init__(
        self, shape_model: ShapeModel, level: Level, rule: str, direction: str, precision: Floats, robust: float = 0.0
    ) -> None:
        """`precision` is the prior's, for each parameter in canvas pixels.

        With `robust`, a site loses weight once its cost is that many times a typical site's.
        """
        self.level, self.rule, self.forward, self.robust = level, RULES[rule], direction == "forward", robust
        self.basis = shape_model.basis[: SIMILARITY + level.n_shape]
        moves = [level.warp.sites(row.reshape(-1, 2)).ravel() for row in self.basis]
        self.motion = np.ascontiguousarray(np.transpose(moves), np.float32)
        self.precision = precision + _DAMPING
        self._pull = precision[:, None] * self.basis
        self._no_step = np.zeros(len(self.basis))
        self.template = Template(level.appearance.mean, level.appearance.mean_gradients)
        if not (self.forward or self.rule.follows_appearance):
            self.template.system = self._system(self.template.gradients)

    def _system(self, gradients: Floats) -> System:
        return System(gradients, self.motion, self.level.appearance.basis, self.precision)

    def gradients(self, view: View, shape: Shape, template: Template, weights: Floats) -> Floats:
        if self.forward:
            return view.gradients(self.level.warp, shape)
        if self.rule.follows_appearance:
            return self.level.appearance.gradients(weights.astype(np.float32), template.gradients)
        return template.gradients

    def linearise(self, view: View, shape: Shape, template: Template, weights: Floats) -> System:
        return self._system(self.gradients(view, shape, template, weights))

    def iterate(self, view: View, shape: Shape, anchor: Shape, template: Template | None = None) -> Iterator[Iteration]:
        """Step from `shape` for as long as the caller asks. Shapes are on the canvas."""
        warp, model, template = self.level.warp, self.level.appearance, template or self.template
        step, weights = self._no_step, None
        while True:
            projection, residual = model.explain(view.appearance(warp, shape) - template.mean)
            weighted = damp_outliers(residual, self.robust) if self.robust else residual
            system = template.system or self.linearise(
                view, shape, template, projection if weights is None else weights
            )
            slope = system.slope(weighted)
            if shape is not anchor:
                slope = slope + self._pull @ (shape - anchor).reshape(-1)
            step, weights = self.rule.solve(system, slope, projection, step)
            shape = self._after(shape, step)
            yield Iteration(shape, projection, residual)

    def shapes(self, view: View, shape: Shape, anchor: Shape) -> Iterator[Shape]:
        """The shapes of `iterate` alone. A fixed system then needs no pass over the appearance basis."""
        system = self.template.system
        if system is None or self.robust:
            yield from (iteration.shape for iteration in self.iterate(view, shape, anchor))
            return
        while True:
            difference = view.appearance(self.level.warp, shape) - self.template.mean
            slope = project(system.projected_jacobian, difference.reshape(-1))
            shape = self._after(shape, system.projected_inverse @ (slope + self._pull @ (shape - anchor).reshape(-1)))
            yield shape

    def _after(self, shape: Shape, step: Floats) -> Shape:
        moved = self.level.warp.compose(shape, (-step @ self.basis).reshape(-1, 2))
        if self.level.warp.additive:
            return moved
        return shape + (self.basis @ (moved - shape).reshape(-1) @ self.basis).reshape(-1, 2)
