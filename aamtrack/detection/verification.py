"""The verifier: a network that reads an upright crop of each proposal, and gives the face's rough shape."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from aamtrack.arrays import Floats, Image, Shape
from aamtrack.detection.proposals import FIELD, Proposal
from aamtrack.geometry.shape import as_complex, as_points
from aamtrack.kernels.convolution import ONE
from aamtrack.kernels.crop import crop
from aamtrack.networks.conv import ConvNetwork
from aamtrack.tags import stored_as

VERIFIED = 24  # pixels: a face's size in the crop
_MIDDLE = (FIELD - 1) / 2 * (1 + 1j)
_FACE = slice((FIELD - VERIFIED) // 2, (FIELD + VERIFIED) // 2)
_NOISE = 1.5  # grey levels


class Detection(NamedTuple):
    score: float  # log-odds
    centre: complex
    turn: complex
    shape: Shape


@stored_as("Verifier")
@dataclass(frozen=True, eq=False)
class Verifier:
    network: ConvNetwork  # gives the log-odds of an upright face, then the weights of `modes`
    mean: Floats  # (landmarks, 2), in face sizes from the crop's middle
    modes: Floats  # (modes, landmarks, 2)

    def __post_init__(self) -> None:
        outputs = len(self.network.layers[-1].layer.scales)
        fits = self.modes.shape[1:] == self.mean.shape == (68, 2) and len(self.modes) < outputs
        fits = fits and np.abs(self.mean).max() < 2 and np.abs(self.modes).max() < 2
        if not fits or (self.network.field, self.network.channels) != (FIELD, 1):
            raise ValueError("the verifier's parts do not fit together")

    def __call__(self, image: Image, pixel_aspect: float, places: Sequence[Proposal | Detection]) -> list[Detection]:
        if not places:
            return []
        centres, turns = np.array([(place.centre, place.turn) for place in places]).T
        crops = [
            crop(image, step, centre - step * _MIDDLE, FIELD, FIELD, pixel_aspect)
            for centre, step in zip(centres.tolist(), (turns / VERIFIED).tolist(), strict=True)
        ]
        outputs = self.network((ONE * standardised(np.array(crops))).astype(np.int16))[:, 0, 0]
        upright = self._mean + outputs[:, 1 : 1 + len(self.modes)] @ self._modes
        shapes = centres[:, None] + turns[:, None] * upright
        found = outputs[:, 0].tolist(), shapes.mean(axis=1).tolist(), (shapes @ self._turn).tolist(), as_points(shapes)
        return list(map(Detection, *found))

    def place(self, shape: Shape) -> Detection:
        """A face that is known already."""
        points = as_complex(shape)
        return Detection(np.inf, complex(points.mean()), complex(points @ self._turn), shape)

    @cached_property
    def _mean(self) -> Floats:
        return as_complex(self.mean)

    @cached_property
    def _modes(self) -> Floats:
        return as_complex(self.modes)

    @cached_property
    def _turn(self) -> Floats:
        return turn_reader(self.mean)


def standardised(crops: Floats) -> Floats:
    """The verifier's input: float32 (count, FIELD, FIELD) crops, each by the mean and spread of its middle."""
    crops = crops - crops[:, _FACE, _FACE].mean(axis=(1, 2), keepdims=True)
    crops /= np.abs(crops[:, _FACE, _FACE]).mean(axis=(1, 2), keepdims=True) + _NOISE
    return crops.clip(-5, 5, out=crops)[..., None]


def turn_reader(mean: Shape) -> Floats:
    """The weights whose product with complex landmarks is their turn from `mean`, at a size of 1.

    Height counts for more than width, so that yaw changes the size little.
    """
    centred = mean - mean.mean(axis=0)
    weights = as_complex(centred * [0.3, 1]).conj()
    return weights / (weights @ as_complex(centred))
