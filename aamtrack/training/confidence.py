"""Learning to tell good fits from lost ones."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

import cv2
import numpy as np

from aamtrack.arrays import Floats, Image, Shape
from aamtrack.evaluation.metrics import THRESHOLD, error
from aamtrack.evaluation.starts import Noise, perturbed
from aamtrack.fitting.fitter import Fitter
from aamtrack.geometry.shape import size
from aamtrack.geometry.warp import grid
from aamtrack.model.aam import Model
from aamtrack.model.confidence import ConfidenceModel, patterns
from aamtrack.stages.confidence import rated_patches
from aamtrack.training.appearance import Example
from aamtrack.training.face.degrade import film, relight
from aamtrack.training.frames import diagonal_of, make_canvas
from aamtrack.training.logistic import fit_logistic
from aamtrack.training.pca import pca

TRIALS = 120
_FOLDS = 3
_MOST_EXAMPLES = 200
_FEW = 60  # a model of no more images fits them much better than it does new ones
_DIAGONAL = 120
_MODES = 20
_PENALTY = 0.01  # without it, a sharp line between very alike training images would refuse any new one

Random = np.random.Generator


def train_judge(
    model: Model,
    examples: Sequence[Example],
    retrain: Callable[[Sequence[int]], Model],
    rng: Random,
    advance: Callable[[], None],
) -> ConfidenceModel:
    """Fit well and badly, and weigh the evidence that tells the two apart.

    Each image is judged as an unseen one would be: by patterns learned without it or its neighbours and, in a small
    dataset, after a fit by a model that `retrain` makes from the other images.
    """
    few = len(examples) <= _FEW
    examples = [_small(*example) for example in examples[:: -(-len(examples) // _MOST_EXAMPLES)]]
    blank = ConfidenceModel(
        make_canvas(model.shape, _DIAGONAL, 6), grid(4, 4, 4), np.empty(0), np.empty(0), np.empty(0)
    )
    seen = np.array([patterns(rated_patches(blank, *example)) for example in examples])

    def learned(chosen: Floats) -> ConfidenceModel:
        mean, basis, _ = pca(chosen.reshape(len(chosen), -1), _MODES)
        return replace(blank, mean=mean.reshape(chosen.shape[1:]), basis=basis)

    evidence, good = [], []
    folds = np.array_split(np.arange(len(examples)), min(_FOLDS, len(examples)))
    for fold in folds:
        others = np.delete(np.arange(len(examples)), fold)
        judge, fitter = learned(seen[others]), Fitter(retrain(others.tolist()) if few else model)
        for index in np.resize(rng.permutation(fold), TRIALS // len(folds)):
            for image, shape, is_good in _trial(fitter, examples[index], rng):
                evidence.append(judge.evidence(rated_patches(judge, image, shape), fitter.model.shape, shape))
                good.append(is_good)
            advance()
    # A better match never lowers the confidence, and no evidence at all, as on a blank image, is a failure.
    bounds = [(0, None)] * len(evidence[0]) + [(None, -4)]
    return replace(
        learned(seen), weights=fit_logistic(np.array(evidence), np.array(good), penalty=_PENALTY, bounds=bounds)
    )


def _small(image: Image, shape: Shape) -> Example:
    """Grey, and no larger than the judge needs."""
    grey = image if image.ndim == 2 else cv2.cvtColor(image, cv2.COLOR_BGR2GRAY)
    zoom = min(1.0, 1.5 * _DIAGONAL / diagonal_of(shape), 500 / max(grey.shape))
    return cv2.resize(grey, None, fx=zoom, fy=zoom, interpolation=cv2.INTER_AREA), (shape + 0.5) * zoom - 0.5


def _trial(fitter: Fitter, example: Example, rng: Random) -> Iterator[tuple[Image, Shape, bool]]:
    """The truth, fits from near and from far, and one where the object is gone."""
    image, truth = example
    if rng.random() < 0.5:
        image = film(relight(image, rng), size(truth), rng)
    yield image, truth, True
    for factor in (0.5, rng.uniform(3, 6), rng.uniform(5, 8)):
        start = perturbed(fitter.model.shape.mean, truth, Noise().times(factor), rng)
        shape = fitter.fit(image, start, effort=1).shape
        yield image, shape, error(shape, truth) < THRESHOLD
    if rng.random() < 0.5:
        empty = _without_object(image, rng)
        yield empty, fitter.fit(empty, truth, effort=1).shape, False


def _without_object(image: Image, rng: Random) -> Image:
    """The image's own pieces shuffled and turned, or random blotches."""
    height, width = image.shape
    if rng.random() < 0.3:
        blotches = rng.normal(128, rng.uniform(1, 50), (rng.integers(3, 60),) * 2).clip(0, 255).astype(np.uint8)
        return cv2.resize(blotches, (width, height), interpolation=cv2.INTER_CUBIC)
    across = int(rng.integers(3, 7))
    tiles = cv2.resize(image, (40 * across,) * 2).reshape(across, 40, across, 40).swapaxes(1, 2).reshape(-1, 40, 40)
    tiles = np.array([np.rot90(tile, int(rng.integers(4))) for tile in rng.permutation(tiles)])
    return cv2.resize(tiles.reshape(across, across, 40, 40).swapaxes(1, 2).reshape(40 * across, -1), (width, height))
