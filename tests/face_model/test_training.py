import os
from functools import partial

import cv2
import numpy as np
import pytest
from scipy.spatial.transform import Rotation

pytest.importorskip("torch")

import aamtrack
from aamtrack.bundle import DEFAULT_MODEL
from aamtrack.datasets import load_dataset
from aamtrack.datasets.samples import crop_sample
from aamtrack.geometry.face68 import RIGHT_EYE
from aamtrack.geometry.reference_frame import ReferenceFrame
from aamtrack.kernels.geometry import distance
from aamtrack.kernels.measures import opening
from aamtrack.model.blendshapes import NAMES
from aamtrack.progress import silent
from aamtrack.stages.descent import Modes, NetworkDescent
from aamtrack.stages.lids import with_lids
from aamtrack.stages.view import View
from aamtrack.training.face.completion import Solid, with_silhouette
from aamtrack.training.face.corpus import Item, Taught, split
from aamtrack.training.face.expressions import train_expressions
from aamtrack.training.face.eyes import lid_gaps, train_eyes
from aamtrack.training.face.faces import Faces, chances
from aamtrack.training.face.lessons import lessons
from aamtrack.training.face.recipe import FRONTAL, LIDS
from aamtrack.training.face.reshape import close_eyes, mirror, repose
from aamtrack.training.face.stage import train_stage
from aamtrack.training.face.teacher import MeshMap
from aamtrack.training.face.views import ViewRecipe
from aamtrack.training.face.workshop import Part, Workshop, make_all


def item(image=None, shape=None, taught=None, name="train", source=""):
    return Item(name, "", source, image, shape, 0.0, np.ones(68), None, taught)


def reliability(confidences, good):
    """For each fifth of the confidence's range that has fits: their count, mean confidence and rate of success."""
    fifths = np.minimum(confidences * 5, 4).astype(int)
    members = [fifths == fifth for fifth in np.unique(fifths)]
    return [
        {
            "fits": int(m.sum()),
            "confidence": round(float(confidences[m].mean()), 3),
            "good": round(float(good[m].mean()), 3),
        }
        for m in members
    ]


def faces_of(items, ref_frame, reshaping):
    settings = np.ones(len(items)), aamtrack.load_model().shape.mean, ref_frame, np.random.default_rng(0)
    return Faces(items, *settings, vanishing=np.full(68, 180), reshaping=reshaping)


@pytest.mark.parametrize("seed", range(5))
def test_augmentation_carries_the_landmarks_with_the_pixels(portrait, seed):
    shape, mean = portrait[1], aamtrack.load_model().shape.mean
    rows, columns = np.mgrid[:480, :640].astype(np.float32)
    for axis, ramp in enumerate((columns, rows)):
        image, moved = repose(ramp, shape, mean, 100, 184, np.random.default_rng(seed))
        under = cv2.remap(image, moved[None].astype(np.float32), None, cv2.INTER_LINEAR)[0]
        assert abs(under - shape[:, axis]).max() < 0.3
    assert np.allclose(mirror(*mirror(*portrait))[1], shape)
    assert opening(close_eyes(*portrait, 0.5)[1][RIGHT_EYE], 1.0) < 0.7 * opening(shape[RIGHT_EYE], 1.0)


def test_a_point_under_a_drawn_mask_is_hidden(portrait):
    faces = faces_of([item(*portrait)], aamtrack.load_model().levels[0].ref_frame, 0.3)
    visible = np.array([faces.draw().visible for _ in range(200)])
    masked = visible[:, 48:].max(axis=1) == 0
    assert 0.04 < masked.mean() < 0.25 and visible[masked][:, 36:48].mean() > 0.7


@pytest.mark.parametrize("yaw", [-80, 50])
def test_completion_recovers_the_far_side_of_a_turned_face(yaw):
    rng, head = np.random.default_rng(0), aamtrack.load_model().head.points
    head = head - head.mean(axis=0)
    solid = Solid(head * rng.normal(1, 0.05, (50, 1, 3)), Rotation.identity(50))
    turned = Rotation.from_euler("y", yaw, degrees=True)
    truth = 50 * turned.apply(with_silhouette(solid.mean, yaw))[:, :2] + 100
    labels = np.where(solid.mean[:, [0]] * yaw < -5, np.nan, truth)
    shape, found = solid.complete(labels, Rotation.from_euler("y", yaw * 0.9, degrees=True))
    assert np.isnan(labels).mean() > 0.35 and abs(shape - truth).max() < 4 and found == pytest.approx(yaw, abs=4)


