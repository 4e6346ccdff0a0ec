"""Training the network that reads how far each eye is open."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from aamtrack.arrays import Floats, Image, Shape
from aamtrack.geometry.reference_frame import ReferenceFrame
from aamtrack.geometry.shape import SIMILARITY, ShapeModel
from aamtrack.kernels.convolution import ONE
from aamtrack.kernels.eyes import LIGHTING, eye_windows
from aamtrack.model.features import CustomFeatures
from aamtrack.model.lids import GAPS, LidNetwork
from aamtrack.stages.lids import RINGS
from aamtrack.stages.view import View
from aamtrack.training.face.convolver import Convolver
from aamtrack.training.face.faces import Example, Spread, perturb
from aamtrack.training.face.learner import schedule
from aamtrack.training.face.stage import direction

_PIXELS = CustomFeatures("pixels", 1, np.atleast_3d)
_WINDOW = 40
_CONVOLUTIONS = ((4, 2, 16), (3, 2, 32), (3, 1, 32), (3, 1, 32), (5, 1, 64))  # side, stride, outputs
_CONTEXT, _HIDDEN = 16, 64
_BATCH, _RATE = 64, 0.018
_FACES = 15  # a step: a teacher's label is dear, so each serves several times
_JITTER = Spread(0.008, 0.02, 0.15)  # about the cascade's own error
_UNIT = 0.02  # of the outputs while they are learned, in face sizes
_STRANGERS = 0.6  # the share of eyes that are offered a swap
_UNLIKE = 0.027  # in face sizes: two openings this far apart make a wink
_GHOST = 0.3  # the strongest overlay, as a share of the eye's own contrast


class Lesson(NamedTuple):
    image: Image
    given: Shape  # the data's own landmarks. They place the windows, since a teacher's would give its gaps away
    wanted: Shape  # whose gaps are learned

    @staticmethod
    def as_given(example: Example) -> "Lesson":
        return Lesson(*example, wanted=example[1])


def lid_gaps(shape: Shape) -> Floats:
    """(eyes, 2, 2): the steps from each upper lid's points to the lower lid's, as the network gives them."""
    return (shape[RINGS[:, [5, 4]]] - shape[RINGS[:, 1:3]]) * [[[1, 1]], [[-1, 1]]]


def train_lids(
    draw: Callable[[], Lesson], model: ShapeModel, canvas: ReferenceFrame, steps: int, rng: np.random.Generator
) -> LidNetwork:
    context, unit, learner = _context(model) / canvas.size, _UNIT * canvas.size, _Learner(rng)
    windows, extras, gaps = _gather(draw, _FACES * steps, context, model, canvas, rng)
    openings = gaps[..., 1].mean(axis=2) / canvas.size
    for rate in schedule(_RATE, steps):
        batch = rng.integers(len(windows), size=_BATCH)
        eyes = _with_winks(batch, openings, rng), [0, 1]
        outputs = learner.forward(_ghosted(windows[eyes] * np.float32(1 / ONE), rng), extras[batch])
        errors = (unit * outputs.reshape(_BATCH, -1, 2) - gaps[eyes].reshape(_BATCH, -1, 2)) / canvas.size
        learner.update(direction(errors).reshape(outputs.shape).astype(np.float32), float(rate))
    *shared, hidden, last = learner.layers
    convolutions = tuple(layer.export() for layer in shared)
    return LidNetwork(_WINDOW, convolutions, context, (hidden.export().layer, last.export(unit).layer))


def _gather(
    draw: Callable[[], Lesson],
    faces: int,
    context: Floats,
    model: ShapeModel,
    canvas: ReferenceFrame,
    rng: np.random.Generator,
) -> tuple[Floats, Floats, Floats]:
    """For each face: the eyes' windows, the dense layers' other inputs, and the wanted gaps."""
    windows = np.empty((faces, 2, _WINDOW, _WINDOW, 1), np.int16)
    extras, gaps = np.empty((faces, LIGHTING + _CONTEXT), np.float32), np.empty((faces, 2, 2, 2))
    for face in range(faces):
        image, given, wanted = draw()
        [start] = perturb(given[None], model, _JITTER, rng)
        view = View(image, start, canvas, _PIXELS)
        shape, gaps[face] = view.to_canvas(start), lid_gaps(view.to_canvas(wanted))
        windows[face], lighting = eye_windows(view.grey, shape, RINGS, _WINDOW)
        extras[face] = np.r_[lighting, context @ shape.ravel()]
    return windows, extras, gaps


class _Learner:
    """The float32 twin of a LidNetwork, for batches."""

    def __init__(self, rng: np.random.Generator) -> None:
        self.layers, channels = [], 1
        for side, stride, outputs in _CONVOLUTIONS:
            self.layers.append(Convolver(side, stride, channels, outputs, rng))
            channels = outputs
        joined = 2 * channels + LIGHTING + _CONTEXT
        self.layers += [Convolver(1, 1, joined, _HIDDEN, rng), Convolver(1, 1, _HIDDEN, GAPS, rng)]

    def forward(self, windows: Floats, extras: Floats) -> Floats:
        maps, self._rectified = windows.reshape(-1, *windows.shape[2:]), []
        for layer in self.layers[:-1]:
            if layer is self.layers[-2]:
                maps = np.hstack([maps.reshape(len(extras), -1), extras])[:, None, None]
            maps = layer.forward(maps)
            self._rectified.append(np.maximum(maps, 0, out=maps))
        return self.layers[-1].forward(maps)

    def update(self, slope: Floats, rate: float) -> None:
        for layer, inputs in zip(self.layers[:0:-1], self._rectified[::-1], strict=True):
            earlier = layer.backward(slope).reshape(len(slope), -1)[:, : inputs.size // len(slope)]
            layer.update(slope, rate)
            slope = earlier.reshape(inputs.shape) * (inputs > 0)
        self.layers[0].update(slope, rate)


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


def _ghosted(windows: Floats, rng: np.random.Generator) -> Floats:
    """Each eye with a faint, upside-down copy of someone else's over it, so that few people cannot be memorised."""
    strengths = _GHOST * rng.random((len(windows), 1, 1, 1, 1), np.float32)
    return (windows + strengths * np.roll(windows, 1, axis=0)[:, :, ::-1, ::-1]) / np.sqrt(1 + strengths**2)
