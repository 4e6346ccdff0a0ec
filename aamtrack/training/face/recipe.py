"""The default face model, from its data to the finished Model."""

import multiprocessing
import os
from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from functools import partial
from typing import Any

import cv2
import numpy as np

from aamtrack.arrays import Floats
from aamtrack.fitting.fitter import Fitter
from aamtrack.geometry.scheme import FACE68
from aamtrack.geometry.shape import ShapeModel
from aamtrack.geometry.warp import PatchWarp, grid
from aamtrack.model.aam import Level, Model
from aamtrack.model.cascade import Cascade
from aamtrack.model.lids import LidNetwork
from aamtrack.model.spotter import Spotter
from aamtrack.networks.patch import PatchNetwork
from aamtrack.stages.descent import NetworkDescent as Stage
from aamtrack.training.appearance import train_appearance
from aamtrack.training.face.corpus import Item, odds, split
from aamtrack.training.face.faces import Faces, Spread
from aamtrack.training.face.judge import calibrate, draw_trial, reliability, train_judge
from aamtrack.training.face.lids import Lesson, train_lids
from aamtrack.training.face.reshape import mirror, repose
from aamtrack.training.face.spotter import train_spotter
from aamtrack.training.face.stage import StageRecipe, train_stage
from aamtrack.training.face.teacher import Teacher, mesher
from aamtrack.training.head import train_head
from aamtrack.training.shape import train_shape
from aamtrack.training.texture import train_texture

SHAPE_MODES = 40
COARSE = StageRecipe(48, 22, 5, 16, (16, 256), Spread(0.08, 0.13, 0.5, 0.3), steps=11000, gap_weight=0.3)
TRACKING = StageRecipe(
    88, 18, 4, 24, (32, 256, 256), Spread(0.027, 0.03, 0.25), steps=19000, clip_share=0.25, gap_weight=4, gap_noise=0.5
)
PHOTO = StageRecipe(112, 20, 4, 32, (32, 256), Spread(0.015, 0.02, 0.2), steps=9000, clip_share=0, reshaping=0.7)
LEVELS = ((COARSE, 6, 30, 10), (TRACKING, 20, 20, 5), (PHOTO, 40, 100, 3))  # shape modes, appearance modes, iterations
JUDGE_STEPS = 7000
LID_STEPS = 5000
SPOTTER_PICTURES = 30_000
TRIALS = 24_000  # held-out fits: half calibrate the confidence, and half check it


def train_face_model(
    photos: list[Item], clips: list[Item], *, seed: int, held_out: float, length: float = 1, teacher: Sequence[str] = ()
) -> Model:
    """Train in three processes on all but `held_out` of the photos. `length` scales the number of steps.

    `teacher` is the command of a program that labels the lid network's faces; without one, they keep their labels.
    """
    training, validation = split(photos, held_out)
    training += clips[::2]
    shape = train_shape(np.array([item.shape for item in _mostly_photos(training)]), SHAPE_MODES)
    trainer = _Trainer([item._replace(image=item.grey) for item in training], shape, seed, length)
    with ProcessPoolExecutor(2, multiprocessing.get_context("spawn"), cv2.setNumThreads, (1,)) as other:
        tracking, lids = other.submit(trainer.stage, TRACKING), other.submit(_in_spare_time, trainer.lids, teacher)
        coarse = trainer.stage(COARSE)
        photo = trainer.stage(PHOTO)
        judge = other.submit(trainer.judge, coarse, tracking.result())
        shapes = np.array([item.shape for item in photos])
        model = Model(
            "patch",
            shape,
            tuple(trainer.level(*level) for level in LEVELS),
            scheme=FACE68,
            texture=train_texture([item.image for item in photos], shapes, shape.mean, forehead=True),
            head=train_head(shapes),
            spotter=trainer.spotter(),
            cascade=Cascade(coarse, tracking.result(), photo, judge.result()),
        )
        model = calibrated(model, validation, seed)
    assert model.cascade is not None
    stages = {"coarse": COARSE, "tracking": TRACKING, "photo": PHOTO}
    recipe: dict[str, Any] = {
        "photos": sum(not item.from_clip for item in training),
        "clip_frames": sum(item.from_clip for item in training),
        "lid_labels": "model-labelled" if teacher else "given",
        "seed": seed,
        "held_out": held_out,
        "steps": {name: trainer.steps(stage.steps) for name, stage in stages.items()},
    }
    return replace(model, cascade=replace(model.cascade, lids=lids.result()), recipe=recipe | model.recipe)


