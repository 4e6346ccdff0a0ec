"""Finding an object without a start, missing points, and end-to-end evaluation."""

import sys
from dataclasses import replace

import cv2
import numpy as np
import pytest
from family.tiles import SIDE, SMALL, tile, tiles, trained

import aamtrack
from aamtrack import AamtrackError, Fitter
from aamtrack.datasets import load_dataset
from aamtrack.geometry.shape import size
from aamtrack.kernels.geometry import distance
from aamtrack.training.augment import bent
from aamtrack.training.logistic import fit_logistic
from aamtrack.training.shape import completed_shapes
from aamtrack.training.starts import reversed_start
from aamtrack.training.topology import twins


def placed(seed, centre, zoom=1.0, degrees=0.0, size=(400, 300)):
    """A tile in a larger image."""
    image, shape = tile(seed)
    matrix = cv2.getRotationMatrix2D((SIDE / 2, SIDE / 2), degrees, zoom)
    matrix[:, 2] += np.subtract(centre, SIDE / 2)
    return cv2.warpAffine(image, matrix, size, borderValue=int(image[0, 0])), cv2.transform(shape[None], matrix)[0]


@pytest.mark.parametrize(("centre", "zoom"), [((70, 80), 1), ((310, 220), 0.6), ((200, 150), 2.2)])
def test_an_object_is_found_at_any_place_and_size(centre, zoom):
    image, truth = placed(100, centre, zoom)
    (found,) = aamtrack.fit(image, model=trained(kind="patch"))
    assert distance(found.landmarks, truth) < 0.02 * size(truth)


def test_two_objects_are_both_found_and_none_is_invented():
    (left, first), (right, second) = placed(100, (90, 100)), placed(101, (300, 200))
    found = aamtrack.fit(np.hstack([left[:, :200], right[:, 200:]]), model=trained(kind="patch"))
    shapes = sorted((one.landmarks for one in found), key=lambda shape: shape[0, 0])
    np.testing.assert_allclose(shapes, [first, second], atol=2.5)
    blotches = cv2.resize(np.random.default_rng(0).integers(0, 256, (30, 40), np.uint8), (400, 300))
    for empty in (blotches, np.zeros((300, 400), np.uint8), np.zeros((1, 1), np.uint8), blotches[:3]):
        assert aamtrack.fit(empty, model=trained(kind="patch")) == []


def test_starts_allow_for_the_pixels_aspect():
    image, truth = placed(100, (280, 120))
    narrow = cv2.resize(image, (200, 300), interpolation=cv2.INTER_AREA)
    assert distance(next(iter(trained(kind="patch").detector.starts(narrow, 2.0, 50))), truth) < 0.15 * size(truth)


def test_a_fit_that_is_head_for_tail_fails():
    model = trained(kind="patch")
    for image, truth in tiles(5, 100):
        assert not Fitter(model).fit(image, reversed_start(model.shape.mean, truth)).success


def test_the_tracker_finds_a_lost_object_anywhere_and_keeps_its_id():
    frames = [placed(100, (70, 70))] * 3 + [placed(100, (320, 220))] * 12
    tracker = aamtrack.Tracker(trained(kind="patch"))
    (first,), *_, (last,) = (tracker.update(image, number / 30) for number, (image, _) in enumerate(frames))
    assert first.id == last.id and distance(last.landmarks, frames[-1][1]) < 2


@pytest.mark.slow
def test_labels_at_many_turns_give_a_detector_for_every_turn():
    assert len(trained(kind="patch").detector.turns) <= 5
    model = aamtrack.train([placed(seed, (90, 90), 1, 15 * seed, (180, 180)) for seed in range(10)], **SMALL)
    for degrees in (200, 290):
        image, truth = placed(100, (250, 130), 1, degrees)
        (found,) = aamtrack.fit(image, model=model)
        assert distance(found.landmarks, truth) < 2


def with_gaps(shapes, share):
    shapes = np.array(shapes)
    shapes[np.random.default_rng(0).random(shapes.shape[:2]) < share] = np.nan
    return shapes


def test_missing_points_are_completed_from_the_other_shapes():
    shapes = np.array([shape for _, shape in tiles(30)])
    gaps = with_gaps(shapes, 0.3)
    filled, missing = completed_shapes(gaps), np.isnan(gaps)
    np.testing.assert_array_equal(filled[~missing], shapes[~missing])
    assert np.abs(filled - shapes)[missing].mean() < 0.5
    gaps[:, 4] = np.nan
    with pytest.raises(AamtrackError, match="point 5 of 11 is never labelled"):
        completed_shapes(gaps)


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["patch", "holistic", "asm"])
def test_training_and_evaluating_with_missing_points(kind):
    images, shapes = zip(*tiles(16), strict=True)
    pairs = list(zip(images, with_gaps(shapes, 0.25), strict=True))
    found = aamtrack.evaluate(aamtrack.train(pairs[:12], kind=kind, **SMALL), pairs[12:]).summary()["end_to_end"]
    assert found["right"] == 4 and found["pixel_error"] < 1.5


