import dataclasses
from itertools import islice

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import least_squares
from scipy.spatial.transform import Rotation
from synthetic_faces import LENS, posed_face

from aamtrack import AamtrackError, Tracker, load_model
from aamtrack.geometry.face68 import MIRRORED
from aamtrack.geometry.scheme import Scheme
from aamtrack.model.head import RIGID, HeadModel
from aamtrack.results import Intrinsics, Pose
from aamtrack.sources.video import VideoFile
from aamtrack.training.head import train_head

turns = st.tuples(*[st.floats(-30, 30)] * 3)
places = st.tuples(st.floats(-200, 200), st.floats(-150, 150), st.floats(300, 3000))


def photograph(points, position, degrees, focal=500.0):
    """A 640x480 pinhole camera, stated apart from the product's. SciPy's "XYZ" is Rx Ry Rz."""
    moved = Rotation.from_euler("XYZ", degrees, degrees=True).apply(points) + position
    return focal * moved[:, :2] / moved[:, 2:] + (319.5, 239.5)


def angles(pose):
    return np.degrees(pose[3:])


@pytest.fixture(scope="module")
def head():
    """A rigid head, as models of formats 1 to 3 have."""
    return HeadModel(load_model().head.points)


@given(places, turns)
def test_a_projected_face_gives_its_pose_back(head, position, degrees):
    pose = head.pose(photograph(head.points, position, degrees), LENS)
    np.testing.assert_allclose(angles(pose), degrees, atol=0.01)
    np.testing.assert_allclose(pose[:3], position, atol=0.1)
    np.testing.assert_allclose(pose.rotation, Rotation.from_euler("XYZ", degrees, degrees=True).as_matrix(), atol=1e-3)


@pytest.mark.parametrize("degrees", [(0, 70, 0), (-50, -50, 0), (10, 20, 170), (20, -30, -100)])
def test_far_turns_do_not_flip(head, degrees):
    pose = head.pose(photograph(head.points, (150, -80, 500), degrees), LENS)
    np.testing.assert_allclose(angles(pose), degrees, atol=0.01)


@given(turns, st.integers(0, 1000))
def test_noisy_landmarks_give_the_least_squares_pose_within_3_degrees(head, degrees, seed):
    truth = np.array([30, -20, 400, *degrees])
    seen = photograph(head.points, truth[:3], degrees) + np.random.default_rng(seed).normal(0, 0.7, (68, 2))
    best = least_squares(lambda p: (photograph(head.points, p[:3], p[3:]) - seen)[RIGID].ravel(), truth).x
    np.testing.assert_allclose(angles(head.pose(seen, LENS)), best[3:], atol=0.5)
    np.testing.assert_allclose(best[3:], degrees, atol=3)


def test_the_signs_are_openfaces():
    def nose(face):
        return face.landmarks[30] - face.landmarks[[36, 45]].mean(axis=0)

    down, left, clockwise = (posed_face(degrees=20 * axis) for axis in np.eye(3))
    assert down.pose.Rx > 0.3 and nose(down)[1] > nose(posed_face())[1] + 5
    assert left.pose.Ry > 0.3 and nose(left)[0] < -5
    assert clockwise.pose.Rz > 0.3 and clockwise.landmarks[45, 1] > clockwise.landmarks[36, 1] + 5
    assert (posed_face(position=(50, 50, 400)).landmarks.mean(axis=0) > (350, 270)).all()


def test_the_face_is_life_size_and_symmetric(head):
    assert np.linalg.norm(head.points[45] - head.points[36]) == pytest.approx(92, abs=0.01)
    assert 25 < head.points[36, 2] - head.points[30, 2] < 45
    np.testing.assert_allclose(head.points[MIRRORED] * (-1, 1, 1), head.points, atol=0.1)


def test_focal_length_and_pixel_shape_are_allowed_for(head):
    truth = (90, 40, 800), (10, -25, 15)
    zoomed = photograph(head.points, *truth, focal=1200)
    squeezed = (photograph(head.points, *truth) + 0.5) / (2, 1) - 0.5
    wide = photograph(head.points, *truth, focal=875) + np.array([320, 120])
    for seen, lens in (
        (zoomed, Intrinsics(640, 480, focal=1200)),
        (squeezed, Intrinsics(320, 480, 2.0)),
        (wide, Intrinsics(1280, 720)),
    ):
        pose = head.pose(seen, lens)
        np.testing.assert_allclose([pose[:3], angles(pose)], truth, atol=0.05)


