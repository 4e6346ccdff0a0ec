"""The network that reads how far each eye is open."""

from dataclasses import dataclass
from functools import cached_property

from aamtrack.arrays import Floats
from aamtrack.networks.conv import pack
from aamtrack.networks.layers import Convolution, Layer
from aamtrack.tags import stored_as

# The outputs. Each part holds the first eye's values, then the second's, whose x is mirrored. Lengths are in pixels.
GAPS = 8  # x and y of two steps from the upper lid to the lower. A network may end here
IRISES = slice(GAPS, 12)  # from the eye's centre
GAZES = slice(12, 16)  # x and y of a unit vector, whose z is along the line of sight
BLENDSHAPES = slice(16, 30)  # see `blendshapes.OF_EYES`


@stored_as("LidNetwork")
@dataclass(frozen=True, eq=False)
class LidNetwork:
    """Convolutions that both eyes share, then dense layers over the two, their lighting and the face's shape."""

    window: int  # the side of the square round an eye, in pixels
    convolutions: tuple[Convolution, ...]
    context: Floats  # (rows, 2 * landmarks): takes a shape on the canvas to the dense layers' other inputs
    dense: tuple[Layer, ...]

    @cached_property
    def packed(self) -> tuple[int, Floats, int, Floats, Floats, Floats]:
        """As `read_lids` takes it."""
        steps = [*self.convolutions, *(Convolution(1, 1, layer) for layer in self.dense)]
        return self.window, self.context, len(self.convolutions), *pack(steps)