def test_the_end_to_end_result_counts_right_wrong_missed_and_extra():
    (image, shape), (other, there) = tile(100), placed(101, (90, 100))
    pairs = [(image, shape), (image, np.roll(shape, 3, axis=0)), (other, there + (200, 100))]  # noqa: RUF005
    summary = aamtrack.evaluate(trained(kind="patch"), pairs, starts="detector").summary()
    assert [summary[key] for key in ("right", "wrong", "missed", "extra")] == [1, 1, 1, 1]
    with pytest.raises(AamtrackError, match="no detector"):
        aamtrack.evaluate(replace(trained(kind="patch"), detector=None), pairs, starts="detector")


@pytest.mark.slow
def test_each_fold_is_measured_by_a_model_of_the_other_images():
    result = aamtrack.evaluate(trained(kind="patch"), tiles(9, 100), folds=2, schedule="video")
    assert [fit.model.recipe["images"] for fit in result.fits] == [4] * 5 + [5] * 4
    assert result.summary()["end_to_end"]["right"] == 9


@pytest.mark.slow
def test_names_and_connections_are_kept_and_matched_by_name(tmp_path):
    samples = [replace(s, names=tuple("abcdefghijk"), edges=((0, 5),)) for s in load_dataset(tiles(6))]
    aamtrack.save_model(aamtrack.train(samples, **SMALL), tmp_path / "m.npz")
    model = aamtrack.load_model(tmp_path / "m.npz")
    assert (model.scheme.names, model.scheme.connections) == (tuple("abcdefghijk"), ((0, 5),))
    backwards = [sample.reordered(list(range(11))[::-1]) for sample in samples]
    assert aamtrack.evaluate(model, backwards, starts="detector").summary()["right"] == 6


def test_the_preset_names_the_extra_that_it_needs(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "torch", None)
    with pytest.raises(AamtrackError, match=r"aamtrack\[train\]"):
        aamtrack.train(tmp_path, preset="face68", cache=tmp_path / "parts")


@pytest.mark.parametrize("seed", range(5))
def test_bending_keeps_landmarks_on_their_pixels(seed):
    shape = np.array([[50.0, 60], [110, 55], [80, 105]])
    image = cv2.circle(np.zeros((SIDE, SIDE), np.uint8), (110, 55), 2, 255, -1)
    warped, moved = bent(image, shape, np.random.default_rng(seed))
    moments = cv2.moments(warped)
    np.testing.assert_allclose(np.array([moments["m10"], moments["m01"]]) / moments["m00"], moved[1], atol=0.3)


def test_twins_need_both_the_names_and_the_symmetry():
    above = np.array([[0.0, -5], [-1, -3], [1, -3], [0, 5]])
    assert twins(["snout", "leftear", "rightear", "tail"], above) == (0, 2, 1, 3)
    assert twins(["snout", "ear_L", "ear_R", "tail"], above) == (0, 2, 1, 3)
    assert twins(["snout", "a", "b", "tail"], above) == twins([], above) == ()
    assert twins(["left", "b", "c", "right"], above + [[0, 0], [-3, 0], [0, 0], [0, 0]]) == ()  # noqa: RUF005


def test_logistic_regression_recovers_its_weights():
    rng = np.random.default_rng(0)
    features = rng.normal(3, 2, (20_000, 2))
    labels = rng.random(20_000) < 1 / (1 + np.exp(-(features @ [1, -2] + 2)))
    np.testing.assert_allclose(fit_logistic(features, labels), [1, -2, 2], atol=0.15)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("folder", "right", "wrong", "error"), [("hands", 38, 1, 0.016), ("formats/tps", 58, 0, 0.007)]
)
def test_real_objects_in_four_folds(data, folder, right, wrong, error):
    model = aamtrack.train(load_dataset(data / folder)[:2])
    summary = aamtrack.evaluate(model, data / folder, folds=4, starts="detector").summary()
    assert summary["right"] >= right and summary["wrong"] <= wrong and summary["final_error"] <= error


@pytest.mark.slow
def test_a_real_mouse_in_photos_and_in_video(data):
    samples = load_dataset(data / "mouse")
    model = aamtrack.train(samples[:87])
    summary = aamtrack.evaluate(model, samples[87:], starts="detector").summary()
    assert summary["fits"] >= 28 and summary["pixel_error"] <= 3
    frames = list(aamtrack.track(data / "mouse/videos/m3v1mp4.mp4", model=model))
    assert np.mean([len(frame.faces) == 1 for frame in frames]) >= 0.97
    headings = np.array([face.landmarks[0] - face.landmarks[3] for frame in frames for face in frame.faces])
    assert (np.einsum("ij,ij->i", headings[1:], headings[:-1]) > 0).all()
