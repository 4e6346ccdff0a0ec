"""An image as a model sees it: cropped upright onto a reference frame, and turned into features."""

import numpy as np

from aamtrack.arrays import Floats, Image, Shape
from aamtrack.errors import AamtrackError
from aamtrack.geometry.reference_frame import ReferenceFrame
from aamtrack.geometry.warp import Warp
from aamtrack.kernels.crop import crop
from aamtrack.kernels.geometry import similarity, transform
from aamtrack.kernels.sampling import sample
from aamtrack.model.features import FeatureChoice, features_of


class Diverged(AamtrackError):
    def __init__(self, message: str = "the shape has blown up or collapsed") -> None:
        super().__init__(message)


class View:
    """The part of `image` round `shape`, whose x is in units of pixel height (column * pixel_aspect)."""

    def __init__(
        self,
        image: Image,
        shape: Shape,
        ref_frame: ReferenceFrame,
        features: FeatureChoice = "dsift",
        pixel_aspect: float = 1.0,
    ) -> None:
        self.ref_frame, self.shape, self.pixel_aspect = ref_frame, shape, pixel_aspect
        self._image, self._choice = image, features
        self.turn, self.shift = similarity(ref_frame.reference, shape)
        if not 1e-6 < abs(self.turn) < 1e6:
            raise Diverged
        compute, self.stride = features_of(features)
        self.grey = crop(image, self.turn, self.shift, ref_frame.width, ref_frame.height, pixel_aspect)
        self.features = compute(self.grey)

    def recropped(self, shape: Shape) -> "View":
        """The same image, round another shape."""
        return View(self._image, shape, self.ref_frame, self._choice, self.pixel_aspect)

    def to_reference(self, shape: Shape) -> Shape:
        return transform(shape, 1 / self.turn, -self.shift / self.turn)

    def to_image(self, shape: Shape) -> Shape:
        return transform(shape, self.turn, self.shift)

    def patches(self, sites: Shape, offsets: Shape) -> Floats:
        """(sites, values), at positions in the reference frame."""
        return sample(self.features, self.stride, sites, offsets)

    def appearance(self, warp: Warp, shape: Shape) -> Floats:
        """(sites, values) under a shape in the reference frame."""
        return self.patches(warp.sites(shape), warp.offsets)

    def gradients(self, warp: Warp, shape: Shape) -> Floats:
        """(2, sites, values): the appearance's slopes along x and y of the reference frame, by central differences."""
        sites, offsets, reach = warp.sites(shape), warp.offsets, self.stride / 2
        steps = warp.tangents(shape) * reach
        slopes = np.array([self.patches(sites + step, offsets) - self.patches(sites - step, offsets) for step in steps])
        return slopes * np.float32(0.5 / reach)
