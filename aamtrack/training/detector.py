"""Learning an object's detector: logistic regression on windows, with hard negatives (Dalal and Triggs, 2005)."""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from aamtrack.arrays import Floats, Image, Shape
from aamtrack.datasets.samples import Sample, crop_sample
from aamtrack.detection.objects import SIZE_STEP, TURN_STEP, ObjectDetector, sweep, zoom_ladder
from aamtrack.geometry.reference_frame import ReferenceFrame
from aamtrack.geometry.shape import align
from aamtrack.kernels.geometry import similarity, transform
from aamtrack.model.window import WindowFilter, window_features
from aamtrack.training.augment import clutter, degraded, varied
from aamtrack.training.logistic import fit_logistic
from aamtrack.training.starts import moved, reversed_start

_ROUNDS = 2  # of hard-negative mining
_CELLS = 300  # in a window
CONTEXT = 0.22  # of the object's length, on each side
_SURROUNDINGS, _DIAGONAL = 2.5, 130.0  # in lengths, and in pixels: what is kept of a scene
_WINDOWS_EACH, _MOST_WINDOWS = 25, 1000  # positives, and as many negatives at first
_MINED_SCENES, _MINED_EACH = 20, 30  # in one round
_PENALTY = 5.0
_ANY_TURN = math.radians(100)  # an object whose labels span this much is taken to turn all the way round

Random = np.random.Generator


class Surroundings(NamedTuple):
    """A labelled object in as much of its image as a detector learns from."""

    image: Image
    shape: Shape
    shapes: list[Shape]  # of every labelled object there
    zoom: float  # the size of a pixel of `image` in the scene's pixels
    scene_side: float  # the root of the scene's area

    @staticmethod
    def of(sample: Sample, complete: Callable[[Shape], Shape]) -> "Surroundings":
        scene, shape = sample.in_scene()
        shape = complete(shape)
        image, stretch = scene.read(), np.array([scene.pixel_aspect, 1.0])
        cut = crop_sample(
            "", image, shape / stretch, margin=_SURROUNDINGS, diagonal=_DIAGONAL, pixel_aspect=scene.pixel_aspect
        )
        others = scene.shapes if len(scene.shapes) > 1 else ()
        shapes = [cut.shape, *((complete(other) / stretch - cut.origin) / cut.scale for other in others)]
        side = math.sqrt(image.shape[0] * image.shape[1] * scene.pixel_aspect)
        return Surroundings(cut.grey, cut.shape, shapes, float(cut.scale[1]), side)


