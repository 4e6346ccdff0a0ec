"""One face, or other object, through time."""

from aamtrack.arrays import Floats, Image, Shape
from aamtrack.fitting.driver import Driver, Observation
from aamtrack.geometry.scheme import Scheme
from aamtrack.geometry.shape import size
from aamtrack.kernels.geometry import bounds, distance, similarity, transform
from aamtrack.model.confidence import SUCCESS
from aamtrack.stages.protocol import Effort, FitState
from aamtrack.tracking.gallery import Tracklet
from aamtrack.tracking.smoothing import Smoother

_COAST = 0.1  # seconds for which a velocity is trusted
_SAME_PLACE = 0.3  # in face sizes: two shapes this near are on one face
_MOMENTUM, _SPIN = 0.9, 0.6  # the shares of the last move, and of its roll and zoom, that are expected again
_NOISE = 0.002  # in sizes, a frame
_SMALLEST = 8  # pixels


def overlap(a: Shape, b: Shape, reach: float = _SAME_PLACE) -> bool:
    return distance(a, b) < reach * max(size(a), size(b))


def succeeded(observation: Observation, image: Image, pixel_aspect: float) -> bool:
    """Whether a fit is confident, of a sane size, and has its centre in the picture."""
    return observation.confidence >= SUCCESS and _is_sane(*_place(observation.shape), image, pixel_aspect)


def _place(shape: Shape) -> tuple[complex, float]:
    """The centre of the landmarks' box, and its longer side."""
    left, top, right, bottom = bounds(shape)
    return complex(left + right, top + bottom) / 2, max(right - left, bottom - top)


def _is_sane(centre: complex, side: float, image: Image, pixel_aspect: float) -> bool:
    height, width = len(image), image.shape[1] * pixel_aspect
    return _SMALLEST < side < 3 * max(height, width) and 0 < centre.real < width and 0 < centre.imag < height


def _beyond_noise(change: complex, noise: float) -> complex:
    """Expecting noise to go on would amplify it."""
    return change * abs(change) / (abs(change) + noise)


class Track:
    """Shapes have x in units of pixel height."""

    def __init__(self, scheme: Scheme, observation: Observation, time: float) -> None:
        self._scheme, self.tracklet = scheme, Tracklet(observation.shape, time)
        self.resume(observation, time)

    def resume(self, observation: Observation, time: float) -> None:
        """Reinitialise the track from a fit."""
        self.observation, self.seen, self.lost = observation, time, False
        self.state = FitState(residual=observation.residual)
        self.steady, self._smoother = observation.shape, Smoother(observation.shape, self._scheme)
        self._centre = _place(observation.shape)[0]
        self._velocity = self._spin = 0j  # a second: of the centre, and of the roll and zoom about it
        self.speed = 0.0  # in its sizes a second, up to the frame before the last
        # For the identifier: when it last checked the face, how long it then waits, and whether the track broke since.
        self.checked, self.wait, self.broken = time, 0.0, True
        self.residual: Floats | None = None  # of the frame before
        self.checked_residual: Floats | None = None

    def expected(self, time: float) -> Shape:
        seconds = min(time - self.seen, _COAST)
        turn = 1 + self._spin * _SPIN * seconds
        return transform(self.observation.shape, turn, self._centre * (1 - turn) + self._velocity * _MOMENTUM * seconds)

    def follow(self, driver: Driver, image: Image, time: float, pixel_aspect: float, effort: Effort) -> None:
        self.state.effort = effort
        observation = driver.run(driver.schedules.tracked, image, self.expected(time), self.state, pixel_aspect)
        centre, side = _place(shape := observation.shape)
        self.lost = not (observation.confidence >= SUCCESS and _is_sane(centre, side, image, pixel_aspect))
        if self.lost:
            return
        seconds, self.speed = time - self.seen, abs(self._velocity) / side
        move, spin = centre - self._centre, similarity(self.observation.shape, shape)[0] - 1
        self._velocity = _beyond_noise(move, _NOISE * side) / seconds
        self._spin, self._centre = _beyond_noise(spin, 2 * _NOISE) / max(seconds, _COAST / 4), centre
        self.observation, self.seen, self.steady = observation, time, self._smoother(shape, seconds)
