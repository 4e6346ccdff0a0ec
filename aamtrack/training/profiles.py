"""Learning the Active Shape Model's profiles at one scale."""

from collections.abc import Sequence

import numpy as np

from aamtrack.arrays import Floats
from aamtrack.geometry.reference_frame import ReferenceFrame
from aamtrack.model.profiles import ProfileLevel
from aamtrack.stages.profile_search import normals, profiles
from aamtrack.stages.view import View
from aamtrack.training.appearance import Example

_SHRINKAGE = 0.1  # of the mean variance, added in every direction: ten images cannot fill a covariance


def train_profiles(
    examples: Sequence[Example],
    ref_frame: ReferenceFrame,
    neighbours: Floats,
    length: int,
    reach: int,
    n_shape: int,
    iterations: int,
) -> ProfileLevel:
    seen = np.empty((len(neighbours), len(examples), length))
    for index, (image, shape) in enumerate(examples):
        view = View(image, shape, ref_frame, ProfileLevel.features)
        in_reference = view.to_reference(shape)
        seen[:, index] = profiles(view, in_reference, normals(in_reference, neighbours), length)[:, 0]
    means = seen.mean(axis=1)
    seen -= means[:, None]
    variances, axes = np.linalg.eigh(seen.transpose(0, 2, 1) @ seen / len(examples))
    variances += _SHRINKAGE * variances.mean(axis=1, keepdims=True) + 1e-5
    whitening = axes / np.sqrt(variances)[:, None]
    return ProfileLevel(
        ref_frame, neighbours, means.astype(np.float32), whitening.astype(np.float32), reach, n_shape, iterations
    )
