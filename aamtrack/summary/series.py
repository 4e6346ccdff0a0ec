"""One person's measure over time, and the spans of time in which it does something."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np
from scipy.signal import find_peaks, peak_widths

from aamtrack.arrays import Floats

LONGEST_STEP = 0.21  # seconds; a blink, a syllable or a nod can pass unseen in a longer gap between samples
_SHORTEST_STEP = 1 / 120


class Span(NamedTuple):
    start: float
    end: float
    parts: int = 1  # the spans that were merged into it


@dataclass(frozen=True, eq=False)
class Series:
    """The samples at which a measure is known."""

    times: Floats
    durations: Floats  # how long each sample's frame is shown
    values: Floats  # (samples,) or (samples, channels)

    @classmethod
    def known(cls, times: Floats, durations: Floats, values: Floats) -> "Series":
        keep = np.isfinite(values).reshape(len(times), -1).all(axis=1)
        return cls(times[keep], durations[keep], values[keep])

    @property
    def seconds(self) -> float:
        return float(self.durations.sum())

    def share(self, chosen: Floats) -> float | None:
        """The share of the known time that the chosen samples take."""
        return float(self.durations[chosen].sum()) / self.seconds if self.seconds else None

    @cached_property
    def stretches(self) -> list["Series"]:
        """The parts with no gap over `LONGEST_STEP`, each resampled at an even rate near its own."""
        cuts = np.flatnonzero(np.diff(self.times) > LONGEST_STEP) + 1
        stretches = []
        for first, stop in zip([0, *cuts], [*cuts, len(self.times)], strict=True):
            times, values = self.times[first:stop], self.values[first:stop]
            if len(times) > 2 and times[-1] - times[0] > 2 * _SHORTEST_STEP:
                steps = round((times[-1] - times[0]) / max(np.median(np.diff(times)), _SHORTEST_STEP))
                even, step = np.linspace(times[0], times[-1], steps + 1, retstep=True)
                resampled = np.apply_along_axis(partial(np.interp, even, times), 0, values)
                stretches.append(Series(even, np.full(len(even), step), resampled))
        return stretches

    @property
    def watched(self) -> float:
        """The seconds that are sampled densely enough to see quick events."""
        return sum(stretch.seconds for stretch in self.stretches)

    def above(self, high: float, low: float) -> Iterator[Span]:
        """The spans in which the value stays over `low` and at some time passes `high`."""
        ends = self.times + self.durations
        over = np.flatnonzero(self.values > low)
        cuts = np.flatnonzero((np.diff(over) > 1) | (self.times[over[1:]] - ends[over[:-1]] > LONGEST_STEP)) + 1
        for run in np.split(over, cuts):
            if (self.values[run] > high).any():
                yield Span(float(self.times[run[0]]), float(ends[run[-1]]))

    def during(self, span: Span, margin: int = 0) -> slice:
        """The samples in a span, and `margin` more on each side."""
        first, stop = np.searchsorted(self.times, span[:2])
        return slice(max(first - margin, 0), stop + margin)

    def within(self, spans: Iterable[Span]) -> Floats:
        """Which samples lie in the spans."""
        chosen = np.zeros(len(self.times), bool)
        for span in spans:
            chosen[self.during(span)] = True
        return chosen


def pulses(times: Floats, values: Floats, height: float, longest: float) -> list[Span]:
    """Where evenly sampled values rise by `height` and fall again, staying over half way for at most `longest` seconds.

    Height is topographic prominence, so neither a step nor a slow drift is a pulse. A span leaves out the lowest
    quarter of its pulse.
    """
    step = times[1] - times[0]
    # The slight slope breaks ties: each of two equal tops would get the whole prominence.
    sloped = values + np.linspace(0, 1e-6 * height, len(values))
    window = 2 * math.ceil(longest / step) + 1
    peaks, found = find_peaks(sloped, prominence=height, width=(None, longest / step), wlen=window)
    prominences = found["prominences"], found["left_bases"], found["right_bases"]
    starts, ends = times[0] + step * np.array(peak_widths(sloped, peaks, 0.75, prominences)[2:])
    return list(map(Span, starts.tolist(), ends.tolist()))


def merged(spans: Iterable[Span], gap: float) -> list[Span]:
    """The spans in order, with those joined that are less than `gap` seconds apart."""
    joined: list[Span] = []
    for span in sorted(spans):
        if joined and span.start - joined[-1].end < gap:
            joined[-1] = Span(joined[-1].start, max(joined[-1].end, span.end), joined[-1].parts + 1)
        else:
            joined.append(span)
    return joined
