"""Times within a recording, in seconds from its first frame."""

import math
from pathlib import Path

from aamtrack.errors import AamtrackError

SLACK = 1e-6  # a timestamp copied from the CSV, which rounds it, names that same frame
_RESTART_SECONDS = 0.25  # a longer step back means that the stream's clock started again


def check_range(start: float, end: float | None) -> None:
    if not 0 <= start < math.inf:
        raise AamtrackError(f"the start must be 0 seconds or later, not {start:g}")
    if end is not None and not end > start:
        raise AamtrackError(f"the end ({end:g} s) must come after the start ({start:g} s)")


def within(timestamp: float, start: float, end: float | None) -> bool:
    """The start is included and the end is not, so that adjoining ranges share no frame."""
    return start <= timestamp + SLACK and (end is None or timestamp + SLACK < end)


def no_frames_between(path: str | Path, start: float, end: float | None, last: float) -> AamtrackError:
    if last < start:
        return AamtrackError(f"{path}: the start ({start:g} s) is after the last frame ({last:.3f} s)")
    return AamtrackError(f"{path}: there is no frame between {start:g} s and {end:g} s")


class Clock:
    """Turns a stream's presentation times into seconds from its first frame, always increasing.

    A frame with no time, or one before its predecessor's (as where recordings were joined), follows on directly.
    """

    def __init__(self, tick: float, frame_seconds: float) -> None:
        self._tick = tick
        self._default_duration = frame_seconds
        self._origin: int | None = None  # the presentation time that is shown at `_offset`
        self._offset = 0.0
        self.latest = -math.inf
        self._next = 0.0

    def peek(self, pts: int) -> float:
        return self._offset + (pts - (pts if self._origin is None else self._origin)) * self._tick

    def stamp(self, pts: int | None, duration: int | None) -> float:
        if pts is None:
            seconds = self._next
        elif self._origin is None or (seconds := self.peek(pts)) < self.latest - _RESTART_SECONDS:
            self._origin, self._offset = pts, self._next
            seconds = self._next
        elif seconds <= self.latest:  # a repeated or slightly late stamp must not shift the frames after it
            seconds = self.latest + 1e-4
        self.latest = seconds
        self._next = seconds + (duration * self._tick if duration and duration > 0 else self._default_duration)
        return seconds
