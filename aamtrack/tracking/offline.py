"""Tracking a recording. Frames are held back for a while, so that a face found late is traced to where it appeared."""

import math
from collections import deque
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from aamtrack.results import Frame, Picture
from aamtrack.tracking.cast import SEARCH, Cast
from aamtrack.tracking.schedule import QUICK
from aamtrack.tracking.track import Track, overlap
from aamtrack.tracking.tracker import Tracker

_WAIT = 1.8  # seconds between scans while somebody is in view
_FEWEST_HELD, _USUAL_HELD, _MOST_HELD = 24, 50, 240  # frames
_USUAL_PIXELS, _MOST_PIXELS = 46e6, 200e6  # in all the frames held


def _depth(pixels: int) -> int:
    """How many frames of this size are held."""
    frames = min(max(_USUAL_PIXELS / pixels, _USUAL_HELD), _MOST_PIXELS / pixels)
    return int(min(max(frames, _FEWEST_HELD), _MOST_HELD))


class _Held(NamedTuple):
    frame: Frame
    time: float
    shot: int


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
        self._tracker, self._cast = tracker, tracker.cast
        self._held: deque[_Held] = deque()

    def add(self, picture: Picture) -> Iterator[Frame]:
        tracker, cast, image = self._tracker, self._cast, picture.grey
        time, shot = tracker.place(image, picture.timestamp)
        if shot != cast.shot:
            self._last_look()
        tracker.advance(image, time, shot)
        depth = _depth(image.size)
        # Twice within the frames held, so that a face which one scan misses loses none of its frames.
        span = time - self._held[-(depth // 2)].time if len(self._held) >= depth // 2 else math.inf
        tracker.scan(image, min(_WAIT if cast.present else QUICK, span))
        self._held.append(_Held(Frame(picture, []), time, shot))
        self._record()
        seeking = (cast.is_face and not cast.full) or cast.missing(time, SEARCH)
        while len(self._held) > (depth if seeking else 1):
            yield self._held.popleft().frame

    def finish(self) -> Iterator[Frame]:
        self._last_look()
        while self._held:
            yield self._held.popleft().frame

    def _last_look(self) -> None:
        """Scan the last frame of a shot, for whoever came since the scan before."""
        if self._held:
            self._tracker.hurry()
            self._tracker.scan(self._held[-1].frame.picture.grey)
            self._record()

    def _record(self) -> None:
        frame, present = self._held[-1].frame, self._cast.present
        known = {face.id for face in frame.faces}
        frame.faces = [self._tracker.face(track) for track in present]
        for track in present:
            if track.resumed == track.seen and track.id not in known:
                self._reach_back(track)

    def _reach_back(self, track: Track) -> None:
        """Follow a face that has just been found backward, to where it appeared or was last seen."""
        tracker, cast = self._tracker, self._cast
        past = Cast(cast.follower, cast.is_face, 1, cast.pixel_aspect)
        twin = past.add(track.sighting, 0.0)
        twin.id = track.id
        for frame, time, shot in list(self._held)[-2::-1]:
            if shot != track.shot or len(frame.faces) == cast.most or any(face.id == track.id for face in frame.faces):
                return
            past.follow(frame.picture.grey, track.seen - time, tracker.effort)
            if twin.lost:
                if not past.missing(track.seen - time, SEARCH):
                    return
                continue
            face = tracker.face(twin)
            if any(overlap(face.landmarks, other.landmarks) for other in frame.faces):
                return
            frame.faces = sorted([*frame.faces, face], key=lambda face: face.id)
