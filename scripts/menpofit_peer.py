"""menpofit's side of compare_menpofit.py. It runs in menpofit's own environment: menpofit_peer.py JOB.json OUT.json"""

import json
import resource
import sys
import time
from pathlib import Path

import menpo.io
import numpy as np
from menpo.feature import fast_dsift
from menpo.shape import PointCloud
from menpofit import aam


def load_grey(path):
    image = menpo.io.import_image(path)
    return image.as_greyscale() if image.n_channels == 3 else image


def load_for_training(path):
    """As menpofit's guide prepares its images."""
    image = load_grey(path).crop_to_landmarks_proportion(0.2)
    return image.rescale(400 / image.diagonal()) if image.diagonal() > 400 else image


def train(paths, recipe):
    """Return the model and the sampling of each scale."""
    images = [load_for_training(path) for path in paths]
    settings = {
        "group": "PTS",
        "diagonal": recipe["diagonal"],
        "scales": tuple(recipe["scales"]),
        "holistic_features": fast_dsift,
        "max_shape_components": max(recipe["n_shape"]),
        "max_appearance_components": max(recipe["n_appearance"]),
    }
    step = recipe["sampling"]
    if recipe["kind"] == "holistic":
        return aam.HolisticAAM(images, **settings), [np.int64(step**2)] * len(recipe["scales"])
    patch = (recipe["patch_shape"],) * 2
    grid = np.zeros(patch, bool)
    grid[::step, ::step] = True
    return aam.PatchAAM(images, patch_shape=patch, **settings), [grid] * len(recipe["scales"])


def fit_all(fitter, images, starts, iterations):
    shapes, cpu, wall = [], time.process_time(), time.perf_counter()
    for image, start in zip(images, starts, strict=True):
        try:
            result = fitter.fit_from_shape(image, PointCloud(np.array(start)[:, ::-1]), max_iters=iterations)
            shapes.append(result.final_shape.points[:, ::-1].tolist())
        except (ValueError, np.linalg.LinAlgError):  # a fit that collapses is scored as its start
            shapes.append(start)
    return {"shapes": shapes, "cpu": time.process_time() - cpu, "wall": time.perf_counter() - wall}


def main(job_file, out_file):
    job = json.loads(Path(job_file).read_text())
    recipe = job["recipe"]
    cpu, wall = time.process_time(), time.perf_counter()
    model, sampling = train(job["train"], recipe)
    training = {
        "cpu": time.process_time() - cpu,
        "wall": time.perf_counter() - wall,
        "peak_mb": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024,
    }
    print("trained", training, flush=True)
    images = [load_grey(path) for path in job["test"]]
    fits = {}
    for name in job["fitters"]:
        algorithm = getattr(aam, name.title().replace("-", "").replace(" ", "") + "Compositional")
        fitter = aam.LucasKanadeAAMFitter(
            model, algorithm, n_shape=recipe["n_shape"], n_appearance=recipe["n_appearance"], sampling=sampling
        )
        fits[name] = fit_all(fitter, images, job["starts"], recipe["iterations"])
        print(name, f"{fits[name]['cpu']:.1f} s", flush=True)
    Path(out_file).write_text(json.dumps({"training": training, "fits": fits}))


if __name__ == "__main__":
    main(*sys.argv[1:])
