"""The tracks, and the rules that start, resume and end them."""

from collections.abc import Iterable
from itertools import combinations

import numpy as np

from aamtrack.arrays import Image, Shape
from aamtrack.fitting.driver import Driver, Observation
from aamtrack.geometry.shape import size
from aamtrack.kernels.geometry import distance, transform
from aamtrack.stages.protocol import Effort, FitState
from aamtrack.tracking.identity import Identifier
from aamtrack.tracking.track import Track, overlap, succeeded

_SEARCH = 1.3  # seconds for which a lost face is sought round its last place
_GLANCE, _SEEK_EVERY = 0.2, 5  # after so many seconds, it is sought only in one frame of so many
_NEAR = 0.5  # in face sizes: a face found this near a lost one resumes its track
_CONVINCED = 0.8  # the confidence that starts a track, or resumes one long lost
_CERTAIN = 0.99  # the same for a new face that a network rates: a detector tries many things that only look like one
# Where a lost object is sought, one place a frame, in its sizes from the last.
_RING = [
    0j,
    *(radius * np.exp(2j * np.pi * (i / count)) for radius, count in ((0.15, 6), (0.3, 12)) for i in range(count)),
]


class TrackManager:
    def __init__(self, driver: Driver, most: int | None, pixel_aspect: float) -> None:
        self.driver, self.most, self.pixel_aspect, self.effort = driver, most, pixel_aspect, Effort.FULL
        self._is_face = driver.model.is_face
        self._least_new = _CERTAIN if driver.model.cascade else _CONVINCED
        self.identifier = Identifier(driver.model, pixel_aspect)
        self.tracks: list[Track] = []  # oldest first; lost ones too
        self._frames = 0

    @property
    def present(self) -> list[Track]:
        return [track for track in self.tracks if not track.lost]

    @property
    def full(self) -> bool:
        return self.most is not None and len(self.present) >= self.most

    @property
    def missing(self) -> list[Track]:
        """The lost tracks that may still be resumed. Only a face's expires: its person lives on in the gallery."""
        return [track for track in self.tracks if track.lost]

    def sought(self, time: float) -> list[Track]:
        """The tracks that have just been lost."""
        return [track for track in self.missing if time - track.seen <= _SEARCH]

    def lose_all(self) -> None:
        for track in self.tracks:
            track.lost = True

    def follow(self, image: Image, time: float) -> None:
        """Follow every track into a new frame."""
        self._frames += 1
        for track in (present := self.present):
            track.follow(self.driver, image, time, self.pixel_aspect, self.effort)
        if len(self.tracks) != 1 or self.tracks[0].lost:
            self._separate(image)
            if self._is_face:
                self.tracks = [track for track in self.tracks if not (track.lost and _is_over(track, time))]
            for track in self.missing:
                self._seek(track, image, time)
            present = self.present
        for track in present:
            self.identifier.check(track, present, image, time)

    def admit(self, image: Image, time: float, starts: Iterable[Shape]) -> None:
        """Fit from each start that is on no tracked face. A face found there resumes its track, or gets a new one."""
        for start in () if self.full else starts:
            if not self._taken(start):
                observation = self._find(image, start)
                if self._usable(observation, image, _CONVINCED):
                    track = self._resume(observation, time)
                    if track or observation.confidence >= self._least_new:
                        self.identifier.check(track or self.add(observation, time), self.present, image, time)
            if self.full:
                return

    def add(self, observation: Observation, time: float) -> Track:
        self.tracks.append(Track(self.driver.model.scheme, observation, time))
        return self.tracks[-1]

    def begin(self, image: Image, time: float, start: Shape) -> None:
        """Start a track where the user says. If the fit fails there, an object is sought round that place."""
        observation = self._find(image, start)
        if succeeded(observation, image, self.pixel_aspect):
            self.identifier.check(self.add(observation, time), (), image, time)
        elif not self._is_face:
            self.add(Observation(start, 0.0), time).lost = True

    def _seek(self, track: Track, image: Image, time: float) -> None:
        is_long_lost = self._is_face and time - track.seen > _GLANCE
        if not track.lost or (is_long_lost and self._frames % _SEEK_EVERY):
            return
        start = track.expected(time)
        if not self._is_face:
            start = transform(start, 1 + 0j, complex(size(start) * _RING[self._frames % len(_RING)]))
        if not self._taken(start):
            observation = self._find(image, start)
            least = _CONVINCED * is_long_lost
            if self._usable(observation, image, least) and self.identifier.is_plausible(track, observation, image):
                self._resume(observation, time)

    def _usable(self, observation: Observation, image: Image, least: float) -> bool:
        good = observation.confidence >= least and succeeded(observation, image, self.pixel_aspect)
        return good and not self._taken(observation.shape)

    def _resume(self, observation: Observation, time: float) -> Track | None:
        """Give a fit to the nearest lost track. The identifier then says whether it shows the same person."""
        shape = observation.shape
        track = min(self.missing, key=lambda track: distance(track.expected(time), shape), default=None)
        if track is None or (self._is_face and not overlap(track.expected(time), shape, _NEAR)):
            return None
        track.resume(observation, time)
        for newcomer in self.present[self.most :] if self.most else ():
            newcomer.lost = True
        return track

    def _find(self, image: Image, start: Shape) -> Observation:
        return self.driver.run(self.driver.schedules.first, image, start, FitState(), self.pixel_aspect)

    def _taken(self, shape: Shape) -> bool:
        return any(overlap(shape, track.observation.shape) for track in self.present)

    def _separate(self, image: Image) -> None:
        """Of two tracks on one face, the one that it resembles keeps it."""
        for a, b in combinations(self.present, 2):
            if not (a.lost or b.lost) and overlap(a.observation.shape, b.observation.shape):
                min(b, a, key=lambda track: self.identifier.familiarity(track, track.observation, image)).lost = True


def _is_over(track: Track, time: float) -> bool:
    """Whether a lost face has been gone too long, or has been found elsewhere."""
    person = track.tracklet.person
    return time - track.seen > _SEARCH or (person is not None and person.tracklets[-1].start > track.seen)
