"""No model file, start or frame crashes a kernel. Each test runs in a process of its own, which a crash would end."""

import json
import multiprocessing
import warnings
from contextlib import suppress
from dataclasses import replace
from functools import partial

import numpy as np
import pytest
from family.tiles import tile, trained

import aamtrack
from aamtrack.bundle import DEMO_VIDEOS
from aamtrack.kernels.crop import crop
from aamtrack.sources.video import VideoFile

ARRAY_DAMAGE = [
    lambda a: a[:-1],
    lambda a: a[..., :-1],
    lambda a: a[:0],
    lambda a: a[None],
    lambda a: np.concatenate([a, a]),
    lambda a: a.astype(np.int32 if a.dtype.kind == "f" else np.float32),
    *(lambda a, factor=factor: (a.astype(float) * factor).astype(a.dtype) for factor in (0, -1, 1e-6, 1e3, 1e12, 1e30)),
]
NUMBER_DAMAGE = [0, -1, 1, 3, 2.5, 1000, 10**12, 1e300, float("nan"), None, "x"]


def survives(task, *arguments):
    process = multiprocessing.get_context("spawn").Process(target=task, args=arguments)
    process.start()
    process.join()
    return process.exitcode == 0


def portrait():
    image = next(iter(VideoFile(DEMO_VIDEOS / "astronaut.mp4"))).bgr
    return image, aamtrack.fit(image)[0].landmarks


def numbers(node):
    """The nodes of a model's settings that hold one number."""
    if isinstance(node.get("value"), int | float):
        yield node
    for name, child in [*node.get("fields", {}).items(), *enumerate(node.get("items", ()))]:
        if name != "scheme":
            yield from numbers(child)


def use(model, image, start):
    faces = aamtrack.fit(image, model=model, init=start)
    with aamtrack.Tracker(model, init=start) as tracker:
        faces += [face for time in range(3) for face in tracker.update(image, time / 30)]
    for face in faces[-1:]:
        face.__getstate__()  # it reads every measure
        face.synthesize(image)


def open_damaged(source, image, start, seeds, attempt=use):
    warnings.simplefilter("ignore")
    with np.load(source) as file:
        whole = dict(file)
    for seed in seeds:
        rng, arrays, settings = np.random.default_rng(seed), dict(whole), json.loads(whole["settings"].tobytes())
        if rng.random() < 0.75:
            name = rng.choice([name for name in arrays if name != "settings"])
            arrays[name] = rng.choice(ARRAY_DAMAGE)(arrays[name])
        else:
            rng.choice(list(numbers(settings["model"])))["value"] = rng.choice(NUMBER_DAMAGE)
        path = source.with_name(f"{seed}.npz")
        np.savez(path, **arrays | {"settings": np.frombuffer(json.dumps(settings).encode(), np.uint8)})
        with suppress(aamtrack.AamtrackError):
            attempt(aamtrack.load_model(path), image, start)
        path.unlink()


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["face", "patch", "holistic", "combined", "asm"])
def test_a_damaged_model_is_refused_or_harmless(kind, tmp_path):
    aamtrack.save_model(aamtrack.load_model() if kind == "face" else trained(kind=kind), tmp_path / "model.npz")
    assert survives(open_damaged, tmp_path / "model.npz", *(portrait() if kind == "face" else tile(100)), range(60))


def fit_wild_starts():
    rng, (image, shape) = np.random.default_rng(0), portrait()
    fitters = [aamtrack.Fitter(aamtrack.load_model(), cascade=cascade, schedule="video") for cascade in (True, False)]
    frames = [image, image[:1, :1], image[:1], image[:, :1, 0], image[::-3, ::2, 1], np.asfortranarray(image)]
    for trial in range(120):
        start = (shape - shape.mean(axis=0)) * 10 ** rng.uniform(-9, 4, 2) + rng.normal(0, 10 ** rng.uniform(0, 6), 2)
        with suppress(aamtrack.AamtrackError):
            fit = fitters[trial % 10 == 0].fit(frames[trial % 6], start, pixel_aspect=10 ** rng.uniform(-1, 1))
            assert np.isfinite(fit.shape).all() and 0 <= fit.confidence <= 1
    wild = partial(rng.choice, [0, 1, -1, 1e-300, 0.3, 7, 1e5, -9e8, 1e17, 1e300, np.inf, np.nan])
    for trial in range(3000):
        pixels = crop(frames[trial % 5], complex(*wild(2)), complex(*wild(2)), 9, 7, rng.choice([1, -0.1, 10, wild()]))
        assert pixels.min() >= 0 and pixels.max() < 255.1


@pytest.mark.slow
def test_no_start_or_frame_leads_a_kernel_astray():
    assert survives(fit_wild_starts)


@pytest.mark.parametrize(
    ("part", "field", "damage"),
    [("shape", "components", lambda a: a * 1000), ("texture", "inside", lambda a: a[:-1])],
)
def test_these_faults_are_found_on_loading(part, field, damage, tmp_path):
    model = aamtrack.load_model()
    damaged = replace(getattr(model, part), **{field: damage(getattr(getattr(model, part), field))})
    aamtrack.save_model(replace(model, **{part: damaged}), tmp_path / "model.npz")
    with pytest.raises(aamtrack.AamtrackError, match="damaged"):
        aamtrack.load_model(tmp_path / "model.npz")
