"""Rizvandi, Pizurica and Philips' comparison on the IMM hands, leaving one person out. Prints the manual's tables.

python scripts/hands_experiment.py HANDS_FOLDER
"""

import sys
import time
from itertools import groupby

import numpy as np
from threadpoolctl import threadpool_limits

import aamtrack
from aamtrack.datasets import load_dataset
from aamtrack.evaluation.metrics import THRESHOLD, failure_rate
from aamtrack.model.shape import align, size

MODELS = {
    "combined AAM": {"kind": "combined", "iterations": 40},
    "ASM": {"kind": "asm", "iterations": 40},
    "combined AAM, one scale": {"kind": "combined", "iterations": 40, "scales": 1},
    "ASM, one scale": {"kind": "asm", "iterations": 40, "scales": 1, "reach": 12},
    "patch AAM, Wiberg": {},
    "patch AAM, supervised descent": {"descent": "mean-template"},
}
REPEATS = 10
SHIFTS = (0, 0.025, 0.05, 0.075, 0.1, 0.15, 0.2, 0.25, 0.3)  # in hand sizes
BEARINGS = np.c_[np.cos(np.arange(8) * np.pi / 4), np.sin(np.arange(8) * np.pi / 4)]


def folds(hands):
    """Each person's files share their first three digits."""
    for person, own in groupby(hands, lambda hand: hand.name[:3]):
        yield [hand for hand in hands if not hand.name.startswith(person)], list(own)


def shifted_errors(fitter, hands, shift):
    """From the mean shape aligned to the truth, then moved by `shift` in eight directions."""
    for hand in hands:
        start = align(fitter.model.shape.mean, hand.shape)
        for bearing in BEARINGS:
            yield fitter.fit(hand.image, start + shift * size(hand.shape) * bearing, truth=hand.shape).final_error


def measure(hands, recipe):
    """A row of the table of errors, and one of the table of capture."""
    initial, final, cpu, shifted = [], [], 0.0, {shift: [] for shift in SHIFTS}
    for seed, (others, own) in enumerate(folds(hands)):
        model = aamtrack.train(others, **recipe)
        began = time.process_time()
        result = aamtrack.evaluate(model, own, repeats=REPEATS, seed=seed)
        cpu += time.process_time() - began
        initial += list(result.initial_errors)
        final += list(result.errors)
        for shift, errors in shifted.items():
            errors += shifted_errors(result.fitter, own, shift)
    errors = [f"{100 * value:.2f}" for value in (np.mean(initial), np.mean(final), np.median(final))]
    errors += [f"{100 * failure_rate(np.array(final)):.1f}", f"{1000 * cpu / len(final):.1f}"]
    return errors, [f"{100 * np.mean(np.array(errors) <= THRESHOLD):.0f}" for errors in shifted.values()]


def print_table(header, rows):
    for row in (header, ["---"] * len(header), *rows):
        print(f"| {' | '.join(row)} |")
    print()


def main(folder):
    hands = load_dataset(folder, margin=0.75)
    with threadpool_limits(1):
        results = {name: measure(hands, recipe) for name, recipe in MODELS.items()}
    header = ["model", "start", "mean error", "median", "failures, %", "ms a fit"]
    print_table(header, [[name, *errors] for name, (errors, _) in results.items()])
    header = ["shift, % of size", *(f"{100 * shift:g}" for shift in SHIFTS)]
    print_table(header, [[name, *capture] for name, (_, capture) in results.items()])


if __name__ == "__main__":
    main(*sys.argv[1:])
