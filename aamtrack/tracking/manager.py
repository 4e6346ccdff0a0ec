"""The tracks, and the rules that keep one id to one person."""

from collections.abc import Iterable
from itertools import combinations

import numpy as np

from aamtrack.arrays import Image, Shape
from aamtrack.fitting.driver import Driver, Observation
from aamtrack.geometry.shape import size
from aamtrack.kernels.geometry import distance, transform
from aamtrack.stages.protocol import Effort, FitState
from aamtrack.tracking.association import Claim, claim, familiarity, resemblance
from aamtrack.tracking.track import Track, overlap, succeeded

SEARCH = 1.3  # seconds for which a lost face is sought round its last place
_PATIENCE = 3.0  # seconds for which its id waits for it
_TOUCHING = 1.2  # in face sizes
_CONVINCED = 0.8  # the confidence that starts a track, or resumes one long lost
# Where a lost object is sought, one place a frame, in its sizes from the last.
_RING = [
    0j,
    *(radius * np.exp(2j * np.pi * (i / count)) for radius, count in ((0.15, 6), (0.3, 12)) for i in range(count)),
]


class TrackManager:
    def __init__(self, driver: Driver, most: int | None, pixel_aspect: float) -> None:
        self.driver, self.most, self.pixel_aspect, self.effort = driver, most, pixel_aspect, Effort.FULL
        self._is_face = driver.model.is_face
        self.tracks: list[Track] = []  # by id; lost ones too
        self.shot = 0
        self._next_id = self._frames = 0

    @property
    def present(self) -> list[Track]:
        return [track for track in self.tracks if not track.lost]

    @property
    def full(self) -> bool:
        return self.most is not None and len(self.present) >= self.most

    def missing(self, time: float, within: float = _PATIENCE) -> list[Track]:
        """The lost tracks that may still come back. Only a face's expires."""
        lost = [track for track in self.tracks if track.lost]
        return [
            t
            for t in lost
            if not self._is_face or (t.shot == self.shot and (time - t.seen <= within or t.candidate(time)))
        ]

    def lose_all(self) -> None:
        for track in self.tracks:
            track.lost = True

    def follow(self, image: Image, time: float) -> None:
        """Follow every track into a new frame."""
        self._frames += 1
        for track in self.present:
            track.follow(self.driver, image, time, self.pixel_aspect, self.effort)
        if len(self.tracks) != 1 or self.tracks[0].lost:
            self._separate()
            for track in self.missing(time, SEARCH):
                self._seek(track, image, time)
            self.tracks = [t for t in self.tracks if not (self._is_face and t.lost and time - t.seen > _PATIENCE)]

    def admit(self, image: Image, time: float, starts: Iterable[Shape]) -> None:
        """Fit from each start that is on no tracked face. A face found there resumes its track, or gets a new one."""
        for start in () if self.full else starts:
            if not self._taken(start):
                observation = self._find(image, start)
                if self._usable(observation, image, _CONVINCED) and not self._resume(observation, time):
                    self.add(observation, time)
            if self.full:
                return

    def add(self, observation: Observation, time: float) -> Track:
        self.tracks.append(Track(self._next_id, self.driver.model, observation, time, self.shot))
        self._next_id += 1
        return self.tracks[-1]

    def begin(self, image: Image, time: float, start: Shape) -> None:
        """Start a track where the user says. If the fit fails there, an object is sought round that place."""
        observation = self._find(image, start)
        if succeeded(observation, image, self.pixel_aspect):
            self.add(observation, time)
        elif not self._is_face:
            self.add(Observation(start, 0.0), time).lost = True

    def _seek(self, track: Track, image: Image, time: float) -> None:
        if not track.lost:
            return
        start = track.expected(time)
        if not self._is_face:
            start = transform(start, 1 + 0j, complex(size(start) * _RING[self._frames % len(_RING)]))
        if not self._taken(start):
            observation = self._find(image, start)
            if self._usable(observation, image, _CONVINCED * (self._is_face and time - track.seen > 0.2)):
                self._resume(observation, time)

    def _usable(self, observation: Observation, image: Image, least: float) -> bool:
        good = observation.confidence >= least and succeeded(observation, image, self.pixel_aspect)
        return good and not self._taken(observation.shape)

    def _resume(self, observation: Observation, time: float) -> bool:
        """Give a face to the lost track that owns it, and say whether one does or yet may."""
        missing, shape = self.missing(time), observation.shape
        if missing and not self._is_face:
            min(missing, key=lambda track: distance(track.observation.shape, shape)).resume(observation, time)
            return True
        crowded = any(overlap(shape, track.observation.shape, _TOUCHING) for track in self.present)
        claims = {track: claim(track, observation, time, crowded) for track in missing}
        for track in missing:
            if claims[track] in (Claim.OTHER, Claim.UNDECIDED):
                track.note_candidate(shape, time)
        if owners := [track for track in missing if claims[track] is Claim.OWN]:
            max(owners, key=lambda track: resemblance(track, observation)).resume(observation, time)
            for newcomer in self.present[self.most :] if self.most else ():
                newcomer.lost = True
        return bool(owners) or Claim.UNDECIDED in claims.values()

    def _find(self, image: Image, start: Shape) -> Observation:
        return self.driver.run(self.driver.schedules.first, image, start, FitState(), self.pixel_aspect)

    def _taken(self, shape: Shape) -> bool:
        return any(overlap(shape, track.observation.shape) for track in self.present)

    def _separate(self) -> None:
        """Of two tracks on one face, the one that it resembles keeps it."""
        for a, b in combinations(self.present, 2):
            if not (a.lost or b.lost) and overlap(a.observation.shape, b.observation.shape):
                min(b, a, key=familiarity).lost = True
