"""Training the network that reads the blendshapes from the patches round the landmarks."""

from collections.abc import Callable

import numpy as np
from torch import Tensor

from aamtrack.geometry.reference_frame import ReferenceFrame
from aamtrack.geometry.shape import ShapeModel
from aamtrack.geometry.warp import grid
from aamtrack.model.blendshapes import NAMES
from aamtrack.networks.patch import PatchNetwork
from aamtrack.networks.trainer import PatchNet, tensor, train
from aamtrack.stages.descent import Modes
from aamtrack.training.face.lessons import Lesson

_OFFSETS, _MODES, _WIDTHS = grid(4, 4, 3), 36, (32, 256, 128)
_BATCH, _FACES = 256, 24  # a step: drawn, and newly made
_LEAST_SPREAD = 0.08  # rare blendshapes count for more, down to this standard deviation
_DROPPED = 0.1  # the share of patches that are blanked, so that none is relied on


def train_expressions(
    draw: Callable[[], Lesson], model: ShapeModel, ref_frame: ReferenceFrame, steps: int, rng: np.random.Generator
) -> PatchNetwork:
    count, modes = _FACES * steps, Modes(model, ref_frame, _MODES)
    patches = np.empty((count, len(model.mean), 8 * len(_OFFSETS)), np.uint8)
    weights, wanted = np.empty((count, _MODES)), np.empty((count, len(NAMES)))
    for face in range(count):
        view, shape, taught, _ = draw()
        patches[face] = 255 * view.patches(shape, _OFFSETS) + 0.5
        weights[face], wanted[face] = modes.nearest(shape)[1], taught.blendshapes
    units = np.maximum(wanted.std(axis=0), _LEAST_SPREAD)
    network = PatchNet(patches[:64] / 255, _MODES, (*_WIDTHS, len(NAMES)))

    def loss() -> Tensor:
        batch = rng.integers(count, size=_BATCH)
        seen = patches[batch]
        seen[rng.random(seen.shape[:2]) < _DROPPED * rng.random((_BATCH, 1)) * 2] = round(255 * network.centre)
        return (network(tensor(seen).div_(255), tensor(weights[batch])) - tensor(wanted[batch] / units)).square().mean()

    train(network, loss, steps, 2e-3, decay=0.6)
    return PatchNetwork(ref_frame, _OFFSETS, _MODES, *network.export(units))
