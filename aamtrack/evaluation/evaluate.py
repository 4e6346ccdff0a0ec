"""Fitting a model to every object of a dataset, and summing up the errors."""

import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import groupby
from pathlib import Path
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from aamtrack.arrays import Floats
from aamtrack.datasets import Sample, load_dataset
from aamtrack.datasets.loading import Data
from aamtrack.errors import AamtrackError
from aamtrack.evaluation.end_to_end import search
from aamtrack.evaluation.metrics import THRESHOLD, auc, failure_rate, mean_distance
from aamtrack.fitting import settings
from aamtrack.fitting.fitter import Fitter
from aamtrack.fitting.result import Fit
from aamtrack.model.aam import Model
from aamtrack.model.storage import as_model
from aamtrack.progress import Progress, silent
from aamtrack.training.family import train_on
from aamtrack.training.frames import diagonal_of
from aamtrack.training.recipe import recipe_of
from aamtrack.training.shape import completed
from aamtrack.training.starts import Noise, perturbed

STARTS = ("perturbed", "detector")
_MARGIN = 0.75  # wider than in training, since a start may be far off


@dataclass(eq=False, repr=False)
class Evaluation:
    """One entry for each fit."""

    fitter: Fitter
    threshold: float
    fits: list[Fit] = field(default_factory=list)  # in the cropped images
    names: list[str] = field(default_factory=list)
    initial_errors: Floats = field(default_factory=partial(np.empty, 0))
    errors: Floats = field(default_factory=partial(np.empty, 0))
    pixel_errors: Floats = field(default_factory=partial(np.empty, 0))  # in the whole images
    missed: list[str] = field(default_factory=list)  # the objects that were not found
    extra: int = 0  # what was found but has no label
    seconds: float = 0.0  # of CPU time. Fits from perturbed starts are timed without their confidence
    end_to_end: "Evaluation | None" = None  # beside perturbed starts: the same objects, found by the detector

    def add(self, sample: Sample, fit: Fit | None) -> None:
        if fit is None or fit.truth is None:
            self.missed.append(sample.name)
            return
        unit = max(fit.model.scheme.error_unit(fit.truth), 1e-9)
        before, after = (mean_distance(shape, sample.shape) for shape in (fit.initial_shape, fit.shape))
        self.fits.append(fit)
        self.names.append(sample.name)
        self.initial_errors = np.append(self.initial_errors, before / unit)
        self.errors = np.append(self.errors, after / unit)
        self.pixel_errors = np.append(self.pixel_errors, after * sample.scale[1])

    def with_misses(self, errors: Floats) -> Floats:
        """A missed object counts as a failure, but has no error to average."""
        return np.r_[errors, np.full(len(self.missed), np.inf)]

    def summary(self) -> dict[str, Any]:
        """Errors and rates are fractions, not percentages. Without any fit, the errors are None."""

        def over_fits(figure: Callable[[Floats], Any], values: Floats) -> float | None:
            return float(figure(values)) if self.fits else None

        return {
            "fitter": self.fitter.name,
            "fits": len(self.fits),
            "right": int(np.sum(self.errors <= self.threshold)),
            "wrong": int(np.sum(self.errors > self.threshold)),
            "missed": len(self.missed),
            "extra": self.extra,
            "unit": "eye corners' distance" if self.fitter.model.is_face else "root of the box area",
            "initial_error": over_fits(np.mean, self.initial_errors),
            "final_error": over_fits(np.mean, self.errors),
            "median_error": over_fits(np.median, self.errors),
            "pixel_error": over_fits(np.mean, self.pixel_errors),
            "threshold": self.threshold,
            "auc": auc(self.with_misses(self.errors), self.threshold),
            "failure_rate": failure_rate(self.with_misses(self.errors), self.threshold),
            "ms_per_fit": 1000 * self.seconds / (len(self.fits) + len(self.missed)),
            "end_to_end": self.end_to_end and self.end_to_end.summary(),
        }

    def __repr__(self) -> str:
        errors = f", error {self.initial_errors.mean():.4f} to {self.errors.mean():.4f}" if self.fits else ""
        return f"<Evaluation of {len(self.fits)} fits{errors}>"

    def _repr_png_(self) -> bytes:
        from aamtrack.pictures import draw_cumulative_error, png

        return png(draw_cumulative_error(self))


