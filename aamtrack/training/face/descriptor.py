"""Training the face descriptor, by distilling a larger one (see scripts/label_identities.py)."""

import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
import torch
from torch.nn import functional

from aamtrack.arrays import Floats, Image, Shape
from aamtrack.errors import AamtrackError
from aamtrack.model.descriptor import Descriptor, aligned_crop, alignment, normalised
from aamtrack.networks.trainer import ConvNet, tensor, train
from aamtrack.training.face.degrade import Random, film, occlude, relight
from aamtrack.training.face.teacher import model_labels

_BATCH = 256
_PLAN = ((6, 3, 32), (3, 2, 64), (3, 1, 96), (3, 1, 96), (4, 1, 256), (1, 1, 64))
_SHARES = {"fairface": 0.46, "lfw": 0.32, "cfp": 0.12, "profiles": 0.1}  # of the faces drawn
_RIVALS, _SHARPNESS = 2048, 14.0  # the strangers that a face is told from at each step, and the softmax's scale
_CUT_SIDE, _CUT_ZOOM = 88, 1.3  # of the pictures kept in memory; the zoom is relative to the network's crop
_MESH_FIVE = ([33, 160, 158, 133, 153, 144], [362, 385, 387, 263, 373, 380], [4], [61], [291])
_SET_ASIDE = 0.04  # of the people


class Portrait(NamedTuple):
    source: str  # a key of _SHARES
    person: str
    image: Image
    five: Shape
    label: Floats  # the teacher's descriptor, or NaN

    @property
    def set_aside(self) -> bool:
        return zlib.crc32(self.person.encode()) % 1000 < 1000 * _SET_ASIDE


def cut(image: Image, five: Shape) -> tuple[Image, Shape]:
    """A small upright picture of the face, and the points in it."""
    turn, centre, _ = alignment(five)
    turn /= _CUT_ZOOM
    shift = centre - turn * _CUT_SIDE / 2 * (1 + 1j)
    matrix = cv2.invertAffineTransform(
        np.array([[turn.real, -turn.imag, shift.real], [turn.imag, turn.real, shift.imag]])
    )
    if abs(turn) > 1.5:
        image = cv2.GaussianBlur(image, (0, 0), 0.3 * abs(turn))
    small = cv2.warpAffine(image, matrix, (_CUT_SIDE, _CUT_SIDE), borderMode=cv2.BORDER_REPLICATE)
    return small, five @ matrix[:, :2].T + matrix[:, 2]


def load_portraits(data: Path) -> Iterator[Portrait]:
    for source, depth in (("fairface", -1), ("lfw", -2), ("cfp", -3)):  # which part of a path names the person
        labels = model_labels(data, source)
        mesh, boxes = labels["mesh"], labels["boxes"][:, 0]
        fives = np.stack([mesh[:, points, :2].mean(axis=1) for points in _MESH_FIVE], axis=1)
        fives = np.where(np.isnan(fives), boxes[:, 4:14].reshape(-1, 5, 2), fives)
        if not (taught := data / "labels" / f"{source}_identity.npy").is_file():
            raise AamtrackError(f"{taught}: no such file; scripts/label_identities.py makes it")
        for path, five, label in zip(labels["path"], fives, np.load(taught), strict=True):
            if np.isfinite(five).all():
                yield Portrait(source, Path(path).parts[depth], *cut(_grey(data / path), five), label)
    folder = data / "faces" / "profiles_train"
    for row in np.genfromtxt(folder / "labels.csv", None, delimiter=",", names=True, encoding="utf-8"):
        shape = np.array([(row[f"x_{i}"], row[f"y_{i}"]) for i in range(68)], float)
        eye, corner = np.nanmean(shape[36:48], axis=0), np.nanmean(shape[[48, 54]], axis=0)
        # Only the near half is labelled. In profile, the far half lies behind it.
        five = np.array([eye, eye, shape[30], corner, corner])
        yield Portrait("profiles", row["image"][:3], *cut(_grey(folder / row["image"]), five), np.full(128, np.nan))


def _grey(path: Path) -> Image:
    return np.asarray(cv2.imread(str(path), cv2.IMREAD_GRAYSCALE))


def augmented(portrait: Portrait, other: Image, rng: Random) -> Floats:
    """The network's crop under other light, optics and cover, and with a fit's errors. `other` is any picture."""
    image, five, draws = portrait.image.copy(), portrait.five, rng.random(6)
    if draws[0] < 0.05:  # a mask
        centre = five[3:].mean(axis=0) + rng.normal(0, 2, 2)
        cv2.ellipse(image, (tuple(centre), tuple(rng.uniform((48, 36), (64, 48))), 0), int(rng.integers(256)), -1)
    elif draws[0] < 0.15:
        occlude(image, rng.uniform(10, _CUT_SIDE - 10, 2), rng.uniform(6, 18, 2), other, rng)
    if draws[1] < 0.5:
        image = relight(image, rng)
    if draws[2] < 0.5:
        image = film(image, 62, rng)
    jitter = rng.normal(0, 0.3 + draws[3], (6, 2))
    return aligned_crop(image, five + jitter[:5] + 0.5 * jitter[5])


def _targets(portraits: list[Portrait], people: Floats) -> Floats:
    """Each person's mean label, on its leading axes, half whitened."""
    labels = np.array([portrait.label for portrait in portraits])
    taught = np.isfinite(labels[:, 0])
    sums = np.zeros((people.max() + 1, labels.shape[1]))
    np.add.at(sums, people[taught], labels[taught] - labels[taught].mean(axis=0))
    variances, axes = np.linalg.eigh(np.cov(_unit(sums).T))
    return _unit(sums @ (axes / abs(variances) ** 0.25)[:, -_PLAN[-1][2] :])


def _unit(rows: Floats) -> Floats:
    return rows / np.maximum(np.linalg.norm(rows, axis=1, keepdims=True), 1e-9)


def train_descriptor(data: Path, steps: int, rng: Random) -> Descriptor:
    """Each face is drawn toward its person's mean label, and away from strangers'."""
    portraits = [portrait for portrait in load_portraits(data) if not portrait.set_aside]
    _, people, photos = np.unique([p.person for p in portraits], return_inverse=True, return_counts=True)
    targets, sources = _targets(portraits, people), np.array([p.source for p in portraits])
    odds = targets[people].any(axis=1) / np.sqrt(photos[people])
    for source, share in _SHARES.items():
        odds[sources == source] *= share / odds[sources == source].sum()
    directions = tensor(targets)
    batches = iter(rng.choice(len(portraits), (steps, _BATCH), p=odds))
    network = ConvNet(_PLAN, 2)

    def loss() -> torch.Tensor:
        batch = next(batches)
        crops = [normalised(augmented(portraits[i], portraits[i // 2].image, rng)) for i in batch]
        vectors = functional.normalize(network(tensor(np.array(crops))).flatten(1))
        own = (vectors * directions[people[batch]]).sum(1)
        rivals = vectors @ directions[rng.integers(len(targets), size=_RIVALS)].T
        contrast = functional.softplus((_SHARPNESS * rivals).logsumexp(1) - _SHARPNESS * own)
        return (0.2 * contrast - own).mean()

    train(network, loss, steps, 3e-3, 0.2)
    return Descriptor(network.export())
