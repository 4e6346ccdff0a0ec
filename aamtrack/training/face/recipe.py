"""The face preset: each part of the bundled model, its settings, and what it needs."""

from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from aamtrack.arrays import Floats
from aamtrack.datasets import load_dataset
from aamtrack.detection.face_detector import FaceDetector
from aamtrack.geometry.shape import ShapeModel
from aamtrack.kernels.eyes import IRISES, OUTPUTS
from aamtrack.model.aam import Model
from aamtrack.model.blendshapes import NAMES
from aamtrack.model.descriptor import Descriptor
from aamtrack.model.head import HeadModel
from aamtrack.model.lids import LidNetwork
from aamtrack.model.texture import TextureModel
from aamtrack.networks.patch import PatchNetwork
from aamtrack.progress import Progress, silent
from aamtrack.training.face.corpus import Item, load_faces
from aamtrack.training.face.descriptor import train_descriptor
from aamtrack.training.face.detector import train_detector
from aamtrack.training.face.detector_data import painter_for
from aamtrack.training.face.expressions import train_expressions
from aamtrack.training.face.eyes import EyeRecipe, train_eyes
from aamtrack.training.face.faces import Spread, chances
from aamtrack.training.face.lessons import lessons
from aamtrack.training.face.stage import StageRecipe
from aamtrack.training.face.views import ViewRecipe
from aamtrack.training.face.workshop import Part, Workshop, make_all
from aamtrack.training.head import train_face_head
from aamtrack.training.texture import train_texture

# Each set's share of the faces that a part sees.
_ANY = {"train": 0.35, "turned": 0.12, "clips": 0.1, "fairface": 0.35, "lfw": 0.05, "shut": 0.03}
_VIDEO = {"train": 0.5, "turned": 0.08, "clips": 0.2, "fairface": 0.19, "shut": 0.03}
_PHOTOS = {"train": 0.85, "turned": 0.1, "fairface": 0.05}
_SIDE = {"turned": 0.22, "profiles": 0.32, "train": 0.08, "fitted": 0.05, "fairface": 0.26, "lfw": 0.04, "clips": 0.03}
_LIDS = {"poor": 0.86, "shut": 0.06, "turned": 0.04, "profiles": 0.04}
_EYES = {"fairface": 0.36, "lfw": 0.17, "cfp": 0.16, "train": 0.13, "clips": 0.1, "shut": 0.03, "turned": 0.05}
_EXPRESSIONS = {"fairface": 0.45, "lfw": 0.18, "cfp": 0.08, "train": 0.1, "clips": 0.12, "shut": 0.02, "turned": 0.05}

_COARSE = StageRecipe(48, 22, 5, 16, (16, 256), Spread(0.08, 0.13, 0.5, 0.3), 4000, _ANY, gap_weight=0.3)
_TRACKING = StageRecipe(88, 18, 4, 24, (32, 256, 256), Spread(0.027, 0.03, 0.25), 9000, _VIDEO, 1, 4, 0.5)
_PHOTO = StageRecipe(112, 20, 4, 32, (32, 256), Spread(0.015, 0.02, 0.2), 4000, _PHOTOS, reshaping=0.7)
FRONTAL = ViewRecipe(
    (0, 45),
    {"coarse": _COARSE, "tracking": _TRACKING, "photo": _PHOTO},
    levels=((6, 30, 10), (20, 20, 5), (40, 100, 3)),
    shares={"train": 0.86, "clips": 0.14},
    rated=_ANY | {"turned": 0.2, "profiles": 0.04},
    confidence_steps=4500,
)
TURNED = ViewRecipe(
    (12, 110),
    {
        "coarse": _COARSE._replace(steps=3000, shares=_SIDE),
        "tracking": _TRACKING._replace(steps=5000, shares=_SIDE, gap_weight=2, gap_noise=0.3, reshaping=0.9),
    },
    levels=((6, 30, 10), (20, 20, 5)),
    shares=_SIDE,
    rated=_SIDE,
    confidence_steps=3500,
)
LIDS = EyeRecipe(40, ((4, 2, 16), (3, 2, 32), (3, 1, 32), (3, 1, 32), (5, 1, 64)), 64, IRISES, 8000, 10, 0.3)
EYES = EyeRecipe(32, ((4, 2, 32), (3, 2, 48), (3, 1, 48), (5, 1, 128)), 128, OUTPUTS, 18_000, 9, 0.05)
_EXPRESSION_STEPS = 7000
_DESCRIPTOR_STEPS = 7000


