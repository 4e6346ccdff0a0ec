"""Learning to tell good fits from lost ones."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

import numpy as np

from aamtrack.arrays import Floats, Image, Shape
from aamtrack.detection.objects import LEAST_SCORE, SIZE_STEP, ObjectDetector, distinct, sweep, zoom_ladder
from aamtrack.fitting.fitter import Fitter
from aamtrack.geometry.warp import grid
from aamtrack.kernels.geometry import distance, similarity, transform
from aamtrack.model.aam import Model
from aamtrack.model.confidence import ConfidenceModel, as_evidence, patterns
from aamtrack.stages.view import View
from aamtrack.training.augment import clutter, degraded, varied
from aamtrack.training.detector import CONTEXT, Surroundings
from aamtrack.training.frames import diagonal_of, make_reference_frame
from aamtrack.training.logistic import fit_logistic
from aamtrack.training.pca import pca
from aamtrack.training.starts import Noise, perturbed, reversed_start

_TRIALS_EACH, _MOST_TRIALS = 5, 150
_FOLDS = 3
_GOOD = 0.08  # the largest error of a good fit, in sides of a square with the object's diagonal
_DIAGONAL = 120
_MODES = 20
_PATTERN_PENALTY = 0.03  # for each landmark
_PENALTY = 0.01  # without it, a sharp line between very alike training images would refuse any new one

Random = np.random.Generator


def trial_count(examples: int) -> int:
    return _FOLDS * 2 * (min(max(_TRIALS_EACH * examples, 30), _MOST_TRIALS) // (_FOLDS * 2))


def train_confidence(
    model: Model,
    examples: Sequence[Surroundings],
    retrain: Callable[[Sequence[int]], Model],
    rng: Random,
    advance: Callable[[], None],
) -> ConfidenceModel:
    """Fit well and badly, and weigh the evidence that tells the two apart.

    Each image is treated as an unseen one would be: found, fitted and rated by a model that `retrain` makes without
    it or its neighbours.
    """
    ref_frame = make_reference_frame(model.shape, _DIAGONAL, 6 + CONTEXT * _DIAGONAL / 2 * bool(model.detector))
    offsets, views = grid(4, 4, 4), (View(example.image, example.shape, ref_frame) for example in examples)
    seen = np.array([patterns(view.patches(view.to_reference(view.shape), offsets)) for view in views])

    def learned(model: Model, chosen: Floats) -> ConfidenceModel:
        mean, basis, _ = pca(chosen.reshape(len(chosen), -1), _MODES)
        window = model.detector.filter if isinstance(model.detector, ObjectDetector) else None
        return ConfidenceModel(ref_frame, offsets, mean.reshape(chosen.shape[1:]), basis, np.empty(0), window)

    evidence, errors, rows, owners = [], [], [], []
    folds = np.array_split(np.arange(len(examples)), min(_FOLDS, len(examples)))
    for number, fold in enumerate(folds):
        others = np.delete(np.arange(len(examples)), fold)
        fitter = Fitter(retrain(others.tolist()))
        rater = learned(fitter.model, seen[others])
        for index in np.resize(rng.permutation(fold), trial_count(len(examples)) // len(folds)):
            for image, shape, error in _trial(fitter, examples[index], rng):
                view = View(image, shape, ref_frame)
                there = view.to_reference(shape)
                patches = view.patches(there, offsets)
                evidence.append(rater.evidence(patches, view.grey, fitter.model.shape, there))
                rows.append(patterns(patches).reshape(-1))
                owners.append(number)
                errors.append(error)
            advance()
    return _weighed(learned(model, seen), *map(np.array, (evidence, errors, rows, owners)))


def _weighed(rater: ConfidenceModel, evidence: Floats, errors: Floats, rows: Floats, folds: Floats) -> ConfidenceModel:
    """Learn a classifier of the patterns in `rows`, and then weigh its out-of-fold scores with the other evidence."""
    good = errors < _GOOD
    # A fit far from every label that matches as the good ones do is more likely on an object without a label.
    matches = (evidence >= np.percentile(evidence[good], 10, axis=0)).all(axis=1)
    used = ~((errors > 1) & np.isfinite(errors) & matches)

    def classifier(chosen: Floats) -> Floats:
        penalty = _PATTERN_PENALTY * len(rater.mean)
        return fit_logistic(rows[chosen], good[chosen], penalty=penalty, tolerance=1e-4).astype(np.float32)

    scores = np.empty(len(rows))
    for fold in np.unique(folds):
        line = classifier(used & (folds != fold))
        scores[folds == fold] = rows[folds == fold] @ line[:-1] + line[-1]
    evidence = np.c_[evidence, as_evidence(scores)]
    # A better match never lowers the confidence, and no evidence at all, as on a blank image, is a failure.
    bounds = [(0, None)] * evidence.shape[1] + [(None, -4)]
    weights = fit_logistic(evidence[used], good[used], penalty=_PENALTY, bounds=bounds)
    return replace(rater, weights=weights, classifier=classifier(used))


def _trial(fitter: Fitter, example: Surroundings, rng: Random) -> Iterator[tuple[Image, Shape, float]]:
    """Shapes with their errors: the truth, fits from each of the starts, and one where the object is gone."""
    image, truth, truths, *_ = example
    if len(truths) == 1:
        image, truth = varied(image, truth, fitter.model.scheme.mirror, rng)
        truths = [truth]
    if rng.random() < 0.5:
        image = degraded(image, truth, rng)
    unit = diagonal_of(truth) / 2**0.5
    yield image, truth, 0.0
    for start, effort in _starts(fitter.model, image, truth, rng):
        shape = fitter.fit(image, start, effort=effort).shape
        yield image, shape, min(distance(shape, other) for other in truths) / unit
    if rng.random() < 0.5:
        empty = clutter(image, rng)
        yield empty, fitter.fit(empty, truth, effort=1).shape, np.inf


def _starts(model: Model, image: Image, truth: Shape, rng: Random) -> Iterator[tuple[Shape, int]]:
    """Each start, and the effort of its fit."""
    mean = model.shape.mean
    yield perturbed(mean, truth, Noise().times(0.5), rng), 1  # as in video
    yield perturbed(mean, truth, Noise().times(rng.uniform(3, 8)), rng), 1
    yield reversed_start(mean, truth, np.pi if rng.random() < 0.7 else rng.uniform(-np.pi, np.pi)), 1
    other = model.shape.instance(1.5 * np.sqrt(model.shape.variances) * rng.standard_normal(len(model.shape.variances)))
    yield perturbed(other, truth, Noise().times(2), rng), 1
    # Turned and resized about one end, so that the fit is right there and wrong at the other.
    pivot = complex(*truth[np.argmax(truth @ rng.standard_normal(2))])
    turn = complex(np.exp(complex(rng.normal(0, 0.25), rng.normal(0, 0.45))))
    yield transform(truth, turn, pivot * (1 - turn)), int(rng.integers(2))
    if isinstance(detector := model.detector, ObjectDetector) and rng.random() < 0.4:
        window = detector.filter
        zoom = abs(similarity(window.frame.reference, truth)[0])
        found = sweep(window, image, 1.0, zoom_ladder(zoom / SIZE_STEP, zoom * SIZE_STEP), detector.turns, LEAST_SCORE)
        for detection in distinct(window, found)[:3]:
            yield detection.shape(window), 2
