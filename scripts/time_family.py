"""Train and evaluate every kind of model with its default settings, and print the manual's table.

python scripts/time_family.py TRAINING_DATA TEST_DATA
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

ONE_THREAD = os.environ | {"OPENBLAS_NUM_THREADS": "1"}
MODELS = [
    *(f"--kind {kind}" for kind in ("patch", "holistic", "masked", "linear", "linear-masked", "combined", "asm")),
    "--kind holistic --warp thin-plate",
    *(f"--features {features}" for features in ("igo", "intensity")),
    *(f"--descent {variant}" for variant in ("appearance-weights", "project-out", "mean-template")),
]


def run_timed(arguments):
    """The times and peak memory of a whole aamtrack command, and what it prints."""
    began = time.perf_counter()
    command = [Path(sys.executable).with_name("aamtrack"), *arguments]
    process = subprocess.Popen(command, env=ONE_THREAD, stdout=subprocess.PIPE)
    printed = process.stdout.read()
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"aamtrack {arguments[0]} failed")
    wall = time.perf_counter() - began
    return {"cpu": usage.ru_utime + usage.ru_stime, "wall": wall, "peak_mb": usage.ru_maxrss / 1024}, printed


def main(training, testing):
    print("| options | training, CPU s | peak MB | file MB | error | failures, % | ms a fit |\n" + "| --- " * 7 + "|")
    with tempfile.TemporaryDirectory() as folder:
        model = Path(folder, "model.npz")
        for options in MODELS:
            cost, _ = run_timed(["train", training, "-o", model, *options.split()])
            result = json.loads(run_timed(["evaluate", model, testing, "--json"])[1])
            sizes = f"{cost['cpu']:.1f} | {cost['peak_mb']:.0f} | {model.stat().st_size / 1e6:.0f}"
            errors = f"{100 * result['final_error']:.2f} | {100 * result['failure_rate']:.1f}"
            print(f"| `{options}` | {sizes} | {errors} | {result['ms_per_fit']:.1f} |", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
