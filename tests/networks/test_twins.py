from dataclasses import replace

import numpy as np
import pytest

from aamtrack.kernels.convolution import ONE
from aamtrack.networks.patch import PatchNetwork

trainer = pytest.importorskip("aamtrack.networks.trainer", exc_type=ImportError)
torch = pytest.importorskip("torch")
PLAN = (4, 2, 16), (3, 1, 32), (2, 1, 16), (1, 1, 3)


@pytest.mark.parametrize("side", [10, 17])
def test_an_exported_convolutional_network_computes_what_its_twin_does(side):
    torch.manual_seed(0)
    twin, maps = trainer.ConvNet(PLAN), np.random.default_rng(0).normal(size=(3, side, side, 1))
    found = twin.export(2.0)((ONE * maps).astype(np.int16))[..., :3]
    np.testing.assert_allclose(found, 2 * twin(trainer.tensor(maps)).detach(), atol=0.12)
    assert found.std() > 0.5


def test_a_convolutional_network_refuses_what_its_kernel_would_read_past():
    network = trainer.ConvNet(PLAN).export()
    for shape in (1, 9, 10, 1), (1, 10, 10, 2):
        with pytest.raises(ValueError, match="cannot read"):
            network(np.zeros(shape, np.int16))
    with pytest.raises(ValueError, match="does not fit"):
        replace(network, layers=network.layers[1:])


def test_a_patch_network_learns_and_its_export_keeps_what_it_learned():
    torch.manual_seed(0)
    rng = np.random.default_rng(0)
    patches, weights = rng.random((256, 3, 8), np.float32), rng.normal(size=(256, 2))
    wanted = np.c_[3 * patches[:, 0, 0] - patches[:, 2, 5], weights[:, 1]]
    twin, inputs = trainer.PatchNet(patches, 2, (16, 32, 2)), (trainer.tensor(patches), trainer.tensor(weights))
    trainer.train(twin, lambda: (twin(*inputs) - trainer.tensor(wanted)).square().mean(), 250, 0.02)
    network = PatchNetwork(None, None, 2, *twin.export())
    assert abs(np.array([network(*row)[:2] for row in zip(patches, weights, strict=True)]) - wanted).mean() < 0.06
