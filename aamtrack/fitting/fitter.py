"""The coarse-to-fine driver, for every kind of model."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import islice

import numpy as np

from aamtrack.arrays import Image, Shape, checked_image
from aamtrack.errors import AamtrackError
from aamtrack.fitting import settings
from aamtrack.fitting.choice import choose_solvers
from aamtrack.fitting.result import Fit, State
from aamtrack.fitting.solvers import Solver
from aamtrack.fitting.view import View
from aamtrack.geometry.shape import Box, into_box, size
from aamtrack.kernels.geometry import distance
from aamtrack.model.aam import Model
from aamtrack.model.confidence import ConfidenceModel

_SETTLED = 0.01  # canvas pixels: a mean step this small ends the finest scale
_SETTLED_COARSE = 0.04  # and this small, one that a finer scale follows
_GROWTH = 2.5  # a fit that changes its size by this factor has run away
_FARTHEST = 1e6  # pixels

Counts = int | float | Sequence[int | float]
Step = tuple[int, Solver, View, Shape]  # the scale, its solver and view, and the shape on its canvas


class Fitter:
    """Fits a model to images. It holds nothing that changes from one image to the next."""

    def __init__(
        self,
        model: Model,
        name: str | None = None,
        direction: str = "inverse",
        *,
        iterations: int | Sequence[int] | None = None,
        n_shape: Counts | None = None,
        n_appearance: Counts | None = None,
        sampling: int | Sequence[int] | None = None,
        prior: float | None = None,
        cascade: bool = True,
        schedule: str = "photo",
    ) -> None:
        """`name` is a Lucas-Kanade rule, "supervised-descent" or "search"; None is the model's own.

        The keywords override the model's settings, with one value or one for each scale. `sampling` keeps every
        nth sample across and down. `prior` weighs the shape prior, and 0 turns it off. With `cascade=False`, the
        default face model fits without its learned stages.
        """
        self.model = model
        tuning = {"n_shape": n_shape, "n_appearance": n_appearance, "sampling": sampling, "prior": prior}
        tuning = {key: value for key, value in tuning.items() if value is not None}
        self.name, self.solvers = choose_solvers(model, name, direction, tuning)
        self.iterations = [solver.level.iterations for solver in self.solvers]
        if iterations is not None:
            self.iterations = settings.per_scale("iterations", iterations, len(self.solvers), settings.iteration_count)
        self._learned = None
        if model.cascade is not None:
            from aamtrack.fitting.cascade import CascadeFitter

            if cascade and (tuning or iterations is not None):
                raise AamtrackError("this model's learned cascade has fixed settings: turn it off to change them")
            self._learned = CascadeFitter(model, self.name, direction)
        self._cascade = self._learned if cascade else None

    def fit(
        self,
        image: Image,
        start: Shape | Box,
        *,
        truth: Shape | None = None,
        history: bool = False,
        pixel_aspect: float = 1.0,
        effort: int = 2,
    ) -> Fit:
        """Fit from a shape, or from the landmarks' box (left, top, right, bottom).

        `truth` gives the result its errors. `effort` 1 halves the iterations, and 0 also skips the coarse scales.
        With a `pixel_aspect`, the shapes' x is in units of pixel height.
        """
        image, start = checked_image(image), self._start(start)
        if truth is not None:
            truth = self._checked("truth", np.ascontiguousarray(truth, float))
        fit = Fit(self.model, image, start, start, truth, [], lambda: 0.0)
        if self._cascade is not None:
            return self._by_cascade(fit, history, pixel_aspect)
        last = None
        try:
            for last in self._steps(image, start, pixel_aspect, effort, history):
                if history:
                    fit.history.append(self._state(fit, last))
        except (np.linalg.LinAlgError, _RanAway):
            return fit
        if last is not None:
            fit.shape = last[2].to_image(last[3])
        fit.judge = partial(self._confidence, image, fit.shape, pixel_aspect)
        return fit

    def _steps(self, image: Image, start: Shape, pixel_aspect: float, effort: int, every: bool) -> Iterator[Step]:
        """The start and each iteration or, without `every`, the end of each scale."""
        shape, finest = start, len(self.solvers) - 1
        first = 0 if effort else finest
        for scale, solver in enumerate(self.solvers[first:], first):
            view = View(image, shape, solver.level.canvas, solver.level.features, pixel_aspect)
            current, most = view.to_canvas(shape), self.iterations[scale]
            if every and scale == first:
                yield scale, solver, view, current
            settled = solver.settles * (_SETTLED if scale == finest else _SETTLED_COARSE)
            for moved in islice(solver.steps(view, current), most if effort == 2 else -(-most // 2)):
                move, current = distance(moved, current), moved
                if not move < view.canvas.size:
                    raise _RanAway
                if every:
                    yield scale, solver, view, current
                if move < settled:
                    break
            shape = view.to_image(current)
            if not 1 / _GROWTH < size(shape) / size(start) < _GROWTH:
                raise _RanAway
            if not every:
                yield scale, solver, view, current

    def _state(self, fit: Fit, step: Step) -> State:
        scale, solver, view, on_canvas = step
        shape = view.to_image(on_canvas)
        return State(
            scale, shape, self.model.shape.weights(shape), *solver.measure(view, on_canvas), fit.error_of(shape)
        )

    def _by_cascade(self, fit: Fit, history: bool, pixel_aspect: float) -> Fit:
        assert self._cascade is not None
        found = self._cascade.fit(fit.image, fit.initial_shape, pixel_aspect=pixel_aspect)
        solver = self.solvers[-1]
        for shape in [fit.initial_shape, *found.path] if history else []:
            view = View(fit.image, shape, solver.level.canvas, solver.level.features, pixel_aspect)
            fit.history.append(self._state(fit, (len(self.solvers) - 1, solver, view, view.to_canvas(shape))))
        return replace(fit, shape=found.shape, judge=lambda: found.confidence)

    def _confidence(self, image: Image, shape: Shape, pixel_aspect: float) -> float:
        inside = ((shape > -1) & (shape < (image.shape[1] * pixel_aspect, image.shape[0]))).all(axis=1)
        if 2 * np.count_nonzero(inside) < len(shape):
            return 0.0
        if self._learned is not None:
            return self._learned.confidence(image, shape, pixel_aspect)
        if self.model.judge is None:
            raise AamtrackError("this model has nothing to judge a fit with: make it with aamtrack.train")
        patches = judged_patches(self.model.judge, image, shape, pixel_aspect)
        return self.model.judge.confidence(patches, self.model.shape, shape)

    def _start(self, start: Shape | Box) -> Shape:
        try:
            points = np.array(start, float, order="C")
        except (TypeError, ValueError):
            raise AamtrackError("the start must be an array of points, or a box") from None
        if points.shape == (4,):
            left, top, right, bottom = points.tolist()
            if not (left < right and top < bottom):
                raise AamtrackError(f"a box is (left, top, right, bottom), with some area, not {start}")
            points = into_box(self.model.shape.mean, (left, top, right, bottom))
        return self._checked("start", points)

    def _checked(self, name: str, shape: Shape) -> Shape:
        if shape.shape != self.model.shape.mean.shape:
            raise AamtrackError(f"the {name} must have the model's {self.model.n_landmarks} points, not {shape.shape}")
        if not (np.abs(shape).max() < _FARTHEST and size(shape) > 0):
            raise AamtrackError(f"the {name} must be finite and have an area")
        return shape


class _RanAway(Exception):
    """The shape has blown up or collapsed."""


def judged_patches(judge: ConfidenceModel, image: Image, shape: Shape, pixel_aspect: float = 1.0) -> Shape:
    view = View(image, shape, judge.canvas, "dsift", pixel_aspect)
    return view.patches(view.to_canvas(shape), judge.offsets)
