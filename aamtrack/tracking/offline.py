"""Tracking a recording.

Frames are held back for a while, so that a face found late is traced to where it appeared, and so that later frames can
say whose it is.
"""

import math
from collections import deque
from collections.abc import Iterable, Iterator
from functools import partial
from itertools import takewhile
from typing import NamedTuple

from aamtrack.results import Frame, Picture
from aamtrack.tracking.tracker import Tracker, TrackPoint

_FEWEST_HELD, _USUAL_HELD, _MOST_HELD = 24, 50, 240  # frames
_USUAL_PIXELS, _MOST_PIXELS = 46e6, 200e6  # in all the frames held


def _depth(pixels: int) -> int:
    """How many frames of this size are held."""
    frames = min(max(_USUAL_PIXELS / pixels, _USUAL_HELD), _MOST_PIXELS / pixels)
    return int(min(max(frames, _FEWEST_HELD), _MOST_HELD))


class _Held(NamedTuple):
    picture: Picture
    clock: float
    points: list[TrackPoint]


def track_pictures(pictures: Iterable[Picture], tracker: Tracker) -> Iterator[Frame]:
    """The same pictures always give the same frames. If they end in an error, those before it still come out."""
    run = _Run(tracker)
    source = iter(pictures)
    while True:
        try:
            picture = next(source)
        except StopIteration:
            break
        except (Exception, KeyboardInterrupt):
            yield from run.finish()
            raise
        yield from run.add(picture)
    yield from run.finish()


class _Run:
    def __init__(self, tracker: Tracker) -> None:
        self._tracker, tracker.manager.identifier.patient = tracker, True
        self._held: deque[_Held] = deque()

    def add(self, picture: Picture) -> Iterator[Frame]:
        tracker, held, depth = self._tracker, self._held, _depth(picture.grey.size)
        # Twice within the frames held, so that a face which one scan misses loses none of its frames.
        span = held[-1].clock - held[-1 - depth // 2].clock if len(held) > depth // 2 else math.inf
        tracker.scans.interval = span
        points = tracker.observe(picture.grey, picture.timestamp)
        known = held[-1].points if held else points
        held.append(_Held(picture, tracker.clock, points))
        self._reach_back(known)
        while len(held) > depth or (len(held) > 1 and not tracker.is_seeking and _is_settled(held[0])):
            yield self._release()

    def finish(self) -> Iterator[Frame]:
        if self._held:  # scan the last frame, for whoever came since the scan before
            last = self._held.pop()
            self._held.append(last._replace(points=self._tracker.rescan(last.picture.grey)))
            self._reach_back(last.points)
        while self._held:
            yield self._release()

    def _release(self) -> Frame:
        picture, _, points = self._held.popleft()
        return Frame(picture, self._tracker.faces(points))

    def _reach_back(self, known: list[TrackPoint]) -> None:
        """Follow the last frame's tracks that are not `known` backward, to where they appeared or were last seen."""
        tracks = [point.track for point in known]
        for new in self._held[-1].points:
            if new.track not in tracks:
                gap = takewhile(partial(self._has_room, new), list(self._held)[-2::-1])
                self._tracker.trace_back(new.track, ((picture.grey, clock, points) for picture, clock, points in gap))

    def _has_room(self, new: TrackPoint, held: _Held) -> bool:
        person = new.tracklet.person
        return len(held.points) != self._tracker.max_faces and not any(
            point.track is new.track or (person is not None and point.tracklet.person is person)
            for point in held.points
        )


def _is_settled(held: _Held) -> bool:
    return all(point.tracklet.person is not None for point in held.points)
