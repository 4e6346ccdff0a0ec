"""The five Lucas-Kanade update rules.

An appearance has F = sites * values numbers, its model m modes, and a step n parameters. With U the (F, m) appearance
basis, J the (F, n) Jacobian and r the (F,) difference from the mean appearance, each rule looks for (m,) weights c and
an (n,) step d with r = U c + J d. The shape then moves by -d. The direction only decides whose gradients make up J:
the template's (inverse) or the image's (forward).

References:
- Project-out: Matthews and Baker, "Active Appearance Models Revisited", IJCV 2004.
- Simultaneous: Gross, Matthews and Baker, "Generic vs. Person Specific Active Appearance Models", IVC 2005.
- Wiberg's step: Papandreou and Maragos, "Adaptive and Constrained Algorithms for Inverse Compositional Active
  Appearance Model Fitting", CVPR 2008.
- Alternating, and a comparison: Alabort-i-Medina and Zafeiriou, "A Unified Framework for Compositional Fitting of
  Active Appearance Models", IJCV 2017.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from aamtrack.arrays import Floats
from aamtrack.kernels.linear import reduce_sites
from aamtrack.lazy import lazy
from aamtrack.model.appearance import AppearanceModel


class System:
    """The normal equations at one linearisation.

    J is never formed: a site's samples move together, so gradients are reduced per site and meet the shape
    basis last. The matrices are so small that a call's overhead is its cost, and `dot` has a third of that of `@`.
    """

    def __init__(self, gradients: Floats, motion: Floats, model: AppearanceModel, precision: Floats) -> None:
        """`gradients` is (2, sites, values), U is the `model`'s basis, and `precision` is the prior's, (n, n).

        `motion` is (sites * 2, n): how the sites move with the parameters.
        """
        self.gradients, self.motion, self.model = gradients, motion, model
        blocks = reduce_sites(gradients.reshape(2, -1), gradients).reshape(2, -1, 2).transpose(1, 0, 2)
        weighted = (blocks @ motion.reshape(len(blocks), 2, -1)).reshape(motion.shape)
        self.hessian = motion.T.dot(weighted) + precision  # J'J and the prior

    @lazy
    def coupling(self) -> Floats:
        """U'J, (m, n)."""
        return self.model.coupling(self.gradients).dot(self.motion).astype(float)

    @lazy
    def projected_inverse(self) -> Floats:
        """The inverse of the Hessian with the appearance projected out."""
        return np.linalg.inv(self.hessian - self.coupling.T.dot(self.coupling))

    @lazy
    def projected_jacobian(self) -> Floats:
        """J'(I - U U'), (n, F): worth forming only for a system that serves many steps."""
        motion = self.motion.reshape(self.gradients.shape[1], 2, -1)
        jacobian = np.einsum("asv,san->nsv", self.gradients, motion).reshape(motion.shape[2], -1)
        return np.ascontiguousarray(jacobian - self.coupling.T @ self.model.basis, np.float32)

    def slope(self, residual: Floats) -> Floats:
        """J' residual, (n,)."""
        return reduce_sites(residual.reshape(1, -1), self.gradients)[0].dot(self.motion)


@dataclass(eq=False, slots=True)
class Template:
    """The appearance that a fit aims at: the model's mean, or one that a track has adapted to its person."""

    mean: Floats  # (sites, values)
    gradients: Floats  # (2, sites, values)
    system: System | None = None  # while it is set, it serves instead of a new linearisation
    own: Floats | None = None  # what it has learned: `mean` less the model's
    frames: int = 0  # that it has been adapted to


# A solver takes the system, the slope J'(r - U U'r) with the prior's pull, the projection U'r and the previous
# step. It returns the step and the weights at which to linearise next (None: the next projection).
Solver = Callable[[System, Floats, Floats, Floats], tuple[Floats, Floats | None]]


def _project_out(system: System, slope: Floats, projection: Floats, last: Floats) -> tuple[Floats, None]:
    return system.projected_inverse.dot(slope), None


def _wiberg(system: System, slope: Floats, projection: Floats, last: Floats) -> tuple[Floats, Floats]:
    step = system.projected_inverse.dot(slope)
    return step, projection - system.coupling.dot(step)


def _simultaneous(system: System, slope: Floats, projection: Floats, last: Floats) -> tuple[Floats, Floats]:
    coupling = system.coupling
    hessian = np.block([[system.hessian, coupling.T], [coupling, np.eye(len(coupling))]])
    both = np.linalg.solve(hessian, np.r_[slope + projection @ coupling, projection])
    return both[: len(slope)], both[len(slope) :]


def _alternating(system: System, slope: Floats, projection: Floats, last: Floats) -> tuple[Floats, Floats]:
    explained_by_motion = system.coupling @ last
    return np.linalg.solve(
        system.hessian, slope + explained_by_motion @ system.coupling
    ), projection - explained_by_motion


def _modified_alternating(system: System, slope: Floats, projection: Floats, last: Floats) -> tuple[Floats, None]:
    return np.linalg.solve(system.hessian, slope), None


class Rule(NamedTuple):
    solve: Solver
    follows_appearance: bool = True  # whether the template's gradients change with its weights


RULES = {
    "project-out": Rule(_project_out, follows_appearance=False),
    "simultaneous": Rule(_simultaneous),
    "alternating": Rule(_alternating),
    "modified-alternating": Rule(_modified_alternating),
    "wiberg": Rule(_wiberg),
}
DIRECTIONS = ("inverse", "forward")
