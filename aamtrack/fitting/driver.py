"""The one driver, which runs a schedule of stages."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from aamtrack.arrays import Floats, Image, Shape
from aamtrack.errors import AamtrackError
from aamtrack.fitting.choice import choose_solvers
from aamtrack.fitting.schedules import Schedule, Step, cascade_schedules, plain_schedules
from aamtrack.geometry.shape import size
from aamtrack.kernels.geometry import distance, transform
from aamtrack.model.aam import Model
from aamtrack.model.confidence import SUCCESS
from aamtrack.stages.multi_start import MultiStart
from aamtrack.stages.protocol import Change, Estimate, FitState
from aamtrack.stages.reading import Reader, Reading
from aamtrack.stages.search import Search
from aamtrack.stages.view import Diverged, View

SURE = 0.9  # a fit with less confidence is worth another attempt
_GROWTH = 2.5  # a fit that changes its size by this factor has diverged


class Observation(NamedTuple):
    """The result of one fit."""

    shape: Shape  # in the image, with x in units of pixel height
    confidence: float  # NaN if the schedule does not rate its fits
    visibility: Floats | None = None
    residual: Floats | None = None  # see FitState
    view: View | None = None  # the last crop


class Driver:
    """Everything that fitting one model needs. What changes from frame to frame is in a FitState."""

    def __init__(
        self, model: Model, name: str | None = None, direction: str = "inverse", cascade: bool = True, **tuning: Any
    ) -> None:
        self.model = model
        self._reader = Reader(model) if model.has_reading else None
        self.name, self.solvers = choose_solvers(model, name, direction, cascade, tuning)
        if model.cascade is None:
            self.schedules = plain_schedules(model, self.solvers)
        elif cascade and tuning:
            raise AamtrackError("this model's learned cascade has fixed settings: turn it off to change them")
        else:
            self.schedules = cascade_schedules(model, self.solvers, self.name, direction.lower(), cascade)

    def run(self, schedule: Schedule, image: Image, start: Shape, state: FitState, aspect: float = 1.0) -> Observation:
        """Fit from `start`. A negative pixel `aspect` mirrors the image in the line x = 0."""
        best: tuple[View | None, Estimate] | None = None
        rating, trace = 0.0, state.trace
        for steps, turn, effort, resumes in schedule.attempts:
            if state.effort < effort or (resumes and rating < SURE):
                continue
            turned = start if turn == 1 else transform(start, turn, complex(*start.mean(axis=0)) * (1 - turn))
            state.trace = None if trace is None else []
            view, estimate = best if best and resumes else (None, Estimate(turned))
            view, estimate = self._steps(steps, image, aspect, view, estimate, state)
            confidence = np.nan if estimate.confidence is None else estimate.confidence
            if state.change is not Change.WHOLE and view is not None:
                return Observation(view.to_image(estimate.shape), confidence, estimate.visibility, state.residual, view)
            if best is None or confidence >= min(rating, SURE):
                best, rating, trace = (view, estimate), confidence, state.trace
            is_far = schedule.reach and not resumes and distance(state.carried, estimate.shape) > schedule.reach
            if rating >= SURE and not is_far:
                break
        assert best is not None
        (view, estimate), state.trace = best, trace
        if rating >= SUCCESS:
            view, estimate = self._steps(schedule.finish, image, aspect, view, estimate, state)
            rating = estimate.confidence or 0.0
        shape = estimate.shape if view is None else view.to_image(estimate.shape)
        if view is not None and not 1 / _GROWTH < size(shape) / size(start) < _GROWTH:
            return Observation(start, 0.0)
        return Observation(shape, rating, estimate.visibility, state.residual, view)

    def reading(self, view: View | None, shape: Shape) -> Reading | None:
        """What the networks will read of a fit's last crop, if the model has them."""
        return Reading(self._reader, view, shape) if self._reader and view else None

    def warm_up(self, image: Image, start: Shape) -> None:
        """Run the kernels of video once, whether or not a fit would succeed."""
        state, (_, first, tracked) = FitState(), self.schedules
        for steps in (first.attempts[0].steps, *[tracked.finish] * 2, tracked.attempts[0].steps):
            self._steps(steps, image, 1.0, None, Estimate(start, None, 1.0), state)

    def _steps(
        self, steps: Sequence[Step], image: Image, aspect: float, view: View | None, estimate: Estimate, state: FitState
    ) -> tuple[View | None, Estimate]:
        """The estimate is in the view's reference frame or, without a view, in the image."""
        first, mirror = (view, estimate.shape), self.model.scheme.mirrored
        try:
            for stage, changes, crop, mirrored, share, effort in steps:
                if state.change not in changes or state.effort < effort:
                    continue
                if crop or view is None:
                    before = estimate.shape if view is None else view.to_image(estimate.shape)
                    shape = mirror(before) if mirrored else before
                    view = View(image, shape, stage.ref_frame, stage.features, -aspect if mirrored else aspect)
                    estimate = Estimate(view.to_reference(shape), estimate.visibility, estimate.confidence)
                given, estimate = estimate.shape, stage.refine(view, estimate, state)
                if mirrored or share != 1:
                    after = view.to_image(estimate.shape)
                    view, estimate = None, Estimate(before + share * ((mirror(after) if mirrored else after) - before))
                if (
                    state.trace is not None
                    and estimate.shape is not given
                    and not isinstance(stage, Search | MultiStart)
                ):
                    state.trace.append((stage, estimate.shape if view is None else view.to_image(estimate.shape)))
        except (Diverged, np.linalg.LinAlgError):
            return first[0], Estimate(first[1], None, 0.0)
        return view, estimate
