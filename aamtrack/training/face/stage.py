"""Training one stage of the cascade: a network that moves a shape onto the face."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from torch import Tensor

from aamtrack.arrays import Floats, Shape
from aamtrack.geometry.reference_frame import ReferenceFrame
from aamtrack.geometry.shape import ShapeModel, align
from aamtrack.geometry.warp import grid
from aamtrack.networks.patch import PatchNetwork
from aamtrack.networks.trainer import PatchNet, tensor, train
from aamtrack.stages.descent import Modes
from aamtrack.stages.view import View
from aamtrack.training.face.faces import Example, Faces, Spread, batches, perturb

_UPPER = [37, 38, 43, 44, 61, 62, 63]  # lids and inner lips, whose gaps get a loss of their own
_LOWER = [41, 40, 47, 46, 67, 66, 65]
_NUDGE = 0.3  # the share of the spread between a crop's two passes
_ROUNDING = 0.003  # in face sizes: the loss is a distance above this, and a square below
_SETTLING = 60  # steps: before that, the network's estimates are noise


class StageRecipe(NamedTuple):
    face: float  # the size of a frontal face in the reference frame, in pixels
    margin: float
    spacing: float  # between the 4 x 4 cells of a patch, in pixels
    modes: int  # of the shape that it starts from
    widths: tuple[int, ...]  # of the local layer and the hidden ones
    spread: Spread
    steps: int
    shares: Mapping[str, float]  # of each set of faces
    reshaping: float = 1.0  # how strongly faces are turned and stretched
    gap_weight: float = 1.0
    gap_noise: float = 0.0  # how far the starts' eyes and mouth are opened or shut, in standard deviations


@dataclass
class _Face:
    """A start made from the truth would give the answer away, so each face keeps the network's last estimate."""

    example: Example
    estimate: Shape


def train_stage(faces: Faces, model: ShapeModel, ref_frame: ReferenceFrame, recipe: StageRecipe) -> PatchNetwork:
    offsets, rng, openings = grid(4, 4, recipe.spacing), faces.rng, _openings(model)
    modes, unit = Modes(model, ref_frame, recipe.modes), 2 * recipe.spread.shift * ref_frame.size
    nudge = Spread(*(_NUDGE * deviation for deviation in recipe.spread[:3]))

    def draw() -> _Face:
        example = faces.draw()
        rough = model.weights(example.shape)[:3] + rng.normal(0, 0.3 * np.sqrt(model.variances[:3]))
        return _Face(example, align(model.instance(rough), example.shape))

    network = PatchNet(sample_patches(faces, ref_frame, offsets), recipe.modes, (*recipe.widths, model.mean.size))
    supply = enumerate(batches(draw, rng, recipe.steps))

    def loss() -> Tensor:
        step, batch = next(supply)
        starts = perturb(np.array([face.estimate for face in batch]), model, recipe.spread, rng)
        views = [View(face.example.image, start, ref_frame) for face, start in zip(batch, starts, strict=True)]
        truths = np.array([view.to_reference(face.example.shape) for view, face in zip(views, batch, strict=True)])
        shapes = np.array([view.to_reference(start) for view, start in zip(views, starts, strict=True)])
        trust, total = tensor(np.array([face.example.weights for face in batch])), tensor(np.zeros(1))
        for again in (False, True):
            # A network that could tell a settled start from a stale one would trust it, and lag in video.
            shapes = perturb(shapes, model, nudge, rng) if again else shapes
            shapes += np.tensordot(rng.laplace(0, recipe.gap_noise * ref_frame.size, (len(batch), 2)), openings, 1)
            shapes, weights = map(np.array, zip(*map(modes.nearest, shapes), strict=True))
            patches = np.array([view.patches(shape, offsets) for view, shape in zip(views, shapes, strict=True)])
            moves = unit * network(tensor(patches), tensor(weights)).view(shapes.shape)
            errors = (moves + tensor(shapes - truths)) / ref_frame.size
            gaps = lengths(errors[:, _UPPER] - errors[:, _LOWER]) * trust[:, _UPPER]
            total = total + (lengths(errors) * trust).sum() + recipe.gap_weight * gaps.sum()
            shapes += moves.detach().numpy()
        if step > _SETTLING:
            for face, view, shape in zip(batch, views, shapes, strict=True):
                face.estimate = view.to_image(shape)
        return total / len(batch)

    train(network, loss, recipe.steps, 2e-3)
    return PatchNetwork(ref_frame, offsets, recipe.modes, *network.export(unit))


def sample_patches(faces: Faces, ref_frame: ReferenceFrame, offsets: Shape) -> Floats:
    views = (View(*faces.draw()[:2], ref_frame) for _ in range(64))
    return np.array([view.patches(ref_frame.reference, offsets) for view in views])


def lengths(errors: Tensor) -> Tensor:
    """Of (..., 2) errors in face sizes, rounded off at zero."""
    return (errors.square().sum(dim=-1) + _ROUNDING**2).sqrt()


def _openings(model: ShapeModel) -> Floats:
    """(2, landmarks, 2): how the shape goes with one standard deviation of the eyes' gap, and of the mouth's."""
    modes = (model.components * np.sqrt(model.variances)[:, None]).reshape(len(model.variances), -1, 2)
    gaps = modes[:, _LOWER, 1] - modes[:, _UPPER, 1]
    mixes = np.array([gaps[:, :4].sum(axis=1), gaps[:, 4:].sum(axis=1)])
    return np.tensordot(mixes / np.linalg.norm(mixes, axis=1, keepdims=True), modes, 1)
