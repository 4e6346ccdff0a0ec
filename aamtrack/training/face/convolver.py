"""Fitting a LidNetwork's weights, by steps of momentum with its singular values evened out (Muon)."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from aamtrack.arrays import Floats
from aamtrack.networks.layers import Convolution, Layer

_MOMENTUM = 0.9
_DECAY = 0.1  # of the weights, times the learning rate, each step


class Convolver:
    """The float32 twin of a Convolution, without its rectifier, for (batch, height, width, channels) maps."""

    def __init__(self, side: int, stride: int, channels: int, outputs: int, rng: np.random.Generator) -> None:
        self.side, self.stride, inputs = side, stride, side * side * channels
        self.weights = rng.normal(0, inputs**-0.5, (inputs + 1, outputs)).astype(np.float32)  # the last row: biases
        self.weights[-1] = 0
        self._momentum = np.zeros_like(self.weights)

    def forward(self, maps: Floats) -> Floats:
        patches = sliding_window_view(maps, (self.side, self.side), (1, 2))[:, :: self.stride, :: self.stride]
        self._shape, self._patches = maps.shape, np.moveaxis(patches, 3, 5).reshape(-1, len(self.weights) - 1)
        outputs = self._patches @ self.weights[:-1]
        outputs += self.weights[-1]
        return outputs.reshape(*patches.shape[:3], -1)

    def backward(self, slope: Floats) -> Floats:
        """A loss's slope at the last input, given that at the output."""
        (_, rows, columns, outputs), stride = slope.shape, self.stride
        result, flat = np.zeros(self._shape, np.float32), slope.reshape(-1, outputs)
        taps = self.weights[:-1].reshape(self.side, self.side, -1, outputs)
        for y, x in np.ndindex(self.side, self.side):
            part = (flat @ taps[y, x].T).reshape(len(slope), rows, columns, -1)
            result[:, y : y + stride * rows : stride, x : x + stride * columns : stride] += part
        return result

    def gradient(self, slope: Floats) -> Floats:
        """Of the weights."""
        flat = slope.reshape(len(self._patches), -1)
        return np.vstack([self._patches.T @ flat, np.ones(len(flat), np.float32) @ flat])

    def update(self, slope: Floats, rate: float) -> None:
        gradient = self.gradient(slope)
        self._momentum = _MOMENTUM * self._momentum + gradient
        self.weights -= rate * (_DECAY * self.weights + _evened(gradient + _MOMENTUM * self._momentum))

    def export(self, scale: float = 1.0) -> Convolution:
        return Convolution(self.side, self.stride, Layer.of(scale * self.weights[:-1], scale * self.weights[-1]))


def _evened(matrix: Floats) -> Floats:
    """With every singular value near 1, but for those that are next to nothing."""
    squares, axes = np.linalg.eigh(matrix.T @ matrix)
    return matrix @ (axes / np.sqrt(squares + 1e-5 * squares.sum() + 1e-30) @ axes.T)
