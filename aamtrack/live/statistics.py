"""Counts and timings of a live run, in memory that does not grow with its length."""

import logging
import math
import time
from collections import Counter, deque

_BINS_PER_E = 50  # neighbouring bins differ by 2%
_RECENT = 30  # frames


class Durations:
    """A histogram of times."""

    def __init__(self) -> None:
        self._bins = Counter[int]()

    def add(self, seconds: float) -> None:
        self._bins[math.ceil(_BINS_PER_E * math.log(max(seconds, 1e-6)))] += 1

    def percentile(self, percent: float) -> float:
        """The seconds that this share of the times did not exceed, rounded up by at most 2%."""
        remaining = self._bins.total() * percent / 100
        for index, count in sorted(self._bins.items()):
            remaining -= count
            if remaining <= 0:
                return math.exp(index / _BINS_PER_E)
        return math.nan


class Statistics:
    def __init__(self) -> None:
        self.frames = 0  # tracked
        self.dropped = 0  # replaced by a newer frame before their turn
        self.trimmed = 0  # tracked with less than full effort
        self.fit = Durations()
        self.latency = Durations()  # from capture to result
        self.fps = 0.0  # of late
        self.fit_time = 0.0  # of late
        self._recent = deque[tuple[float, float]](maxlen=_RECENT)

    def add(self, fit: float, latency: float, dropped: int, trimmed: bool) -> None:
        self.frames += 1
        self.dropped += dropped
        self.trimmed += trimmed
        self.fit.add(fit)
        self.latency.add(latency)
        now = time.perf_counter()
        self._recent.append((now, fit))
        self.fps = (len(self._recent) - 1) / max(now - self._recent[0][0], 1e-9)
        self.fit_time = sum(seconds for _, seconds in self._recent) / len(self._recent)

    def report(self) -> None:
        if self.frames:
            logging.getLogger("aamtrack").info("%s", self.summary())

    def summary(self) -> str:
        return (
            f"{self.frames} frames tracked, {self.dropped} dropped, {self.trimmed} trimmed to fit the budget. "
            f"Median fit {1000 * self.fit.percentile(50):.1f} ms; "
            f"99% from capture to result within {1000 * self.latency.percentile(99):.1f} ms."
        )
