"""Rizvandi, Pizurica and Philips' comparison on the IMM hands, leaving one person out. Prints the manual's tables.

python scripts/hands_experiment.py HANDS_FOLDER
"""

import sys
from itertools import groupby

import numpy as np
from threadpoolctl import threadpool_limits

import aamtrack
from aamtrack.datasets import load_dataset
from aamtrack.evaluation.metrics import THRESHOLD, failure_rate
from aamtrack.geometry.shape import align, size
from aamtrack.progress import silent
from aamtrack.training.family import train_fitting
from aamtrack.training.recipe import make_recipe

MODELS = {
    "combined AAM": {"kind": "combined", "iterations": 40},
    "ASM": {"kind": "asm", "iterations": 40},
    "combined AAM, one scale": {"kind": "combined", "iterations": 40, "scales": 1},
    "ASM, one scale": {"kind": "asm", "iterations": 40, "scales": 1, "reach": 12},
    "patch AAM, Wiberg": {},
    "patch AAM, supervised descent": {"descent": "mean-template"},
}
REPEATS = 10
SHIFTS = (0, 0.025, 0.05, 0.075, 0.1, 0.15, 0.2, 0.3, 0.4, 0.5)  # in hand sizes
BEARINGS = np.c_[np.cos(np.arange(8) * np.pi / 4), np.sin(np.arange(8) * np.pi / 4)]


def folds(hands):
    """Each person's files share their first three digits."""
    for person, own in groupby(hands, lambda hand: hand.name[:3]):
        yield [hand for hand in hands if not hand.name.startswith(person)], list(own)


def shifted_fits(fitter, hands, shift):
    """From the mean shape aligned to the truth, then moved by `shift` in eight directions."""
    for hand in hands:
        start = align(fitter.model.shape.mean, hand.shape)
        for bearing in BEARINGS:
            yield fitter.fit(hand.image, start + shift * size(hand.shape) * bearing, truth=hand.shape)


def measure(hands, recipe):
    """A row for each table: of errors and of capture. Without a detector, a model fits from one start alone."""
    initial, final, seconds, shifted = [], [], 0.0, {shift: [] for shift in SHIFTS}
    for seed, (others, own) in enumerate(folds(hands)):
        settings = make_recipe(**recipe).for_landmarks(len(own[0].shape))
        model = train_fitting(others, settings, np.random.default_rng(0), silent)
        result = aamtrack.evaluate(model, own, repeats=REPEATS, seed=seed)
        initial += list(result.initial_errors)
        final += list(result.errors)
        seconds += result.seconds
        for shift, fits in shifted.items():
            fits += shifted_fits(result.fitter, own, shift)
    errors = [f"{100 * value:.2f}" for value in (np.mean(initial), np.mean(final), np.median(final))]
    errors += [f"{100 * failure_rate(np.array(final)):.1f}", f"{1000 * seconds / len(final):.1f}"]
    capture = [f"{100 * np.mean([fit.final_error <= THRESHOLD for fit in fits]):.0f}" for fits in shifted.values()]
    return errors, capture


def main(folder):
    hands = load_dataset(folder, margin=0.75)
    with threadpool_limits(1):
        results = [measure(hands, recipe) for recipe in MODELS.values()]
    headers = (
        ["model", "start", "mean error", "median", "failures, %", "ms a fit"],
        ["shift, % of size", *(f"{100 * shift:g}" for shift in SHIFTS)],
    )
    for header, rows in zip(headers, zip(*results, strict=True), strict=True):
        named = [[name, *row] for name, row in zip(MODELS, rows, strict=True)]
        print("".join(f"| {' | '.join(row)} |\n" for row in (header, ["---"] * len(header), *named)))


if __name__ == "__main__":
    main(*sys.argv[1:])
