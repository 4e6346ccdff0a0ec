"""Who each track shows: when its face is described, when that is doubted, and when the doubt is settled."""

from collections.abc import Sequence

from aamtrack.arrays import Floats, Image
from aamtrack.fitting.driver import Observation
from aamtrack.kernels.linear import cosine
from aamtrack.model.aam import Model
from aamtrack.model.storage import descriptor_of
from aamtrack.tracking.descriptors import Sample, describe
from aamtrack.tracking.gallery import Gallery, Person, Tracklet
from aamtrack.tracking.track import Track, overlap

# Seconds between a track's checks. They double while it matches its person, and a change of appearance cuts them short.
_SOONEST, _LATEST = 0.09, 3.0
_CHANGED, _JUMPED = 0.6, 0.4  # the residual's cosine: with the template's at the last check, and with the one before
_BLURRING = 3.0  # face sizes a second
_HIDDEN = 0.4  # a sample of less weight neither teaches nor casts doubt
_TOUCHING, _CROWDED = 1.0, 0.03  # a face within so many sizes of another may show part of it, and weighs this much
_FAMILIAR, _STRANGE = 0.74, 0.5  # similarities: below these a person is doubted, and an open tracklet ends
_PLAUSIBLE = 0.4  # a similarity
_CLEAR, _HOPELESS = 0.08, -0.3  # margins that need no more evidence
_BRIEF, _PATIENT = (2.5, 0.8), (12.0, 2.0)  # the samples' weight, or else the seconds, after which a doubt is settled


class Identifier:
    """Without a descriptor, as for users' own objects, a track keeps one id for good."""

    def __init__(self, model: Model, pixel_aspect: float) -> None:
        self.gallery, self.descriptor, self._aspect = Gallery(model), descriptor_of(model), pixel_aspect
        self.patient = False  # whether ids can wait, as they can in a file
        self._unsettled: list[Tracklet] = []  # in the order of their starts; only while `patient`

    def check(self, track: Track, present: Sequence[Track], image: Image, time: float) -> None:
        """Extend the track's tracklet to this frame, or start another if the face may be somebody else's."""
        seen, tracklet = track.observation, track.tracklet
        if self.descriptor is None:
            if tracklet.person is None:
                self.gallery.settle(tracklet)
        else:
            is_new = seen.residual is not track.residual
            if is_new and not track.broken and _has_jumped(track):
                track.broken, track.lost = True, not self.is_plausible(track, seen, image)
                if track.lost:
                    return
            if track.broken or time >= track.checked + (
                min(2 * _SOONEST, track.wait) if is_new and _has_changed(track) else track.wait
            ):
                sample = describe(self.descriptor, image, seen, self._aspect)
                if any(overlap(seen.shape, t.observation.shape, _TOUCHING) for t in present if t is not track):
                    sample = sample._replace(weight=_CROWDED * sample.weight)
                self._examine(track, sample, time)
                own = None if track.state.template is None else track.state.template.own
                track.checked, track.broken = time, False
                track.checked_residual = seen.residual if own is None else own.copy()
        track.residual, track.tracklet.end, track.tracklet.last = seen.residual, time, seen.shape

    def familiarity(self, track: Track, seen: Observation, image: Image) -> float:
        """How like the track's own person a fit's face is."""
        means = (track.tracklet.person or track.tracklet).means
        if self.descriptor is None or not means.samples:
            return seen.confidence
        return means.similarity(describe(self.descriptor, image, seen, self._aspect))

    def is_plausible(self, track: Track, seen: Observation, image: Image) -> bool:
        """Whether a track may go on from a fit that no detector vouches for. After a cut, that can be on anything."""
        return self.familiarity(track, seen, image) >= _PLAUSIBLE

    def settle(self, tracklet: Tracklet) -> Person:
        """The tracklet's person, decided now if need be."""
        if tracklet.person is not None:
            return tracklet.person
        for earlier in self._before(tracklet):
            self.gallery.settle(earlier)
        person = self.gallery.settle(tracklet)
        self._unsettled = [other for other in self._unsettled if other.person is None]
        return person

    def _examine(self, track: Track, sample: Sample, time: float) -> None:
        tracklet, shape, is_clear = track.tracklet, track.observation.shape, sample.weight >= _HIDDEN
        person = tracklet.person
        if track.broken:
            if person or (is_clear and tracklet.evidence >= _HIDDEN and tracklet.means.similarity(sample) < _FAMILIAR):
                tracklet = Tracklet(shape, time)
        elif person and not is_clear:
            track.wait = min(track.wait, 4 * _SOONEST)
            return
        elif person and person.means.similarity(sample) >= _FAMILIAR:
            self.gallery.learn(person, sample)
            track.wait = min(2 * track.wait, _LATEST if track.observation.residual is not None else 2 * _SOONEST)
            return
        elif tracklet.follows and tracklet.follows.means.similarity(sample) >= _FAMILIAR:
            tracklet.returned = True
        elif person or (is_clear and not tracklet.follows and _contradicts(sample, tracklet)):
            tracklet = Tracklet(shape, time, self.settle(tracklet))
        if self.patient and not tracklet.evidence:
            self._unsettled.append(tracklet)
        track.tracklet, track.wait, tracklet.end = tracklet, _SOONEST, time
        tracklet.means.add(sample)
        tracklet.evidence += sample.weight
        if self._is_ripe(tracklet, sample):
            self.settle(tracklet)

    def _is_ripe(self, tracklet: Tracklet, sample: Sample) -> bool:
        """Whether to decide now who a tracklet shows."""
        evidence, seconds = _PATIENT if self.patient or tracklet.follows else _BRIEF
        if tracklet.returned or tracklet.evidence >= evidence or tracklet.end - tracklet.start >= seconds:
            return True
        if tracklet.follows or self._before(tracklet):
            return False
        margin = self.gallery.best(tracklet)[1]
        hopeless = margin < _HOPELESS and not self.patient and sample.weight > 0.9
        return margin > _CLEAR or hopeless or not self.gallery.has_candidates(tracklet)

    def _before(self, tracklet: Tracklet) -> list[Tracklet]:
        """The unsettled tracklets that may show the same person, earlier."""
        return [other for other in self._unsettled if other.person is None and other.end < tracklet.start]


def _contradicts(sample: Sample, tracklet: Tracklet) -> bool:
    means = tracklet.means
    return tracklet.evidence >= _HIDDEN and means.similarity(sample) < _STRANGE - min(means.distances(sample.pose))


def _has_jumped(track: Track) -> bool:
    """Whether a key frame is unlike the last, other than by motion blur or a turn into another view of the model."""
    is_explained = track.state.seam is not None or track.speed > _BLURRING
    return not is_explained and _cosine(track.observation.residual, track.residual) < _JUMPED


def _has_changed(track: Track) -> bool:
    return _cosine(track.observation.residual, track.checked_residual) < _CHANGED


def _cosine(a: Floats | None, b: Floats | None) -> float:
    return 0.0 if a is None or b is None or a.shape != b.shape else cosine(a, b)
