"""Irises, gaze and blendshapes, read from a fit's last crop when they are first asked for."""

import numpy as np

from aamtrack.arrays import Floats, Shape
from aamtrack.kernels.crop import to_bytes
from aamtrack.kernels.dsift import dsift
from aamtrack.kernels.eyes import BLENDSHAPES, OUTPUTS, place_eyes, read_eyes
from aamtrack.kernels.geometry import transform
from aamtrack.kernels.measures import blend
from aamtrack.kernels.sampling import sample
from aamtrack.lazy import lazy
from aamtrack.model.aam import Model
from aamtrack.model.blendshapes import NAMES, OF_EYES, TWINS
from aamtrack.stages.descent import Modes
from aamtrack.stages.lids import RINGS
from aamtrack.stages.view import View

_EYE_SHARE = 0.6  # of the eye network in the eyes' blendshapes; the expression network has the rest
_OF_EYES = np.array(OF_EYES.ravel(), np.int64)
_ORDERS = np.arange(len(NAMES), dtype=np.int64), np.array(TWINS, np.int64)  # for a plain crop, and a mirrored one


class Reader:
    """The eye and expression networks of a model that has them."""

    def __init__(self, model: Model) -> None:
        assert model.eyes and model.expressions
        self.scheme, self.eyes, self.expressions = model.scheme, model.eyes, model.expressions
        self.modes = Modes(model.shape, self.expressions.ref_frame, self.expressions.modes)


class Reading:
    """It keeps the crop in bytes, and nothing of the frame."""

    def __init__(self, reader: Reader, view: View, shape: Shape) -> None:
        """`shape` is in the image, with x in units of pixel height."""
        self._reader, self._shape, self._bytes = reader, shape, to_bytes(view.grey)
        self._turn, self._shift, self._aspect, self._stride = view.turn, view.shift, view.pixel_aspect, view.stride

    @property
    def irises(self) -> Floats:
        """(2, 2) pixels."""
        return self._eyes[0]

    @property
    def gaze(self) -> Floats:
        """(2, 3) unit vectors; -z is the line from the eyes to the camera."""
        return self._eyes[1]

    @lazy
    def blendshapes(self) -> Floats:
        """(51,) on the teacher's scale."""
        shape, network = self._upright, self._reader.expressions
        patches = sample(dsift(self._bytes.astype(np.float32)), self._stride, shape, network.offsets)
        values, of_eyes = network(patches, self._reader.modes.nearest(shape)[1]), self._eyes[2][BLENDSHAPES:OUTPUTS]
        return blend(values, of_eyes, _OF_EYES, _EYE_SHARE, _ORDERS[self._aspect < 0])

    @lazy
    def _eyes(self) -> tuple[Floats, Floats, Floats]:
        outputs = read_eyes(self._bytes.astype(np.float32), self._upright, RINGS, *self._reader.eyes.packed)
        return *place_eyes(self._upright, RINGS, outputs, self._turn, self._shift, self._aspect), outputs

    @lazy
    def _upright(self) -> Shape:
        """The shape in the crop."""
        shape = self._reader.scheme.mirrored(self._shape) if self._aspect < 0 else self._shape
        return transform(shape, 1 / self._turn, -self._shift / self._turn)