def _in_spare_time(train: Callable[[Sequence[str]], LidNetwork], teacher: Sequence[str]) -> LidNetwork:
    """No other part waits for the lid network, so it takes the core that the judge and the calibration leave idle."""
    if hasattr(os, "nice"):
        os.nice(4)
    return train(teacher)


def calibrated(model: Model, validation: list[Item], seed: int) -> Model:
    """Calibrate the confidence on half of the held-out sources, and record how it does on the other half."""
    assert model.cascade is not None
    sources = sorted({item.source for item in validation})
    halves = [[item for item in validation if item.source in sources[half::2]] for half in range(2)]
    cascade = replace(model.cascade, calibration=calibrate(*_trials(model, halves[0], seed)))
    model = replace(model, cascade=cascade)
    return replace(model, recipe=model.recipe | {"reliability": reliability(*_trials(model, halves[1], seed))})


def _trials(model: Model, items: list[Item], seed: int) -> tuple[Floats, Floats]:
    """The confidence of fits on these faces, and whether each was good."""
    assert model.cascade is not None
    fitter, stages = Fitter(model), [Stage(model.shape, network) for network in model.cascade.stages[:2]]
    faces = _Trainer(items, model.shape, seed, 1).faces(TRACKING._replace(margin=40))
    trials = (draw_trial(faces, model.shape, *stages) for _ in range(TRIALS // 2))
    confidences, good = np.transpose([(fitter.confidence(t.image, t.shape), t.is_good(t.shape)) for t in trials])
    return confidences, good


def _mostly_photos(items: list[Item]) -> list[Item]:
    """The photos and a few clip frames, each with its mirror image."""
    chosen = [item for item in items if not item.from_clip] + [item for item in items if item.from_clip][::6]
    return chosen + [Item(item.source, *mirror(item.grey, item.shape), item.from_clip) for item in chosen]


class _Trainer:
    def __init__(self, items: list[Item], shape: ShapeModel, seed: int, length: float) -> None:
        self.items, self.shape, self.seed, self.length = items, shape, seed, length

    def steps(self, full: int) -> int:
        return max(round(full * self.length), 1)

    def faces(self, recipe: StageRecipe) -> Faces:
        leading = np.array([self.shape.weights(item.shape)[:12] for item in self.items])
        oddity = np.sqrt((leading**2 / self.shape.variances[:12]).mean(axis=1))
        examples, chances = (
            [(item.grey, item.shape) for item in self.items],
            odds(self.items, oddity, recipe.clip_share),
        )
        rng = np.random.default_rng([self.seed, round(recipe.face), round(recipe.margin)])
        return Faces(examples, chances, self.shape.mean, recipe.canvas(self.shape), rng, recipe.reshaping)

    def stage(self, recipe: StageRecipe) -> PatchNetwork:
        return train_stage(self.faces(recipe), self.shape, recipe._replace(steps=self.steps(recipe.steps)))

    def judge(self, coarse: PatchNetwork, tracking: PatchNetwork) -> PatchNetwork:
        faces, stages = (
            self.faces(TRACKING._replace(margin=30)),
            (Stage(self.shape, coarse), Stage(self.shape, tracking)),
        )
        return train_judge(faces, self.shape, *stages, self.steps(JUDGE_STEPS))

    def lids(self, command: Sequence[str]) -> LidNetwork:
        faces = self.faces(TRACKING._replace(margin=20, clip_share=0.2))
        settings = self.shape, TRACKING.canvas(self.shape), self.steps(LID_STEPS), faces.rng
        if not command:
            return train_lids(lambda: Lesson.as_given(faces.draw()), *settings)
        photos = (example for example, item in zip(faces.examples, self.items, strict=True) if not item.from_clip)
        with mesher(command) as mesh_of:
            upright = (repose(*photo, faces.mean, faces.face, faces.side, faces.rng, 0) for photo in photos)
            return train_lids(partial(Teacher(mesh_of, upright).relabel, faces.draw), *settings)

    def spotter(self) -> Spotter:
        return train_spotter(self.faces(COARSE._replace(margin=24, clip_share=0.05)), self.steps(SPOTTER_PICTURES))

    def level(self, recipe: StageRecipe, n_shape: int, n_appearance: int, iterations: int) -> Level:
        canvas, warp = recipe.canvas(self.shape), PatchWarp(grid(3, 3, 4))
        examples = [(item.grey, item.shape) for item in _mostly_photos(self.items)]
        return Level(
            canvas, "dsift", warp, train_appearance(examples, canvas, "dsift", warp, n_appearance), n_shape, iterations
        )
