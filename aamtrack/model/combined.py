"""The classic combined AAM of Cootes, Edwards and Taylor: one set of parameters drives shape and texture."""

from dataclasses import dataclass

import numpy as np

from aamtrack.arrays import Floats
from aamtrack.geometry.dense_warps import MeshWarp
from aamtrack.geometry.reference_frame import ReferenceFrame
from aamtrack.model.features import FeatureChoice
from aamtrack.tags import stored_as

POSE = 4  # the leading parameters of a step: x and y in object sizes, the turn, and the logarithm of the scale
_LEAST_LIKENESS = 0.3  # a texture that is less like the mean would be magnified without bound


def aligned_textures(textures: Floats, mean: Floats) -> Floats:
    """Textures (the last axis) with the offset and gain that match them to a mean of zero sum and unit length."""
    centred = textures - textures.mean(axis=-1, keepdims=True)
    length = np.sqrt(np.einsum("...i,...i", centred, centred))
    return centred / np.maximum(centred @ mean, _LEAST_LIKENESS * length + 1e-12)[..., None]


@stored_as("CombinedLevel")
@dataclass(frozen=True, eq=False)
class CombinedLevel:
    """The model at one scale."""

    ref_frame: ReferenceFrame
    features: FeatureChoice
    warp: MeshWarp
    mean: Floats  # (values,) the normalised mean texture
    texture_modes: Floats  # (modes, values): what one unit of each parameter adds to the texture
    shape_modes: Floats  # (modes, 2 * landmarks): and to the mean shape of size 1
    variances: Floats  # (modes,)
    shape_weight: float  # makes a change of shape commensurate with one of texture
    regression: Floats  # (POSE + modes, values): from a texture difference to the step that removes it
    iterations: int
