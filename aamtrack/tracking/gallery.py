"""The people seen so far, and which of them a tracklet shows. It lives in memory only."""

import math
from collections import OrderedDict, deque

import numpy as np

from aamtrack.arrays import Floats, Shape
from aamtrack.geometry.shape import size
from aamtrack.kernels.geometry import distance
from aamtrack.measures import Memory
from aamtrack.model.aam import Model
from aamtrack.tracking.descriptors import POSES, Means, Sample

CAPACITY = 2000  # people; a newcomer beyond that replaces whoever has been gone longest
_MEMORIES = 64  # absent people whose measures' memory is kept
_TRACKLETS = 256  # kept for each person: more than a file's held frames can hold

# The similarity that a tracklet needs to be a known person's.
_MATCH = 0.7  # with no other evidence
_PER_PERSON = 0.012  # more for each factor of e in the number of people, since chance matches grow with it
_PER_POSE = 0.15  # more for each unit of turn or cover, which make strangers alike
_NEARBY, _FOLLOWED = 0.08, 0.09  # less if it starts where and when the person was lost, or was followed from them
# With such continuity it needs less again: for each unit from the person's nearest known pose, for each unit of turn or
# cover, and at most.
_NEW_POSE, _OBSCURED, _MOST_FOR_POSE = 0.6, 1.1, 0.4
_HALF_TURN = 0.25  # about 35 degrees; a lesser turn does not count
_PASSING, _LEAST_EVIDENCE = 0.25, 2.5  # less if a followed face came to match again, or was doubted on fewer samples
_FAINT, _GLIMPSE = 0.3, 0.4  # or was seen with less weight and for fewer seconds, as it went behind another face

_COMPARABLE = 0.15  # a distance between poses
_FADING = 5.0  # seconds in which a place loses most of its worth
_REACH, _SPEED = 0.2, 2.0  # how far a lost face may have gone, in its sizes: at once, and in each second


class Tracklet:
    """A stretch of one track that shows one person, who may not be known yet."""

    def __init__(self, shape: Shape, time: float, follows: "Person | None" = None) -> None:
        """`follows` is the person whom the track showed up to here, if it has gone on without a break."""
        self.start = self.end = time
        self.first = self.last = shape
        self.follows, self.returned = follows, False
        self.person: Person | None = None
        self.means, self.evidence = Means(), 0.0  # until the person is known

    @property
    def presumed(self) -> "Person | None":
        """Whose id it has meanwhile, where ids cannot wait."""
        return self.person or (self.follows if self.follows and self.follows.is_free(self) else None)


class Person:
    def __init__(self, id: int, slot: int) -> None:
        self.id, self.slot, self.means = id, slot, Means()
        self.tracklets: deque[Tracklet] = deque(maxlen=_TRACKLETS)
        self.memory: Memory | None = None
        self.seen = -math.inf  # when the memory was last used

    def is_free(self, tracklet: Tracklet) -> bool:
        """Whether nobody else was taken for this person during the tracklet."""
        return not any(own.start <= tracklet.end and tracklet.start <= own.end for own in reversed(self.tracklets))