def test_the_teachers_mesh_is_mapped_to_the_landmarks():
    model, rng = aamtrack.load_model().shape, np.random.default_rng(0)
    shapes = [100 * model.instance(rng.normal(0, model.variances[:5] ** 0.5)) + rng.normal(0, 9, 2) for _ in range(51)]
    meshes = [np.c_[0.8 * shape + 0.2 * np.roll(shape, 9, axis=0), np.zeros(68)] for shape in shapes]
    assert abs(MeshMap(meshes[:50], shapes[:50])(meshes[50]) - shapes[50]).max() < 0.5


@pytest.mark.slow
def test_a_stage_learns_to_move_a_shape_onto_its_face(portrait):
    model, recipe = aamtrack.load_model().shape, FRONTAL.stages["tracking"]._replace(widths=(16, 64), steps=150)
    (image, truth), ref_frame = portrait, ReferenceFrame.around(model.mean, 40, 10)
    network = train_stage(faces_of([item(*portrait)], ref_frame, 0.3), model, ref_frame, recipe)
    assert distance(NetworkDescent(model, network).run(image, truth + 6, 3), truth) < distance(truth + 6, truth) / 2.5


@pytest.mark.slow
def test_the_eye_and_expression_networks_learn_from_the_pixels(portrait):
    sample = crop_sample("", *portrait)
    portrait = sample.image, sample.shape
    model, rng, examples = aamtrack.load_model(), np.random.default_rng(0), [portrait, close_eyes(*portrait, 0.8)]
    taught = [Taught(s, s[[37, 43]], np.array([0, 0, -1.0]), np.full(51, k)) for k, (_, s) in enumerate(examples)]
    tracker, ref_frame = (model.shape, model.cascade.tracking), model.cascade.tracking.ref_frame
    draw = lessons([item(*e, t) for e, t in zip(examples, taught, strict=True)], np.ones(2), tracker, tracker, rng)
    eyes = train_eyes(draw, model.shape, ref_frame, LIDS._replace(steps=200), rng)
    expressions = train_expressions(draw, model.shape, ref_frame, 200, rng)
    for shut, ((image, truth), (_, start)) in enumerate(zip(examples, examples[::-1], strict=True)):
        view = View(image, start, ref_frame)
        found = view.to_image(with_lids(eyes, view.grey, view.to_reference(start)))
        assert abs(lid_gaps(found) - lid_gaps(truth)).mean() < 0.4 * abs(lid_gaps(start) - lid_gaps(truth)).mean()
        shape = view.to_reference(truth)
        weights = Modes(model.shape, ref_frame, expressions.modes).nearest(shape)[1]
        values = expressions(view.patches(shape, expressions.offsets), weights)[: len(NAMES)]
        assert values.mean() == pytest.approx(shut, abs=0.3)


def test_a_source_stays_on_one_side_of_a_split_and_each_set_has_its_share():
    items = [item(name=("clips", "train")[i % 2], source=f"source {i // 3}") for i in range(600)]
    training, validation = split(items, 0.2)
    assert 60 < len(validation) < 180
    assert not {item.source for item in training} & {item.source for item in validation}
    assert chances(items, {"clips": 1, "train": 3}, np.ones(600))[::2].sum() == pytest.approx(0.25)


@pytest.mark.slow
def test_only_missing_parts_and_those_that_need_them_are_trained_again(tmp_path):
    shop = Workshop(tmp_path, tmp_path, 0, 1)
    first, second = Part(partial(Workshop.steps, full=7)), Part(Workshop.steps, ("first",))
    parts = {"first": first, "second": second, "other": first}
    make_all(shop, parts, silent)
    for name in parts:
        os.utime(shop.path(name), (1, 1))
    shop.path("first").unlink()
    make_all(shop, parts | {"first": Part(partial(Workshop.steps, full=9))}, silent)
    assert [shop.load(name) for name in parts] == [9, 9, 7] and shop.path("other").stat().st_mtime == 1


@pytest.mark.slow
def test_the_confidence_is_the_share_of_good_fits_on_unseen_faces(data):
    model, photos = aamtrack.load_model(), load_dataset(data / "faces/common")
    items = [item(cv2.cvtColor(photo.image, cv2.COLOR_BGR2GRAY), photo.shape) for photo in photos]
    faces = faces_of(items, ReferenceFrame.around(model.shape.mean, 88, 30), 1)
    fifths = reliability(*ViewRecipe.trials(model, faces, 8000))
    assert len(fifths) == 5 and all(abs(fifth["confidence"] - fifth["good"]) <= 0.15 for fifth in fifths), fifths


def test_the_default_model_is_small():
    assert DEFAULT_MODEL.stat().st_size <= 25e6
