"""Training the face detector: the proposer on mosaics, then the verifier on faces and the proposer's mistakes."""

import cmath
import math

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from aamtrack.arrays import Floats, Image
from aamtrack.detection.face_detector import FaceDetector
from aamtrack.detection.proposals import FIELD, PADDING, SMALLEST, STRIDE, normalised, propose
from aamtrack.detection.verification import VERIFIED, Verifier, standardised
from aamtrack.geometry.shape import as_points
from aamtrack.kernels.convolution import ONE
from aamtrack.networks.conv import ConvNetwork
from aamtrack.networks.trainer import ConvNet, tensor, train
from aamtrack.training.face.mosaics import Painter, Place, tiled, untiled

# Each layer's side, stride and outputs.
_PROPOSER = ((4, 2, 16), (3, 2, 32), (3, 2, 48), (3, 1, 48), (2, 1, 48), (1, 1, 6))
_VERIFIER = ((4, 2, 16), (3, 2, 32), (3, 1, 64), (3, 2, 96), (3, 1, 160), (1, 1, 32))
_PROPOSER_STEPS, _VERIFIER_STEPS = 16_000, 9000
_MOSAICS, _TILES, _TILE = 3, 5, 48  # in a batch; along a mosaic's side; pixels
_SHEETS, _CROPS = 8, 16  # in a batch; in a sheet, which is filmed as one picture
_MINED = 7000  # pieces of scenery that are searched for hard negatives
_NEAR, _FAR = 0.75, 1.3  # strides: a window this near a face's centre must find it, and one this far must not


def train_detector(painter: Painter, length: float = 1.0) -> FaceDetector:
    """`length` scales the number of steps."""
    proposer = train_proposer(painter, math.ceil(length * _PROPOSER_STEPS))
    negatives = hard_negatives(painter, proposer, math.ceil(min(length, 1) * _MINED))
    return FaceDetector(proposer, train_verifier(painter, negatives, math.ceil(length * _VERIFIER_STEPS)))


def train_proposer(painter: Painter, steps: int) -> ConvNetwork:
    network = ConvNet(_PROPOSER)

    def loss() -> Tensor:
        maps, targets = (
            tensor(np.array(part)) for part in zip(*(_mosaic(painter) for _ in range(_MOSAICS)), strict=True)
        )
        outputs = network(maps[..., None] / ONE)
        is_face, counts, trust = targets[..., 0], targets[..., 6], targets[..., 7]
        found = is_face > 0
        misses = functional.smooth_l1_loss(outputs[found][:, 1:], targets[found][:, 1:6], reduction="none", beta=0.1)
        placing = (misses @ torch.tensor([0.5, 0.5, 1, 0.7, 0.7])) @ trust[found]
        return ((_focal(outputs[..., 0], is_face) * counts).sum() + 0.6 * placing) / found.sum()

    with torch.no_grad():
        network.layers[-1].weight.mul_(0.1)
        network.layers[-1].bias[0] = -3
    train(network, loss, steps, 5e-3, 0.05)
    return network.export()


def _focal(odds: Tensor, truth: Tensor) -> Tensor:
    """Cross-entropy that counts easy cases less (Lin et al. 2017)."""
    return functional.binary_cross_entropy_with_logits(odds, truth, reduction="none") * (odds.sigmoid() - truth).abs()


def _mosaic(painter: Painter) -> tuple[Floats, Floats]:
    """The proposer's input, and for each window: its six outputs, whether it counts, and the trust in its place."""
    draw, uniform = painter.random.random, painter.random.uniform
    cells = _TILE // STRIDE
    windows = STRIDE * (np.arange(cells) - (cells - 1) / 2)
    windows = windows + 1j * windows[:, None]
    tiles, shown = [], np.ones((_TILES**2, _TILE, _TILE), np.int16)
    places = np.zeros((3, _TILES**2), complex)  # centre, turn and trust
    for index in range(_TILES**2):
        kind, cut = draw(), draw() < 0.15
        centre, size = complex(uniform(-7, 7), uniform(-7, 7)), SMALLEST * 2 ** uniform(-0.2, 1.15)
        roll = uniform(0, 2 * math.pi) if draw() < 0.4 else painter.random.gauss(0, 0.3)
        if kind < 0.6:
            tile, _, trust = painter.face(_TILE, centre, cmath.rect(size, roll), cut)
            places[:, index] = centre, cmath.rect(size, roll), trust
        elif kind < 0.7:  # a part of a face that belongs to a coarser level
            tile = painter.face(_TILE, 4 * centre, cmath.rect(SMALLEST * 2 ** uniform(1.7, 3), roll))[0]
        elif kind < 0.85:
            tile = painter.face(_TILE, centre, cmath.rect(size, roll), decoy=True)[0]
        else:
            tile = painter.backdrop(_TILE)
        tiles.append(tile)
        if cut:  # beyond a picture's edge the input is zero
            x, y = centre.real + _TILE / 2, centre.imag + _TILE / 2
            left, top, right, bottom = (size * uniform(0.36, 0.9) if draw() < 0.8 else _TILE for _ in range(4))
            shown[index] = 0
            shown[index, max(int(y - top), 0) : int(y + bottom), max(int(x - left), 0) : int(x + right)] = 1
    maps = normalised(painter.filmed(tiled(tiles)))
    maps[PADDING:-PADDING, PADDING:-PADDING] *= tiled(list(shown))
    centres, turns, trusts = places[:, :, None, None]
    offsets, sizes = (centres - windows) / STRIDE, np.maximum(abs(turns), 1)
    away = np.where(turns == 0, np.inf, abs(offsets))
    octaves, rolls = np.log2(sizes / SMALLEST), turns / sizes
    counts = (away < _NEAR) | (away > _FAR)
    parts = away < _NEAR, offsets.real, offsets.imag, octaves, rolls.real, rolls.imag, counts, trusts.real
    targets = np.stack(np.broadcast_arrays(*parts), axis=-1).reshape(_TILES, _TILES, cells, cells, -1)
    return maps, targets.swapaxes(1, 2).reshape(_TILES * cells, _TILES * cells, -1)


