"""Training a model of any kind from labelled images."""

import os
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import Any, cast

import numpy as np
from threadpoolctl import threadpool_limits

from aamtrack.arrays import Floats, Shape
from aamtrack.datasets import Sample, load_dataset
from aamtrack.datasets.label import is_straight, labelled
from aamtrack.datasets.loading import Data
from aamtrack.errors import AamtrackError
from aamtrack.fitting.fitter import Counts
from aamtrack.fitting.trimming import mode_count
from aamtrack.geometry.dense_warps import MeshWarp
from aamtrack.geometry.reference_frame import ReferenceFrame
from aamtrack.geometry.scheme import FACE68, Scheme
from aamtrack.geometry.shape import ShapeModel
from aamtrack.geometry.warp import Warp
from aamtrack.model.aam import Level, Model
from aamtrack.model.features import CHANNELS
from aamtrack.model.head import HeadModel
from aamtrack.model.storage import load_model
from aamtrack.progress import Progress, silent
from aamtrack.training import topology
from aamtrack.training.appearance import Example, train_appearance
from aamtrack.training.augment import bent, mirrored
from aamtrack.training.combined import train_combined
from aamtrack.training.confidence import train_confidence, trial_count
from aamtrack.training.descent import train_descent
from aamtrack.training.detector import DetectorTrainer, Surroundings
from aamtrack.training.frames import make_reference_frame, make_warp, ranked_densely
from aamtrack.training.head import train_head
from aamtrack.training.presets import train_preset
from aamtrack.training.profiles import train_profiles
from aamtrack.training.recipe import Recipe, ScaleRecipe, make_recipe
from aamtrack.training.shape import completed, completed_shapes, procrustes, train_shape
from aamtrack.training.texture import train_texture
from aamtrack.version import VERSION

FEWEST_IMAGES = 2
MAX_VALUES = 500_000  # in one appearance vector
_SOME = 600  # images: enough for the colour model and the 3D face
_PLENTY, _BENT_EACH = 400, 2  # a set of fewer images gets mirrored copies, and this many bent ones of each
_SEARCHED = 150  # images: enough for the detector and the confidence
_TEXTURE_DIAGONAL = 120  # pixels: what the colour model needs of a crop


def train(
    data: Data,
    *,
    preset: str | None = None,
    cache: str | Path | None = None,
    kind: str | None = None,
    features: str | Callable[[Floats], Floats] | None = None,
    warp: str | None = None,
    scales: float | Sequence[float] | None = None,
    diagonal: float | None = None,
    patch_shape: int | Sequence[int | tuple[int, int]] | None = None,
    spacing: int | Sequence[int] | None = None,
    n_shape: Counts | None = None,
    n_appearance: Counts | None = None,
    iterations: int | Sequence[int] | None = None,
    prior: float | None = None,
    descent: str | None = None,
    stages: int | Sequence[int] | None = None,
    profile_length: int | Sequence[int] | None = None,
    reach: int | Sequence[int] | None = None,
    reference: Shape | None = None,
    triangles: Floats | None = None,
    outline: Sequence[int] | None = None,
    seed: int = 0,
    group: str | None = None,
    tracks: str | Path | None = None,
    face_ids: Sequence[int] = (),
    progress: Progress = silent,
) -> Model:
    """Learn a model from a folder, a landmark file, a video with its tracks, or (image, shape) pairs.

    None is the kind's default. A sequence gives one value for each scale, coarse to fine. docs/training.md
    describes each setting. A `preset` fixes them all, and keeps its trained parts in the folder `cache`.
    """
    settings = dict(locals())
    source = {name: settings.pop(name) for name in ("data", "group", "tracks", "face_ids", "progress")}
    if preset is not None or cache is not None:
        given: dict[str, Any] = settings | {"group": group, "tracks": tracks, "face_ids": face_ids or None}
        return train_preset(data, progress=progress, **given)
    recipe = make_recipe(**settings)
    # Most products are small, and on a busy machine BLAS's threads make them several times slower.
    import_module("scipy.linalg")  # it has its own BLAS, which can be limited only once it is loaded
    with threadpool_limits(1, "blas"):
        return train_on(load_for(recipe, **source), recipe, data, progress)


