"""Who is in the picture: the tracks, and the rules that keep one id to one person."""

from collections.abc import Iterable
from itertools import combinations

import numpy as np

from aamtrack.arrays import Image, Shape
from aamtrack.geometry.shape import size
from aamtrack.kernels.geometry import distance, transform
from aamtrack.tracking.followers import Follower, Sighting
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


class Cast:
    def __init__(self, follower: Follower, is_face: bool, most: int | None, pixel_aspect: float) -> None:
        self.follower, self.is_face, self.most, self.pixel_aspect = follower, is_face, most, pixel_aspect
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
        """The lost tracks that may still come back. Only a face has a detector to replace it, so only it expires."""
        lost = [track for track in self.tracks if track.lost]
        return [
            t for t in lost if not self.is_face or (t.shot == self.shot and (time - t.seen <= within or t.doubt(time)))
        ]

    def lose_all(self) -> None:
        for track in self.tracks:
            track.lost = True

    def follow(self, image: Image, time: float, effort: int) -> None:
        """Follow every track into a new frame."""
        self._frames += 1
        for track in self.present:
            track.follow(self.follower, image, time, self.pixel_aspect, effort)
        if len(self.tracks) != 1 or self.tracks[0].lost:
            self._separate()
            for track in self.missing(time, SEARCH):
                self._seek(track, image, time)
            self.tracks = [t for t in self.tracks if not (self.is_face and t.lost and time - t.seen > _PATIENCE)]

    def admit(self, image: Image, time: float, starts: Iterable[Shape]) -> None:
        """Fit from each start that is on no tracked face. A face found there resumes its track, or gets a new one."""
        for start in starts:
            if not self._taken(start):
                sighting = self.follower.find(image, start)
                if self._usable(sighting, image, _CONVINCED) and not self._resume(sighting, time):
                    self.add(sighting, time)
            if self.full:
                return

    def add(self, sighting: Sighting, time: float) -> Track:
        self.tracks.append(Track(self._next_id, self.follower, sighting, time, self.shot, self.is_face))
        self._next_id += 1
        return self.tracks[-1]

    def begin(self, image: Image, time: float, start: Shape) -> None:
        """Start a track where the user says. If the fit fails there, an object is sought round that place."""
        sighting = self.follower.find(image, start)
        if succeeded(sighting, image, self.pixel_aspect):
            self.add(sighting, time)
        elif not self.is_face:
            self.add(Sighting(start, 0.0), time).lost = True

    def _seek(self, track: Track, image: Image, time: float) -> None:
        if not track.lost:
            return
        start = track.expected(time)
        if not self.is_face:
            start = transform(start, 1 + 0j, complex(size(start) * _RING[self._frames % len(_RING)]))
        if not self._taken(start):
            sighting = self.follower.find(image, start)
            if self._usable(sighting, image, _CONVINCED * (self.is_face and time - track.seen > 0.2)):
                self._resume(sighting, time)

    def _usable(self, sighting: Sighting, image: Image, least: float) -> bool:
        good = sighting.confidence >= least and succeeded(sighting, image, self.pixel_aspect)
        return good and not self._taken(sighting.shape)

    def _resume(self, sighting: Sighting, time: float) -> bool:
        """Give a face to the lost track that owns it, and say whether one does or yet may."""
        if not self.is_face and (lost := self.missing(time)):
            min(lost, key=lambda track: distance(track.sighting.shape, sighting.shape)).resume(sighting, time)
            return True
        crowded = any(overlap(sighting.shape, track.sighting.shape, _TOUCHING) for track in self.present)
        claims = {track: track.owns(sighting, time, crowded) for track in self.missing(time)}
        if owners := [track for track, claim in claims.items() if claim]:
            max(owners, key=lambda track: track.likeness(sighting)).resume(sighting, time)
            for newcomer in self.present[self.most :] if self.most else ():
                newcomer.lost = True
        return any(claim is not False for claim in claims.values())

    def _taken(self, shape: Shape) -> bool:
        return any(overlap(shape, track.sighting.shape) for track in self.present)

    def _separate(self) -> None:
        """Of two tracks on one face, the one that it looks like keeps it."""
        for a, b in combinations(self.present, 2):
            if not (a.lost or b.lost) and overlap(a.sighting.shape, b.sighting.shape):
                min(b, a, key=Track.familiarity).lost = True
