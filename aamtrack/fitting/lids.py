"""A closer look at how far each eye is open."""

import numpy as np

from aamtrack.arrays import Floats, Shape
from aamtrack.kernels.eyes import read_lids
from aamtrack.model.network import PatchNetwork
from aamtrack.model.parts import MIRRORED, RIGHT_EYE

# Each eye's landmarks, and whether it is mirrored: one network serves both, and sees one at a time, so winks pass.
_RINGS = np.array([range(len(MIRRORED)), MIRRORED])[:, RIGHT_EYE].copy()
EYES = ((_RINGS[0], False), (_RINGS[1], True))
_SHARE = 0.9  # of the way to the network's gaps: a little of the cascade's own answer lowers the error


def with_lids(network: PatchNetwork, grey: Floats, shape: Shape) -> Shape:
    """`shape`, on the network's canvas, with its eyes as open as the pixels show them."""
    return read_lids(grey, shape, _RINGS, _SHARE, *network.packed)


def lid_gaps(shape: Shape) -> Floats:
    """(eyes, 2, 2): the steps from each upper lid's points to the lower lid's, as the network gives them."""
    return np.array([(shape[ring[[5, 4]]] - shape[ring[1:3]]) * [1 - 2 * mirrored, 1] for ring, mirrored in EYES])