class Gallery:
    def __init__(self, model: Model) -> None:
        self._model, self._next_id = model, 0
        self._slots: list[Person] = []
        self._vectors: Floats | None = None  # a row for each slot
        self._changed: set[Person] = set()  # whose means are newer than `_vectors`
        self._remembered: OrderedDict[Person, None] = OrderedDict()

    def __len__(self) -> int:
        return len(self._slots)

    def has_candidates(self, tracklet: Tracklet) -> bool:
        return any(person.is_free(tracklet) for person in self._slots)

    def best(self, tracklet: Tracklet) -> tuple[Person | None, float]:
        """The person whom a tracklet most probably shows, and by how much the similarity exceeds what is needed."""
        means = tracklet.means.samples
        if not means or (known := self._known()) is None:
            return None, -math.inf
        vectors, weights = tracklet.means.vectors, np.array([mean.weight for mean in means])
        similarities = (known.reshape(-1, vectors.shape[1]) @ vectors.T).reshape(len(self), POSES, -1).max(axis=1)
        needed = _MATCH + _PER_PERSON * math.log(len(self))
        margins = {}
        for person in [*(self._slots[slot] for slot in np.argsort(-similarities.max(axis=1))[:16]), tracklet.follows]:
            if person is not None and self._holds(person) and person.is_free(tracklet):
                # The poses in which the person is known count for most.
                novelty = np.array([min(person.means.distances(mean.pose)) for mean in means])
                shares = weights / (1 + (novelty / _COMPARABLE) ** 4)
                shares /= shares.sum()
                turn, _, cover = shares @ np.array([mean.pose for mean in means])
                relief = min(
                    _NEW_POSE * shares @ novelty + _OBSCURED * (max(turn - _HALF_TURN, 0) + cover), _MOST_FOR_POSE
                )
                if person is tracklet.follows:
                    is_passing = tracklet.returned or tracklet.evidence < _LEAST_EVIDENCE
                    nearness, relief = 1.0, relief + _FOLLOWED + _PASSING * is_passing
                else:
                    nearness, relief = _nearness(person, tracklet), relief + _NEARBY
                doubt = (1 - nearness) * _PER_POSE * (turn + cover)
                margins[person] = float(similarities[person.slot] @ shares - needed - doubt + nearness * relief)
        return max(margins.items(), key=lambda item: item[1], default=(None, -math.inf))

    def settle(self, tracklet: Tracklet) -> Person:
        """Give a tracklet its person: a known one only if that is sure."""
        person, margin = self.best(tracklet)
        if person and tracklet.evidence < _FAINT and tracklet.end - tracklet.start < _GLIMPSE:
            margin += _PASSING * _nearness(person, tracklet)
        if person is None or margin < 0:
            person = self._new_person()
        person.tracklets.append(tracklet)
        self.learn(person, *tracklet.means.samples)
        tracklet.person, tracklet.follows, tracklet.means = person, None, Means()
        return person

    def learn(self, person: Person, *samples: Sample) -> None:
        for sample in samples:
            person.means.add(sample)
            self._changed.add(person)

    def _known(self) -> Floats | None:
        """(people, POSES, length): each one's means, then zeros."""
        for person in filter(self._holds, self._changed):
            vectors = person.means.vectors
            if self._vectors is None:
                self._vectors = np.zeros((CAPACITY, POSES, vectors.shape[1]), np.float32)
            self._vectors[person.slot] = 0
            self._vectors[person.slot, : len(vectors)] = vectors
        self._changed.clear()
        return None if self._vectors is None else self._vectors[: len(self)]

    def memory(self, person: Person, time: float) -> Memory:
        """The person's memory for the measures. Those of people long gone are let go."""
        remembered, person.seen = self._remembered, time
        remembered[person] = None
        remembered.move_to_end(person)
        if person.memory is None:
            person.memory = Memory(self._model)
            while len(remembered) > _MEMORIES and next(iter(remembered)).seen < time - 1:
                remembered.popitem(last=False)[0].memory = None
        return person.memory

    def _holds(self, person: Person) -> bool:
        return self._slots[person.slot] is person

    def _new_person(self) -> Person:
        slots, self._next_id = self._slots, self._next_id + 1
        slot = len(slots) if len(slots) < CAPACITY else min(slots, key=lambda person: person.tracklets[-1].end).slot
        slots[slot : slot + 1] = [Person(self._next_id - 1, slot)]
        return slots[slot]


def _nearness(person: Person, tracklet: Tracklet) -> float:
    """From 1 if the tracklet starts where and when the person was last seen, to 0."""
    earlier = [own for own in person.tracklets if own.end < tracklet.start]
    if not earlier:
        return 0.0
    before = max(earlier, key=lambda own: own.end)
    gap, away = tracklet.start - before.end, distance(before.last, tracklet.first) / size(before.last)
    return math.exp(-((gap / _FADING) ** 2) - (away / (_REACH + min(_SPEED * gap, 1))) ** 2)
