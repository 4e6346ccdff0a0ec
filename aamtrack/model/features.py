"""The features that a model can be built on."""

from collections.abc import Callable
from typing import NamedTuple

from aamtrack.arrays import Floats
from aamtrack.kernels.dsift import dsift


class Features(NamedTuple):
    compute: Callable[[Floats], Floats]  # float32 grey (0 to 255) to float32 (rows, columns, channels)
    stride: int  # the pixels along one side of a cell


FEATURES = {"dsift": Features(dsift, 2)}
