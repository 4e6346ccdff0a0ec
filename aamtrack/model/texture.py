"""The holistic colour appearance model, which draws an object from its parameters."""

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from aamtrack.arrays import Floats, Image, Shape
from aamtrack.geometry.mesh import Triangles
from aamtrack.kernels.synthesis import add_rows, dot_rows, warp_triangles
from aamtrack.tags import stored_as

LIGHTING = ("brightness", "warmth", "tint", "contrast")  # the first components; the principal ones follow


@stored_as("TextureModel")
@dataclass(frozen=True, eq=False)
class TextureModel:
    """A linear model of textures: an object's colours, warped piecewise-affinely onto the reference shape.

    The components are orthonormal over the pixels inside the mesh. Each pixel outside it repeats the nearest
    one inside, so that a drawing has no dark rim.
    """

    reference: Shape  # the landmarks in a texture's pixels
    triangles: Triangles
    inside: Image  # (height, width) bool
    mean: Floats  # (height, width, 3) BGR, 0 to 255
    components: Floats  # (n, height * width * 3) int8
    steps: Floats  # (n,) what 1 stands for in each component
    variances: Floats  # (n,) of each parameter over the training images

    @cached_property
    def _weight(self) -> Floats:
        return np.repeat(self.inside.ravel(), 3).astype(np.float32)

    def sample(self, image: Image, shape: Shape) -> Image:
        """The texture that `image` shows at the landmarks `shape`. It is black outside the mesh."""
        texture = np.zeros(self.mean.shape, np.uint8)
        warp(image, shape, texture, self.reference, self.triangles)
        return texture

    def project(self, image: Image, shape: Shape) -> Floats:
        """The appearance parameters of the object at `shape` in a BGR or grey image."""
        residual = np.subtract(self.sample(image, shape), self.mean, dtype=np.float32).ravel()
        residual *= self._weight
        parameters = np.empty(len(self.steps), np.float32)
        dot_rows(self.components, residual, parameters)
        return parameters * self.steps

    def texture(self, parameters: Floats) -> Image:
        """The BGR texture that the parameters stand for. Those left off the end are zero."""
        weights = np.zeros(len(self.steps), np.float32)
        weights[: len(parameters)] = parameters
        pixels = self.mean.astype(np.float32)
        add_rows(self.components, weights * self.steps, pixels.ravel())
        return cv2.convertScaleAbs(np.maximum(pixels, 0, out=pixels))

    def paint(self, canvas: Image, parameters: Floats, shape: Shape) -> None:
        """Draw the object at the landmarks `shape` on a BGR canvas."""
        warp(self.texture(parameters), self.reference, canvas, shape, self.triangles)

    def portrait(self, parameters: Floats, shape: Shape, size: int, background: int = 0) -> Image:
        """The object in the pose and expression of `shape`, filling a square BGR picture of `size` pixels."""
        canvas = np.full((size, size, 3), background, np.uint8)
        self.paint(canvas, parameters, framed(shape, size))
        return canvas


def framed(shape: Shape, size: int, margin: float = 0.07) -> Shape:
    """`shape` moved and scaled to fill a square of `size` pixels, but for a share of it on each side."""
    low, high = shape.min(axis=0), shape.max(axis=0)
    scale = (1 - 2 * margin) * size / max(float((high - low).max()), 1e-6)
    return (shape - (low + high) / 2) * scale + (size - 1) / 2


def warp(source: Image, origin: Shape, target: Image, shape: Shape, triangles: Triangles) -> None:
    """Paint what lies under the mesh at `origin` in `source` over the mesh at `shape` in the BGR `target`."""
    if len(origin) != len(shape):
        raise ValueError(f"cannot warp between shapes of {len(origin)} and {len(shape)} landmarks")
    source = cv2.cvtColor(source, cv2.COLOR_GRAY2BGR) if source.ndim == 2 else np.require(source, None, ["C", "W"])
    canvas = np.ascontiguousarray(target)
    # Fresh arrays of one type, so that the kernel is compiled once.
    warp_triangles(
        source, np.array(origin, float, order="C"), canvas, np.array(shape, float, order="C"), triangles.copy()
    )
    if canvas is not target:
        target[:] = canvas
