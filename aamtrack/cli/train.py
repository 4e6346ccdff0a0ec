"""`aamtrack train`."""

import logging
import re
import time
from pathlib import Path
from typing import Annotated, Any

import typer

from aamtrack.cli import data_options as shared
from aamtrack.cli.data_options import numbers, text_option, words
from aamtrack.cli.options import Overwrite, claim_outputs, use_one_math_thread
from aamtrack.cli.progress import progress
from aamtrack.errors import AamtrackError


def train(
    data: shared.Data,
    output: Annotated[Path, typer.Option("--output", "-o", metavar="MODEL", help="The .npz file to write.")],
    preset: Annotated[str | None, text_option("NAME", "face68 trains the bundled face model, with PyTorch.")] = None,
    cache: Annotated[Path | None, text_option("DIR", "Keeps a preset's trained parts.  [default: MODEL.parts]")] = None,
    kind: Annotated[
        str | None,
        text_option("NAME", "patch (the default), holistic, masked, linear, linear-masked, combined or asm."),
    ] = None,
    features: Annotated[
        str | None, text_option("NAME", "dsift, igo or intensity.  [default: dsift; intensity for combined and asm]")
    ] = None,
    warp: Annotated[str | None, text_option("NAME", "piecewise-affine or thin-plate, for holistic and masked.")] = None,
    scales: Annotated[str | None, text_option("LIST", "Coarse to fine.  [default: 0.25,0.5,1]")] = None,
    diagonal: Annotated[
        float | None, text_option("PIXELS", "The object's diagonal at scale 1.  [default: 180]")
    ] = None,
    patch_shape: Annotated[str | None, text_option("LIST", "A side, or WIDTHxHEIGHT.  [default: 13]")] = None,
    spacing: Annotated[str | None, text_option("LIST", "The pixels from one sample to the next.")] = None,
    n_shape: shared.ShapeModes = None,
    n_appearance: shared.AppearanceModes = None,
    iterations: shared.Iterations = None,
    prior: shared.Prior = None,
    descent: Annotated[
        str | None,
        text_option("NAME", "Also learn supervised descent: appearance-weights, project-out or mean-template."),
    ] = None,
    stages: Annotated[str | None, text_option("LIST", "The descent's regressors.  [default: 2]")] = None,
    profile_length: Annotated[str | None, text_option("LIST", "An asm's profile, in pixels.  [default: 15]")] = None,
    reach: Annotated[str | None, text_option("LIST", "How far an asm searches, in pixels.  [default: 3]")] = None,
    reference: Annotated[Path | None, text_option("FILE", "A landmark file: the warp's reference shape.")] = None,
    triangles: Annotated[Path | None, text_option("FILE", "Three landmarks a line, counted from 0.")] = None,
    outline: Annotated[str | None, text_option("LANDMARKS", "Those round the object, such as 0-16,26-17.")] = None,
    group: shared.Group = None,
    tracks: shared.Tracks = None,
    face_id: shared.FaceIds = None,
    seed: shared.Seed = 0,
    overwrite: Overwrite = False,
) -> None:
    """Train a model on labelled images, or on a video and its tracks.

    A LIST is one value for all scales, or one for each, with commas between.
    """
    use_one_math_thread()
    from aamtrack.datasets import read_shape
    from aamtrack.datasets.text_formats import read_triangles
    from aamtrack.files import check_outputs
    from aamtrack.model.storage import save_model
    from aamtrack.training import family
    from aamtrack.training.recipe import make_recipe

    began = time.monotonic()
    claim_outputs([], [data, tracks, reference, triangles], overwrite, model=output)
    if str(output) == "-":
        raise AamtrackError("a model cannot go to standard output: name a file")
    settings: dict[str, Any] = dict(  # noqa: C408
        kind=kind,
        features=features,
        warp=warp,
        scales=numbers("scales", scales),
        diagonal=diagonal,
        patch_shape=None if patch_shape is None else _patch_shapes(patch_shape),
        spacing=numbers("spacing", spacing),
        n_shape=numbers("n-shape", n_shape),
        n_appearance=numbers("n-appearance", n_appearance),
        iterations=numbers("iterations", iterations),
        prior=prior,
        descent=descent,
        stages=numbers("stages", stages),
        profile_length=numbers("profile-length", profile_length),
        reach=numbers("reach", reach),
        reference=None if reference is None else read_shape(reference, group),
        triangles=None if triangles is None else read_triangles(triangles),
        outline=None if outline is None else _landmark_ranges(outline),
    )
    source: dict[str, Any] = {"group": group, "tracks": tracks, "face_ids": face_id or ()}
    if preset is not None or cache is not None:
        cache = cache or output.with_suffix(".parts")
        model = family.train(data, preset=preset, cache=cache, seed=seed, progress=progress, **settings, **source)
    else:
        recipe = make_recipe(seed=seed, **settings)
        samples = family.load_for(recipe, data, progress=progress, **source)
        check_outputs([output], {file for sample in samples for file in sample.files})
        model = family.train_on(samples, recipe, data, progress)
    save_model(model, output)
    what = f"{model.kind} model of {model.n_landmarks} landmarks" + ("" if preset else f" from {len(samples)} images")
    logging.getLogger("aamtrack").info("Wrote %s: %s, in %.1f s", output, what, time.monotonic() - began)


def _patch_shapes(text: str) -> list[tuple[int, ...]]:
    if not all(re.fullmatch(r"\d{1,6}(x\d{1,6})?", word) for word in words(text.lower())):
        raise AamtrackError(f"--patch-shape {text}: expected sides such as 13, or 13x17,15x15")
    return [tuple(map(int, word.split("x"))) for word in words(text.lower())]


def _landmark_ranges(text: str) -> list[int]:
    landmarks: list[int] = []
    for word in words(text):
        if not (ends := re.fullmatch(r"(\d{1,4})(?:-(\d{1,4}))?", word)):
            raise AamtrackError(f"--outline {text}: expected landmarks or ranges, such as 0-16,26-17")
        first, last = int(ends[1]), int(ends[2] or ends[1])
        landmarks += range(first, last + 1) if first <= last else range(first, last - 1, -1)
    return landmarks
