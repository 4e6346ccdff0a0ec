"""Fitting a PatchNetwork's weights by Adam."""

from itertools import pairwise

import numpy as np

from aamtrack.arrays import Floats
from aamtrack.kernels.jit import kernel
from aamtrack.networks.layers import Layer

_DECAY = 0.4  # of the weights, times the learning rate, each step


class Learner:
    """The float32 twin of a PatchNetwork's layers, for batches. Patches are (batch, sites, values)."""

    def __init__(self, patches: Floats, modes: int, widths: tuple[int, ...], rng: np.random.Generator) -> None:
        """`patches` is a sample of the input. `widths` are the layers': local, hidden..., output."""
        _, sites, values = patches.shape
        self.steps = 0
        self.gradients: list[Floats] = []
        # Neighbouring cells are much alike. The local weights are learned on whitened patches, which is faster.
        self.centre = np.float32(patches.mean())
        variances, axes = np.linalg.eigh(np.cov(patches.reshape(-1, values).T))
        self.whitening = (axes / np.sqrt(variances + variances.mean()) @ axes.T).astype(np.float32)
        shapes = [(sites, values, widths[0]), *pairwise([sites * widths[0] + modes, *widths[1:]])]
        self.weights = [rng.normal(0, shape[-2] ** -0.5, shape).astype(np.float32) for shape in shapes]
        self.weights[-1] *= 0.1
        self.biases = [np.zeros(n, np.float32) for n in (sites * widths[0], *widths[1:])]
        self.moments = [np.zeros((2, array.size), np.float32) for array in self.weights + self.biases]
        self._fold()

    def _fold(self) -> None:
        """Fold the whitening and centring into the local layer."""
        self.local = self.whitening @ self.weights[0]
        self.local_biases = self.biases[0] - self.centre * (self.whitening.sum(axis=0) @ self.weights[0]).ravel()

    def forward(self, patches: Floats, weights: Floats) -> list[Floats]:
        """Each dense layer's input, then the output."""
        batch, sites, _ = patches.shape
        joined = np.empty((batch, len(self.local_biases) + weights.shape[1]), np.float32)
        local = joined[:, : len(self.local_biases)]
        np.matmul(patches.transpose(1, 0, 2), self.local, out=local.reshape(batch, sites, -1).transpose(1, 0, 2))
        _activate(joined, self.local_biases)
        joined[:, len(self.local_biases) :] = weights
        values = [joined]
        for matrix, biases in zip(self.weights[1:-1], self.biases[1:-1], strict=True):
            values.append(np.maximum(values[-1] @ matrix + biases, 0))
        return [*values, values[-1] @ self.weights[-1] + self.biases[-1]]

    def backward(self, patches: Floats, values: list[Floats], slope: Floats) -> None:
        """Add to the gradients (of the weights, then the biases) those of a loss with this `slope` at the output."""
        of_weights, of_biases = [], []
        for matrix, inputs in zip(self.weights[:0:-1], values[-2::-1], strict=True):
            of_weights.append(inputs.T @ slope)
            of_biases.append(slope.sum(axis=0))
            slope = slope @ matrix.T
            slope *= inputs > 0
        slope = slope[:, : len(self.local_biases)]
        of_biases.append(slope.sum(axis=0))
        of_weights.append(patches.transpose(1, 2, 0) @ slope.reshape(*patches.shape[:2], -1).transpose(1, 0, 2))
        gradients = of_weights[::-1] + of_biases[::-1]
        for gradient, earlier in zip(gradients, self.gradients, strict=False):
            gradient += earlier
        self.gradients = gradients

    def update(self, rate: float) -> None:
        gradients, self.gradients = self.gradients, []
        local, of_biases = gradients[0], gradients[len(self.weights)]
        gradients[0] = self.whitening @ (local - self.centre * of_biases.reshape(len(local), 1, -1))
        self.steps += 1
        for array, gradient, moments in zip(self.weights + self.biases, gradients, self.moments, strict=True):
            keep = 1 - rate * _DECAY * (array.ndim > 1)
            _adam(array.reshape(-1), gradient.reshape(-1), moments, rate * (1 - 0.99**self.steps) ** 0.5, keep)
        self._fold()

    def export(self, output_scale: float = 1.0) -> tuple[Layer, tuple[Layer, ...]]:
        """The local layer and the dense ones."""
        hidden = map(Layer.of, self.weights[1:-1], self.biases[1:-1])
        last = Layer.of(self.weights[-1] * output_scale, self.biases[-1] * output_scale)
        return Layer.of(self.local, self.local_biases), (*hidden, last)


def schedule(peak: float, steps: int) -> Floats:
    """Learning rates: a short warm-up, then a straight line down to zero."""
    return peak * np.minimum(np.arange(1, steps + 1) / 200, np.linspace(1, 0, steps, endpoint=False))


@kernel
def _activate(values: Floats, biases: Floats) -> None:
    for row in range(len(values)):
        for i in range(len(biases)):
            values[row, i] = max(values[row, i] + biases[i], np.float32(0))


@kernel
def _adam(array: Floats, gradient: Floats, moments: Floats, rate: float, keep: float) -> None:
    tiny = np.float32(1e-12)  # also keeps dead units' numbers from becoming denormal, which is slow
    for i in range(len(array)):
        slope = gradient[i] + tiny * array[i]
        moments[0, i] += np.float32(0.1) * (slope - moments[0, i])
        moments[1, i] += np.float32(0.01) * (slope * slope + tiny - moments[1, i])
        array[i] = np.float32(keep) * array[i] - np.float32(rate) * moments[0, i] / np.sqrt(moments[1, i])
