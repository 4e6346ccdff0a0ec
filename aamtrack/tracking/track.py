"""One face, or other object, through time."""

from typing import NamedTuple

from aamtrack.arrays import Image, Shape
from aamtrack.fitting.driver import Driver, Observation
from aamtrack.geometry.shape import size
from aamtrack.kernels.geometry import bounds, distance, transform
from aamtrack.measures import Memory
from aamtrack.model.aam import Model
from aamtrack.model.confidence import SUCCESS
from aamtrack.stages.protocol import Effort, FitState
from aamtrack.tracking.smoothing import Smoother

COAST = 0.1  # seconds for which a velocity is trusted
CANDIDACY = 0.3  # seconds for which a candidate is remembered
_SAME_PLACE = 0.3  # in face sizes: two shapes this near are on one face
_MOMENTUM = 0.8  # the share of the last move that is expected again
_SMALLEST = 8  # pixels
_DESCRIPTOR_RATE, _DESCRIPTOR_EVERY = 0.2, 8  # the share of the latest residual, once in so many frames


def overlap(a: Shape, b: Shape, reach: float = _SAME_PLACE) -> bool:
    return distance(a, b) < reach * max(size(a), size(b))


def succeeded(observation: Observation, image: Image, pixel_aspect: float) -> bool:
    """Whether a fit is confident, of a sane size, and has its centre in the picture."""
    left, top, right, bottom = bounds(observation.shape)
    height, width = image.shape[0], image.shape[1] * pixel_aspect
    return (
        observation.confidence >= SUCCESS
        and _SMALLEST < max(right - left, bottom - top) < 3 * max(height, width)
        and 0 < left + right < 2 * width
        and 0 < top + bottom < 2 * height
    )


class Candidate(NamedTuple):
    """A face that may be a lost track's: when it was first and last found, and where."""

    since: float
    latest: float
    shape: Shape


class Track:
    """Shapes have x in units of pixel height."""

    def __init__(self, id: int, model: Model, observation: Observation, time: float, shot: int) -> None:
        self.id, self.born, self.shot, self._scheme = id, time, shot, model.scheme
        self.memory = Memory(model)  # of the measures
        self.descriptor = observation.residual  # None if the model cannot tell people apart
        self._frames = 0
        self.resume(observation, time)

    def resume(self, observation: Observation, time: float) -> None:
        """Reinitialise the track from a fit."""
        self.observation, self.seen, self.lost = observation, time, False
        self.state = FitState(residual=observation.residual)
        self.steady, self._smoother = observation.shape, Smoother(observation.shape, self._scheme)
        self._velocity, self._centre = 0j, _centre(observation.shape)
        self._candidate: Candidate | None = None

    def candidate(self, time: float) -> Candidate | None:
        return self._candidate if self._candidate and time - self._candidate.latest < CANDIDACY else None

    def note_candidate(self, shape: Shape, time: float) -> None:
        earlier = self.candidate(time)
        self._candidate = Candidate(earlier.since if earlier else time, time, shape)

    def expected(self, time: float) -> Shape:
        if self.lost and (candidate := self.candidate(time)):
            return candidate.shape
        return transform(self.observation.shape, 1 + 0j, self._velocity * _MOMENTUM * min(time - self.seen, COAST))

    def follow(self, driver: Driver, image: Image, time: float, pixel_aspect: float, effort: Effort) -> None:
        self.state.effort = effort
        observation = driver.run(driver.schedules.tracked, image, self.expected(time), self.state, pixel_aspect)
        self.lost = not succeeded(observation, image, pixel_aspect)
        if self.lost:
            return
        seconds, centre = time - self.seen, _centre(observation.shape)
        self._velocity, self._centre = (centre - self._centre) / seconds, centre
        self.observation, self.seen, self.steady = observation, time, self._smoother(observation.shape, seconds)
        self._frames += 1
        if self._frames % _DESCRIPTOR_EVERY == 0 and self.descriptor is not None:
            self.descriptor = self.descriptor + _DESCRIPTOR_RATE * (observation.residual - self.descriptor)


def _centre(shape: Shape) -> complex:
    left, top, right, bottom = bounds(shape)
    return complex(left + right, top + bottom) / 2
