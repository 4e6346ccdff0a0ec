"""Tracking a recording. Frames are held back for a while, so that a face found late is traced to where it appeared."""

import math
from collections import deque
from collections.abc import Iterable, Iterator
from functools import partial
from itertools import takewhile
from typing import NamedTuple

from aamtrack.results import Face, Frame, Picture
from aamtrack.tracking.track import overlap
from aamtrack.tracking.tracker import Tracker

_FEWEST_HELD, _USUAL_HELD, _MOST_HELD = 24, 50, 240  # frames
_USUAL_PIXELS, _MOST_PIXELS = 46e6, 200e6  # in all the frames held


def _depth(pixels: int) -> int:
    """How many frames of this size are held."""
    frames = min(max(_USUAL_PIXELS / pixels, _USUAL_HELD), _MOST_PIXELS / pixels)
    return int(min(max(frames, _FEWEST_HELD), _MOST_HELD))


class _Held(NamedTuple):
    frame: Frame
    clock: float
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
        self._tracker, tracker.before_cut = tracker, self._scan_last
        self._held: deque[_Held] = deque()

    def add(self, picture: Picture) -> Iterator[Frame]:
        tracker, held, depth = self._tracker, self._held, _depth(picture.grey.size)
        # Twice within the frames held, so that a face which one scan misses loses none of its frames.
        span = held[-1].clock - held[-1 - depth // 2].clock if len(held) > depth // 2 else math.inf
        tracker.scans.interval = span
        faces = tracker.update(picture.grey, picture.timestamp)
        known = held[-1].frame.faces if held else faces
        held.append(_Held(Frame(picture, faces), tracker.clock, tracker.shot))
        self._reach_back(known)
        while len(held) > (depth if tracker.is_seeking else 1):
            yield held.popleft().frame

    def finish(self) -> Iterator[Frame]:
        self._tracker.before_cut = None
        self._scan_last()
        while self._held:
            yield self._held.popleft().frame

    def _scan_last(self) -> None:
        """Scan the last frame of a shot, for whoever came since the scan before."""
        if self._held:
            frame = self._held[-1].frame
            known, frame.faces = frame.faces, self._tracker.rescan(frame.picture.grey)
            self._reach_back(known)

    def _reach_back(self, known: list[Face]) -> None:
        """Follow the last frame's faces that are not `known` backward, to where they appeared or were last seen."""
        ids = [face.id for face in known]
        for new in self._held[-1].frame.faces:
            if new.id not in ids:
                gap = list(takewhile(partial(self._has_room, new.id), list(self._held)[-2::-1]))
                faces = self._tracker.trace_back(new.id, ((held.frame.picture.grey, held.clock) for held in gap))
                for (frame, _, _), face in zip(gap, faces, strict=False):
                    if face is not None:
                        if any(overlap(face.landmarks, other.landmarks) for other in frame.faces):
                            break
                        frame.faces = sorted([*frame.faces, face], key=lambda face: face.id)

    def _has_room(self, id: int, held: _Held) -> bool:
        faces, tracker = held.frame.faces, self._tracker
        return held.shot == tracker.shot and len(faces) != tracker.max_faces and all(face.id != id for face in faces)
