"""Learning the classic combined AAM at one scale."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from aamtrack.arrays import Floats
from aamtrack.geometry.dense_warps import MeshWarp
from aamtrack.geometry.reference_frame import ReferenceFrame
from aamtrack.geometry.shape import ShapeModel
from aamtrack.model.combined import POSE, CombinedLevel, aligned_textures
from aamtrack.model.features import FeatureChoice
from aamtrack.stages.combined_search import CombinedSearch
from aamtrack.stages.view import View
from aamtrack.training.appearance import Example
from aamtrack.training.pca import pca
from aamtrack.training.ridge import ridge

_JOINT_SHARE = 0.99
_DISPLACEMENTS = 2500
_MOST_BYTES = 300e6
_REACH = 1.8  # reference frame pixels: the widest displacement of the pose, as a standard deviation
_MODE_REACH = 0.5  # and of a parameter, in its own standard deviations
_RIDGE = 3.0


def train_combined(
    examples: Sequence[Example],
    shape_model: ShapeModel,
    ref_frame: ReferenceFrame,
    features: FeatureChoice,
    warp: MeshWarp,
    n_shape: int,
    n_texture: int | float,
    iterations: int,
    rng: np.random.Generator,
) -> CombinedLevel:
    def texture_of(example: Example) -> Floats:
        view = View(*example, ref_frame, features)
        return view.appearance(warp, view.to_reference(example[1])).reshape(-1)

    most = min(_DISPLACEMENTS, max(int(_MOST_BYTES / texture_of(examples[0]).nbytes), 200))
    examples = examples[:: -(-len(examples) // most)]
    mean, textures = normalise_textures(np.array([texture_of(example) for example in examples]))
    _, texture_basis, texture_variances = pca(textures, n_texture)
    shape_weights = np.array([shape_model.weights(shape)[:n_shape] for _, shape in examples])
    # The ratio is of variances, so the weight on the parameters is its root.
    weight = float(np.sqrt((texture_variances.sum() + 1e-9) / (shape_model.variances[:n_shape].sum() + 1e-9)))
    joint_weights = np.c_[weight * shape_weights, (textures - mean) @ texture_basis.T, np.zeros(len(examples))]
    _, joint, variances = pca(joint_weights, _JOINT_SHARE)
    level = CombinedLevel(
        ref_frame=ref_frame,
        features=features,
        warp=warp,
        mean=mean,
        texture_modes=(joint[:, n_shape:-1] @ texture_basis).astype(np.float32),
        shape_modes=joint[:, :n_shape] @ shape_model.components[:n_shape] / weight,
        variances=variances,
        shape_weight=weight,
        regression=np.empty(0),
        iterations=iterations,
    )
    return replace(level, regression=_learn_regression(CombinedSearch(shape_model, level), examples, most, rng))


def normalise_textures(textures: Floats) -> tuple[Floats, Floats]:
    """Align the rows to their standardised mean until that stops changing. Returns the mean and the rows."""
    mean = _standardised(textures.mean(axis=0))
    for _ in range(50):
        aligned = aligned_textures(textures, mean)
        previous, mean = mean, _standardised(aligned.mean(axis=0))
        if np.linalg.norm(mean - previous) < 1e-5:
            break
    return mean, aligned_textures(textures, mean)


def _standardised(texture: Floats) -> Floats:
    centred = texture - texture.mean()
    return centred / (np.linalg.norm(centred) + np.float32(1e-12))


def _learn_regression(
    search: CombinedSearch, examples: Sequence[Example], count: int, rng: np.random.Generator
) -> Floats:
    """Displace the model from where it belongs in each image, and regress the way back on the texture difference."""
    level = search.level
    pose_reach = _REACH / level.ref_frame.size * np.array([1, 1, 2, 2])
    reach = np.r_[pose_reach, _MODE_REACH * np.sqrt(level.variances)]
    moves = rng.standard_normal((count, POSE + len(level.variances))) * reach * rng.uniform(0.1, 1, (count, 1))
    differences = np.empty((count, len(level.mean)), np.float32)
    for (image, shape), rows in zip(examples, np.array_split(np.arange(count), len(examples)), strict=True):
        view = View(image, shape, level.ref_frame, level.features)
        instance = search.nearest(view, view.to_reference(shape))
        for row in rows:
            differences[row] = search.difference(view, instance.moved(moves[row]))
    return ridge(differences, -moves, _RIDGE)
