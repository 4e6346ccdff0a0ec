"""Signs and sides, on a real clip that is mirrored or rolled."""

from itertools import islice

import cv2
import numpy as np
import pytest

from aamtrack import Tracker
from aamtrack.measures import action_units
from aamtrack.model.blendshapes import NAMES, TWINS
from aamtrack.sources.video import VideoFile

pytestmark = pytest.mark.slow
ROLL = 25  # degrees clockwise


def rolled(image):
    height, width = image.shape
    return cv2.warpAffine(
        image, cv2.getRotationMatrix2D(((width - 1) / 2, (height - 1) / 2), -ROLL, 1), (width, height)
    )


@pytest.fixture(scope="module")
def views(data):
    """The faces of the same frames: as they are, mirrored, and rolled."""
    trackers, rows = [Tracker(max_faces=1) for _ in range(3)], []
    for picture in islice(VideoFile(data / "clips/extreme_expressions.mp4"), 0, None, 3):
        images = picture.grey, cv2.flip(picture.grey, 1), rolled(picture.grey)
        rows.append([tracker.update(image, picture.timestamp) for tracker, image in zip(trackers, images, strict=True)])
    return np.array([[faces[0] for faces in row] for row in rows if all(row)]).T


def slope(ours, theirs):
    known = np.isfinite(np.add(ours, theirs))
    assert known.mean() > 0.6
    return np.polyfit(np.asarray(ours)[known], np.asarray(theirs)[known], 1)[0]


def test_gaze_follows_the_irises_and_the_picture(views):
    plain, mirrored, turned = (np.array([face.gaze_angles for face in faces]) @ (1, 1j) for faces in views)
    offsets = [(face.irises.mean(axis=0) - face.landmarks[[36, 39, 42, 45]].mean(axis=0))[0] for face in views[0]]
    assert slope(offsets, plain.real) > 0
    assert slope(plain.real, mirrored.real) < -0.7 and slope(plain.imag, mirrored.imag) > 0.7
    assert np.degrees(np.angle(np.nansum(turned * plain.conj()))) == pytest.approx(ROLL, abs=8)


@pytest.mark.parametrize("name", ["eyeBlinkLeft", "eyeLookInLeft", "mouthLeft", "mouthSmileLeft"])
def test_blendshapes_swap_sides_in_a_mirror_and_not_in_a_roll(views, name):
    twin = NAMES[TWINS[NAMES.index(name)]]
    plain, mirrored, turned = ([face.blendshapes[name] - face.blendshapes[twin] for face in faces] for faces in views)
    assert slope(plain, mirrored) < -0.5 and slope(plain, turned) > 0.5


def test_the_left_blink_is_that_of_landmarks_42_to_47(views):
    blinks = [face.blendshapes["eyeBlinkLeft"] - face.blendshapes["eyeBlinkRight"] for face in views[0]]
    assert slope([face.eye_opening[1] - face.eye_opening[0] for face in views[0]], blinks) < -0.5


@pytest.mark.parametrize("unit", action_units.NAMES)
def test_action_units_are_the_same_in_every_view(views, unit):
    plain, *others = (np.array([face.action_units[unit] for face in faces]) for faces in views)
    assert all(np.nanmean(abs(other - plain)) < min(0.6 * np.nanstd(plain), 0.3) for other in others)


@pytest.mark.parametrize("unit", ["AU01_r", "AU02_r", "AU05_r", "AU25_r", "AU26_r", "AU45_r"])
def test_action_units_keep_their_scale_in_every_view(views, unit):
    """The clip shows these strongly. The slope of a weak one is mostly noise."""
    plain, *others = ([face.action_units[unit] for face in faces] for faces in views)
    assert all(0.7 < slope(plain, other) < 1.3 for other in others)
