"""Training the colour appearance model."""

from collections.abc import Sequence

import cv2
import numpy as np

from aamtrack.arrays import Floats, Image, Shape
from aamtrack.geometry.mesh import Triangles, triangulate
from aamtrack.model.texture import LIGHTING, TextureModel, extended, warp
from aamtrack.training.pca import pca

_PIXELS = 86 * 86  # in a texture
_COMPONENTS = 140  # with _PIXELS, this keeps the model near 3 MB
_MOST_IMAGES = 2500  # more would only slow the PCA down
_THINNEST = 50  # the longest that a texture is, over its width
_FOREHEAD = {0: 0.6, 17: 0.5, 19: 0.5, 21: 0.7, 22: 0.7, 24: 0.5, 26: 0.5, 16: 0.6}  # nose lengths above a landmark


def train_texture(
    images: Sequence[Image],
    shapes: Floats,
    reference: Shape,
    *,
    triangles: Triangles | None = None,
    forehead: bool = False,
) -> TextureModel:
    """Learn from BGR or grey images, their (N, landmarks, 2) shapes and the mean shape, at any scale.

    `triangles` replaces the mean shape's Delaunay triangles. `forehead` carries a 68-point face's mesh past its brows.
    """
    from scipy.ndimage import distance_transform_edt

    extension, landmarks = _forehead() if forehead and triangles is None else None, len(reference)
    reference = extended(reference, extension)
    triangles = triangulate(reference) if triangles is None else np.ascontiguousarray(triangles, np.int32)
    reference, height, width = _texture_frame(np.asarray(reference, float))
    # The warp itself says what is inside: a pixel on the mesh's edge that it passed over would be learned as black.
    painted = np.zeros((height, width, 3), np.uint8)
    warp(np.ones((1, 1), np.uint8), reference, painted, reference, triangles)
    inside = painted[:, :, 0] > 0
    if not inside.any():  # a sliver that passes between the pixels' centres
        inside[round(reference[0, 1]), round(reference[0, 0])] = True

    chosen = np.linspace(0, len(shapes) - 1, min(len(shapes), _MOST_IMAGES)).round().astype(int)
    rows = np.empty((len(chosen), 3 * inside.sum()), np.float32)
    for row, index in zip(rows, chosen, strict=True):
        texture = np.zeros((height, width, 3), np.uint8)
        warp(*_shrunk(images[index], extended(shapes[index], extension), reference), texture, reference, triangles)
        row[:] = texture[inside].ravel()
    mean, components, variances = _decompose(rows)

    order = np.cumsum(inside).reshape(inside.shape) - 1
    nearest = order[tuple(distance_transform_edt(~inside, return_distances=False, return_indices=True))]
    components = components.reshape(len(components), -1, 3)[:, nearest].reshape(len(components), -1)
    steps = np.maximum(np.abs(components).max(axis=1), 1e-12) / 127
    return TextureModel(
        reference=reference[:landmarks],
        triangles=triangles,
        inside=inside,
        mean=mean.reshape(-1, 3)[nearest],
        components=np.ascontiguousarray(np.round(components / steps[:, None]), np.int8),
        steps=steps.astype(np.float32),
        variances=variances.astype(np.float32),
        extension=extension,
    )


def _forehead() -> Floats:
    """Vertices above the temples and the brows, as mixes of the landmarks."""
    points = np.eye(68, dtype=np.float32)
    return np.array([points[below] + rise * (points[27] - points[33]) for below, rise in _FOREHEAD.items()])


def _texture_frame(reference: Shape) -> tuple[Shape, int, int]:
    """The reference shape in a texture's pixels, and the texture's height and width."""
    extent = np.ptp(reference, axis=0)
    scale = np.sqrt(_PIXELS / np.maximum(extent, extent.max() / _THINNEST).prod())
    width, height = np.ceil(extent * scale).astype(int) + 1
    return ((reference - reference.min(axis=0)) * scale).astype(np.float32), int(height), int(width)


def _shrunk(image: Image, shape: Shape, reference: Shape) -> tuple[Image, Shape]:
    """An image and its shape, averaged down to near the texture's size so that sampling does not alias."""
    factor = min(int(np.linalg.norm(shape.std(axis=0)) / np.linalg.norm(reference.std(axis=0))), *image.shape[:2])
    if factor < 2:
        return image, shape
    height, width = image.shape[0] // factor, image.shape[1] // factor
    small = cv2.resize(image[: height * factor, : width * factor], (width, height), interpolation=cv2.INTER_AREA)
    return small, (shape + 0.5) / factor - 0.5


def _decompose(rows: Floats) -> tuple[Floats, Floats, Floats]:
    """The mean, components and variances of textures, which it overwrites.

    The lighting components are given, not learned, so that a model of ten images still follows a new light.
    """
    mean = rows.mean(axis=0)
    rows -= mean
    colours = np.array([[1, 1, 1], [-1, 0, 1], [-1, 2, -1]]) / np.sqrt([[3], [2], [6]])
    lighting = np.tile(colours, len(mean) // 3) / np.sqrt(len(mean) // 3)
    contrast = mean - (lighting @ mean) @ lighting
    lighting = np.vstack([lighting, contrast / max(np.linalg.norm(contrast), 1.0)]).astype(np.float32)
    light = rows @ lighting.T
    for row, weights in zip(rows, light, strict=True):
        row -= weights @ lighting
    _, components, variances = pca(rows, _COMPONENTS - len(LIGHTING))
    real = variances > 1.0  # the rest is rounding, and need not be orthogonal to the lighting
    return mean, np.vstack([lighting, components[real]]), np.concatenate([light.var(axis=0), variances[real]])
