"""Random starts near a labelled shape, for training and for evaluating."""

from typing import NamedTuple

import numpy as np

from aamtrack.arrays import Shape
from aamtrack.geometry.shape import align, size
from aamtrack.kernels.geometry import transform


class Noise(NamedTuple):
    """The standard deviations of a start's errors."""

    shift: float = 0.04  # along x and along y, in object sizes
    scale: float = 0.04
    degrees: float = 4.0

    def times(self, factor: float) -> "Noise":
        return Noise(*(factor * deviation for deviation in self))


def perturbed(mean: Shape, truth: Shape, noise: Noise, rng: np.random.Generator) -> Shape:
    """The mean shape aligned to the truth, then moved, scaled and turned at random."""
    x, y, growth, angle = rng.standard_normal(4)
    shift = noise.shift * size(truth) * complex(x, y)
    return moved(
        align(mean, truth), np.log(max(1 + noise.scale * growth, 0.2)), np.radians(noise.degrees * angle), shift
    )


def moved(shape: Shape, growth: float, angle: float, shift: complex) -> Shape:
    """Resized by exp(growth) and turned about its centre, then shifted."""
    turn, centre = complex(np.exp(complex(growth, angle))), complex(*shape.mean(axis=0))
    return transform(shape, turn, centre - turn * centre + shift)


def reversed_start(mean: Shape, truth: Shape, angle: float = np.pi) -> Shape:
    """The mean shape on the object, turned about the middle of its body: by default, head for tail."""
    start, turn = align(mean, truth), complex(np.exp(1j * angle))
    return transform(start, turn, complex(*(start.min(axis=0) + start.max(axis=0))) / 2 * (1 - turn))
