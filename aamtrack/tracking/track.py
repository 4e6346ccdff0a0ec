"""One face, or other object, through time."""

from typing import NamedTuple

from aamtrack.arrays import Image, Shape
from aamtrack.geometry.shape import size
from aamtrack.kernels.geometry import bounds, distance, similarity, transform
from aamtrack.kernels.linear import cosine
from aamtrack.measures import Memory
from aamtrack.model.confidence import SUCCESS
from aamtrack.tracking.followers import Follower, Sighting
from aamtrack.tracking.smoothing import Smoother

_SAME_PLACE = 0.3  # in face sizes: two shapes this near are on one face
# Likeness. One time in twenty, strangers in one setting reach 0.24, and one person a second later falls to it.
_SAME_PERSON, _LIKELY, _STRANGER = 0.33, 0.24, 0.1
_DOUBT, _LONG_DOUBT = 0.3, 0.8  # seconds for which a face that may be a lost track's waits for a clearer frame
_YOUNG, _CLEAR = 0.5, 0.97  # seconds, and a confidence
_UNCOVERED = 0.998  # a confidence that partly covered faces seldom get
_COAST = 0.1  # seconds for which a velocity is trusted
_MOMENTUM = 0.8  # the share of the last move that is expected again
_SMALLEST = 8  # pixels


def overlap(a: Shape, b: Shape, reach: float = _SAME_PLACE) -> bool:
    return distance(a, b) < reach * max(size(a), size(b))


def succeeded(sighting: Sighting, image: Image, pixel_aspect: float) -> bool:
    """Whether a fit is confident, of a sane size, and has its centre in the picture."""
    left, top, right, bottom = bounds(sighting.shape)
    height, width = image.shape[0], image.shape[1] * pixel_aspect
    return (
        sighting.confidence >= SUCCESS
        and _SMALLEST < max(right - left, bottom - top) < 3 * max(height, width)
        and 0 < left + right < 2 * width
        and 0 < top + bottom < 2 * height
    )


class _Doubt(NamedTuple):
    """A face that may be a lost track's: when it was first and last found, and where."""

    since: float
    latest: float
    shape: Shape


class Track:
    """Shapes have x in units of pixel height."""

    def __init__(self, id: int, follower: Follower, sighting: Sighting, time: float, shot: int, is_face: bool) -> None:
        self.id, self.shot, self._is_face = id, shot, is_face
        self.person = follower.meet(sighting)
        self.memory: Memory | None = None  # of the measures
        self._born = time
        self.resume(sighting, time)

    def resume(self, sighting: Sighting, time: float) -> None:
        """Go on from a fit that owes nothing to the frame before."""
        self.sighting, self.lost = sighting, False
        self.seen = self.resumed = time
        self.steady = sighting.shape
        self._doubt: _Doubt | None = None
        self._velocity, self._centre = 0j, _centre(sighting.shape)
        if self.person is not None and sighting.look is not None:
            self.person.restart(sighting.look)
        self._smoother = Smoother(sighting.shape, self._is_face)

    def doubt(self, time: float) -> _Doubt | None:
        return self._doubt if self._doubt and time - self._doubt.latest < _DOUBT else None

    def expected(self, time: float) -> Shape:
        if doubt := self.doubt(time):
            return doubt.shape
        return transform(self.sighting.shape, 1 + 0j, self._velocity * _MOMENTUM * min(time - self.seen, _COAST))

    def follow(self, follower: Follower, image: Image, time: float, pixel_aspect: float, effort: int) -> None:
        sighting = follower.follow(image, self.expected(time), self.person, effort)
        self.lost = not succeeded(sighting, image, pixel_aspect)
        if not self.lost:
            seconds, centre = time - self.seen, _centre(sighting.shape)
            self._velocity, self._centre = (centre - self._centre) / seconds, centre
            self.sighting, self.seen, self.steady = sighting, time, self._smoother(sighting.shape, seconds)

    def likeness(self, sighting: Sighting) -> float:
        return 1.0 if self.person is None or sighting.look is None else self.person.likeness(sighting.look)

    def familiarity(self) -> float:
        """How like its person the face that it is now on is."""
        look = self.sighting.look
        return self.sighting.confidence if self.person is None or look is None else cosine(look, self.person.signature)

    def owns(self, sighting: Sighting, time: float, crowded: bool) -> bool | None:
        """Whether a face found while this track is lost is its own; None while it is too soon to say.

        A `crowded` face touches another, which may still cover part of it.
        """
        last, likeness, gap = self.sighting.shape, self.likeness(sighting), time - self.seen
        away = distance(last, sighting.shape) / size(last)
        if away > 1 + 4 * gap * (self.person is not None) or not 0.5 < abs(similarity(last, sighting.shape)[0]) < 2:
            return False
        # A young track that ended on a doubtful fit, such as a profile, has not learned what its person looks like.
        unacquainted = self.seen - self._born < _YOUNG and self.sighting.confidence < _CLEAR
        if likeness >= _SAME_PERSON or (unacquainted and gap < _DOUBT and away < 0.5):
            return True
        since = doubt.since if (doubt := self.doubt(time)) else time
        self._doubt = _Doubt(since, time, sighting.shape)
        # A face that was hidden has had time to turn; one that changed in plain view is somebody else's.
        was_hidden = since - self.seen > _COAST
        maybe_covered = crowded or (was_hidden and sighting.confidence < _UNCOVERED)
        if time - since < (_LONG_DOUBT if crowded else _DOUBT) and (maybe_covered or likeness >= _STRANGER):
            return None
        return was_hidden and likeness >= _LIKELY


def _centre(shape: Shape) -> complex:
    left, top, right, bottom = bounds(shape)
    return complex(left + right, top + bottom) / 2
