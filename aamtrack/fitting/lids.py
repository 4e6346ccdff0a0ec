"""A closer look at how far each eye is open."""

import numpy as np

from aamtrack.arrays import Floats, Shape
from aamtrack.geometry.face68 import MIRRORED, RIGHT_EYE
from aamtrack.kernels.eyes import read_lids
from aamtrack.model.lids import LidNetwork

RINGS = np.array([range(len(MIRRORED)), MIRRORED])[:, RIGHT_EYE].copy()  # each eye's landmarks, from its outer corner
_SHARE = 0.9  # of the way to the network's gaps: a little of the cascade's own answer lowers the error


def with_lids(network: LidNetwork, grey: Floats, shape: Shape) -> Shape:
    """`shape`, on the tracking canvas, with its eyes as open as the pixels show them."""
    return read_lids(grey, shape, RINGS, _SHARE, *network.packed)
