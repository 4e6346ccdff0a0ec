"""What is kept of a person's face: a mean descriptor for each of a few poses."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from aamtrack.arrays import Floats, Image
from aamtrack.fitting.driver import Observation
from aamtrack.geometry.face68 import MIRRORED
from aamtrack.kernels.linear import cosine
from aamtrack.model.descriptor import TO_FIVE, Descriptor, aligned_crop, alignment

POSES = 6  # the most means that one person has
_SAME_POSE = 0.12  # as `Sample.pose` measures: about 15 degrees
_PRIOR, _MOST = 2.0, 16.0  # in samples: the weight that a new mean starts with, and the most that one gathers
_COVER = 0.6  # the distance in pose from a bare face to a wholly covered one
_INNER = range(27, 68)


class Sample(NamedTuple):
    vector: Floats
    pose: Sequence[float]  # how far the face is turned, nods and is covered
    weight: float  # 1 for a sure fit of a face in plain view


def describe(descriptor: Descriptor, image: Image, seen: Observation, pixel_aspect: float) -> Sample:
    five = TO_FIVE @ seen.shape
    turn, _, offset = alignment(five)
    right_eye, left_eye, *ears = (complex(*point.tolist()) for point in (*five[:2], seen.shape[0], seen.shape[16]))
    nod = ((right_eye + left_eye - sum(ears)) / turn).imag / 100
    cover = 0.0 if seen.visibility is None else _cover(seen.visibility.tolist())
    weight = max(seen.confidence**2 * min(1.2 - 1.2 * cover, 1), 0.05)
    vector = descriptor.of_crop(aligned_crop(image, five, pixel_aspect))
    return Sample(vector, (abs(offset), nod, _COVER * cover), weight)


def _cover(visibility: list[float]) -> float:
    """The hidden share of the nose, eyes and mouth. A point that is only turned away has its twin in view."""
    return 1 - sum(max(visibility[point], visibility[MIRRORED[point]]) for point in _INNER) / len(_INNER)


class Means:
    """The mean for a new pose starts from its nearest, so that a few frames cannot turn it into somebody else."""

    def __init__(self) -> None:
        self.samples: list[Sample] = []  # each is a mean, with the weight of all that went into it

    @property
    def vectors(self) -> Floats:
        vectors = np.array([mean.vector for mean in self.samples])
        return vectors / np.linalg.norm(vectors, axis=1, keepdims=True).clip(1e-6)

    def add(self, sample: Sample) -> None:
        means = self.samples
        if not means:
            means.append(sample)
            return
        away = self.distances(sample.pose)
        old = means[nearest := away.index(min(away))]
        if away[nearest] > _SAME_POSE:
            old = Sample(old.vector, sample.pose, min(old.weight, _PRIOR))
            if len(means) == POSES:
                del means[min(range(POSES), key=lambda index: means[index].weight)]
            nearest = len(means)
            means.append(old)
        share = sample.weight / (old.weight + sample.weight)
        vector = old.vector + share * (sample.vector - old.vector)
        pose = [mean + share * (new - mean) for mean, new in zip(old.pose, sample.pose, strict=True)]
        means[nearest] = Sample(vector, pose, min(old.weight + sample.weight, _MOST))

    def similarity(self, sample: Sample) -> float:
        """The cosine with the most similar mean."""
        return max(cosine(mean.vector[None], sample.vector[None]) for mean in self.samples)

    def distances(self, pose: Sequence[float]) -> list[float]:
        return [math.dist(mean.pose, pose) for mean in self.samples]
