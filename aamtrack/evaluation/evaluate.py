"""Fitting a model to every object of a dataset, and summing up the errors."""

import time
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from aamtrack.arrays import Floats
from aamtrack.datasets import Sample, load_dataset
from aamtrack.datasets.loading import Data
from aamtrack.errors import AamtrackError
from aamtrack.evaluation.metrics import THRESHOLD, auc, failure_rate
from aamtrack.evaluation.starts import Noise, detected, perturbed
from aamtrack.fitting import settings
from aamtrack.fitting.fitter import Fitter
from aamtrack.fitting.result import Fit
from aamtrack.model.aam import Model
from aamtrack.model.storage import as_model
from aamtrack.progress import Progress, silent
from aamtrack.training.frames import diagonal_of

STARTS = ("perturbed", "detector")
_MARGIN = 0.75  # wider than in training, since a start may be far off


@dataclass(frozen=True, eq=False, repr=False)
class Evaluation:
    """One entry for each fit."""

    fitter: Fitter
    fits: list[Fit]  # in the cropped images
    names: list[str]
    missed: list[str]  # the objects for which the detector gave no start
    seconds: float  # of CPU time in all the fits, without their confidence
    threshold: float

    @cached_property
    def initial_errors(self) -> Floats:
        return np.array([fit.initial_error for fit in self.fits])

    @cached_property
    def errors(self) -> Floats:
        return np.array([fit.final_error for fit in self.fits])

    def with_misses(self, errors: Floats) -> Floats:
        """A missed object counts as a failure, but has no error to average."""
        return np.r_[errors, np.full(len(self.missed), np.inf)]

    def summary(self) -> dict[str, Any]:
        """Errors and rates are fractions, not percentages."""
        return {
            "fitter": self.fitter.name,
            "fits": len(self.fits),
            "missed": len(self.missed),
            "unit": "eye corners' distance" if self.fitter.model.is_face else "root of the box area",
            "initial_error": float(self.initial_errors.mean()),
            "final_error": float(self.errors.mean()),
            "median_error": float(np.median(self.errors)),
            "threshold": self.threshold,
            "auc": auc(self.with_misses(self.errors), self.threshold),
            "failure_rate": failure_rate(self.with_misses(self.errors), self.threshold),
            "ms_per_fit": 1000 * self.seconds / len(self.fits),
        }

    def __repr__(self) -> str:
        return (
            f"<Evaluation of {len(self.fits)} fits, error {self.initial_errors.mean():.4f} to {self.errors.mean():.4f}>"
        )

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
    seed: int = 0,
    threshold: float = THRESHOLD,
    group: str | None = None,
    tracks: str | Path | None = None,
    face_ids: Sequence[int] = (),
    progress: Progress = silent,
    **tuning: Any,
) -> Evaluation:
    """Fit each object `repeats` times from seeded starts, or once from the face detector's box.

    `noise` is the starts' standard deviations: of the shift in object sizes, of the scale, and of the turn in
    degrees. Further keywords go to `Fitter`.
    """
    chosen = Fitter(as_model(model), fitter, direction, **tuning)
    samples = load_to_evaluate(chosen.model, data, group=group, tracks=tracks, face_ids=face_ids, progress=progress)
    with threadpool_limits(1, "blas"):  # a fit's products are too small to share out
        return evaluate_on(chosen, samples, starts, noise, repeats, seed, threshold, progress)


def load_to_evaluate(model: Model, data: Data, **options: Any) -> list[Sample]:
    diagonal = max(300.0, 1.5 * diagonal_of(model.scales[-1].canvas.reference))
    samples = load_dataset(data, margin=_MARGIN, diagonal=diagonal, grey=True, **options)
    if len(samples[0].shape) != model.n_landmarks:
        where = samples[0].files[-1] if samples[0].files else samples[0].name
        raise AamtrackError(f"{where}: has {len(samples[0].shape)} points, but the model has {model.n_landmarks}")
    return samples


def evaluate_on(
    fitter: Fitter,
    samples: Sequence[Sample],
    starts: str,
    noise: Sequence[float],
    repeats: int,
    seed: int,
    threshold: float,
    progress: Progress,
) -> Evaluation:
    model, by_detector = fitter.model, settings.one_of("start", starts, STARTS) == "detector"
    if by_detector and not model.is_face:
        raise AamtrackError("the detector finds only faces, and this model's landmarks are not a face's 68")
    if len(noise) != 3:
        raise AamtrackError("the noise is three numbers: the shift, the scale and the degrees")
    deviations = Noise(*(settings.number("the noise", v, 0, most) for v, most in zip(noise, (2, 1, 180), strict=True)))
    repeats, threshold = settings.whole(1, 1000)("repeats", repeats), settings.number("threshold", threshold, 1e-6, 10)
    rng = np.random.default_rng(settings.whole(0, 2**63)("seed", seed))
    fitter.fit(samples[0].image, samples[0].shape)  # so that loading the kernels is not timed
    fits, names, missed, seconds = [], [], [], 0.0
    with progress("Fitting", len(samples), "objects") as advance:
        for sample in samples:
            if by_detector:
                shapes = [start] if (start := detected(model, sample.image, sample.shape)) is not None else []
            else:
                shapes = [perturbed(model.shape.mean, sample.shape, deviations, rng) for _ in range(repeats)]
            began = time.thread_time()
            fits += [fitter.fit(sample.image, shape, truth=sample.shape) for shape in shapes]
            seconds += time.thread_time() - began
            names += [sample.name] * len(shapes)
            missed += [sample.name] * (not shapes)
            advance()
    if not fits:
        raise AamtrackError("the detector found none of the faces")
    return Evaluation(fitter, fits, names, missed, seconds, threshold)
