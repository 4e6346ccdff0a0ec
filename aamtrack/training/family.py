"""Training a model of any kind from labelled images."""

import os
from collections.abc import Callable, Sequence
from dataclasses import replace
from importlib import import_module
from pathlib import Path
from typing import Any, cast

import numpy as np
from threadpoolctl import threadpool_limits

from aamtrack.arrays import Floats, Shape
from aamtrack.datasets import Sample, load_dataset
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
from aamtrack.training.appearance import train_appearance
from aamtrack.training.combined import train_combined
from aamtrack.training.confidence import TRIALS, train_judge
from aamtrack.training.descent import train_descent
from aamtrack.training.frames import make_canvas, make_warp, ranked_densely
from aamtrack.training.head import train_head
from aamtrack.training.profiles import train_profiles
from aamtrack.training.recipe import Recipe, ScaleRecipe, make_recipe
from aamtrack.training.shape import completed_shapes, train_shape
from aamtrack.training.texture import train_texture
from aamtrack.version import VERSION

FEWEST_IMAGES = 2
MAX_VALUES = 500_000  # in one appearance vector
_SOME = 600  # images: enough for the colour model and the 3D face
_TEXTURE_DIAGONAL = 120  # pixels: what the colour model needs of a crop


def train(
    data: Data,
    *,
    kind: str = "patch",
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
    describes each setting.
    """
    settings = dict(locals())
    source = {name: settings.pop(name) for name in ("data", "group", "tracks", "face_ids", "progress")}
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
    recipe.check_landmarks(len(samples[0].shape))
    shapes = completed_shapes(np.array([sample.shape for sample in samples]))
    samples = [replace(sample, shape=shape) for sample, shape in zip(samples, shapes, strict=True)]
    rng = np.random.default_rng(recipe.seed)
    examples = [(sample.image, sample.shape) for sample in samples]
    model = _train_fitting(samples, recipe, rng, progress)

    def retrain(chosen: Sequence[int]) -> Model:
        return _train_fitting([samples[index] for index in chosen], recipe, rng, silent)

    with progress("Learning the confidence", TRIALS, "trials") as advance:
        judge = train_judge(model, examples, retrain, rng, advance)
    some = [sample for sample in samples if sample.image.ndim == 3] or samples
    some = some[:: -(-len(some) // _SOME)]
    images, shapes = [sample.image for sample in some], np.array([sample.shape for sample in some])
    facts = {"images": len(samples), "aamtrack": VERSION, "edges": list(map(list, samples[0].edges))}
    return replace(
        model,
        judge=judge,
        texture=train_texture(
            images, shapes, model.shape.mean, triangles=_drawn_mesh(recipe, model.shape.mean), forehead=model.is_face
        ),
        head=_head(shapes) if model.is_face else None,
        recipe=recipe.described() | ({"data": Path(os.path.abspath(str(source))).name} if named else {}) | facts,
    )


def _train_fitting(samples: Sequence[Sample], recipe: Recipe, rng: np.random.Generator, progress: Progress) -> Model:
    """The parts that a fit needs."""
    model = _train_levels(samples, recipe, rng, progress)
    if recipe.descent is None:
        return model
    examples, stages = [(sample.image, sample.shape) for sample in samples], [scale.stages for scale in recipe.scales]
    with progress("Learning the descent", sum(stages), "stages") as advance:
        return replace(model, descent=train_descent(model, examples, recipe.descent, stages, rng, advance))


def _train_levels(samples: Sequence[Sample], recipe: Recipe, rng: np.random.Generator, progress: Progress) -> Model:
    examples = [(sample.image, sample.shape) for sample in samples]
    shape_model = train_shape(np.array([sample.shape for sample in samples]), 1.0)
    scheme = FACE68 if topology.is_face(shape_model.mean) else Scheme(samples[0].names, samples[0].edges)
    model = Model(recipe.kind, shape_model, (), scheme, prior=recipe.prior)
    frames = [_frame(recipe, scale, shape_model) for scale in recipe.scales]
    if recipe.kind.startswith("linear"):
        shape_model = ranked_densely(shape_model, cast(Warp, frames[-1][1]))
    counts = [mode_count(shape_model.variances, scale.n_shape) for scale in recipe.scales]
    shape_model = ShapeModel(
        shape_model.mean, *(a[: max(counts)] for a in (shape_model.components, shape_model.variances))
    )
    neighbours = topology.neighbours(shape_model.mean, topology.contour_edges(shape_model.mean, samples[0].edges))
    levels, combined, profiles = [], [], []
    with progress("Learning the appearance", len(frames), "scales") as advance:
        for scale, (canvas, warp), n_shape in zip(recipe.scales, frames, counts, strict=True):
            features, keep, iterations = recipe.features, scale.n_appearance, scale.iterations
            if warp is None:
                length, reach = scale.profile_length, scale.reach
                profiles.append(train_profiles(examples, canvas, neighbours, length, reach, n_shape, iterations))
            elif recipe.kind == "combined":
                mesh = cast(MeshWarp, warp)
                combined.append(
                    train_combined(examples, shape_model, canvas, features, mesh, n_shape, keep, iterations, rng)
                )
            else:
                appearance = train_appearance(examples, canvas, features, warp, keep)
                levels.append(Level(canvas, features, warp, appearance, n_shape, iterations))
            advance()
    return replace(model, shape=shape_model, levels=tuple(levels), combined=tuple(combined), profiles=tuple(profiles))


def _frame(recipe: Recipe, scale: ScaleRecipe, shape_model: ShapeModel) -> tuple[ReferenceFrame, Warp | None]:
    """The canvas of one scale and, but for an ASM, its warp."""
    diagonal = recipe.diagonal * scale.scale
    if recipe.kind == "asm":
        return make_canvas(shape_model, diagonal, scale.profile_length / 2 + scale.reach), None
    patched = recipe.kind == "patch" or recipe.kind.endswith("masked")
    canvas = make_canvas(shape_model, diagonal, max(scale.patch_shape) / 2 if patched else 2)
    warp = make_warp(recipe, scale, canvas)
    channels = CHANNELS[recipe.features] if isinstance(recipe.features, str) else recipe.features.channels
    values = len(getattr(warp, "pixels", canvas.reference)) * len(warp.offsets) * channels
    if values > MAX_VALUES:
        raise AamtrackError(
            f"at scale {scale.scale:g} an appearance has {values:,} values, over the limit of {MAX_VALUES:,}: "
            "raise the spacing"
        )
    return canvas, warp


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
