"""Laying out one scale: its reference frame, and the samples that each kind of model takes there."""

import numpy as np

from aamtrack.arrays import Floats, Shape
from aamtrack.errors import AamtrackError
from aamtrack.geometry.dense_warps import LinearWarp, MeshWarp, ThinPlateWarp
from aamtrack.geometry.mesh import covers, triangulate
from aamtrack.geometry.reference_frame import ReferenceFrame
from aamtrack.geometry.shape import ShapeModel, align
from aamtrack.geometry.warp import PatchWarp, Warp, grid
from aamtrack.training.recipe import Recipe, ScaleRecipe
from aamtrack.training.topology import outline_of, outlined_mesh

_ROOM = 0.15  # of the object's size: how far a fit may move at one scale and still see the image
_FEWEST_PIXELS = 12


def diagonal_of(shape: Shape) -> float:
    return float(np.hypot(*np.ptp(shape, axis=0)))


def make_reference_frame(shape_model: ShapeModel, diagonal: float, reach: float) -> ReferenceFrame:
    """A reference frame that holds the usual shapes, and `reach` pixels round each landmark."""
    mean = shape_model.mean
    deviations = np.sqrt(shape_model.variances @ shape_model.components**2).reshape(-1, 2)
    beyond = np.r_[
        (mean + 2 * deviations).max(axis=0) - mean.max(axis=0), mean.min(axis=0) - (mean - 2 * deviations).min(axis=0)
    ]
    magnification = diagonal / diagonal_of(mean)
    return ReferenceFrame.around(mean, magnification, (min(beyond.max(), 0.5) + _ROOM) * magnification + reach + 1)


def make_warp(recipe: Recipe, scale: ScaleRecipe, ref_frame: ReferenceFrame) -> Warp:
    if recipe.kind == "patch":
        columns, rows = ((side - 1) // scale.spacing + 1 for side in scale.patch_shape)
        return PatchWarp(grid(columns, rows, scale.spacing))
    reference = ref_frame.reference if recipe.reference is None else align(recipe.reference, ref_frame.reference)
    vertices, triangles = _mesh(recipe, reference)
    extent = np.ptp(reference, axis=0) + scale.patch_shape
    columns, rows = (extent // scale.spacing + 1).astype(int)
    pixels = grid(columns, rows, scale.spacing) + (reference.min(axis=0) + reference.max(axis=0)) / 2
    if recipe.kind.endswith("masked"):
        half = np.array(scale.patch_shape) / 2
        pixels = pixels[np.any([(np.abs(pixels - point) <= half).all(axis=1) for point in reference], axis=0)]
    else:
        pixels = pixels[covers(pixels, vertices @ reference, triangles)]
    if len(pixels) < _FEWEST_PIXELS:
        raise AamtrackError(
            f"at scale {scale.scale:g} the object covers only {len(pixels)} samples: change the diagonal or spacing"
        )
    if recipe.kind.startswith("linear"):
        return LinearWarp(reference, pixels)
    if recipe.warp == "thin-plate":
        return ThinPlateWarp(reference, pixels)
    return MeshWarp(reference, pixels, triangles, vertices)


def _mesh(recipe: Recipe, reference: Shape) -> tuple[Floats, Floats]:
    if recipe.triangles is not None:
        return np.eye(len(reference)), recipe.triangles
    if recipe.kind == "combined" or recipe.outline is not None:
        return outlined_mesh(reference, recipe.outline or outline_of(reference))
    return np.eye(len(reference)), triangulate(reference)


def ranked_densely(shape_model: ShapeModel, warp: Warp) -> ShapeModel:
    """The modes that a PCA of the dense shapes, with a point for every site, would find and in its order."""
    if not len(shape_model.variances):
        return shape_model
    dense = np.array([np.r_[row, warp.sites(row.reshape(-1, 2)).ravel()] for row in shape_model.components])
    deviations = np.sqrt(shape_model.variances)
    mixing = np.linalg.svd(dense * deviations[:, None], full_matrices=False)[0] * deviations[:, None]
    turn = np.linalg.qr(mixing)[0].T  # the first n rows span the first n dense modes, for every n
    return ShapeModel(shape_model.mean, turn @ shape_model.components, turn**2 @ shape_model.variances)
