"""An appearance model that learns one person while they are tracked."""

import threading
from collections import OrderedDict
from weakref import ref

import numpy as np

from aamtrack.arrays import Floats, Image
from aamtrack.model.texture import TextureModel, as_pixels

_FIXED = 3  # the first rows shift each colour channel
_ROWS, _KEPT = 20, 10
_FORGETTING = 0.97  # a frame
_LEAST_NOVELTY = 0.5  # grey levels, as a root mean square
_MOST_PEOPLE = 16  # each takes 2 MB


class AdaptiveTexture:
    """An orthonormal basis of one person's textures, by incremental PCA (Hall, Marshall and Martin 1998).

    What the basis cannot draw becomes a new row. When the rows run out, the principal directions are kept.
    """

    def __init__(self, general: TextureModel) -> None:
        self.general = general
        self._basis = np.empty((_ROWS, general.mean.size), np.float32)
        self._basis[:_FIXED] = np.kron(general.inside.ravel(), np.eye(3)) / np.sqrt(general.inside.sum())
        self._rows = _FIXED
        self._scatter = np.zeros((_ROWS, _ROWS))
        self._last: tuple[float, Floats, Floats] | None = None  # a frame's time, weights and residual

    def redraw(self, sampled: Image, timestamp: float) -> Image:
        """The model's drawing of a sampled texture. A frame is learned only once a later one comes."""
        if self._last and timestamp > self._last[0]:
            self._learn(*self._last[1:])
            self._last = None
        pixels, basis = sampled.ravel().astype(np.float32), self._basis[: self._rows]
        weights = basis @ pixels
        drawn = weights @ basis
        self._last = self._last or (timestamp, weights, np.subtract(pixels, drawn, out=pixels))
        return as_pixels(drawn.reshape(sampled.shape)) if self._rows > _FIXED else self.general.redraw(sampled)

    def is_in_use(self, timestamp: float) -> bool:
        return self._last is not None and abs(timestamp - self._last[0]) < 1.0

    def _learn(self, weights: Floats, residual: Floats) -> None:
        if residual @ residual > _LEAST_NOVELTY**2 * len(residual):
            basis = self._basis[: self._rows]
            residual -= (basis @ residual) @ basis  # rounding errors would otherwise grow from row to row
            weights = np.append(weights, np.linalg.norm(residual))
            self._basis[self._rows] = residual / np.float32(weights[-1])
            self._rows += 1
        self._scatter *= _FORGETTING
        self._scatter[: self._rows, : self._rows] += np.outer(weights.astype(float), weights)
        if self._rows == _ROWS:
            variances, directions = np.linalg.eigh(self._scatter[_FIXED:, _FIXED:])
            kept = slice(_FIXED - _KEPT, None)
            self._basis[_FIXED:_KEPT] = directions[:, kept].T.astype(np.float32) @ self._basis[_FIXED:]
            self._scatter = np.diag(np.pad(variances[kept], (_FIXED, _ROWS - _KEPT)))
            self._rows = _KEPT


# Kept here and not with each person's track, so that memory is bounded however many people a video shows.
_learned = OrderedDict[int, tuple["ref[object]", AdaptiveTexture]]()
_lock = threading.Lock()  # a live window and a recorder draw the same faces


def redraw_person(general: TextureModel, person: object, sampled: Image, timestamp: float) -> Image:
    """Draw with the model learned so far for `person`, which is any object that lasts as long as their track."""
    with _lock:
        owner, adaptive = _learned.pop(id(person), (None, None))
        if not (owner and adaptive and owner() is person and adaptive.general is general):
            if len(_learned) == _MOST_PEOPLE:
                oldest, (its_owner, its_model) = next(iter(_learned.items()))
                if its_owner() is not None and its_model.is_in_use(timestamp):
                    return general.redraw(sampled)  # in a crowd, taking turns would leave nobody learned
                del _learned[oldest]
            owner, adaptive = ref(person), AdaptiveTexture(general)
        _learned[id(person)] = owner, adaptive
        return adaptive.redraw(sampled, timestamp)
