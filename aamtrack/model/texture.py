"""The holistic colour appearance model, which draws an object from its parameters."""

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from aamtrack.arrays import Floats, Image, Shape
from aamtrack.geometry.mesh import Triangles
from aamtrack.kernels.crop import to_bytes
from aamtrack.kernels.geometry import bounds, transform
from aamtrack.kernels.synthesis import add_rows, dot_rows
from aamtrack.kernels.triangles import warp_triangles
from aamtrack.tags import stored_as

LIGHTING = ("brightness", "warmth", "tint", "contrast")  # the first components; the principal ones follow
_FEATHER = 0.07  # of the way from the mesh's edge to its middle; twice this where the mesh has room to spare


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
    extension: Floats | None = None  # (extra vertices, landmarks) mixes of landmarks that carry the mesh past them

    @cached_property
    def _weight(self) -> Floats:
        return np.repeat(self.inside.ravel(), 3).astype(np.float32)

    @cached_property
    def _opacity(self) -> Image:
        """It fades to nothing toward the mesh's edge."""
        depth = cv2.distanceTransform(np.pad(self.inside, 1).astype(np.uint8), cv2.DIST_L2, 5)[1:-1, 1:-1]
        smooth = np.minimum(depth, cv2.blur(depth, (3, 3)))
        width = _FEATHER * depth.max() * (1 if self.extension is None else 2)
        ramp = np.clip((smooth - 1) / width, 0, 1) if depth.max() > 2 else depth > 0
        return np.asarray(255 * np.sin(ramp * np.pi / 2) ** 2 + 0.5, np.uint8)

    @cached_property
    def _vertices(self) -> Shape:
        return self.vertices(self.reference)

    def vertices(self, shape: Shape) -> Shape:
        """The mesh's vertices at the landmarks `shape`."""
        return shape if self.extension is None else self._mixing.dot(shape)

    @cached_property
    def _mixing(self) -> Floats:
        return extended(np.eye(len(self.reference)), self.extension)

    def sample(self, image: Image, shape: Shape) -> Image:
        """The texture that `image` shows at the landmarks `shape`. It is black outside the mesh."""
        texture = np.zeros(self.mean.shape, np.uint8)
        warp(image, self.vertices(shape), texture, self._vertices, self.triangles)
        return texture

    def project(self, image: Image, shape: Shape) -> Floats:
        """The appearance parameters of the object at `shape` in a BGR or grey image."""
        return self._parameters(self.sample(image, shape))

    def _parameters(self, sampled: Image) -> Floats:
        residual = np.subtract(sampled, self.mean, dtype=np.float32).ravel()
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
        return as_pixels(pixels)

    def redraw(self, sampled: Image) -> Image:
        """The nearest texture that the model can make."""
        return self.texture(self._parameters(sampled))

    def paint(self, canvas: Image, texture: Image, shape: Shape) -> None:
        """Blend a texture into a BGR canvas at the landmarks `shape`."""
        vertices = self.vertices(shape)
        # Where a turned object's mesh folds, the triangles that face the camera most are painted last.
        facing = _areas(vertices, self.triangles) / self._reference_areas
        facing *= np.sign(facing @ np.abs(self._reference_areas))  # a mirror image faces the camera too
        order = np.argsort(facing)
        feathered = cv2.cvtColor(texture, cv2.COLOR_BGR2BGRA)
        feathered[:, :, 3] = self._opacity
        warp(feathered, self._vertices, canvas, vertices, self.triangles.take(order[facing[order] > 0], 0))

    @cached_property
    def _reference_areas(self) -> Floats:
        areas = _areas(self._vertices, self.triangles)
        return np.where(areas == 0, 1e-12, areas)

    def portrait(self, texture: Image, shape: Shape, size: int, background: int = 0) -> Image:
        """A texture in the pose and expression of `shape`, filling a square BGR picture of `size` pixels."""
        canvas = np.full((size, size, 3), background, np.uint8)
        self.paint(canvas, texture, framed(self.vertices(shape), size, 0.03)[: len(shape)])
        return canvas


def extended(shape: Shape, extension: Floats | None) -> Shape:
    return shape if extension is None else np.concatenate([shape, extension @ shape])


def as_pixels(values: Floats) -> Image:
    """Float32 values, rounded and clipped to bytes."""
    return to_bytes(values.reshape(1, -1)).reshape(values.shape)


def _areas(vertices: Shape, triangles: Triangles) -> Floats:
    """Twice each triangle's signed area."""
    first, second, third = (vertices @ (1, 1j)).take(triangles.T)
    return ((second - first).conj() * (third - first)).imag


def framed(shape: Shape, size: int, margin: float = 0.07) -> Shape:
    """`shape` moved and scaled to fill a square of `size` pixels, but for a share of it on each side."""
    left, top, right, bottom = bounds(shape)
    scale = (1 - 2 * margin) * size / max(right - left, bottom - top, 1e-6)
    return transform(shape, complex(scale), (size - 1) * (0.5 + 0.5j) - scale * complex(left + right, top + bottom) / 2)


def warp(source: Image, origin: Shape, target: Image, shape: Shape, triangles: Triangles) -> None:
    """Paint what lies under the mesh at `origin` in `source` over the mesh at `shape` in the BGR `target`.

    The source is grey, BGR, BGR and opacity, or I420 planes of shape (1.5 height, width, 1).
    """
    if len(origin) != len(shape):
        raise ValueError(f"cannot warp between shapes of {len(origin)} and {len(shape)} landmarks")
    if min(source.shape[:2]) < 2:
        source = cv2.copyMakeBorder(source, 0, 1, 0, 1, cv2.BORDER_REPLICATE)
    if source.ndim == 2:
        source = cv2.cvtColor(source, cv2.COLOR_GRAY2BGR)
    # Arrays of one type, so that the kernel is compiled once.
    source = source if source.flags.carray else source.copy()
    origin, shape, canvas = (
        np.array(origin, float, order="C"),
        np.array(shape, float, order="C"),
        np.ascontiguousarray(target),
    )
    warp_triangles(source, origin, canvas, shape, triangles.copy())
    if canvas is not target:
        target[:] = canvas
