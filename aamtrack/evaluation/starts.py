"""Where test fits start."""

from typing import NamedTuple

import numpy as np

from aamtrack.arrays import Image, Shape
from aamtrack.geometry.shape import align, size
from aamtrack.kernels.geometry import distance, transform
from aamtrack.model.aam import Model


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
    turn = complex(max(1 + noise.scale * growth, 0.2) * np.exp(1j * np.radians(noise.degrees * angle)))
    centre = complex(*truth.mean(axis=0))
    return transform(align(mean, truth), turn, centre - turn * centre + noise.shift * size(truth) * complex(x, y))


def detected(model: Model, image: Image, truth: Shape) -> Shape | None:
    """The mean face in the detector's box for this face, if it finds one."""
    from aamtrack.detection.faces import find_faces, shape_in

    starts = [shape_in(model, box) for box in find_faces(image, 0.6 * size(truth))]
    nearest = min(starts, key=lambda start: distance(start, truth), default=None)
    return nearest if nearest is not None and distance(nearest, truth) < 0.4 * size(truth) else None
