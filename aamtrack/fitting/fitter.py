"""Fitting a model to one image, from a given start."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from aamtrack.arrays import Image, Shape, checked_image
from aamtrack.errors import AamtrackError
from aamtrack.fitting import settings
from aamtrack.fitting.result import Fit, State
from aamtrack.fitting.view_based import driver_for
from aamtrack.geometry.shape import Box, into_box, size
from aamtrack.model.aam import Model
from aamtrack.stages.confidence import Confidence
from aamtrack.stages.protocol import Effort, Estimate, FitState, Stage
from aamtrack.stages.view import View

_FARTHEST = 1e6  # pixels

Counts = int | float | Sequence[int | float]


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
        nth sample across and down. `prior` weighs the shape prior, and 0 turns it off. `cascade=False` leaves learned
        descent out. With `schedule="video"`, a fit is the one that starts a track.
        """
        given = {"iterations": iterations, "n_shape": n_shape, "n_appearance": n_appearance, "sampling": sampling}
        tuning = {key: value for key, value in (given | {"prior": prior}).items() if value is not None}
        self._driver = driver = driver_for(model, name, direction, cascade, **tuning)
        self.model, self.name, self.solvers = model, driver.name, driver.solvers
        self.schedule = settings.one_of("schedule", schedule, ("photo", "video"))

    def fit(
        self,
        image: Image,
        start: Shape | Box,
        *,
        truth: Shape | None = None,
        history: bool = False,
        pixel_aspect: float = 1.0,
        effort: int = Effort.FULL,
    ) -> Fit:
        """Fit from a shape, or from the landmarks' box (left, top, right, bottom).

        `truth` gives the result its errors. `effort` 1 halves the iterations, and 0 also skips the coarse scales.
        With a `pixel_aspect`, the shapes' x is in units of pixel height.
        """
        image, start, schedules = checked_image(image), self._start(start), self._driver.schedules
        aspect = settings.checked_aspect(pixel_aspect)
        if truth is not None:
            truth = self._checked("truth", np.ascontiguousarray(truth, float))
        state = FitState(Effort(settings.whole(0, 2)("effort", effort)), trace=[] if history else None)
        schedule = schedules.photo if self.schedule == "photo" else schedules.first
        shape, confidence, visibility, _, view = self._driver.run(schedule, image, start, state, aspect)
        rate = partial(self._confidence, image, shape, confidence, aspect)
        fit = Fit(self.model, image, start, shape, truth, [], rate, visibility, self._driver.reading(view, shape))
        if state.trace is not None:
            fit.history = self._history(fit, state.trace, aspect)
        return fit

    def _history(self, fit: Fit, trace: list[tuple[Stage, Shape]], aspect: float) -> list[State]:
        """A stage that is not one of the scales is measured at the finest."""
        states, before, last = [], fit.initial_shape, None
        for stage, shape in [(trace[0][0] if trace else self.solvers[0], before), *trace]:
            scale = next((i for i, solver in enumerate(self.solvers) if solver is stage), len(self.solvers) - 1)
            solver = self.solvers[scale]
            if stage is not last or stage is not solver:
                view = View(fit.image, before if stage is solver else shape, solver.ref_frame, solver.features, aspect)
            measures = solver.measure(view, view.to_reference(shape))
            states.append(State(scale, shape, self.model.shape.weights(shape), *measures, fit.error_of(shape)))
            before, last = shape, stage
        return states

    def _confidence(self, image: Image, shape: Shape, known: float, aspect: float) -> float:
        inside = ((shape > -1) & (shape < (image.shape[1] * aspect, image.shape[0]))).all(axis=1)
        if 2 * np.count_nonzero(inside) < len(shape):
            return 0.0
        return self.confidence(image, shape, aspect) if np.isnan(known) else known

    def confidence(self, image: Image, shape: Shape, pixel_aspect: float = 1.0) -> float:
        """The probability that `shape` is within 8% of the object's size of the truth."""
        stage, shape = Confidence(self.model), self._start(shape)
        view = View(checked_image(image), shape, stage.ref_frame, stage.features, pixel_aspect)
        return stage.refine(view, Estimate(view.to_reference(shape)), FitState()).confidence or 0.0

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
