import cmath
from dataclasses import replace

import cv2
import numpy as np
import pytest

import aamtrack
from aamtrack.detection.face_detector import _hidden
from aamtrack.detection.hog import hog_start
from aamtrack.detection.proposals import normalised
from aamtrack.detection.verification import Detection, turn_reader
from aamtrack.geometry.face68 import MIRRORED
from aamtrack.geometry.shape import as_complex, as_points, size
from aamtrack.kernels.geometry import distance


@pytest.fixture(scope="module")
def detector():
    return aamtrack.load_model().detector


def moved(portrait, face, degrees, frame, centre=None):
    """The portrait with its face at a size and a roll, and its landmarks."""
    image, shape = portrait
    move = cv2.getRotationMatrix2D(shape.mean(axis=0).tolist(), degrees, face / size(shape))
    move[:, 2] += (np.divide(frame, 2) if centre is None else centre) - shape.mean(axis=0)
    smooth = cv2.GaussianBlur(image, (0, 0), 0.3 * size(shape) / face)
    return cv2.warpAffine(smooth, move, frame, borderValue=90), shape @ move[:, :2].T + move[:, 2]


@pytest.mark.parametrize("degrees", range(0, 360, 40))
@pytest.mark.parametrize("face", [52, 75, 160])
def test_a_start_has_the_roll_and_size_of_its_face(detector, portrait, face, degrees):
    image, shape = moved(portrait, face, degrees, (330, 290))
    assert distance(detector.starts(image, 1.0, 50)[0], shape) < 0.1 * face


def test_a_face_may_overflow_its_picture(detector, portrait):
    image, shape = moved(portrait, 120, 0, (104, 112))
    assert distance(detector.starts(image, 1.0, 50)[0], shape) < 12


def test_a_face_under_a_mask_is_found(detector, portrait):
    image, shape = moved(portrait, 100, 0, (320, 240))
    cv2.fillPoly(image, [shape[[*range(2, 15), 29]].astype(np.int32)], 220)
    assert distance(detector.starts(image, 1.0, 50)[0], shape) < 10


def test_a_small_face_is_found_far_down_a_tall_picture(detector, portrait):
    image, shape = moved(portrait, 52, 0, (200, 2400), (90, 2130))
    assert distance(detector.starts(image, 1.0, 50)[0], shape) < 5


def test_narrow_pixels_give_starts_in_units_of_their_height(detector, portrait):
    image, shape = moved(portrait, 100, 30, (400, 300))
    assert distance(detector.starts(cv2.resize(image, (250, 300)), 1.6, 50)[0], shape) < 8


def test_known_faces_are_left_out(detector, portrait):
    image, shape = moved(portrait, 100, 0, (200, 200))
    assert len(detector.find(image, 1.0, 50)) == 1
    assert detector.find(image, 1.0, 50, known=[shape]) == []


@pytest.mark.parametrize("frame", [(1, 1), (3, 500), (37, 37), (240, 320)])
def test_noise_and_blank_pictures_give_no_starts(detector, frame):
    for image in (np.zeros(frame, np.uint8), np.random.default_rng(0).integers(0, 256, (*frame, 3), np.uint8)):
        assert detector.starts(image, 1.0, 50) == []


def test_dlib_starts_upright_faces_only(detector, portrait):
    (upright, shape), (sideways, _) = (moved(portrait, 100, degrees, (240, 240)) for degrees in (0, 90))
    assert distance(hog_start(upright, 1.0, detector.find(upright, 1.0, 50)[0]), shape) < 12
    assert hog_start(sideways, 1.0, detector.find(sideways, 1.0, 50)[0]) is None


def test_the_proposer_sees_a_dim_picture_as_a_bright_one(portrait):
    grey = portrait[0].astype(np.float32)
    assert np.corrcoef(normalised(grey).ravel(), normalised(grey / 4).ravel())[0, 1] > 0.95


def test_parts_that_do_not_fit_are_refused(detector):
    with pytest.raises(ValueError, match="window"):
        replace(detector, proposer=replace(detector.proposer, layers=detector.proposer.layers[:2]))
    with pytest.raises(ValueError, match="fit together"):
        replace(detector.verifier, modes=np.zeros((64, 68, 2)))


def painter_of(image, shape, scenery):
    from aamtrack.training.face.mosaics import Painter, portrait

    reader, rng = turn_reader((shape - shape.mean(axis=0)) / size(shape)), np.random.default_rng(0)
    return Painter([portrait(image, shape, reader, 1.0, rng)], np.ones(1), scenery, np.array(MIRRORED), 0)


def test_a_painted_face_carries_its_landmarks(portrait):
    dot = cv2.circle(np.zeros_like(portrait[0]), portrait[1][36].round().astype(int), 5, 255, -1)
    painter = painter_of(dot, portrait[1], [np.zeros((64, 64), np.uint8)])
    painter._cover = lambda *_: None
    sides = set()
    for index in range(20):
        tile, points, _ = painter.face(48, 3 - 2j, cmath.rect(15 + index, index), cut=index % 2)
        moments = cv2.moments(np.maximum(tile - 0.6 * tile.max(), 0))
        seen = np.array([moments["m10"], moments["m01"]]) / moments["m00"] - 23.5
        errors = np.linalg.norm(as_points(points[[36, 45]]) - seen, axis=1)
        assert errors.min() < 0.8
        sides.add(errors.argmin())
    assert sides == {0, 1}


@pytest.mark.slow
def test_a_short_training_learns_one_face(portrait):
    pytest.importorskip("skimage")
    pytest.importorskip("torch").manual_seed(0)
    from aamtrack.training.face.detector import train_detector
    from aamtrack.training.face.scenery import drawn_picture, sample_pictures

    rng, samples = np.random.default_rng(0), sample_pictures()
    trained = train_detector(painter_of(*portrait, [drawn_picture(samples, rng) for _ in range(20)]), 0.015)
    image, shape = moved(portrait, 70, 0, (160, 160))
    assert abs(trained.find(image, 1.0, 50)[0].centre - as_complex(shape).mean()) < 10


def test_a_surer_detection_hides_a_face_of_its_own_size_but_not_one_that_it_is_part_of():
    face, twin = Detection(5.0, 124 + 147j, 180 + 0j, None), Detection(6.5, 130 + 150j, 150 + 0j, None)
    chin = Detection(6.5, 139 + 207j, 53 + 0j, None)
    assert _hidden(face, twin) and not _hidden(face, chin) and _hidden(face, chin._replace(score=10))
