"""What the measures remember of one person.

Nothing is computed here until a measure is read, and nothing that is kept depends on what was read: the memory only
collects snapshots, by their timestamps, and gives each face an immutable view of those before it.
"""

from functools import cached_property
from typing import NamedTuple

from aamtrack.arrays import Floats
from aamtrack.measures.expression import features, own_rest, rest_evidence
from aamtrack.measures.pose import identity_evidence, own_identity
from aamtrack.measures.snapshot import Snapshot
from aamtrack.measures.visibility import in_frame, parts_in_view, visibility
from aamtrack.model.aam import Model
from aamtrack.model.head import HeadFit, HeadModel

_RECENT = 4  # frames that the filters look back on
_MOST_KEYFRAMES = 32
_SLOWING = (4, 10)  # keyframes after which the interval doubles, as it does whenever they are thinned
_FIRST_INTERVAL, _LONGEST_INTERVAL = 0.25, 4.0  # seconds between keyframes


class Keyframe:
    """A snapshot, and what it alone says of the person."""

    def __init__(self, head: HeadModel, seen: Snapshot) -> None:
        self._head, self._seen = head, seen

    @cached_property
    def _fit(self) -> HeadFit:
        return self._head.fit(self._seen.landmarks, self._seen.intrinsics, in_frame(self._seen))

    @cached_property
    def identity_evidence(self) -> Floats:
        return identity_evidence(self._fit.identity, self._fit.precision)

    @cached_property
    def rest_evidence(self) -> Floats:
        seen, fit = self._seen, self._fit
        shown = parts_in_view(visibility(seen, in_frame(seen), fit.yaw))
        return rest_evidence(features(seen.blendshapes[:-1], fit.frontal), shown, fit.yaw)


class Traits:
    """What some keyframes together say of the person."""

    def __init__(self, keyframes: tuple[Keyframe, ...]) -> None:
        self.keyframes = keyframes

    @cached_property
    def identity(self) -> Floats:
        return own_identity([keyframe.identity_evidence for keyframe in self.keyframes])

    @cached_property
    def rest(self) -> Floats:
        return own_rest([keyframe.rest_evidence for keyframe in self.keyframes])


class History(NamedTuple):
    """The memory as it stood at one frame. Estimates move evenly from `before` to `after`, so that nothing jumps."""

    recent: tuple[Snapshot, ...]  # this frame's, then earlier ones
    before: Traits
    after: Traits
    progress: float

    @property
    def identity(self) -> Floats:
        before = self.before.identity
        return before + self.progress * (self.after.identity - before)

    @property
    def rest(self) -> Floats:
        before = self.before.rest
        return before + self.progress * (self.after.rest - before)


class Memory:
    """Give one to each Face of a person, in the order of their frames."""

    def __init__(self, model: Model) -> None:
        self._head = model.head
        self._history: History | None = None
        self._interval, self._latest = _FIRST_INTERVAL, 0.0

    def add(self, seen: Snapshot) -> History | None:
        """Take in the next frame. None for a model that has no head, and so nothing to remember."""
        if self._head is None:
            return None
        if self._history is None:
            before = after = Traits((Keyframe(self._head, seen),))
            recent: tuple[Snapshot, ...] = ()
            self._latest = seen.timestamp
        else:
            recent, before, after, _ = self._history
            recent = recent[1:] if recent[0].timestamp == seen.timestamp else recent[:_RECENT]
            if abs(seen.timestamp - self._latest) >= self._interval:
                before, after = after, Traits((*self._thinned(after.keyframes), Keyframe(self._head, seen)))
                self._latest = seen.timestamp
        self._history = History((seen, *recent), before, after, abs(seen.timestamp - self._latest) / self._interval)
        return self._history

    def _thinned(self, keyframes: tuple[Keyframe, ...]) -> tuple[Keyframe, ...]:
        """Make room for one more. Keyframes spread over the whole track, and later over its last two minutes."""
        if len(keyframes) in _SLOWING:
            self._interval *= 2
        if len(keyframes) < _MOST_KEYFRAMES:
            return keyframes
        if self._interval >= _LONGEST_INTERVAL:
            return keyframes[1:]
        self._interval *= 2
        return keyframes[::2]
