"""The frame budget: fit less thoroughly, rather than drop frames."""

from aamtrack.stages.protocol import Effort

SHARE_OF_A_FRAME = 0.5  # the default budget; the rest is for capture, drawing and recording

_OVERRUNS = 2  # in a row; one alone is a new face's first fit, or a hiccup of the system
_SHORTEST_WAIT, _LONGEST_WAIT = 15, 480  # frames within the budget before more effort is tried


class FrameBudget:
    """Chooses `Tracker.effort` for the next frame from the time that the last ones took."""

    def __init__(self, seconds: float) -> None:
        self.seconds = seconds
        self.effort: int = Effort.FULL
        self._overruns = 0
        self._calm = 0
        self._wait = _SHORTEST_WAIT
        self._on_trial = False

    def spend(self, seconds: float) -> None:
        """Account for one frame's fitting."""
        if seconds > self.seconds:
            self._overruns, self._calm = self._overruns + 1, 0
            if self._overruns >= _OVERRUNS and self.effort > 0:
                if self._on_trial:  # too soon: wait longer next time, so that the effort does not flap
                    self._wait = min(2 * self._wait, _LONGEST_WAIT)
                self.effort, self._overruns, self._on_trial = self.effort - 1, 0, False
            return
        self._overruns, self._calm = 0, self._calm + 1
        if self._on_trial and self._calm >= _SHORTEST_WAIT:
            self._on_trial, self._wait = False, _SHORTEST_WAIT
        if self._calm >= self._wait and self.effort < Effort.FULL:
            self.effort, self._calm, self._on_trial = self.effort + 1, 0, True
