"""Fitting a face at any yaw: a frontal model, and a turned one that serves both sides by mirroring.

Reference: Cootes, Wheeler, Walker and Taylor, "View-based active appearance models", IVC 2002.
"""

from typing import Any

from aamtrack.arrays import Image, Shape
from aamtrack.fitting.driver import SURE, Driver, Observation
from aamtrack.fitting.schedules import Schedule
from aamtrack.geometry.face68 import turn_of
from aamtrack.model.aam import Model
from aamtrack.model.confidence import SUCCESS
from aamtrack.stages.protocol import Change, FitState

# As `turn_of` measures: where a track enters the turned view (about 34 degrees) and leaves it (about 26).
_ENTER, _LEAVE = 0.64, 0.52
_SHARED = 0.3, 0.9  # between these, a fit that is not sure is made in the other view too
_FADE, _FADING = 0.85, 24  # what a frame keeps of the two views' disagreement, and for how many frames


def driver_for(
    model: Model, name: str | None = None, direction: str = "inverse", cascade: bool = True, **tuning: Any
) -> Driver:
    """Settings for each scale are the frontal model's, so with `tuning` it works alone."""
    kind = ViewBasedDriver if model.turned and not tuning else Driver
    return kind(model, name, direction, cascade, **tuning)


class ViewBasedDriver(Driver):
    """A side is 0 for the frontal view, 1 for a face turned to the picture's left, and -1 to its right."""

    def __init__(self, model: Model, name: str | None, direction: str, cascade: bool) -> None:
        assert model.turned is not None
        super().__init__(model, name, direction, cascade)
        self._turned = Driver(model.turned, name, direction, cascade)

    def run(self, schedule: Schedule, image: Image, start: Shape, state: FitState, aspect: float = 1.0) -> Observation:
        if state.side is None:
            state.side = _side(turn_of(start), None)
        if state.seam is not None:
            start = start - state.seam
        found = self._run(schedule, image, start, state, aspect)
        if state.change is Change.WHOLE:
            found = self._better_view(schedule, image, start, found, state, aspect)
        if state.seam is None:
            return found
        shape, state.fading = found.shape + state.seam, state.fading - 1
        state.seam = _FADE * state.seam if state.fading > 0 else None
        return found._replace(shape=shape)

    def _better_view(
        self, schedule: Schedule, image: Image, start: Shape, found: Observation, state: FitState, aspect: float
    ) -> Observation:
        """Fit again in the view that the result calls for. If that is better, the track goes on in it."""
        is_found = found.confidence >= SUCCESS
        shape = found.shape if is_found else start
        turn = turn_of(shape)
        side, least = _side(turn, state.side if schedule.name == "tracked" else None), min(found.confidence, SURE)
        if side == state.side:
            if found.confidence >= SURE or not _SHARED[0] < abs(turn) < _SHARED[1]:
                return found
            side, least = 0 if side else 1 if turn > 0 else -1, (1 + found.confidence) / 2
        other = FitState(state.effort, trace=None if state.trace is None else [], side=side)
        again = self._run(schedule, image, shape, other, aspect)
        if again.confidence < max(least, SUCCESS):
            return found
        if schedule.name == "tracked" and is_found:  # no jump: the difference fades out
            other.seam, other.fading = found.shape - again.shape + (0 if state.seam is None else state.seam), _FADING
        state.take(other)
        return again

    def _run(self, schedule: Schedule, image: Image, start: Shape, state: FitState, aspect: float) -> Observation:
        if not state.side:
            return super().run(schedule, image, start, state, aspect)
        schedule, scheme = getattr(self._turned.schedules, schedule.name), self.model.scheme
        if state.side > 0:
            return self._turned.run(schedule, image, start, state, aspect)
        found = self._turned.run(schedule, image, scheme.mirrored(start), state, -aspect)
        state.trace = state.trace and [(stage, scheme.mirrored(shape)) for stage, shape in state.trace]
        visibility = None if found.visibility is None else found.visibility.take(scheme.mirror)
        return found._replace(shape=scheme.mirrored(found.shape), visibility=visibility)


def _side(turn: float, side: int | None) -> int:
    """The view for a turn, with hysteresis if the face is in one already."""
    edge = (_ENTER + _LEAVE) / 2 if side is None else _LEAVE if side else _ENTER
    return (turn > edge) - (turn < -edge)