def evaluate(
    model: Model | str | Path | None,
    data: Data,
    *,
    fitter: str | None = None,
    direction: str = "inverse",
    starts: str = "perturbed",
    noise: Sequence[float] = Noise(),
    repeats: int = 1,
    folds: int | None = None,
    seed: int = 0,
    threshold: float = THRESHOLD,
    group: str | None = None,
    tracks: str | Path | None = None,
    face_ids: Sequence[int] = (),
    progress: Progress = silent,
    **tuning: Any,
) -> Evaluation:
    """Fit each object `repeats` times from seeded starts, and find it in its whole image with the model's detector.

    `starts="detector"` does the second alone. `noise` is the starts' standard deviations: of the shift in object
    sizes, of the scale, and of the turn in degrees. With `folds`, each of that many runs of images is measured by a
    model that the recipe of `model` learns from the others. Further keywords go to `Fitter`.
    """
    chosen = Fitter(as_model(model), fitter, direction, **tuning)
    model = chosen.model
    by_detector = settings.one_of("start", starts, STARTS) == "detector"
    can_find = bool(model.is_face or model.detector or folds)
    if by_detector and not can_find:
        raise AamtrackError("this model has no detector to find its object: train it again")
    if len(noise) != 3:
        raise AamtrackError("the noise is three numbers: the shift, the scale and the degrees")
    deviations = Noise(*(settings.number("noise", v, 0, most) for v, most in zip(noise, (2, 1, 180), strict=True)))
    repeats, threshold = settings.whole(1, 1000)("repeats", repeats), settings.number("threshold", threshold, 1e-6, 10)
    rng = np.random.default_rng(settings.whole(0, 2**63)("seed", seed))
    samples = load_to_evaluate(model, data, group=group, tracks=tracks, face_ids=face_ids, progress=progress)

    found = Evaluation(chosen, threshold)
    result = found if by_detector else Evaluation(chosen, threshold, end_to_end=found if can_find else None)
    with threadpool_limits(1, "blas"):  # a fit's products are too small to share out
        for learned, tested in [(model, samples)] if folds is None else _folds(model, samples, folds, progress):
            own = chosen if learned is model else Fitter(learned, fitter, direction, **tuning)
            if not by_detector:
                _fit_perturbed(own, tested, deviations, repeats, rng, result, progress)
            if can_find:
                _find(own, tested, found, progress)
    if not result.fits:
        raise AamtrackError(f"none of the {len(samples)} labelled objects was found")
    return result


def load_to_evaluate(model: Model, data: Data, **options: Any) -> list[Sample]:
    diagonal = max(300.0, 1.5 * diagonal_of(model.scales[-1].ref_frame.reference))
    samples = load_dataset(data, margin=_MARGIN, diagonal=diagonal, grey=True, **options)
    where, theirs, ours = (
        samples[0].files[-1] if samples[0].files else samples[0].name,
        samples[0].names,
        model.scheme.names,
    )
    if len(samples[0].shape) != model.n_landmarks:
        raise AamtrackError(f"{where}: has {len(samples[0].shape)} points, but the model has {model.n_landmarks}")
    if theirs != ours and sorted(theirs) == sorted(ours):
        order = [theirs.index(name) for name in ours]
        return [sample.reordered(order) for sample in samples]
    return samples


def _folds(model: Model, samples: list[Sample], count: int, progress: Progress) -> Iterator[tuple[Model, list[Sample]]]:
    """Neighbouring images are often of one animal or session, so a fold is a run of them."""
    recipe = recipe_of(model)
    images = [list(group) for _, group in groupby(samples, lambda sample: sample.scene or sample)]
    if len(images) < 4:
        raise AamtrackError(f"cross-validation needs at least 4 images, not {len(images)}")
    for fold in np.array_split(np.arange(len(images)), settings.whole(2, len(images))("folds", count)):
        others = [sample for group in images[: fold[0]] + images[fold[-1] + 1 :] for sample in group]
        yield train_on(others, recipe, None, progress), [sample for index in fold for sample in images[index]]


def _fit_perturbed(
    fitter: Fitter,
    samples: Sequence[Sample],
    noise: Noise,
    repeats: int,
    rng: np.random.Generator,
    result: Evaluation,
    progress: Progress,
) -> None:
    shape_model = fitter.model.shape
    fitter.fit(samples[0].image, completed(shape_model, samples[0].shape))  # so that loading the kernels is not timed
    with progress("Fitting", len(samples), "objects") as advance:
        for sample in samples:
            truth = completed(shape_model, sample.shape)
            for start in (perturbed(shape_model.mean, truth, noise, rng) for _ in range(repeats)):
                began = time.thread_time()
                fit = fitter.fit(sample.image, start, truth=truth)
                result.seconds += time.thread_time() - began
                result.add(sample, fit)
            advance()


def _find(fitter: Fitter, samples: Sequence[Sample], result: Evaluation, progress: Progress) -> None:
    with progress("Finding", len(samples), "objects") as advance:
        for fits, extra, seconds in search(fitter, samples):
            result.extra, result.seconds = result.extra + extra, result.seconds + seconds
            for sample, fit in fits.items():
                result.add(sample, fit)
                advance()
