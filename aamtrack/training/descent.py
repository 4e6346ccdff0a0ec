"""Learning supervised descent (Xiong and De la Torre, 2013) on an appearance model's features."""

from collections.abc import Callable, Sequence

import numpy as np

from aamtrack.arrays import Floats
from aamtrack.model.aam import Model
from aamtrack.model.descent import Regressor
from aamtrack.stages.descent import LinearDescent
from aamtrack.stages.view import View
from aamtrack.training.appearance import Example
from aamtrack.training.pca import principal_axes
from aamtrack.training.ridge import ridge
from aamtrack.training.starts import Noise, perturbed

_STARTS = 800, 2400  # the fewest and the most for one stage
_STARTS_EACH = 10
_MOST_BYTES = 400e6
_WIDEST = 2.0  # times `evaluate`'s default noise
_RIDGE = {"appearance-weights": 0.01, "project-out": 2.0, "mean-template": 2.0}
# Too few appearance modes cannot see every move. The displaced samples then supply more, up to this many a parameter.
_MODES_EACH = 2
_JITTER = 0.5  # reference frame pixels: unseen images end a stage further off than the training images do


def train_descent(
    model: Model,
    examples: Sequence[Example],
    variant: str,
    stages: Sequence[int],
    rng: np.random.Generator,
    advance: Callable[[], None],
) -> tuple[tuple[Regressor, ...], ...]:
    """Each stage learns from new starts, moved on by the stages before it, so that it sees their real errors."""
    solvers: list[LinearDescent] = []
    for level, count in zip(model.levels, stages, strict=True):
        regressors: list[Regressor] = []
        solvers.append(LinearDescent(model.shape, level, regressors))
        starts = min(np.clip(_STARTS_EACH * len(examples), *_STARTS), int(_MOST_BYTES / level.appearance.mean.nbytes))
        for _ in range(count):
            differences = np.empty((starts, level.appearance.mean.size), np.float32)
            steps = np.empty((starts, len(solvers[-1].basis)))
            for row, index in enumerate(np.resize(rng.permutation(len(examples)), starts)):
                differences[row], steps[row] = _observe(model, solvers, examples[index], rng)
            regressors.append(_regress(differences, steps, level.appearance.basis, variant))
            advance()
    return tuple(tuple(solver.regressors) for solver in solvers)


def _observe(
    model: Model, solvers: list[LinearDescent], example: Example, rng: np.random.Generator
) -> tuple[Floats, Floats]:
    """What the next stage would see from a random start, and the step that it should take."""
    image, truth = example
    shape = perturbed(model.shape.mean, truth, Noise().times(rng.uniform(0.3, _WIDEST)), rng)
    for solver in solvers:
        view = View(image, shape, solver.level.ref_frame, solver.level.features)
        start = view.to_reference(shape)
        reached = [start, *solver.steps(view, start)][-1]
        shape = view.to_image(reached)
    wanted = solver.parameters(view.to_reference(truth))
    parameters = solver.parameters(reached)
    spread = np.r_[np.ones(4), model.shape.variances[: solver.level.n_shape] / model.shape.variances.sum() * 8] ** 0.5
    parameters += _JITTER * np.sqrt(len(truth)) * rng.exponential() * spread * rng.standard_normal(len(spread))
    return solver.difference(view, solver.instance(parameters)), wanted - parameters


def _regress(differences: Floats, steps: Floats, basis: Floats, variant: str) -> Regressor:
    centre, mean_step = differences.mean(axis=0), steps.mean(axis=0)
    differences -= centre
    if variant == "appearance-weights":
        if (lacking := _MODES_EACH * steps.shape[1] - len(basis)) > 0:
            basis = np.vstack([basis, principal_axes(differences - differences @ basis.T @ basis, lacking)[0]])
        matrix = ridge(differences @ basis.T, steps - mean_step, _RIDGE[variant]) @ basis
    else:
        if variant == "project-out":
            differences -= differences @ basis.T @ basis  # the solution then ignores the modes too
        matrix = ridge(differences, steps - mean_step, _RIDGE[variant])
    return Regressor(matrix, mean_step - matrix @ centre)
