"""Finding and fitting the labelled objects in their whole images, as `aamtrack fit` does."""

import time
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import groupby
from typing import NamedTuple

import cv2
import numpy as np

from aamtrack.arrays import Shape
from aamtrack.datasets.samples import Sample
from aamtrack.evaluation.metrics import mean_distance
from aamtrack.fitting.fitter import Fitter
from aamtrack.fitting.result import Fit
from aamtrack.geometry.shape import size
from aamtrack.tracking.photos import find_fits
from aamtrack.training.shape import completed


class Searched(NamedTuple):
    """What was reported in one image."""

    fits: dict[Sample, Fit | None]  # each labelled object's, in its crop
    extra: int  # successes on no labelled object, or on one that has a nearer fit
    seconds: float


def search(fitter: Fitter, samples: Sequence[Sample]) -> Iterator[Searched]:
    for scene, group in groupby(samples, lambda sample: sample.in_scene()[0]):
        image = scene.read()
        if scene.pixel_aspect != 1:
            image = cv2.resize(image, None, fx=scene.pixel_aspect, fy=1, interpolation=cv2.INTER_AREA)
        truths = {sample: completed(fitter.model.shape, sample.in_scene()[1]) for sample in group}
        # For faces under the usual least size, a user would lower it.
        least = float(np.clip(0.8 * min(map(size, truths.values())), 20, 50)) if fitter.model.is_face else 50
        began = time.thread_time()
        fits = find_fits(fitter, image, least)
        seconds = time.thread_time() - began
        found: dict[Sample, Fit | None] = dict.fromkeys(truths)
        pairs = [(sample, fit) for sample, truth in truths.items() for fit in fits if _lies_on(fit.shape, truth)]
        for sample, fit in sorted(pairs, key=lambda pair: mean_distance(pair[1].shape, truths[pair[0]])):
            if found[sample] is None and fit in fits:
                found[sample] = _in_crop(fit, sample, truths[sample], scene.pixel_aspect)
                fits.remove(fit)
        yield Searched(found, len(fits), seconds)


def _lies_on(shape: Shape, truth: Shape) -> bool:
    """Whether their boxes' centres are near, whichever way round the fit is."""
    offset = (shape.min(axis=0) + shape.max(axis=0) - truth.min(axis=0) - truth.max(axis=0)) / 2
    return bool(np.hypot(*offset) < 0.5 * np.ptp(truth, axis=0).max())


def _in_crop(fit: Fit, sample: Sample, truth: Shape, pixel_aspect: float) -> Fit:
    """The fit without its whole image, of which thousands would fill the memory."""
    shapes = np.array([fit.initial_shape, fit.shape, truth])
    start, shape, truth = (shapes / (pixel_aspect, 1) - sample.origin) / sample.scale if sample.scene else shapes
    return Fit(fit.model, sample.image, start, shape, truth, [], partial(float, fit.confidence))
