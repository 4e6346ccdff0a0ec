from dataclasses import replace

import cv2
import numpy as np
import pytest

import aamtrack
from aamtrack.fitting.view_based import driver_for
from aamtrack.geometry.face68 import MIRRORED, turn_of
from aamtrack.geometry.shape import size
from aamtrack.kernels.geometry import distance
from aamtrack.model.blendshapes import NAMES, OF_EYES, TWINS
from aamtrack.sources.video import VideoFile
from aamtrack.stages.protocol import FitState


def test_each_blendshape_has_its_twin():
    assert len(NAMES) == 51 and np.array_equal(TWINS[TWINS], np.arange(51))
    assert NAMES[TWINS[NAMES.index("jawLeft")]] == "jawRight" and NAMES[TWINS[NAMES.index("jawOpen")]] == "jawOpen"
    assert [NAMES[eye[0]] for eye in OF_EYES] == ["eyeBlinkRight", "eyeBlinkLeft"]


def test_the_turn_of_a_shape_has_a_side_and_ignores_roll():
    model = aamtrack.load_model()
    turned = model.turned.shape.mean
    assert abs(turn_of(model.shape.mean)) < 0.05 and turn_of(turned) > 0.7
    assert turn_of(turned[MIRRORED] * [-1, 1]) == pytest.approx(-turn_of(turned))
    assert turn_of(turned @ [[0.0, 3.0], [-3.0, 0.0]]) == pytest.approx(turn_of(turned))


def test_a_frontal_face_that_starts_in_the_turned_view_ends_in_the_frontal_one(portrait):
    (image, shape), driver = portrait, driver_for(aamtrack.load_model())
    start, state = driver.model.turned.shape.mean * size(shape) + shape.mean(axis=0), FitState()
    found = driver.run(driver.schedules.first, image, start, state)
    assert state.side == 0 and distance(found.shape, shape) < 0.02 * size(shape)


def test_a_profile_and_its_mirror_image_give_mirrored_results(data):
    image = cv2.imread(str(data / "faces/profiles_train/001_01.jpg"))
    image = cv2.copyMakeBorder(image, *[40] * 4, cv2.BORDER_REPLICATE)
    [face], [twin] = (aamtrack.fit(picture, max_faces=1) for picture in (image, cv2.flip(image, 1)))
    back = twin.landmarks[MIRRORED] * [-1, 1] + [image.shape[1] - 1, 0]
    assert distance(back, face.landmarks) < 0.02 * size(face.landmarks)
    assert face.pose.Ry < -0.8 and twin.pose.Ry == pytest.approx(-face.pose.Ry, abs=0.1)
    assert face.visibility[:8].mean() > 0.6 > 0.3 > face.visibility[9:17].mean()
    assert abs(twin.visibility[MIRRORED] - face.visibility).mean() < 0.1


@pytest.mark.slow
def test_a_change_of_view_makes_no_jump(data):
    model = aamtrack.load_model()
    both, frontal = (aamtrack.Tracker(m, max_faces=1, smooth=False) for m in (model, replace(model, turned=None)))
    for picture in VideoFile(data / "clips/webcam_head_turns.wmv"):
        [face], [kept] = (tracker.update(picture.grey, picture.timestamp) for tracker in (both, frontal))
        if (state := both.manager.present[0].state).side:
            break
    assert np.hypot(*state.seam.T).mean() > 0.5  # the two views disagree
    assert distance(face.landmarks, kept.landmarks) < 0.1
