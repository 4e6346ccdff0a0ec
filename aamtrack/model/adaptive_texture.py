"""An appearance model that learns one person while they are tracked."""

import threading
from collections import OrderedDict
from weakref import ref

import cv2
import numpy as np

from aamtrack.arrays import Floats, Image
from aamtrack.kernels.linear import combine, solve
from aamtrack.kernels.synthesis import exact_dots
from aamtrack.model.texture import TextureModel, as_pixels

_FIXED = 3  # the first rows shift each colour channel
_ROWS, _KEPT = 20, 10
_FORGETTING = 0.97  # a frame
_LEAST_NOVELTY = 0.5  # grey levels, as a root mean square
_LARGEST = 4095  # in a row
_MOST_PEOPLE = 16  # each takes 1 MB


class AdaptiveTexture:
    """A linear model of one person's textures, by incremental PCA (Hall, Marshall and Martin 1998).

    A texture that the rows cannot draw becomes a new row, as it is. The rows are thus not orthogonal, but their Gram
    matrix is exact, and learning a frame needs no pass over them. When they run out, the principal directions are kept.
    """

    def __init__(self, general: TextureModel) -> None:
        self.general, self._size = general, general.mean.size
        self._rows, self._count = np.zeros((_ROWS, self._size + -self._size % 16), np.int16), _FIXED
        self._rows[:_FIXED, : self._size] = np.kron(general.inside.ravel(), np.eye(3, dtype=np.int16))
        self._gram = np.diag(np.full(_ROWS, float(general.inside.sum())))
        self._scatter = np.zeros((_ROWS, _ROWS))  # of the weights with which the rows drew the recent frames
        self._black = np.zeros(self._rows.shape[1], np.float32)
        self._last: tuple[float, Floats, Floats, Floats] | None = None  # a frame's time, pixels, products and weights

    def redraw(self, sampled: Image, timestamp: float) -> Image:
        """The model's drawing of a sampled texture. A frame is learned only once a later one comes."""
        if self._last and timestamp > self._last[0]:
            self._learn(*self._last[1:])
            self._last = None
        pixels, rows = np.zeros(len(self._black), np.int16), self._rows[: self._count]
        pixels[: self._size] = sampled.ravel()
        system = self._gram[: len(rows), : len(rows) + 1].copy()
        products = system[:, -1] = exact_dots(rows, pixels)
        solve(system, len(rows))
        weights = system[:, -1]
        self._last = self._last or (timestamp, pixels, products, weights)
        if len(rows) == _FIXED:
            return self.general.redraw(sampled)
        return as_pixels(combine(self._black, weights.astype(np.float32), rows)[: self._size]).reshape(sampled.shape)

    def is_in_use(self, timestamp: float) -> bool:
        return self._last is not None and abs(timestamp - self._last[0]) < 1.0

    def _learn(self, pixels: Floats, products: Floats, weights: Floats) -> None:
        new, square = self._count, exact_dots(pixels[None], pixels)[0]
        self._scatter *= _FORGETTING
        if square - products @ weights <= _LEAST_NOVELTY**2 * self._size:
            self._scatter[:new, :new] += np.outer(weights, weights)
            return
        self._rows[new], self._count = pixels, new + 1
        self._gram[new, :new] = self._gram[:new, new] = products
        self._gram[new, new], self._scatter[new, new] = square, 1
        if self._count == _ROWS:
            self._keep_principal()

    def _keep_principal(self) -> None:
        root = np.linalg.cholesky(self._gram)[_FIXED:, _FIXED:]  # of the rows, less what the fixed ones draw of them
        variances, directions = np.linalg.eigh(root.T @ self._scatter[_FIXED:, _FIXED:] @ root)
        kept, self._scatter[:] = slice(_FIXED - _KEPT, None), 0
        mixes = np.linalg.solve(root.T, directions[:, kept]).T.astype(np.float32, order="C")
        principal = [combine(self._black, mix, self._rows[_FIXED:]) for mix in mixes]
        for row, (values, variance) in enumerate(zip(principal, variances[kept], strict=True), _FIXED):
            gain = _LARGEST / cv2.norm(values, cv2.NORM_INF)
            self._rows[row], self._scatter[row, row] = (
                cv2.multiply(values[None], gain, dtype=cv2.CV_16S),
                variance / gain**2,
            )
            self._gram[row, : row + 1] = self._gram[: row + 1, row] = exact_dots(self._rows[: row + 1], self._rows[row])
        self._count = _KEPT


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