def test_expression_does_not_move_the_pose(head):
    points = head.points.copy()
    points[[*range(3, 14), *range(55, 60), 65, 66, 67], 1] += 25  # the jaw drops
    points[17:27, 1] -= 8  # the brows rise
    points[[37, 38, 43, 44], 1] += 6  # the lids close
    points[[48, 54], 0] *= 1.3
    np.testing.assert_allclose(
        angles(head.pose(photograph(points, (0, 0, 400), (5, 20, 0)), LENS)), (5, 20, 0), atol=0.01
    )


def crowd(points, count, yaw):
    """Distant photos of people who differ in width, length and mouth, with labelling noise."""
    random = np.random.default_rng(1)
    shapes = []
    for _ in range(count):
        person = points * [*random.normal(1, 0.03, 2), 1] + random.normal(0, 0.7, (68, 3))
        person[[*range(5, 12), *range(55, 60), 65, 66, 67], 1] += random.normal(0, 2)
        shapes.append(photograph(person, (0, 0, 3000), random.normal(0, (8, yaw, 10)), random.uniform(2000, 6000)))
    return np.array(shapes)


@pytest.mark.slow
@pytest.mark.parametrize("depth", [0.85, 1.25])
def test_training_recovers_a_face_well_enough_for_3_degrees(head, depth):
    truth = head.points * (1, 1, depth)
    learned = train_head(crowd(truth, 500, yaw=20))
    for degrees in [*30 * np.eye(3), *-30 * np.eye(3), (20, -20, 20)]:
        pose = learned.pose(photograph(truth, (0, 0, 500), degrees), LENS)
        np.testing.assert_allclose(angles(pose), degrees, atol=3)


@pytest.mark.parametrize(("count", "yaw"), [(10, 20), (300, 1)])
def test_few_or_frontal_shapes_give_no_made_up_depth(head, count, yaw):
    shapes = crowd(head.points, count, yaw)
    with pytest.raises(AamtrackError, match="turned to both sides"):
        train_head(shapes)


@given(st.floats(-180, 180), st.sampled_from([1.0, 0.5, 2.0]))
def test_openings_are_gap_over_width_at_any_roll(roll, aspect):
    face = posed_face()
    points = np.zeros((68, 2))
    points[36:42] = [(0, 0), (10, -3), (20, -6), (30, 0), (20, 6), (10, 3)]
    points[42:48] = [(0, 0), (10, 1), (20, 1), (30, 0), (22, -1), (12, -1)]  # crossed lids are shut
    points[60:68] = [(0, 0), (10, -5), (20, -5), (30, -5), (40, 0), (30, 15), (20, 15), (10, 15)]
    seen = points @ cv2.getRotationMatrix2D((0, 0), roll, 0.5)[:, :2] / (aspect, 1) + (300, 240)
    face = dataclasses.replace(face, landmarks=seen, intrinsics=Intrinsics(640, 480, aspect), visibility=np.ones(68))
    assert (*face.eye_opening, face.mouth_opening) == pytest.approx((0.3, 0, 0.5))


def test_other_objects_have_no_pose_eyes_or_mouth():
    face = posed_face()
    assert isinstance(face.pose, Pose)
    thing = dataclasses.replace(face, model=dataclasses.replace(face.model, scheme=Scheme(), head=None))
    assert (thing.pose, thing.eye_opening, thing.mouth_opening) == (None, None, None)


@pytest.mark.parametrize("direction", [1, -1])
def test_rolling_a_real_clip_rolls_the_pose(data, direction):
    level, rolled, errors = Tracker(max_faces=1), Tracker(max_faces=1), []
    for picture in islice(VideoFile(data / "clips/webcam_frontal.avi"), 60):
        height, width = picture.grey.shape
        roll = direction * min(picture.number - 1, 30)
        clockwise = cv2.getRotationMatrix2D(((width - 1) / 2, (height - 1) / 2), -roll, 1)
        (before,) = level.update(picture.grey, picture.timestamp)
        (after,) = rolled.update(cv2.warpAffine(picture.grey, clockwise, (width, height)), picture.timestamp)
        change = Rotation.from_matrix(after.pose.rotation @ before.pose.rotation.T).as_rotvec(degrees=True)
        errors.append(change - (0, 0, roll))
    assert np.abs(errors)[:, 2].max() < 3
    assert np.linalg.norm(errors, axis=1).mean() < 3