def _view_parts(prefix: str, view: ViewRecipe) -> dict[str, Part]:
    shape, stages = f"{prefix}-shape", [f"{prefix}-{name}" for name in view.stages]
    return {
        shape: Part(view.shape),
        **{f"{prefix}-{name}": Part(partial(view.stage, name), (shape,)) for name in view.stages},
        f"{prefix}-levels": Part(view.aam, (shape,)),
        f"{prefix}-confidence": Part(view.confidence, (shape, *stages[:2])),
        prefix: Part(view.model, (shape, f"{prefix}-levels", f"{prefix}-confidence", *stages)),
    }


def _expressiveness(items: list[Item]) -> Floats:
    """Strong and rare expressions count for more, and faces without a teacher's labels for nothing."""
    values = np.array([item.taught.blendshapes if item.taught else np.full(len(NAMES), np.nan) for item in items])
    scores = (values - np.nanmean(values, axis=0)) / (np.nanstd(values, axis=0) + 0.05)
    return np.nan_to_num((scores**2).mean(axis=1).clip(0.3, 3))


def _eyes(
    recipe: EyeRecipe, shares: dict[str, float], shop: Workshop, shape: ShapeModel, network: PatchNetwork, *turned: Any
) -> LidNetwork:
    items = shop.faces[0] + (load_faces(shop.data, ["poor"]) if "poor" in shares else [])
    odds = chances(items, shares, np.sqrt(_expressiveness(items)) + 0.3)
    draw = lessons(items, odds, (shape, network), turned, shop.rng)
    return train_eyes(draw, shape, network.ref_frame, recipe._replace(steps=shop.steps(recipe.steps)), shop.rng)


def _expressions(shop: Workshop, shape: ShapeModel, network: PatchNetwork, *turned: Any) -> PatchNetwork:
    items = shop.faces[0]
    odds = chances(items, _EXPRESSIONS, _expressiveness(items))
    draw = lessons(items, odds, (shape, network), turned, shop.rng)
    return train_expressions(draw, shape, network.ref_frame, shop.steps(_EXPRESSION_STEPS), shop.rng)


def _texture(shop: Workshop, shape: ShapeModel) -> TextureModel:
    photos = load_dataset(shop.data / "faces" / "train", margin=0.6, diagonal=255)
    shapes = np.array([photo.shape for photo in photos])
    return train_texture([photo.image for photo in photos], shapes, shape.mean, forehead=True)


def _head(shop: Workshop) -> HeadModel:
    return train_face_head(shop.data)


def _detector(shop: Workshop) -> FaceDetector:
    return train_detector(painter_for(shop.data, *shop.faces, shop.seed, shop.length), shop.length)


def _descriptor(shop: Workshop) -> Descriptor:
    return train_descriptor(shop.data, shop.steps(_DESCRIPTOR_STEPS), shop.rng)


_TRACKERS = "frontal-shape", "frontal-tracking", "turned-shape", "turned-tracking"
PARTS = {
    "detector": Part(_detector),
    **_view_parts("frontal", FRONTAL),
    **_view_parts("turned", TURNED),
    "lids": Part(partial(_eyes, LIDS, _LIDS), _TRACKERS),
    "eyes": Part(partial(_eyes, EYES, _EYES), _TRACKERS),
    "expressions": Part(_expressions, _TRACKERS),
    "texture": Part(_texture, ("frontal-shape",)),
    "descriptor": Part(_descriptor),
    "head": Part(_head),
}
_FIELDS = "descriptor", "detector", "eyes", "expressions", "texture", "head"  # parts that the model takes as they are


def train_face_model(
    data: Path, *, cache: Path, seed: int = 0, length: float = 1.0, progress: Progress = silent
) -> Model:
    """`data` is laid out as models/README.md says. `length` scales the number of training steps."""
    shop = Workshop(data, cache, seed, length)
    make_all(shop, PARTS, progress)
    return assemble(shop)


def assemble(shop: Workshop) -> Model:
    views = (shop.load(name) for name in ("frontal", "turned"))
    frontal, turned = (replace(view, cascade=replace(view.cascade, lids=shop.load("lids"))) for view in views)
    return replace(
        frontal,
        turned=turned,
        **{name: shop.load(name) for name in _FIELDS},
        recipe={"preset": "face68", "seed": shop.seed, "length": shop.length},
    )
