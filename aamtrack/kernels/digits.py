"""Numbers as text."""

import numpy as np

from aamtrack.arrays import Floats
from aamtrack.kernels.jit import kernel

MOST_BYTES = 20  # of one cell, with its separator
_COMMA, _SPACE, _MINUS, _POINT, _ZERO, _N, _A = b", -.0Na"
_POWERS = np.array([10.0**power for power in range(17)])
_TEN = np.uint64(10)


@kernel
def write_cells(values: Floats, decimals: Floats, spaced: bool, text: Floats) -> int:
    """Write each value as ",%.Nf" would, or ", %.Nf", at the end of `text`, and return where the cells begin.

    `decimals` are from 1 to 9. A value that is not finite, or needs over 15 digits, is written NaN.
    """
    at = np.uint64(len(text))  # unsigned, so that indexing needs no test for a negative index
    one = np.uint64(1)
    for i in range(len(values) - 1, -1, -1):
        scaled = np.rint(abs(values[i]) * _POWERS[decimals[i]])
        if scaled < 1e15:
            rest, place = np.uint64(scaled), 0
            while rest or place <= decimals[i]:
                if place == decimals[i]:
                    at -= one
                    text[at] = _POINT
                at -= one
                text[at] = np.uint64(_ZERO) + rest % _TEN
                rest, place = rest // _TEN, place + 1
            if values[i] < 0:
                at -= one
                text[at] = _MINUS
        else:
            at -= np.uint64(3)
            text[at], text[at + one], text[at + one + one] = _N, _A, _N
        if spaced:
            at -= one
            text[at] = _SPACE
        at -= one
        text[at] = _COMMA
    return int(at)
