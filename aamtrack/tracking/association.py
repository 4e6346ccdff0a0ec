"""Whether a face that has been found is a lost track's. Nothing here changes a track."""

from enum import Enum

from aamtrack.fitting.driver import Observation
from aamtrack.geometry.shape import size
from aamtrack.kernels.geometry import distance, similarity
from aamtrack.kernels.linear import cosine
from aamtrack.tracking.track import CANDIDACY, COAST, Track

# One time in twenty, strangers in one setting reach a resemblance of 0.24, and one person a second later falls to it.
_SAME_PERSON, _LIKELY, _STRANGER = 0.33, 0.24, 0.1
_CROWDED_CANDIDACY = 0.8  # seconds
_YOUNG, _CLEAR = 0.5, 0.97  # seconds, and a confidence
_UNCOVERED = 0.998  # a confidence that partly covered faces seldom get

Claim = Enum("Claim", "TOO_FAR OTHER UNDECIDED OWN")


def resemblance(track: Track, observation: Observation) -> float:
    """From about 0 for a stranger to 1 for the same picture."""
    seen, template, recent = observation.residual, track.state.template, track.observation.residual
    own = None if template is None else template.own
    if seen is None or track.descriptor is None or recent is None:
        return 1.0
    return max(cosine(seen, track.descriptor), cosine(seen, recent if own is None else own))


def familiarity(track: Track) -> float:
    """How like its own person the face is that a track is now on."""
    seen = track.observation.residual
    return track.observation.confidence if seen is None or track.descriptor is None else cosine(seen, track.descriptor)


def claim(track: Track, observation: Observation, time: float, crowded: bool) -> Claim:
    """A `crowded` face touches another, which may still cover part of it."""
    last, alike, gap = track.observation, resemblance(track, observation), time - track.seen
    away, growth = distance(last.shape, observation.shape) / size(last.shape), similarity(last.shape, observation.shape)
    if away > 1 + 4 * gap * (track.descriptor is not None) or not 0.5 < abs(growth[0]) < 2:
        return Claim.TOO_FAR
    # A young track that ended on a doubtful fit, such as a profile, has not learned its person's appearance.
    unacquainted = track.seen - track.born < _YOUNG and last.confidence < _CLEAR
    if alike >= _SAME_PERSON or (unacquainted and gap < CANDIDACY and away < 0.5):
        return Claim.OWN
    since = candidate.since if (candidate := track.candidate(time)) else time
    # A face that was hidden has had time to turn; one that changed in plain view is somebody else's.
    was_hidden = since - track.seen > COAST
    maybe_covered = crowded or (was_hidden and observation.confidence < _UNCOVERED)
    if time - since < (_CROWDED_CANDIDACY if crowded else CANDIDACY) and (maybe_covered or alike >= _STRANGER):
        return Claim.UNDECIDED
    return Claim.OWN if was_hidden and alike >= _LIKELY else Claim.OTHER
