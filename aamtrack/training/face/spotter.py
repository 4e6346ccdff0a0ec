"""Training the spotter on whole augmented pictures, scanned as a video's frames are."""

from collections.abc import Callable, Iterator

import cv2
import numpy as np

from aamtrack.arrays import Floats
from aamtrack.detection.spotting import centres, pyramid
from aamtrack.geometry.shape import size
from aamtrack.kernels.spotting import correlate, peaks
from aamtrack.model.confidence import sigmoid
from aamtrack.model.spotter import CELLS, Spotter, window
from aamtrack.training.face.degrade import relight, scribble
from aamtrack.training.face.faces import Faces
from aamtrack.training.face.learner import Learner, schedule

_PASSED = 0.99  # the share of faces that the linear filter lets through
_UNITS, _BATCH, _EPOCHS = 64, 256, 8

Rate = Callable[[Floats], tuple[Floats, Floats]]  # as Spotter.rate


def train_spotter(faces: Faces, pictures: int) -> Spotter:
    """Each round learns from the windows that the round before took for faces.

    `faces` needs a wide margin, since all that the spotter learns of other things comes from there.
    """

    def by_chance(features: Floats) -> tuple[Floats, Floats]:
        corners = np.argwhere(faces.rng.random(np.subtract(features.shape[:2], CELLS - 1)) < 0.3)
        return corners, faces.rng.random(len(corners))

    def by_filter(features: Floats) -> tuple[Floats, Floats]:
        scores = correlate(features, weights)
        corners = peaks(scores, -np.inf)
        return corners, scores[tuple(corners.T)]

    weights = _linear_filter(_collect(faces, pictures // 10, by_chance))
    weights = _linear_filter(_collect(faces, pictures // 10, by_filter))
    examples = _collect(faces, pictures // 3, by_filter)
    least = float(np.quantile([row @ weights.ravel() for row, is_face in examples if is_face], 1 - _PASSED))
    for _ in range(2):
        examples += _collect(faces, pictures // 3, Spotter(weights, least, *_network(examples, faces.rng)).rate)
    return Spotter(weights, least, *_network(examples, faces.rng))


def _linear_filter(examples: list[tuple[Floats, bool]]) -> Floats:
    """Fisher's discriminant."""
    others, found = (
        np.array([row for row, is_face in examples if is_face == kind], np.float32) for kind in (False, True)
    )
    covariance, gap = np.cov(others.T), found.mean(axis=0) - others.mean(axis=0)
    weights = np.linalg.solve(covariance + 0.1 * covariance.diagonal().mean() * np.eye(len(gap)), gap)
    return weights.reshape(CELLS, CELLS, 8).astype(np.float32)


def _network(examples: list[tuple[Floats, bool]], rng: np.random.Generator) -> tuple[Floats, Floats]:
    rows, is_face = map(np.array, zip(*examples, strict=True))
    learner = Learner(rows[:8000, None].astype(np.float32), 0, (_UNITS, 1), rng)
    for rate in schedule(2e-3, _EPOCHS * len(rows) // _BATCH):
        chosen = rng.integers(len(rows), size=_BATCH)
        batch = rows[chosen, None].astype(np.float32)
        values = learner.forward(batch, np.zeros((_BATCH, 0)))
        learner.backward(batch, values, (sigmoid(values[-1]) - is_face[chosen, None]) / _BATCH)
        learner.update(rate)
    return np.vstack([learner.local[0], learner.local_biases]), np.append(learner.weights[1], learner.biases[1])


def _collect(faces: Faces, pictures: int, rate: Rate) -> list[tuple[Floats, bool]]:
    return [example for _ in range(pictures) for example in _examples(faces, rate)]


def _examples(faces: Faces, rate: Rate) -> Iterator[tuple[Floats, bool]]:
    """From one picture: the best window on its face, and the best few off it."""
    rng, upright = faces.rng, faces.rng.random() < 0.6
    if upright:
        image, shape = faces.draw()
        turn = cv2.getRotationMatrix2D((faces.side / 2,) * 2, rng.normal(0, 13), 1)
        image, shape = (
            cv2.warpAffine(image, turn, image.shape, borderMode=cv2.BORDER_REPLICATE),
            cv2.transform(shape[None], turn)[0],
        )
    else:  # no face, but a great many windows: a mosaic of small photos on their heads
        image = np.block([[cv2.resize(faces.pick()[0], (72, 72))[::-1] for _ in range(3)] for _ in range(3)])
        shape = np.array([[0.0, 0.0], [1, 0], [1, 1]])
    if rng.random() < 0.3:
        scribble(image, shape, rng)
        image = relight(image, rng)
    middle, truth = (shape.min(axis=0) + shape.max(axis=0)) / 2, size(shape)
    on_face: list[tuple[float, Floats, Floats]] = []
    elsewhere = on_face.copy()
    for face, features in pyramid(image, faces.face * rng.uniform(0.3, 0.38)):
        corners, ranks = rate(features)
        offsets, zoom = np.hypot(*(centres(corners, face) - middle).T) / truth, abs(np.log(face / truth))
        for found, among in ((on_face, (offsets < 0.17) & (zoom < 0.2)), (elsewhere, (offsets > 0.35) | (zoom > 0.5))):
            best = np.flatnonzero(among)[np.argsort(ranks[among])[-3:]]
            found += [(ranks[index], features, corners[index]) for index in best]
    for found, count in ((on_face, 1), (elsewhere, 3 if upright else 8)):
        for _, features, corner in sorted(found, key=lambda window: -window[0])[:count]:
            yield window(features, *corner).astype(np.float16), found is on_face
