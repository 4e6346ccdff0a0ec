"""Reading how far each eye is open."""

import numpy as np

from aamtrack.arrays import Floats, Shape
from aamtrack.geometry.face68 import MIRRORED, RIGHT_EYE
from aamtrack.geometry.reference_frame import ReferenceFrame
from aamtrack.kernels.eyes import move_lids, read_eyes
from aamtrack.model.lids import LidNetwork
from aamtrack.stages.protocol import Estimate, FitState
from aamtrack.stages.view import View

RINGS = np.array([range(len(MIRRORED)), MIRRORED])[:, RIGHT_EYE].copy()  # each eye's landmarks, from its outer corner
_SHARE = 0.9  # of the way to the network's gaps: a little of the cascade's own answer lowers the error


def with_lids(network: LidNetwork, grey: Floats, shape: Shape) -> Shape:
    """`shape`, in the tracking reference frame, with its eyes as open as the pixels show them."""
    return move_lids(shape, RINGS, read_eyes(grey, shape, RINGS, *network.packed), _SHARE)


class Eyelids:
    features = "dsift"

    def __init__(self, network: LidNetwork, ref_frame: ReferenceFrame) -> None:
        self.network, self.ref_frame = network, ref_frame

    def refine(self, view: View, estimate: Estimate, state: FitState) -> Estimate:
        return Estimate(with_lids(self.network, view.grey, estimate.shape), estimate.visibility, estimate.confidence)
