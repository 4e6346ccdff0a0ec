"""Training the network that reads how far an eye is open."""

from collections.abc import Callable

import numpy as np

from aamtrack.arrays import Floats
from aamtrack.fitting.lids import EYES, lid_gaps
from aamtrack.fitting.view import View
from aamtrack.kernels.eyes import PATCH, eye_patches
from aamtrack.model.canvas import Canvas
from aamtrack.model.network import PatchNetwork
from aamtrack.model.shape import ShapeModel
from aamtrack.model.warp import grid
from aamtrack.training.face.faces import Example, Spread, batches, perturb
from aamtrack.training.face.learner import Learner, schedule
from aamtrack.training.face.stage import direction

_WIDTHS = (16, 96, 64)
_JITTER = Spread(0.008, 0.02, 0.2)  # about the cascade's own error
_UNIT = 0.02  # of the outputs while they are learned, in face sizes
_GHOST = 0.5  # the strongest overlay, as a share of the eye's own contrast


def train_lids(
    draw: Callable[[], Example], model: ShapeModel, canvas: Canvas, steps: int, rng: np.random.Generator
) -> PatchNetwork:
    learner = None
    for rate, batch in zip(schedule(1e-3, steps), batches(draw, rng), strict=False):
        starts = perturb(np.array([truth for _, truth in batch]), model, _JITTER, rng)
        eyes, gaps = [], []
        for (image, truth), start in zip(batch, starts, strict=True):
            view = View(image, start, canvas)
            eyes += [eye_patches(view.grey, view.to_canvas(start), *eye) for eye in EYES]
            gaps.append(lid_gaps(view.to_canvas(truth)) / canvas.size)
        patches = _ghosted(np.array(eyes), rng)
        learner = learner or Learner(patches, 0, (*_WIDTHS, 4), rng)
        values = learner.forward(patches, np.zeros((len(patches), 0)))
        errors = _UNIT * values[-1].reshape(-1, 2, 2) - np.concatenate(gaps)
        learner.backward(patches, values, (direction(errors) / len(errors)).reshape(-1, 4).astype("f4"))
        learner.update(rate)
    assert learner is not None
    return PatchNetwork(canvas, grid(PATCH, PATCH, 1), 0, *learner.export(_UNIT * canvas.size))


def _ghosted(patches: Floats, rng: np.random.Generator) -> Floats:
    """Each eye with a faint, upside-down copy of someone else's over it, so that few people cannot be memorised."""
    strengths = _GHOST * rng.random((len(patches), 1, 1), np.float32)
    ghosts = np.roll(patches, len(EYES), axis=0)[:, ::-1, ::-1]
    return (patches + strengths * ghosts) / np.sqrt(1 + strengths**2)
