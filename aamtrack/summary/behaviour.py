"""Finding blinks, smiles, speech, nods and shakes in one person's measures. None stands for unknown."""

import numpy as np
from scipy.ndimage import gaussian_filter1d
from scipy.spatial.transform import Rotation

from aamtrack.arrays import Floats
from aamtrack.summary.series import Series, Span, merged, pulses

_BLINK_DEPTH, _SHUT_DEPTH = 0.2, 0.6  # of the person's open eye
_WINK = 0.35  # one lid travels less than this share of the other's way
_LONGEST_BLINK, _LONGEST_SHUT = 0.5, 3.0  # seconds
_SMILE_ON, _SMILE_OFF = 0.3, 0.2  # of the full scale, over the person's resting level
_HIGHEST_REST = 0.15  # a person who never reads lower is smiling throughout
_SHORTEST_SMILE = 0.3  # seconds
_LEAST_SYLLABLE = 0.02  # of the mouth's width
_SYLLABLE_SHARE = 0.12  # of the range of the person's mouth
_LONGEST_SYLLABLE = _LONGEST_PAUSE = 0.5  # seconds
_LEAST_SWING = 4.0  # degrees
_LONGEST_SWING = 0.6  # seconds
_SWINGS_APART = 0.4  # seconds; nearer swings are one gesture
_OVER_NOISE = 7.0  # standard deviations
_STEADYING = 0.04  # seconds
_LENS_CONE = np.radians(10)
_EYES = np.array([0.0, -35.0, 0.0])  # mm from the head's origin, in its own axes


def relative_openings(eyes: Floats) -> Floats:
    """Each eye's opening (a column) as a share of its usual one. An eye in view stands in for a hidden one."""
    shares = eyes / [max(_percentile(eye, 75), 0.1) for eye in eyes.T]
    return np.where(np.isnan(shares), shares[:, ::-1], shares)


def blinks(eyes: Series) -> list[Span] | None:
    """Both lids drop and rise again: quickly, or else all the way, which a look down does not do."""
    if not eyes.stretches:
        return None
    found = []
    for part in eyes.stretches:
        closing = -part.values.mean(axis=1)
        floor = _noise_floor(closing)
        quick = pulses(part.times, closing, max(_BLINK_DEPTH, floor), _LONGEST_BLINK)
        held = pulses(part.times, closing, max(_SHUT_DEPTH, floor), _LONGEST_SHUT)
        counted = part.within(quick)
        for span in quick + [span for span in held if not counted[part.during(span)].any()]:
            travels = np.ptp(part.values[part.during(span, 1)], axis=0)
            if travels.min() >= _WINK * travels.max():
                found.append(span)
    return found


def smiles(smile: Series) -> list[Span] | None:
    """`smile` runs from 0 to 1."""
    if not smile.seconds:
        return None
    rest = min(_percentile(smile.values, 10), _HIGHEST_REST)
    spans = merged(smile.above(rest + _SMILE_ON, rest + _SMILE_OFF), _SHORTEST_SMILE)
    return [span for span in spans if span.end - span.start >= _SHORTEST_SMILE]


def share_speaking(mouth: Series) -> float | None:
    """Speech is two or more quick openings of the mouth in a row."""
    if not mouth.stretches:
        return None
    least = max(_LEAST_SYLLABLE, _SYLLABLE_SHARE * np.ptp(np.percentile(mouth.values, [5, 95])))
    seconds = 0.0
    for part in mouth.stretches:
        height = max(least, _noise_floor(part.values) / 2)
        syllables = pulses(part.times, _steadied(part, _STEADYING / 2), height, _LONGEST_SYLLABLE)
        seconds += sum(span.end - span.start for span in merged(syllables, _LONGEST_PAUSE) if span.parts > 1)
    return seconds / mouth.watched


def share_looking_at_lens(sight: Series) -> float | None:
    """The channels are the gaze, the head's position and its angles."""
    if not sight.seconds:
        return None
    gaze, position, angles = np.split(sight.values, 3, axis=1)
    to_lens = -(position + Rotation.from_euler("XYZ", angles).apply(_EYES))
    lengths = np.linalg.norm(gaze, axis=1) * np.linalg.norm(to_lens, axis=1)
    return sight.share((gaze * to_lens).sum(axis=1) > np.cos(_LENS_CONE) * lengths)


def turning(angles: Series) -> Series:
    """The degrees turned so far about the head's own axes, so that a nod is a nod however the camera is held."""
    if len(angles.times) < 2:
        return angles
    rotations = Rotation.from_euler("XYZ", angles.values)
    steps = (rotations[:-1].inv() * rotations[1:]).as_rotvec(degrees=True)
    return Series(angles.times, angles.durations, np.cumsum(np.vstack([np.zeros(3), steps]), axis=0))


def head_speed(turns: Series) -> float | None:
    """Degrees a second."""
    paths = [np.linalg.norm(np.diff(_steadied(part, _STEADYING), axis=0), axis=1).sum() for part in turns.stretches]
    return float(sum(paths) / turns.watched) if paths else None


def nods(turns: Series) -> list[Span] | None:
    """The head swings down and back, once or more."""
    return _gestures(turns, axis=0, signs=[1])


def shakes(turns: Series) -> list[Span] | None:
    """The head swings to one side and then to the other, once or more."""
    return _gestures(turns, axis=1, signs=[1, -1])


def _gestures(turns: Series, axis: int, signs: list[int]) -> list[Span] | None:
    if not turns.stretches:
        return None
    gestures = []
    for part in turns.stretches:
        steady = _steadied(part, _STEADYING / 2)
        height = max(_LEAST_SWING, _noise_floor(part.values[:, axis]))
        swings = [span for sign in signs for span in pulses(part.times, sign * steady[:, axis], height, _LONGEST_SWING)]
        swings = [span for span in swings if np.ptp(steady[part.during(span, 1)], axis=0).argmax() == axis]
        gestures += [span for span in merged(swings, _SWINGS_APART) if span.parts >= len(signs)]
    return gestures


def _noise_floor(values: Floats) -> float:
    """A height that the series' own jitter does not reach."""
    # Fourth differences are nearly blind to smooth motion. For white noise, their lower quartile is 2.67 deviations.
    return _OVER_NOISE * _percentile(np.abs(np.diff(values, 4)), 25) / 2.67


def _steadied(even: Series, seconds: float) -> Floats:
    return gaussian_filter1d(even.values, seconds / even.durations[0], axis=0, mode="nearest")


def _percentile(values: Floats, percent: float) -> float:
    known = values[np.isfinite(values)]
    return float(np.percentile(known, percent)) if len(known) else 0.0
