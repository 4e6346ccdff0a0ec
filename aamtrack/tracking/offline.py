"""Tracking a recording. Frames are held back for a while, so that a face found late is traced to where it appeared."""

from collections import deque
from collections.abc import Iterable, Iterator
from concurrent.futures import Future
from typing import NamedTuple

from aamtrack.detection.scans import Scan
from aamtrack.model.shape import Box
from aamtrack.results import Frame, Picture
from aamtrack.tracking.cast import SEARCH, Cast
from aamtrack.tracking.track import Track, overlap
from aamtrack.tracking.tracker import Tracker

_EVERY, _EVERY_EMPTY = 2.0, 1.0  # seconds between scans, with and without somebody in view
_FEWEST_HELD, _MOST_HELD = 24, 240  # frames
_USUAL_PIXELS, _USUAL_HELD, _MOST_PIXELS = 36e6, 44, 200e6  # in all the frames held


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
    """A picture waits in `_ahead` while the detector scans it on another thread, is tracked, then waits in `_held`."""

    def __init__(self, tracker: Tracker) -> None:
        self._tracker, self._cast = tracker, tracker.cast
        self._ahead: deque[tuple[Picture, Future[list[Box]] | None]] = deque()
        self._held: deque[_Held] = deque()
        self._scanned: tuple[int, float] | None = None  # the number and timestamp of the last picture scanned
        self._lead = self._depth = 0

    @property
    def _seeking(self) -> bool:
        return self._cast.is_face and not self._cast.full

    def add(self, picture: Picture) -> Iterator[Frame]:
        if self._scanned is None:
            self._scanned, pixels = (picture.number, picture.timestamp), picture.grey.size
            frames = min(max(_USUAL_PIXELS / pixels, _USUAL_HELD), _MOST_PIXELS / pixels)
            frames = int(min(max(frames, _FEWEST_HELD), _MOST_HELD))
            self._lead, self._depth = frames // 4, frames - frames // 4
        self._ahead.append((picture, self._scan_if_due(picture)))
        while len(self._ahead) > (self._lead if self._seeking and self._held else 0):
            self._track(*self._ahead.popleft())
        while len(self._held) > (
            self._depth if self._seeking or self._cast.missing(self._tracker.clock, SEARCH) else 1
        ):
            yield self._held.popleft().frame

    def finish(self) -> Iterator[Frame]:
        while self._ahead:
            self._track(*self._ahead.popleft())
        self._last_look()
        while self._held:
            yield self._held.popleft().frame

    def _scan_if_due(self, picture: Picture) -> Future[list[Box]] | None:
        assert self._scanned is not None
        number, timestamp = self._scanned
        wait = _EVERY if self._cast.present else _EVERY_EMPTY
        if not self._seeking or (picture.number < number + self._depth and picture.timestamp < timestamp + wait):
            return None
        self._scanned = picture.number, picture.timestamp
        return self._tracker.scan_later(picture.grey, [Scan(self._tracker.schedule.min_face)])

    def _track(self, picture: Picture, scanned: Future[list[Box]] | None) -> None:
        tracker, image = self._tracker, picture.grey
        time, shot = tracker.place(image, picture.timestamp)
        if shot != self._cast.shot:
            self._last_look()
        tracker.advance(image, time, shot)
        if scanned is not None:
            tracker.admit(image, scanned.result())
        if scans := tracker.schedule.due(image, tracker.clock, routine=False):
            tracker.scan(image, scans)
        self._held.append(_Held(Frame(picture, []), time, shot))
        self._record()

    def _last_look(self) -> None:
        """Scan the last frame of a shot, for whoever came since the scan before."""
        if self._held and self._seeking:
            tracker, image = self._tracker, self._held[-1].frame.picture.grey
            tracker.scan(image, tracker.schedule.whole(image, tracker.schedule.min_face))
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
