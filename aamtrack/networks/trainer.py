"""The PyTorch twins of the networks, and the one loop that trains them. Only training imports this."""

from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from aamtrack.arrays import Floats
from aamtrack.networks.conv import ConvNetwork
from aamtrack.networks.layers import Convolution, Layer

_WARM_UP = 100  # steps
_HALF = bool(torch.cpu.get_capabilities().get("avx512_bf16"))  # elsewhere bfloat16 is emulated, and slow


def train(network: nn.Module, loss: Callable[[], Tensor], steps: int, rate: float = 4e-3, decay: float = 0.3) -> None:
    """Minimise `loss`, which draws a new batch at each call. The rate warms up, then falls in a line to zero.

    Muon trains the matrices of `Dense` layers, and AdamW the rest.
    """
    matrices = [part.weight for part in network.modules() if isinstance(part, Dense) and part.orthogonalised]
    rest = [tensor for tensor in network.parameters() if not any(tensor is matrix for matrix in matrices)]
    groups = [{"params": [t for t in rest if (t.ndim > 1) == wide], "weight_decay": decay * wide} for wide in (1, 0)]
    optimisers: list[torch.optim.Optimizer] = [torch.optim.AdamW(groups, rate, (0.9, 0.99), fused=True)]
    if matrices:
        optimisers.append(torch.optim.Muon(matrices, rate, decay, 0.9, adjust_lr_fn="match_rms_adamw"))
    torch.set_flush_denormal(True)  # dead units' numbers would be slow
    for step in range(steps):
        loss().backward()
        for optimiser in optimisers:
            for group in optimiser.param_groups:
                group["lr"] = rate * min((step + 1) / _WARM_UP, 1 - step / steps)
            optimiser.step()
            optimiser.zero_grad()
    torch.set_flush_denormal(False)


def tensor(array: Floats) -> Tensor:
    return torch.from_numpy(np.ascontiguousarray(array, np.float32))


class Dense(nn.Linear):
    def __init__(self, inputs: int, outputs: int, gain: float = 1.0, orthogonalised: bool = True) -> None:
        super().__init__(inputs, outputs)
        self.orthogonalised = orthogonalised
        nn.init.normal_(self.weight, 0, gain * inputs**-0.5)
        nn.init.zeros_(self.bias)

    def export(self, scale: float | Floats = 1.0) -> Layer:
        return Layer.of(self.weight.detach().numpy().T * scale, self.bias.detach().numpy() * scale)


class ConvNet(nn.Module):
    """The twin of a ConvNetwork: (count, height, width, channels) to (count, rows, columns, outputs)."""

    def __init__(self, plan: Sequence[tuple[int, int, int]], channels: int = 1) -> None:
        """`plan` has each layer's side, stride and outputs. Hidden outputs come in multiples of 16."""
        super().__init__()
        self.plan, self.channels = plan, channels
        widths = pairwise([channels, *(outputs for _, _, outputs in plan)])
        self.layers: Any = nn.ModuleList(
            Dense(s * s * a, b, 1.3) for (s, _, _), (a, b) in zip(plan, widths, strict=True)
        )

    def forward(self, maps: Tensor) -> Tensor:
        maps = maps.permute(0, 3, 1, 2)
        with torch.autocast("cpu", enabled=_HALF):
            for index, ((side, stride, outputs), layer) in enumerate(zip(self.plan, self.layers, strict=True)):
                maps = maps.relu_() if index else maps
                if maps.shape[2:] == (side, side):  # a product is faster than a convolution at one place
                    maps = layer(maps.permute(0, 2, 3, 1).flatten(1))[:, :, None, None]
                else:
                    weights = layer.weight.view(outputs, side, side, -1).permute(0, 3, 1, 2)
                    maps = functional.conv2d(maps, weights, layer.bias, stride)
        return maps.permute(0, 2, 3, 1).float()

    def export(self, scale: float | Floats = 1.0) -> ConvNetwork:
        """`scale` multiplies the outputs."""
        *hidden, last = self.layers
        layers = [*(layer.export() for layer in hidden), last.export(scale)]
        steps = (Convolution(side, stride, layer) for (side, stride, _), layer in zip(self.plan, layers, strict=True))
        return ConvNetwork(tuple(steps), self.channels)


class PatchNet(nn.Module):
    """The twin of a PatchNetwork's layers: (count, sites, values) patches and (count, modes) weights to outputs."""

    def __init__(self, patches: Floats, modes: int, widths: Sequence[int]) -> None:
        """`patches` is a sample of the input. `widths` are the layers': local, hidden..., output."""
        super().__init__()
        _, sites, values = patches.shape
        # Neighbouring cells are much alike. The local weights are learned on whitened patches, which is faster.
        variances, axes = np.linalg.eigh(np.cov(patches.reshape(-1, values).T))
        self.centre, self.whitening = (
            float(patches.mean()),
            tensor(axes / np.sqrt(variances + variances.mean()) @ axes.T),
        )
        self.local = nn.Parameter(torch.randn(sites, values, widths[0]) * values**-0.5)
        self.biases = nn.Parameter(torch.zeros(sites * widths[0]))
        sizes = list(pairwise([sites * widths[0] + modes, *widths[1:]]))
        self.layers: Any = nn.ModuleList([*(Dense(*size) for size in sizes[:-1]), Dense(*sizes[-1], 0.1)])

    def forward(self, patches: Tensor, weights: Tensor) -> Tensor:
        with torch.autocast("cpu", enabled=_HALF):
            local = torch.bmm((patches - self.centre).transpose(0, 1), self.whitening @ self.local)
            values = torch.cat(
                [(local.transpose(0, 1).flatten(1) + self.biases.to(local)).relu_(), weights.to(local)], 1
            )
            for layer in self.layers[:-1]:
                values = layer(values).relu_()
        return self.layers[-1](values.float())

    def export(self, scale: float | Floats = 1.0) -> tuple[Layer, tuple[Layer, ...]]:
        """The local layer, with the whitening folded in, and the dense ones. `scale` multiplies the outputs."""
        local = (self.whitening @ self.local).detach().numpy()
        biases = self.biases.detach().numpy() - self.centre * local.sum(axis=1).ravel()
        *hidden, last = self.layers
        return Layer.of(local, biases), (*(layer.export() for layer in hidden), last.export(scale))
