"""Training the networks that read the eyes: one their lids, and one their irises, gaze and blendshapes too."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from aamtrack.arrays import Floats, Shape
from aamtrack.geometry.reference_frame import ReferenceFrame
from aamtrack.geometry.shape import SIMILARITY, ShapeModel
from aamtrack.kernels.convolution import ONE
from aamtrack.kernels.eyes import BLENDSHAPES, GAZES, IRISES, LIGHTING, eye_centre, eye_windows
from aamtrack.model.blendshapes import OF_EYES
from aamtrack.model.lids import LidNetwork
from aamtrack.networks.trainer import ConvNet, tensor, train
from aamtrack.stages.lids import RINGS
from aamtrack.training.face.lessons import Lesson
from aamtrack.training.face.stage import lengths

_CONTEXT = 16
_BATCH = 64
_UNITS = np.r_[np.full(6, 1.8), 0.25, 0.25, np.full(OF_EYES.shape[1], 0.25)]  # of one eye's outputs while they learn
_STRANGERS = 0.4  # the share of eyes that are offered a swap
_UNLIKE = 2.4  # pixels: two openings this far apart make a wink
_SHUT = 0.4  # of the teacher's gaps in eyes that people labelled shut
_TEACHERS_BIAS = np.array([0, 0.03])  # its median gaze on portraits, most of which look into the lens
_FLIP = np.array([[1, 1], [-1, 1]])  # the second eye's window is mirrored


class EyeRecipe(NamedTuple):
    window: int
    convolutions: tuple[tuple[int, int, int], ...]  # side, stride, outputs
    hidden: int
    outputs: int  # for both eyes: the gaps come first
    steps: int
    faces: int  # newly made for each step
    ghost: float  # the strongest overlay of another eye, as a share of the eye's own contrast


def lid_gaps(shape: Shape) -> Floats:
    """(eyes, 2, 2): the steps from each upper lid's points to the lower lid's, as the network gives them."""
    return (shape[RINGS[:, [5, 4]]] - shape[RINGS[:, 1:3]]) * _FLIP[:, None]


def train_eyes(
    draw: Callable[[], Lesson],
    model: ShapeModel,
    ref_frame: ReferenceFrame,
    recipe: EyeRecipe,
    rng: np.random.Generator,
) -> LidNetwork:
    context, count = _context(model) / ref_frame.size, recipe.faces * recipe.steps
    windows = np.empty((count, 2, recipe.window, recipe.window, 1), np.int16)
    extras, wanted = np.empty((count, LIGHTING + _CONTEXT)), np.empty((count, 2, len(_UNITS)))
    for face in range(count):
        lesson = draw()
        windows[face], lighting = eye_windows(lesson.view.grey, lesson.shape, RINGS, recipe.window)
        extras[face], wanted[face] = np.r_[lighting, context @ lesson.shape.ravel()], _wanted(lesson)
    shared = ConvNet(recipe.convolutions)
    joint = ConvNet(((1, 1, recipe.hidden), (1, 1, recipe.outputs)), 2 * recipe.convolutions[-1][2] + extras.shape[1])
    # The network gives the gaps of both eyes, then their irises, and so on.
    parts = np.split(np.arange(wanted[0].size).reshape(2, -1), np.array([IRISES, GAZES, BLENDSHAPES]) // 2, axis=1)
    order = np.concatenate([part.ravel() for part in parts])[: recipe.outputs]
    units, openings = np.tile(_UNITS, 2)[order], wanted[..., [1, 3]].mean(axis=2)

    def loss() -> Tensor:
        batch = rng.integers(count, size=_BATCH)
        owners = _with_winks(batch, openings, rng)
        targets = wanted[owners, [0, 1]]
        targets[(owners != batch[:, None]).any(axis=1), :, 6:8] = np.nan  # gaze depends on the rest of the face
        eyes = (
            shared(_ghosted(tensor(windows[owners, [0, 1]]) / ONE, recipe.ghost).flatten(0, 1))
            .relu()
            .reshape(_BATCH, -1)
        )
        outputs = joint(torch.cat([eyes, tensor(extras[batch])], 1)[:, None, None]).flatten(1)
        errors = (outputs * tensor(units) - tensor(targets.reshape(_BATCH, -1)[:, order])).nan_to_num()
        points = lengths(errors[:, :GAZES].unflatten(1, (-1, 2)) / ref_frame.size) * ref_frame.size
        gazes = lengths(errors.view(_BATCH, -1, 2)[:, GAZES // 2 : BLENDSHAPES // 2] / 20) * 20
        return (points.sum() + 20 * gazes.sum() + 25 * errors[:, BLENDSHAPES:].square().sum()) / _BATCH

    train(nn.ModuleList([shared, joint]), loss, recipe.steps)
    return LidNetwork(
        recipe.window, shared.export().layers, context, tuple(c.layer for c in joint.export(units).layers)
    )


def _wanted(lesson: Lesson) -> Floats:
    """For each eye: two gaps, the iris, the gaze and the blendshapes."""
    taught = lesson.taught
    gaps = lid_gaps(taught.shape).reshape(2, -1) * (_SHUT if lesson.is_shut else 1)
    centres = np.array([[eye_centre(lesson.shape, ring)] for ring in RINGS]).view(float)
    irises, gazes = (taught.irises - centres) * _FLIP, (taught.gaze - _TEACHERS_BIAS) * _FLIP
    looks = np.where(gaps[:, [1]] > 1.5, np.c_[irises, gazes], np.nan)
    return np.c_[gaps, looks, taught.blendshapes[OF_EYES]]


def _context(model: ShapeModel) -> Floats:
    """Rows that give the leading modes of the face without its eyes, which would give the answer away."""
    others = np.repeat(~np.isin(np.arange(len(model.mean)), RINGS), 2)
    pose = np.linalg.qr((model.basis[:SIMILARITY] * others).T)[0]
    modes = model.components * np.sqrt(model.variances)[:, None] * others
    _, deviations, axes = np.linalg.svd(modes - modes @ pose @ pose.T, full_matrices=False)
    return (0.5 * axes / deviations[:, None])[:_CONTEXT]


def _with_winks(batch: Floats, openings: Floats, rng: np.random.Generator) -> Floats:
    """(faces, 2): whose each eye is. Winks are rare, and would half shut both eyes, so strangers' eyes make more."""
    strangers = rng.integers(len(openings), size=(len(batch), 2))
    unlike = abs(openings[strangers, [0, 1]] - openings[batch, ::-1]) > _UNLIKE
    return np.where(unlike & (rng.random(unlike.shape) < _STRANGERS), strangers, batch[:, None])


def _ghosted(windows: Tensor, strongest: float) -> Tensor:
    """Each eye with a faint, upside-down copy of someone else's over it, so that few people cannot be memorised."""
    strengths = strongest * torch.rand(len(windows), 1, 1, 1, 1)
    return (windows + strengths * windows.roll(1, 0).flip(2, 3)) / (1 + strengths**2).sqrt()