class DetectorTrainer:
    """It gathers windows once, and then learns a detector from those of any of the examples."""

    def __init__(self, mean: Shape, twins: Sequence[int], examples: Sequence[Surroundings], rng: Random) -> None:
        self.frame, self.twins, self.examples, self.rng = _window_round(mean), twins, examples, rng
        poses = np.array([similarity(self.frame.reference, example.shape)[0] for example in examples])
        self.turns = _turns(np.angle(poses))
        self.zooms = np.abs(poses) * [example.zoom for example in examples]
        self.rows: list[Floats] = []
        self.labels: list[bool] = []
        self.owners: list[int] = []
        for index in np.resize(np.arange(len(examples)), min(_WINDOWS_EACH * len(examples), _MOST_WINDOWS)).tolist():
            self._draw(index)
        for _ in range(_ROUNDS):
            self._mine()

    def _mine(self) -> None:
        """Add the wrong windows that the detector so far likes best."""
        detector = self.detector(range(len(self.examples)))
        objects = np.array([row for row, label in zip(self.rows, self.labels, strict=True) if label])
        usual = np.percentile(objects @ detector.filter.weights.reshape(-1), 20) + detector.filter.bias
        for count, index in enumerate(
            self.rng.permutation(max(len(self.examples), 8))[:_MINED_SCENES] % len(self.examples)
        ):
            image, shape, shapes, *_ = self.examples[index]
            if count % 4 == 3:
                image, shapes = clutter(image, self.rng), []
            elif count % 4 == 2:
                image = degraded(image, shape, self.rng)
            zoom = abs(similarity(self.frame.reference, shape)[0])
            zooms = self.rng.choice(zoom_ladder(zoom / 2, zoom * 1.7), 2, replace=False)
            turns = self.rng.permutation(self.turns)[:6]
            found = sorted(sweep(detector.filter, image, 1.0, zooms, turns, -5.0), key=lambda found: -found.score)
            # A window that scores as the labelled objects do is more likely an object without a label.
            wrong = (
                detection
                for detection in found
                if detection.score < usual and self._is_wrong(detection.shape(detector.filter), shapes)
            )
            for detection, _ in zip(wrong, range(_MINED_EACH), strict=False):
                self._add(detection.features, False, index)

    def detector(self, chosen: Sequence[int]) -> ObjectDetector:
        used = np.isin(self.owners, chosen)
        rows, labels = np.array(self.rows)[used], np.array(self.labels)[used]
        line = fit_logistic(rows, labels, penalty=_PENALTY * labels.sum() / _MOST_WINDOWS, tolerance=1e-4)
        weights = line[:-1].astype(np.float32).reshape(self.frame.height // 2, self.frame.width // 2, -1)
        shares = self.zooms / [example.scene_side for example in self.examples]
        return ObjectDetector(
            WindowFilter(self.frame, weights, float(line[-1])),
            self.turns,
            *(np.percentile(sizes, (2, 98)) for sizes in (self.zooms, shares)),
        )

    def _draw(self, index: int) -> None:
        """Windows as near the object as a sweep comes, head for tail, and wrong in place, size or turn."""
        rng, reference, (image, shape, shapes, *_) = self.rng, self.frame.reference, self.examples[index]
        close, (turn, _) = crop_sample("", image, shape), similarity(reference, shape)
        seen, truth = varied(close.image, close.shape, self.twins, rng)
        seen = degraded(seen, truth, rng) if rng.random() < 0.3 else seen
        for label, start in [(True, truth), (False, reversed_start(reference, truth))][: 1 + (rng.random() < 0.5)]:
            growth, angle, x, y = rng.uniform(-0.6, 0.6, 4) * (math.log(SIZE_STEP), TURN_STEP, 2, 2)
            self._add(
                window_features(self.frame, seen, moved(start, growth, angle, turn * complex(x, y))), label, index
            )
        away = complex(*rng.normal(0, rng.choice([0.1, 0.5, 1.2]), 2)) * np.ptp(reference[:, 0]) * turn
        turned = reversed_start(reference, shape, rng.choice([0, rng.uniform(-math.pi, math.pi)]))
        if self._is_wrong(wrong := moved(turned, rng.normal(0, 0.4), 0, away), shapes):
            self._add(window_features(self.frame, image, wrong), False, index)

    def _is_wrong(self, start: Shape, truths: Sequence[Shape]) -> bool:
        """Whether a start is too far from every labelled object for a fit to reach it."""
        points = start @ [1, 1j]
        offsets = (np.abs(align(self.frame.reference, truth) @ [1, 1j] - points).mean() for truth in truths)
        spreads = (np.abs(truth @ [1, 1j] - truth.mean(axis=0) @ [1, 1j]).mean() for truth in truths)
        return all(offset > 0.5 * spread for offset, spread in zip(offsets, spreads, strict=True))

    def _add(self, features: Floats, label: bool, owner: int) -> None:
        self.rows.append(features.reshape(-1))
        self.labels.append(label)
        self.owners.append(owner)


def _window_round(mean: Shape) -> ReferenceFrame:
    """The mean shape, laid with its long axis across a window of about _CELLS cells."""
    level = transform(mean, complex(*np.linalg.svd(mean)[2][0]).conjugate(), 0j)
    extent = np.ptp(level, axis=0)
    sides = extent + 2 * CONTEXT * extent.max()
    scale = math.sqrt(4 * _CELLS / sides.prod())
    width, height = (4 * round(side * scale / 4) for side in sides)
    centred = level - (level.min(axis=0) + level.max(axis=0)) / 2
    return ReferenceFrame(centred * scale + np.array([width - 1, height - 1]) / 2, width, height)


def _turns(angles: Floats) -> Floats:
    """The turns to search: those of the labels, and a step more to each side."""
    middle = float(np.angle(np.exp(1j * angles).sum()))
    low, high = np.percentile(np.angle(np.exp(1j * (angles - middle))), (1, 99))
    if high - low > _ANY_TURN:
        return middle + np.arange(round(2 * math.pi / TURN_STEP)) * TURN_STEP
    return middle + np.arange(round(low / TURN_STEP) - 1, round(high / TURN_STEP) + 2) * TURN_STEP
