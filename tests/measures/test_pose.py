"""The deformable head: any yaw, the person's own shape, and hidden points."""

import dataclasses
from itertools import islice

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation
from synthetic_faces import LENS, posed_face

from aamtrack import Face, load_model, track
from aamtrack.measures import Memory
from aamtrack.model.head import HeadModel
from aamtrack.results import Pose
from aamtrack.training.head import adapted_head


def degrees_between(pose, degrees):
    truth = Rotation.from_euler("XYZ", degrees, degrees=True)
    return np.degrees((Rotation.from_matrix(pose.rotation) * truth.inv()).magnitude())


def seen_as(head, degrees, position=(0, 0, 500)):
    return head.project(Pose(*position, *np.radians(degrees)), LENS)


@given(st.floats(-30, 30), st.floats(-90, 90), st.floats(-180, 180), st.floats(-120, 120))
def test_the_pose_holds_to_full_profile_at_any_roll(pitch, yaw, roll, across):
    degrees = Rotation.from_euler("z", roll, degrees=True) * Rotation.from_euler("YX", (yaw, pitch), degrees=True)
    degrees = Rotation.as_euler(degrees * Rotation.from_euler("y", 0.01), "XYZ", degrees=True)
    face = posed_face(position=(across, 20, 600), degrees=degrees)
    assert degrees_between(face.pose, degrees) < 0.3
    np.testing.assert_allclose(face.pose[:3], (across, 20, 600), atol=1)


def test_yaw_goes_on_past_90_degrees():
    assert np.degrees(posed_face(degrees=(0, 97, 0)).pose[3:]) == pytest.approx((0, 97, 0), abs=0.5)


def test_the_far_jaw_is_the_silhouette():
    head = load_model().head
    turned, rigid = seen_as(head, (0, 40, 0)), seen_as(HeadModel(head.points), (0, 40, 0))
    assert (turned[1:5, 0] < rigid[1:5, 0] - 5).all()


@pytest.mark.parametrize(("visibility", "most"), [(0.0, 0.3), (1.0, 5.0)])
def test_displaced_points_hardly_pull_and_hidden_ones_do_not(visibility, most):
    face, covered = posed_face(degrees=(5, 20, 0)), [*range(31, 36), *range(48, 68)]
    landmarks, visibilities = face.landmarks.copy(), np.ones(68)
    landmarks[covered] += np.random.default_rng(0).normal((0, 15), 8, (len(covered), 2))
    visibilities[covered] = visibility
    assert degrees_between(Face(0, landmarks, 1.0, face.model, LENS, visibilities).pose, (5, 20, 0)) < most


def test_an_expression_hardly_moves_the_pose():
    head = load_model().head
    for mode in head.expressions:
        moved = seen_as(dataclasses.replace(head, points=head.points + 2 * mode), (0, 15, 0))
        assert degrees_between(head.pose(moved, LENS), (0, 15, 0)) < 2


def test_a_track_learns_the_persons_own_shape():
    model, alone, learned = load_model(), [], []
    for weights in np.random.default_rng(0).normal(0, 1.5, (6, len(model.head.identities))):
        points = model.head.points + np.tensordot(weights, model.head.identities, 1)
        person, memory = dataclasses.replace(model.head, points=points), Memory(model)
        for step in range(40):
            degrees = (10 * np.sin(step), 50 * np.sin(step / 3), 0)
            face = Face(0, seen_as(person, degrees), 1.0, model, LENS, timestamp=step / 4, memory=memory)
        learned.append(degrees_between(face.pose, degrees))
        alone.append(degrees_between(model.head.pose(face.landmarks, LENS), degrees))
    assert np.mean(learned) < 0.8 * np.mean(alone)


def test_3d_landmarks_are_life_size_and_project_onto_the_2d_ones():
    face = posed_face(position=(80, -30, 700), degrees=(10, -35, 5))
    np.testing.assert_allclose(LENS.project(face.landmarks_3d), face.landmarks, atol=0.01)
    assert np.linalg.norm(face.landmarks_3d[45] - face.landmarks_3d[36]) == pytest.approx(92, abs=2)
    assert face.landmarks_3d[30, 2] < 690 < face.landmarks_3d[0, 2]


@pytest.mark.parametrize("landmarks", [np.zeros((68, 2)), np.full((68, 2), np.nan), np.full((68, 2), 1e30)])
def test_a_degenerate_shape_raises_nothing(landmarks):
    assert len(Face(0, landmarks, 1.0, load_model(), LENS).pose) == 6


@pytest.mark.parametrize("part", ["points", "expressions", "identities", "slides", "errors"])
def test_a_head_with_short_arrays_is_refused(part):
    head = load_model().head
    with pytest.raises(ValueError, match="do not fit"):
        dataclasses.replace(head, **{part: getattr(head, part)[:, :-1]})


def test_training_recovers_the_sliding_jaw_from_partial_labels():
    truth, random = load_model().head, np.random.default_rng(0)
    angles = np.c_[random.normal(0, 0.1, 80), np.linspace(-1.2, 1.2, 80), np.zeros(80)]
    poses = [Pose(0, 0, 50_000, *row) for row in angles]
    shapes = np.array([truth.project(pose, LENS) for pose in poses])
    shapes[random.random((80, 68)) < 0.2] = np.nan
    start = dataclasses.replace(truth, slides=None, errors=None)
    learned = adapted_head(start, shapes, np.array([pose.rotation for pose in poses]))
    before, after = (np.abs(seen_as(h, (0, 45, 0)) - seen_as(truth, (0, 45, 0)))[:17].mean() for h in (start, learned))
    assert after < 0.5 * before


@pytest.mark.slow
def test_a_finger_on_the_lips_is_no_nod(data):
    frames = islice(track(data / "clips/expressions_hand_over_mouth.mp4", max_faces=1), 70, 110)
    assert np.ptp([np.degrees(frame.faces[0].pose.Rx) for frame in frames if frame.faces]) < 8
