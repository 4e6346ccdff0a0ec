import cv2
import numpy as np
import pytest
from composites import as_camera, backdrop, ids, paste

import aamtrack
from aamtrack.geometry.face68 import RIGHT_EYE
from aamtrack.geometry.scheme import FACE68
from aamtrack.kernels.geometry import distance
from aamtrack.kernels.measures import opening
from aamtrack.stages.rules import RULES
from aamtrack.tracking.smoothing import Smoother


def shapes(frames):
    return np.array([faces[0].landmarks for faces in frames])


@pytest.mark.parametrize("direction", ["inverse", "forward"])
@pytest.mark.parametrize("fitter", RULES)
def test_each_fitter_follows_a_known_motion(astronaut, fitter, direction):
    scene = paste(backdrop(), astronaut, 0, 240, 180, 120)
    moves = [
        cv2.getRotationMatrix2D((240, 180), i, 1 + i / 150) + np.array([[0, 0, 2.3 * i], [0, 0, -i]]) for i in range(25)
    ]
    scenes = [scene] * 15 + [cv2.warpAffine(scene, move, (480, 360)) for move in moves]
    found = shapes(as_camera(scenes, fitter=fitter, direction=direction))[15:]
    assert (
        max(distance(shape, cv2.transform(found[:1], move)[0]) for shape, move in zip(found, moves, strict=True)) < 1.2
    )


def test_a_resting_face_is_steady_and_smoothing_can_be_turned_off(astronaut):
    scene, rng = paste(backdrop(), astronaut, 0, 240, 180, 120), np.random.default_rng(0)
    scenes = [(scene + rng.normal(0, 3, scene.shape)).clip(0, 255).astype(np.uint8) for _ in range(50)]
    smooth, raw = (abs(np.diff(shapes(as_camera(scenes, smooth=s))[25:], axis=0)).mean() for s in (True, False))
    assert smooth < 0.03
    assert smooth < raw / 1.5


def test_smoothing_keeps_a_blink_of_one_frame():
    face = aamtrack.load_model().shape.mean * 150
    shut, smoother = face.copy(), Smoother(face, FACE68)
    shut[[37, 38, 43, 44]] = shut[[41, 40, 47, 46]]
    for _ in range(60):
        smoother(face, 1 / 30)
    assert opening(smoother(shut, 1 / 30)[RIGHT_EYE], 1.0) < 0.05 * opening(face[RIGHT_EYE], 1.0)


def test_smoothing_goes_by_the_time_between_frames():
    face, followed = aamtrack.load_model().shape.mean * 150, []
    for seconds in (0.005, 2.0):
        smoother = Smoother(face, FACE68)
        smoother(face, 5.0)
        followed.append((smoother(face + 0.1, seconds) - face).mean() / 0.1)
    assert followed[0] < 0.1 < 0.9 < followed[1]


def test_grey_colour_and_views_agree(astronaut):
    grey = paste(backdrop(), astronaut, 0, 240, 180)
    colour = np.dstack([grey] * 3)
    found = [shapes(as_camera([image] * 3)) for image in (grey, colour, colour[:, :, ::-1], colour[:, :, :1])]
    assert np.ptp(found, axis=0).max() < 0.01


def test_non_square_pixels_give_coordinates_in_the_decoded_frame(astronaut):
    scene = paste(backdrop(), astronaut, 0, 240, 180, 120)
    narrow = shapes(as_camera([cv2.resize(scene, (320, 360))] * 9, pixel_aspect=1.5))[-1]
    assert distance((narrow + 0.5) * [1.5, 1] - 0.5, shapes(as_camera([scene] * 9))[-1]) < 1


def test_odd_timestamps_and_sizes_do_no_harm(astronaut):
    scene, tracker = paste(backdrop(), astronaut, 0, 240, 180), aamtrack.Tracker()
    assert ids(tracker.update(scene, time) for time in (5, 5, 0, 1e-9, 1e9, np.float32(3))) == [[0]] * 6
    assert ids(tracker.update(np.zeros(shape, np.uint8)) for shape in ((1, 1), (2, 900), (900, 3, 3))) == [[]] * 3


def test_redetecting_and_changing_the_fitter_keep_the_id(astronaut):
    scene, tracker = paste(backdrop(), astronaut, 0, 240, 180), aamtrack.Tracker()
    tracker.update(scene, 0)[0].landmarks[:] = 0  # the caller's own copy
    tracker.fitter = "project-out"
    tracker.redetect()
    assert ids([tracker.update(scene, 0.1), tracker.update(scene, 0.2)]) == [[0], [0]]


@pytest.mark.parametrize(
    ("image", "cause"),
    [
        (np.zeros((9, 9)), "uint8"),
        (np.zeros((9, 9, 4), np.uint8), "BGR"),
        (None, "NumPy"),
        (np.zeros((0, 9), np.uint8), "pixels"),
    ],
)
def test_a_bad_image_is_named(image, cause):
    with pytest.raises(aamtrack.AamtrackError, match=cause):
        aamtrack.Tracker().update(image, 0)


@pytest.mark.parametrize(
    "option",
    [{"max_faces": 0}, {"min_face": 2}, {"fitter": "newton"}, {"focal": -1}, {"init": (9, 9, 1, 1)}, {"init": [1, 2]}],
)
def test_a_bad_option_is_named(option):
    with pytest.raises(aamtrack.AamtrackError, match=next(iter(option))):
        aamtrack.Tracker(**option)
