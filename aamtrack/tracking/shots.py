"""Noticing scene cuts."""

from collections import deque

from aamtrack.arrays import Floats, Image
from aamtrack.kernels.change import changed_share
from aamtrack.kernels.crop import thumbnail

_CUT = 0.45  # the share of the picture that a cut changes at least
_JUMP = 0.35  # and by how much that exceeds the frame before's, which fast camera motion does not
_SAME = 0.3
_MEMORY, _SPACING = 1.5, 0.2  # seconds of earlier thumbnails, and between them


class Shots:
    """Numbers the shots. A flash or a covered lens is no cut: a picture that comes back soon keeps its number."""

    def __init__(self) -> None:
        self._current = self._count = 0
        self._last: Floats | None = None
        self._change = 0.0
        self._earlier: deque[tuple[float, int, Floats]] = deque()

    def number(self, image: Image, time: float) -> int:
        """The shot of the next frame."""
        small, shot = thumbnail(image, 12), self._current
        change = 0.0 if self._last is None else _difference(self._last, small)
        while self._earlier and self._earlier[0][0] < time - _MEMORY:
            self._earlier.popleft()
        if change > max(_CUT, self._change + _JUMP):
            again = [number for _, number, earlier in self._earlier if _difference(earlier, small) < _SAME]
            self._count += not again
            self._current = again[0] if again else self._count
        if not self._earlier or time >= self._earlier[-1][0] + _SPACING:
            self._earlier.append((time, self._current, small))
        self._last, self._change = small, change if self._current == shot else 0.0
        return self._current


def _difference(before: Floats, after: Floats) -> float:
    return changed_share(before, after) if before.shape == after.shape else 1.0
