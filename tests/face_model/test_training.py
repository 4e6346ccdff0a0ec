import cv2
import numpy as np
import pytest

import aamtrack
from aamtrack.bundle import DEFAULT_MODEL
from aamtrack.geometry.face68 import RIGHT_EYE, opening
from aamtrack.kernels.geometry import distance
from aamtrack.networks.patch import PatchNetwork
from aamtrack.stages.descent import NetworkDescent as Stage
from aamtrack.training.face.corpus import Item, odds, split
from aamtrack.training.face.faces import Faces
from aamtrack.training.face.judge import calibrate, reliability
from aamtrack.training.face.learner import Learner
from aamtrack.training.face.recipe import TRACKING
from aamtrack.training.face.reshape import close_eyes, mirror, repose
from aamtrack.training.face.stage import train_stage


def small_learner():
    rng = np.random.default_rng(0)
    patches, weights = rng.random((30, 3, 8), np.float32), rng.normal(size=(30, 4))
    return Learner(patches, 4, (16, 16, 5), rng), patches, weights


def test_backward_matches_finite_differences():
    learner, patches, weights = small_learner()
    values = learner.forward(patches, weights)
    learner.backward(patches, values, values[-1])
    arrays = [learner.local, *learner.weights[1:], learner.local_biases, *learner.biases[1:]]
    for array, gradient in zip(arrays, learner.gradients, strict=True):
        step, losses = 1e-3 * gradient / np.linalg.norm(gradient), []
        for sign in (1, -1):
            array += sign * step
            losses.append((learner.forward(patches, weights)[-1].astype(float) ** 2).sum() / 2)
            array -= sign * step
        assert (losses[0] - losses[1]) / 2e-3 == pytest.approx(np.linalg.norm(gradient), rel=0.03)


def test_the_exported_network_is_the_learned_one():
    learner, patches, weights = small_learner()
    network, expected = PatchNetwork(None, None, 4, *learner.export(2.0)), 2 * learner.forward(patches, weights)[-1]
    found = np.array([network(*inputs)[:5] for inputs in zip(patches, weights, strict=True)])
    assert abs(found - expected).max() < 0.05 * abs(expected).max()


@pytest.mark.parametrize("seed", range(5))
def test_augmentation_carries_the_landmarks_with_the_pixels(portrait, seed):
    shape, mean = portrait[1], aamtrack.load_model().shape.mean
    rows, columns = np.mgrid[:480, :640].astype(np.float32)
    for axis, ramp in enumerate((columns, rows)):
        image, moved = repose(ramp, shape, mean, 100, 184, np.random.default_rng(seed))
        under = cv2.remap(image, moved[None].astype(np.float32), None, cv2.INTER_LINEAR)[0]
        assert abs(under - shape[:, axis]).max() < 0.3
    assert np.allclose(mirror(*mirror(*portrait))[1], shape)
    assert opening(close_eyes(*portrait, 0.5)[1][RIGHT_EYE]) < 0.7 * opening(shape[RIGHT_EYE])


def test_a_stage_learns_to_move_a_shape_onto_its_face(portrait):
    model, recipe = aamtrack.load_model().shape, TRACKING._replace(face=40, margin=10, widths=(16, 64), steps=200)
    faces = Faces([portrait], np.ones(1), model.mean, recipe.canvas(model), np.random.default_rng(0), 0.3)
    image, truth = portrait
    fitted = Stage(model, train_stage(faces, model, recipe)).run(image, truth + 6, 3)
    assert distance(fitted, truth) < distance(truth + 6, truth) / 2.5


def test_calibration_finds_the_true_odds():
    rng = np.random.default_rng(0)
    claimed = rng.normal(0, 3, 20_000)
    good = rng.random(20_000) < 1 / (1 + np.exp(0.7 - 0.5 * claimed))
    assert calibrate(1 / (1 + np.exp(-claimed)), good) == pytest.approx((0.5, -0.7), abs=0.06)
    assert reliability(np.array([0.1, 0.1, 1.0]), np.array([0, 1, 1])) == [
        {"fits": 2, "confidence": 0.1, "good": 0.5},
        {"fits": 1, "confidence": 1.0, "good": 1.0},
    ]


def test_a_source_stays_on_one_side_of_a_split():
    items = [Item(f"source {i // 3}", None, None, i % 2 == 0) for i in range(600)]
    training, validation = split(items, 0.2)
    assert 60 < len(validation) < 180
    assert not {item.source for item in training} & {item.source for item in validation}
    assert odds(items, np.ones(600), 0.25)[::2].sum() == pytest.approx(0.25)


def test_the_default_model_is_small_and_its_confidence_held_on_validation():
    assert DEFAULT_MODEL.stat().st_size <= 20e6
    fifths = aamtrack.load_model().recipe["reliability"]
    assert len(fifths) == 5
    assert all(abs(fifth["confidence"] - fifth["good"]) <= 0.1 for fifth in fifths)
