"""Where a frame has changed since it was last scanned. A new face can only be there."""

from collections.abc import Sequence

import cv2
import numpy as np

from aamtrack.arrays import Floats, Image, Shape
from aamtrack.geometry.shape import Box
from aamtrack.kernels.crop import crop
from aamtrack.kernels.geometry import bounds

_CELLS = 5  # along the side of the smallest face
_NOISE, _RELIGHTING = 3.0, 0.08  # a cell must change by more grey levels, plus this share of its brightness
_DENSE = 0.4  # the share of a face's cells that its arrival changes at least
_FOREHEAD, _HEAD = (
    0.5,
    0.15,
)  # of the face's height above the brows, and of the head's round it: change there is its own
_BROWS, _BRIDGE, _CHIN = slice(17, 27), 27, 8


class Changes:
    """One serves one video."""

    def __init__(self, min_size: float, pixel_aspect: float) -> None:
        self._min_size, self._aspect = min_size, pixel_aspect
        self._scanned: Floats = np.zeros((0, 0), np.float32)

    def take(self, image: Image, known: Sequence[Shape], everywhere: bool) -> Box | None:
        """The region to scan, which then counts as scanned. Changes on the `known` faces are ignored."""
        height, width = image.shape[0], image.shape[1] * self._aspect
        cell = self._min_size / _CELLS
        across, down = (max(round(side / cell), 1) for side in (width, height))
        cells = crop(image, cell, cell / 2 * (1 + 1j), across, down, self._aspect)
        if everywhere or cells.shape != self._scanned.shape:
            self._scanned = cells
            return 0, 0, width, height

        def under(box: Box, margin: float) -> tuple[slice, slice]:
            rows = slice(*(max(round(y / cell), 0) for y in (box[1] - margin, box[3] + margin)))
            return rows, slice(*(max(round(x / cell), 0) for x in (box[0] - margin, box[2] + margin)))

        changed = (np.abs(cells - self._scanned) > _NOISE + _RELIGHTING * self._scanned).astype(np.float32)
        for shape in known:
            box = bounds(np.vstack([shape, shape[_BROWS] + _FOREHEAD * (shape[_BRIDGE] - shape[_CHIN])]))
            changed[under(box, _HEAD * (box[3] - box[1]))] = 0
        x, y, columns, rows = cv2.boundingRect((cv2.blur(changed, (_CELLS, _CELLS)) > _DENSE).view(np.uint8))
        if not columns:
            return None
        margin = 0.8 * self._min_size + 0.1 * cell * min(columns, rows)
        left, top, right, bottom = (cell * edge for edge in (x, y, x + columns, y + rows))
        inner = under((left, top, right, bottom), 0)
        self._scanned[inner] = cells[inner]
        return max(left - margin, 0), max(top - margin, 0), min(right + margin, width), min(bottom + margin, height)