def load_for(recipe: Recipe, data: Data, **options: Any) -> list[Sample]:
    """The data, cropped no larger than the recipe needs."""
    diagonal = max(1.25 * recipe.diagonal * recipe.scales[-1].scale, _TEXTURE_DIAGONAL)
    return load_dataset(data, diagonal=diagonal, grey=True, but_colour=_SOME, **options)


def train_on(samples: Sequence[Sample], recipe: Recipe, source: object, progress: Progress = silent) -> Model:
    named = isinstance(source, str | os.PathLike)
    if len(samples) < FEWEST_IMAGES:
        raise AamtrackError(f"{source if named else 'the data'}: has one labelled object; training needs at least two")
    if not any(np.ptp(sample.image, axis=(0, 1)).any() for sample in samples):
        raise AamtrackError(f"{source if named else 'the data'}: the images are blank round the landmarks")
    if all(is_straight(sample.shape[labelled(sample.shape)]) for sample in samples):
        raise AamtrackError(
            f"{source if named else 'the data'}: the shapes are degenerate: their points lie on one line"
        )
    recipe = recipe.for_landmarks(len(samples[0].shape))
    rng = np.random.default_rng(recipe.seed)
    model = train_fitting(samples, recipe, rng, progress)
    model = _with_detector_and_confidence(model, samples[:: -(-len(samples) // _SEARCHED)], recipe, rng, progress)
    some = [sample for sample in samples if sample.image.ndim == 3] or samples
    some = some[:: -(-len(some) // _SOME)]
    images, shapes = [sample.image for sample in some], np.array([completed(model.shape, s.shape) for s in some])
    facts = {"images": len(samples), "aamtrack": VERSION}
    return replace(
        model,
        texture=train_texture(
            images, shapes, model.shape.mean, triangles=_drawn_mesh(recipe, model.shape.mean), forehead=model.is_face
        ),
        head=_head(shapes) if model.is_face else None,
        recipe=recipe.described() | ({"data": Path(os.path.abspath(str(source))).name} if named else {}) | facts,
    )


def _with_detector_and_confidence(
    model: Model, samples: Sequence[Sample], recipe: Recipe, rng: np.random.Generator, progress: Progress
) -> Model:
    """A face needs no detector of its own."""
    trainer = None
    with progress("Learning to find it", len(samples), "images") as advance:
        examples = []
        for sample in samples:
            examples.append(Surroundings.of(sample, partial(completed, model.shape)))
            advance()
        if not model.is_face:
            trainer = DetectorTrainer(model.shape.mean, model.scheme.mirror, examples, rng)
            model = replace(model, detector=trainer.detector(range(len(examples))))

    def retrain(chosen: Sequence[int]) -> Model:
        whole = [replace(samples[index], shape=completed(model.shape, samples[index].shape)) for index in chosen]
        return replace(
            train_fitting(whole, recipe, rng, silent), detector=trainer.detector(chosen) if trainer else None
        )

    with progress("Learning the confidence", trial_count(len(examples)), "trials") as advance:
        return replace(model, confidence=train_confidence(model, examples, retrain, rng, advance))


def train_fitting(samples: Sequence[Sample], recipe: Recipe, rng: np.random.Generator, progress: Progress) -> Model:
    """The parts that a fit needs."""
    shapes = np.array([sample.shape for sample in samples])
    whole, known = completed_shapes(shapes), labelled(shapes)
    examples = [(sample.image, shape) for sample, shape in zip(samples, whole, strict=True)]
    mean, names = procrustes(whole)[0], samples[0].names
    scheme = FACE68 if topology.is_face(mean) else Scheme(names, samples[0].edges, topology.twins(names, mean))
    if scheme.mirror and scheme is not FACE68 and len(examples) < _PLENTY:
        examples += [mirrored(*example, scheme.mirror) for example in examples]
        known = np.r_[known, known[:, scheme.mirror]]
    model = _train_levels(examples, known, scheme, recipe, rng, progress)
    if recipe.descent is None:
        return model
    stages = [scale.stages for scale in recipe.scales]
    with progress("Learning the descent", sum(stages), "stages") as advance:
        return replace(model, descent=train_descent(model, examples, recipe.descent, stages, rng, advance))


def _train_levels(
    examples: Sequence[Example],
    known: Floats,
    scheme: Scheme,
    recipe: Recipe,
    rng: np.random.Generator,
    progress: Progress,
) -> Model:
    shape_model = train_shape(np.array([shape for _, shape in examples]), 1.0)
    model = Model(recipe.kind, shape_model, (), scheme, prior=recipe.prior or 0.0)
    frames = [_frame(recipe, scale, shape_model) for scale in recipe.scales]
    if recipe.kind.startswith("linear"):
        shape_model = ranked_densely(shape_model, cast(Warp, frames[-1][1]))
    counts = [mode_count(shape_model.variances, scale.n_shape) for scale in recipe.scales]
    shape_model = ShapeModel(
        shape_model.mean, *(a[: max(counts)] for a in (shape_model.components, shape_model.variances))
    )
    neighbours = topology.neighbours(shape_model.mean, topology.contour_edges(shape_model.mean, scheme.connections))
    levels, combined, profiles = [], [], []
    # Patches are upright, so Lucas-Kanade must see the parts turn. Descent learns that from its own displaced starts.
    if recipe.kind == "patch" and recipe.descent is None and len(examples) < _PLENTY:
        chosen = np.resize(np.arange(len(examples)), min(_BENT_EACH * len(examples), _PLENTY - len(examples)))
        examples, known = [*examples, *(bent(*examples[int(i)], rng) for i in chosen)], np.r_[known, known[chosen]]
    with progress("Learning the appearance", len(frames), "scales") as advance:
        for scale, (ref_frame, warp), n_shape in zip(recipe.scales, frames, counts, strict=True):
            features, keep, iterations = recipe.features, scale.n_appearance, scale.iterations
            if warp is None:
                length, reach = scale.profile_length, scale.reach
                profiles.append(train_profiles(examples, ref_frame, neighbours, length, reach, n_shape, iterations))
            elif recipe.kind == "combined":
                mesh = cast(MeshWarp, warp)
                combined.append(
                    train_combined(examples, shape_model, ref_frame, features, mesh, n_shape, keep, iterations, rng)
                )
            else:
                appearance = train_appearance(examples, ref_frame, features, warp, keep, known)
                levels.append(Level(ref_frame, features, warp, appearance, n_shape, iterations))
            advance()
    return replace(model, shape=shape_model, levels=tuple(levels), combined=tuple(combined), profiles=tuple(profiles))


def _frame(recipe: Recipe, scale: ScaleRecipe, shape_model: ShapeModel) -> tuple[ReferenceFrame, Warp | None]:
    """The reference frame of one scale and, but for an ASM, its warp."""
    diagonal = recipe.diagonal * scale.scale
    if recipe.kind == "asm":
        return make_reference_frame(shape_model, diagonal, scale.profile_length / 2 + scale.reach), None
    patched = recipe.kind == "patch" or recipe.kind.endswith("masked")
    ref_frame = make_reference_frame(shape_model, diagonal, max(scale.patch_shape) / 2 if patched else 2)
    warp = make_warp(recipe, scale, ref_frame)
    channels = CHANNELS[recipe.features] if isinstance(recipe.features, str) else recipe.features.channels
    values = len(getattr(warp, "pixels", ref_frame.reference)) * len(warp.offsets) * channels
    if values > MAX_VALUES:
        raise AamtrackError(
            f"at scale {scale.scale:g} an appearance has {values:,} values, over the limit of {MAX_VALUES:,}: "
            "raise the spacing"
        )
    return ref_frame, warp


def _drawn_mesh(recipe: Recipe, mean: Shape) -> Floats:
    """The triangles that the overlay paints: those inside the outline."""
    if recipe.triangles is not None:
        return recipe.triangles
    return topology.inner_triangles(mean, recipe.outline or topology.outline_of(mean))


def _head(shapes: Floats) -> HeadModel | None:
    try:
        return train_head(shapes)
    except AamtrackError:  # too few, or too frontal, to show depth
        return load_model().head
