"""A network that reads the eyes: their lids and, if it has the outputs, their irises, gaze and blendshapes."""

from dataclasses import dataclass
from functools import cached_property

from aamtrack.arrays import Floats
from aamtrack.networks.conv import pack
from aamtrack.networks.layers import Convolution, Layer
from aamtrack.tags import stored_as


@stored_as("LidNetwork")
@dataclass(frozen=True, eq=False)
class LidNetwork:
    """Convolutions that both eyes share, then dense layers over the two, their lighting and the face's shape."""

    window: int  # the side of the square round an eye, in pixels
    convolutions: tuple[Convolution, ...]
    context: Floats  # (rows, 2 * landmarks): takes a shape in the reference frame to the dense layers' other inputs
    dense: tuple[Layer, ...]

    @cached_property
    def packed(self) -> tuple[int, Floats, int, Floats, Floats, Floats]:
        """As `read_eyes` takes it."""
        steps = [*self.convolutions, *(Convolution(1, 1, layer) for layer in self.dense)]
        return self.window, self.context, len(self.convolutions), *pack(steps)
