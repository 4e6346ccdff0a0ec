"""Train and fit beside menpofit, with the same recipes, photos and starts, and print the tables of the manual.

    python scripts/compare_menpofit.py FACES MENPOFIT_PYTHON WORK_FOLDER

FACES holds train/ and common/. menpofit's results are kept in WORK_FOLDER, so that it runs once (7 minutes, 7 GB).
Both sides use one BLAS thread, and are timed by CPU time.
"""

import argparse
import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits
from time_family import ONE_THREAD, run_timed

import aamtrack
from aamtrack.datasets import read_shape
from aamtrack.evaluation.metrics import mean_distance
from aamtrack.geometry.scheme import FACE68
from aamtrack.sources.photos import find_photos, read_photo
from aamtrack.stages.rules import DIRECTIONS, RULES
from aamtrack.training.shape import procrustes
from aamtrack.training.starts import Noise, perturbed

COMMON = {
    "features": "dsift",
    "scales": [0.5, 1.0],
    "n_shape": [5, 20],
    "n_appearance": [30, 150],
    "iterations": [15, 5],
}
# Each recipe, and the step through the training photos.
RECIPES = [
    ({"kind": "patch", **COMMON, "diagonal": 110, "patch_shape": 13, "sampling": 4}, 1),
    ({"kind": "holistic", **COMMON, "diagonal": 150, "sampling": 3}, 5),
]


def truth_of(photo):
    return read_shape(Path(photo).with_suffix(".pts"))


def menpofit_results(job, python, folder):
    """The job as menpofit read it, so that both sides have the very same starts, and its results."""
    job_file, results = (folder / f"{job['recipe']['kind']}-{name}.json" for name in ("job", "menpofit"))
    if not (results.exists() and same_job(job, json.loads(job_file.read_text()))):
        results.unlink(missing_ok=True)
        job_file.write_text(json.dumps(job))
        peer = Path(__file__).with_name("menpofit_peer.py")
        subprocess.run([python, "-W", "ignore", peer, job_file, results], env=ONE_THREAD, stdout=sys.stderr, check=True)
    return json.loads(job_file.read_text()), json.loads(results.read_text())


def same_job(new, old):
    return new | {"starts": None} == old | {"starts": None} and np.allclose(new["starts"], old["starts"], atol=0.25)


def train(job, model):
    """Run the whole `aamtrack train` command, and return its times and memory."""
    with tempfile.TemporaryDirectory() as folder:
        for index, photo in enumerate(map(Path, job["train"])):
            for file in (photo, photo.with_suffix(".pts")):
                Path(folder, f"{index}{file.suffix}").symlink_to(file)
        command = ["train", folder, "-o", model]
        for name, value in job["recipe"].items():
            command += [f"--{name.replace('_', '-').replace('sampling', 'spacing')}", str(value)]
        return run_timed(command)[0]


def compare(job, theirs, model_file):
    ours = train(job, model_file)
    print(f"\n{job['recipe']['kind']}: {len(job['train'])} training photos, {len(job['test'])} fits\n")
    for name, cost in (("aamtrack", ours), ("menpofit", theirs["training"])):
        print(f"{name} trains in {cost['cpu']:.1f} s of CPU ({cost['wall']:.1f} s wall) and {cost['peak_mb']:.0f} MB")
    model, truths = aamtrack.load_model(model_file), [truth_of(photo) for photo in job["test"]]
    images, starts = [read_photo(photo, grey=True) for photo in job["test"]], np.array(job["starts"])

    def mean_error(shapes):
        pairs = zip(shapes, truths, strict=True)
        return 100 * np.mean(
            [mean_distance(np.array(shape), truth) / FACE68.error_unit(truth) for shape, truth in pairs]
        )

    print(f"the starts' error is {mean_error(starts):.2f}\n")
    print("| fitter | error | without prior | menpofit's | ms | menpofit's | faster |\n" + "| --- " * 7 + "|")
    for name, peer in theirs["fits"].items():
        fitter = aamtrack.Fitter(model, *name.split())
        fitter.fit(images[0], starts[0])
        began = time.process_time()
        shapes = [fitter.fit(image, start).shape for image, start in zip(images, starts, strict=True)]
        ms, peer_ms = (1000 * seconds / len(images) for seconds in (time.process_time() - began, peer["cpu"]))
        free = aamtrack.Fitter(model, *name.split(), prior=0)  # as menpofit fits by default
        unheld = [free.fit(image, start).shape for image, start in zip(images, starts, strict=True)]
        errors = " | ".join(f"{mean_error(found):.2f}" for found in (shapes, unheld, peer["shapes"]))
        print(f"| {name} | {errors} | {ms:.1f} | {peer_ms:.0f} | {peer_ms / ms:.0f}x |", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    for name in ("faces", "menpofit_python", "work_folder"):
        parser.add_argument(name, type=Path)
    args = parser.parse_args()
    args.work_folder.mkdir(parents=True, exist_ok=True)
    training, testing = (sorted(find_photos([args.faces.resolve() / name])) for name in ("train", "common"))
    testing = testing[::5]
    mean, rng = procrustes(np.array([truth_of(photo) for photo in training]))[0], np.random.default_rng(0)
    starts = [perturbed(mean, truth_of(photo), Noise(), rng).tolist() for photo in testing]
    fitters = [f"{rule} {direction}" for rule in RULES for direction in DIRECTIONS]
    for recipe, step in RECIPES:
        photos = {"train": list(map(str, training[::step])), "test": list(map(str, testing))}
        job = {"recipe": recipe, **photos, "starts": starts, "fitters": fitters}
        job, theirs = menpofit_results(job, args.menpofit_python, args.work_folder)
        with threadpool_limits(1):
            compare(job, theirs, args.work_folder / f"{recipe['kind']}.npz")


if __name__ == "__main__":
    main()
