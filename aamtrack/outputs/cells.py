"""Numbers as the cells of a CSV."""

from collections.abc import Sequence

import numpy as np

from aamtrack.arrays import Floats
from aamtrack.kernels.digits import MOST_BYTES, write_cells


class Cells:
    """Formats float64 rows with a fixed number of decimals in each column. Each cell begins with its separator."""

    def __init__(self, decimals: Sequence[int], spaced: bool = False) -> None:
        self._decimals, self._spaced = np.array(decimals, np.uint8), spaced
        self._text = np.empty(MOST_BYTES * len(decimals), np.uint8)
        self._bytes = self._text.data

    def __call__(self, values: Floats) -> str:
        if values.shape != self._decimals.shape:
            raise ValueError(f"a row has {len(self._decimals)} numbers, not {values.size}")
        return str(self._bytes[write_cells(values, self._decimals, self._spaced, self._text) :], "ascii")
