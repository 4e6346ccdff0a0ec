"""The face descriptor: a unit vector that stays near one direction for one person."""

from dataclasses import dataclass

import numpy as np

from aamtrack.arrays import Floats, Image, Shape
from aamtrack.kernels.contrast import plain_and_detail
from aamtrack.kernels.convolution import ONE
from aamtrack.kernels.crop import crop
from aamtrack.networks.conv import ConvNetwork
from aamtrack.tags import stored_as

SIDE = 54  # of the crop, in pixels
_UNIT = 22  # crop pixels from the eyes to the mouth
_EYE_LEVEL = 0.36  # of the crop's height
_MIDDLE = 12, SIDE - 8, 12  # the rows, and the margin at each side, that set the contrast
_REACH = 6  # pixels over which light is evened out
_FIVE = (range(36, 42), range(42, 48), [30], [48], [54])
TO_FIVE = np.array([np.isin(range(68), points) / len(points) for points in _FIVE])  # eyes, nose tip, mouth corners


@stored_as("Descriptor")
@dataclass(frozen=True, eq=False)
class Descriptor:
    network: ConvNetwork

    def __post_init__(self) -> None:
        if (self.network.field, self.network.channels) != (SIDE, 2):
            raise ValueError("the descriptor's network does not fit its crop")

    def __call__(self, image: Image, shape: Shape, pixel_aspect: float = 1.0) -> Floats:
        """The descriptor of the face with these 68 landmarks, whose x is in units of pixel height."""
        return self.of_crop(aligned_crop(image, TO_FIVE @ shape, pixel_aspect))

    def of_crop(self, grey: Floats) -> Floats:
        vector = self.network(normalised(grey, float(ONE))[None].astype(np.int16)).ravel()
        return vector / max(float(vector @ vector) ** 0.5, 1e-6)


def alignment(five: Shape) -> tuple[complex, complex, float]:
    """The crop's scaled rotation, the image point at its centre, and the nose's offset to the right.

    The offset is 0 from the front and about 0.4 in profile. A turn shortens the line between the eyes and a nod the
    line down to the mouth, so the longer sets the scale.
    """
    left, right, nose, *mouth = (complex(x, y) for x, y in five.tolist())
    eyes = (left + right) / 2
    across, down = right - left, sum(mouth) / 2 - eyes
    level = across * abs(across) - 1j * down * abs(down) or 1
    unit = level / abs(level) * max(abs(across), abs(down), 1)
    offset = ((nose - eyes - down / 2) / unit).real
    return unit / _UNIT, eyes + unit * complex(-0.8 * offset, (0.5 - _EYE_LEVEL) * SIDE / _UNIT), offset


def aligned_crop(image: Image, five: Shape, pixel_aspect: float = 1.0) -> Floats:
    """The upright face, mirrored if need be so that it is turned to the right."""
    turn, centre, offset = alignment(five)
    grey = crop(image, turn, centre - turn * (SIDE - 1) / 2 * (1 + 1j), SIDE, SIDE, pixel_aspect)
    return grey[:, ::-1].copy() if offset < 0 else grey


def normalised(grey: Floats, gain: float = 1.0) -> Floats:
    """The network's two channels of a float32 crop."""
    return plain_and_detail(grey, *_MIDDLE, _REACH, gain)