def hard_negatives(painter: Painter, proposer: ConvNetwork, count: int) -> list[Place]:
    """The verifier's windows on what the proposer takes for faces in the scenery."""
    places = []
    for _ in range(count):
        index = painter.random.randrange(len(painter.scenery))
        picture = painter.scenery[index][0]
        min_size, whole = SMALLEST * 2 ** painter.random.uniform(0, 1), (0, 0, picture.shape[1], picture.shape[0])
        proposals = propose(proposer, picture, 1.0, min_size, whole, -2.0)[:6]
        places += [Place(index, centre, turn / VERIFIED) for _, centre, turn in proposals]
    return places


def train_verifier(painter: Painter, negatives: list[Place], steps: int) -> Verifier:
    shapes = as_points(np.array([_face_crop(painter)[1] for _ in range(min(steps, 4000) + 100)])) / VERIFIED
    mean, count = shapes.mean(axis=0), _VERIFIER[-1][-1] - 1
    _, spreads, axes = np.linalg.svd((shapes - mean).reshape(len(shapes), -1), full_matrices=False)
    modes = (axes[:count] * spreads[:count, None] / len(shapes) ** 0.5).reshape(count, -1, 2)
    network, basis = ConvNet(_VERIFIER), tensor(modes).flatten(1)

    def loss() -> Tensor:
        crops, points, trusts = zip(*(_crop(painter, negatives) for _ in range(_SHEETS * _CROPS)), strict=True)
        sheets = [painter.filmed(tiled(crops[first::_SHEETS])) for first in range(_SHEETS)]
        filmed = np.stack([untiled(sheet, FIELD) for sheet in sheets], axis=1).reshape(-1, FIELD, FIELD)
        outputs, trust = network(tensor(standardised(filmed)))[:, 0, 0], tensor(np.array(trusts))
        truth = tensor(as_points(np.array([p for p in points if p is not None])) / VERIFIED - mean)
        errors = ((outputs[trust > 0, 1:] @ basis).view_as(truth) - truth).norm(dim=2).mean(dim=1)
        refusing = functional.binary_cross_entropy_with_logits(outputs[:, 0], (trust > 0).float())
        return refusing + 8 * errors @ trust[trust > 0] / len(errors)

    with torch.no_grad():
        network.layers[-1].weight.mul_(0.1)
    train(network, loss, steps, 4e-3, 0.1)
    return Verifier(network.export(), mean.astype(np.float32), modes.astype(np.float32))


def _face_crop(painter: Painter) -> tuple[Image, Floats, float]:
    """A face as the proposer places it."""
    gauss, spread = painter.random.gauss, 0.4 + 1.4 * painter.random.random() ** 1.5
    centre = VERIFIED * spread * complex(gauss(0, 0.085), gauss(0, 0.085))
    turn = VERIFIED * cmath.exp(complex(spread * gauss(0, 0.15), min(max(spread * gauss(0, 0.3), -1), 1)))
    return painter.face(FIELD, centre, turn, painter.random.random() < 0.2)


def _crop(painter: Painter, negatives: list[Place]) -> tuple[Image, Floats | None, float]:
    """A crop; if it holds an upright face, its landmarks and the trust in them."""
    kind, gauss, uniform = painter.random.random(), painter.random.gauss, painter.random.uniform
    if kind < 0.5:
        return _face_crop(painter)
    jitter = complex(gauss(0, 2), gauss(0, 2))
    if kind < 0.63:  # a face on its side or upside down
        turn = cmath.rect(VERIFIED * 2 ** gauss(0, 0.2), uniform(1.3, 2 * math.pi - 1.3))
        return painter.face(FIELD, jitter, turn, uniform(0, 1) < 0.2)[0], None, 0.0
    if kind < 0.71:  # a part of a face
        size = VERIFIED * 2 ** uniform(0, 2)
        away = cmath.rect(size * uniform(0.6 if size < 2.2 * VERIFIED else 0, 0.9), uniform(0, 2 * math.pi))
        turn = cmath.rect(size, uniform(0, 2 * math.pi) if uniform(0, 1) < 0.5 else gauss(0, 0.3))
        return painter.face(FIELD, away, turn, uniform(0, 1) < 0.3)[0], None, 0.0
    if kind < 0.75 or not negatives:
        return painter.face(FIELD, jitter, cmath.rect(VERIFIED, gauss(0, 0.3)), decoy=True)[0], None, 0.0
    index, centre, step = painter.random.choice(negatives)
    place = Place(index, centre + step * jitter, step * cmath.exp(complex(gauss(0, 0.1), gauss(0, 0.15))))
    return painter.backdrop(FIELD, place)[:, :: painter.random.choice([1, -1])], None, 0.0
