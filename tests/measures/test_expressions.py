"""Gaze, blendshapes, action units and hidden parts, on made-up readings."""

import copy
import dataclasses
import gc
import pickle
import subprocess
import sys
import weakref
from functools import cache, cached_property

import numpy as np
import pytest
from synthetic_faces import LENS, frame_of, posed_face

from aamtrack import AamtrackError, Face, load_model, save_model
from aamtrack.measures import Memory
from aamtrack.measures.blendshapes import NAMES
from aamtrack.measures.expression import READ, USUAL_REST, features

MEASURES = [
    "pose",
    "eye_opening",
    "mouth_opening",
    "visibility",
    "gaze",
    "irises",
    "blendshapes",
    "action_units",
    "landmarks_3d",
]


class Reading:
    """A face at rest that looks into the lens, but for the given blendshapes."""

    def __init__(self, landmarks, **changes):
        self.irises = np.array([landmarks[36:42].mean(axis=0), landmarks[42:48].mean(axis=0)])
        self.gaze = np.array([[0, 0, -1.0]] * 2)
        self._changes = changes

    @cached_property
    def blendshapes(self):
        return np.array([self._changes.get(name, rest) for name, rest in zip(READ, USUAL_REST, strict=False)])


@cache
def resting_head():
    """The mean face, moved as little as gives it the usual resting distances."""
    head, unread = load_model().head, np.zeros(len(READ))
    rows = np.array([features(unread, move)[len(READ) :] for move in np.eye(204)]).T
    change = np.linalg.pinv(rows) @ (USUAL_REST[len(READ) :] - rows @ head.points.ravel())
    return dataclasses.replace(head, points=head.points + change.reshape(68, 3))


def read_face(moves=(), hidden=(), timestamp=0.0, memory=None, position=(0, 0, 400), degrees=(0, 0, 0), **changes):
    """`moves` are pairs of some landmarks and how far they go, in pixels."""
    face, visibility = posed_face(position=position, degrees=degrees), np.ones(68)
    landmarks, visibility[list(hidden)] = resting_head().project(face.pose, LENS), 0
    for points, move in moves:
        landmarks[list(points)] += move
    return Face(0, landmarks, 0.9, face.model, LENS, visibility, Reading(landmarks, **changes), timestamp, memory)


def numbers(face, names=MEASURES):
    values = {name: getattr(face, name) for name in names}
    return {name: np.array(list(v.values()) if isinstance(v, dict) else v) for name, v in values.items()}


def unknown(mapping):
    return {name for name, value in mapping.items() if np.isnan(value)}


def clip(frames=60):
    random, memory = np.random.default_rng(0), Memory(load_model())
    for i in range(frames):
        noise = [(range(68), random.normal(0, 1, (68, 2)))]
        yield read_face(noise, (), i / 10, memory, degrees=(0, i % 50, 0), jawOpen=random.random())


def test_a_look_into_the_lens_points_at_the_camera_from_anywhere():
    face = read_face(position=(150, -80, 400))
    head = np.array(face.pose[:3])
    np.testing.assert_allclose(face.gaze, [-head / np.linalg.norm(head)] * 2, atol=0.01)
    assert face.gaze_angles[0] < -0.3 and face.gaze_angles[1] > 0.15
    np.testing.assert_allclose(face.irises, face.reading.irises, atol=1e-4)


def test_a_shut_eye_has_no_gaze_and_a_full_blink():
    face = read_face(eyeBlinkLeft=0.62)
    face.landmarks[[43, 44]] = face.landmarks[[47, 46]]
    face = dataclasses.replace(face, memory=None)
    assert np.isnan([*face.gaze[1], *face.irises[1]]).all() and np.isfinite([*face.gaze[0], *face.gaze_angles]).all()
    assert face.blendshapes["eyeBlinkLeft"] > 0.9 and face.blendshapes["eyeBlinkRight"] < 0.1


def test_a_resting_face_is_near_zero_at_any_turn():
    for yaw in (0, 35, -35):
        face = read_face(degrees=(10, yaw, 20))
        assert tuple(face.blendshapes) == NAMES and max(face.blendshapes.values()) < 0.15
        assert len(face.action_units) == 17 and max(face.action_units.values()) < 1


CORNERS = ((48, 60), (54, 64))
ACTIONS = {
    "AU01_r": ([((20, 21, 22, 23), (0, -6))], {"browInnerUp": 0.6}),
    "AU02_r": ([((17, 18, 19, 24, 25, 26), (0, -6))], {"browOuterUpLeft": 0.6, "browOuterUpRight": 0.6}),
    "AU04_r": ([(range(17, 22), (3, 3)), (range(22, 27), (-3, 3))], {"browDownLeft": 0.5, "browDownRight": 0.5}),
    "AU05_r": ([((37, 38, 43, 44), (0, -2.5))], {"eyeWideLeft": 0.3, "eyeWideRight": 0.3}),
    "AU09_r": ([((31, 32, 34, 35, 50, 51, 52), (0, -7)), ((20, 21, 22, 23), (0, 5))], {}),
    "AU12_r": ([(CORNERS[0], (-6, -6)), (CORNERS[1], (6, -6))], {"mouthSmileLeft": 0.8, "mouthSmileRight": 0.8}),
    "AU15_r": ([(CORNERS[0] + CORNERS[1], (0, 5))], {"mouthFrownLeft": 0.2, "mouthFrownRight": 0.2}),
    "AU17_r": ([((56, 57, 58), (0, -2))], {"mouthShrugLower": 0.7}),
    "AU20_r": ([(CORNERS[0], (-7, 1)), (CORNERS[1], (7, 1))], {"mouthStretchLeft": 0.3, "mouthStretchRight": 0.3}),
    "AU45_r": ([((37, 38, 43, 44), (0, 7))], {"eyeBlinkLeft": 0.6, "eyeBlinkRight": 0.6}),
}


@pytest.mark.parametrize("unit", ACTIONS)
def test_an_action_raises_its_own_unit_most(unit):
    moves, changes = ACTIONS[unit]
    rest, acted = read_face().action_units, read_face(moves, **changes).action_units
    assert max(acted, key=lambda name: acted[name] - rest[name]) == unit and 1.2 < acted[unit] <= 5


def test_weak_activations_keep_their_order():
    levels = [round(read_face([((20, 21, 22, 23), (0, drop))]).action_units["AU01_r"], 4) for drop in range(-8, 12, 2)]
    assert (np.diff(levels) < 0).all() and levels[-1] > 0


def test_a_sneer_has_its_side():
    shapes = read_face([((34, 35, 52), (0, -9)), ((22, 23), (0, 6))]).blendshapes
    assert shapes["noseSneerLeft"] > 0.3 > 0.15 > shapes["noseSneerRight"]


def test_video_measures_from_the_persons_own_rest():
    high_brows, memory = [(range(17, 27), (0, -5))], Memory(load_model())
    faces = [read_face(high_brows, (), i / 5, memory, browInnerUp=0.4) for i in range(15)]
    assert faces[0].action_units["AU01_r"] > 1.2 and faces[-1].action_units["AU01_r"] < 0.3
    assert faces[-1].blendshapes["browInnerUp"] < 0.5 * read_face(browInnerUp=0.4).blendshapes["browInnerUp"]
    smiles = [read_face(timestamp=i / 5, memory=memory, mouthSmileLeft=0.9) for i in range(15, 200)]
    assert smiles[-1].blendshapes["mouthSmileLeft"] > 0.9


def test_blendshapes_are_steadied_without_lag():
    memory, raw = Memory(load_model()), [*np.random.default_rng(0).normal(0.3, 0.015, 40), 0.8]
    jaw = [read_face(timestamp=i / 30, memory=memory, jawOpen=x).blendshapes["jawOpen"] for i, x in enumerate(raw)]
    alone = [read_face(jawOpen=x).blendshapes["jawOpen"] for x in raw]
    assert np.diff(jaw[:-1]).std() < 0.6 * np.diff(alone[:-1]).std() and jaw[-1] == pytest.approx(alone[-1], abs=0.01)


def test_a_masked_mouth_is_unknown_and_the_eyes_are_not():
    face = read_face(hidden=[*range(2, 15), *range(30, 36), *range(48, 68)])
    assert np.isnan(face.mouth_opening) and np.isfinite([*face.eye_opening, *face.gaze.ravel(), *face.pose]).all()
    assert unknown(face.blendshapes) == {name for name in NAMES if name.startswith(("mouth", "jaw", "nose"))}
    assert unknown(face.action_units) == {f"AU{unit:02}_r" for unit in (9, 10, 12, 14, 15, 17, 20, 23, 25, 26)}


def test_a_covered_eye_is_unknown_and_the_other_stands_for_both():
    face = read_face(hidden=range(36, 42))
    assert np.isnan([face.eye_opening[0], *face.gaze[0], *face.irises[0]]).all() and not unknown(face.action_units)
    assert unknown(face.blendshapes) == {n for n in NAMES if n.startswith(("eye", "cheek")) and n.endswith("Right")}


def test_without_a_network_the_frame_and_the_pose_hide_points():
    assert posed_face().visibility.min() > 0.9
    profile = posed_face(degrees=(0, 80, 0))
    assert np.isnan(profile.eye_opening[0]) and np.isfinite([profile.eye_opening[1], profile.mouth_opening]).all()
    low = posed_face(position=(0, 180, 400))
    assert (low.visibility[low.landmarks[:, 1] > 480] == 0).all() and np.isnan(low.mouth_opening)
    assert np.isfinite(low.eye_opening).all()


def test_results_do_not_depend_on_what_is_read_or_when():
    at_once, late = [numbers(face) for face in clip()], list(clip())
    for i in (59, 3, 31):
        np.testing.assert_equal(numbers(late[i], MEASURES[::-1]), at_once[i])


def test_unread_measures_run_no_network_and_memory_is_bounded():
    face, memory, readings = posed_face(), Memory(load_model()), weakref.WeakSet()
    for i in range(3000):
        readings.add(reading := Reading(face.landmarks))
        Face(0, face.landmarks, 1.0, face.model, LENS, None, reading, i / 2, memory)
    gc.collect()
    assert 8 < len(readings) < 60 and not any("blendshapes" in vars(reading) for reading in readings)


@pytest.mark.parametrize("origin", ["bundled", "file", "memory"])
def test_a_pickled_face_is_small_and_keeps_its_measures(tmp_path, origin):
    face = list(clip(20))[-1]
    if origin != "bundled":
        face.model = dataclasses.replace(face.model)
    if origin == "file":
        save_model(face.model, tmp_path / "own.npz")
        face.model = load_model(tmp_path / "own.npz")
    sent = pickle.dumps(face)
    received = pickle.loads(sent)
    assert len(sent) < 15_000 and received.model.is_face and bool(received.model.levels) == (origin != "memory")
    np.testing.assert_equal(numbers(received), numbers(face))
    assert copy.deepcopy(face).model is face.model


@pytest.mark.slow
def test_a_frame_is_read_in_another_process():
    frame = frame_of([read_face(degrees=(0, 20, 0))], number=7)
    code = "import pickle, sys; f = pickle.load(sys.stdin.buffer); print(f.number, f.image.shape, f.faces[0].pose.Ry)"
    done = subprocess.run([sys.executable, "-c", code], input=pickle.dumps(frame), capture_output=True, check=True)
    assert done.stdout.decode().strip() == f"7 (480, 640, 3) {frame.faces[0].pose.Ry}"


@pytest.mark.parametrize("has_head", [True, False])
def test_a_crop_is_upright_and_of_one_scale(has_head):
    def nose_and_eye(**pose):
        face, image = posed_face(**pose), np.zeros((480, 640, 3), np.uint8)
        face = dataclasses.replace(
            face, model=dataclasses.replace(face.model, head=face.model.head if has_head else None)
        )
        for channel, (x, y) in enumerate(face.landmarks[[30, 36]].round().astype(int)):
            image[y - 2 : y + 3, x - 2 : x + 3, channel] = 255
        crop = face.crop(image, 64)
        return [np.unravel_index(crop[:, :, channel].argmax(), (64, 64)) for channel in (0, 1)]

    upright = nose_and_eye()
    assert upright[1][0] < upright[0][0] and upright[1][1] < 24 < upright[0][1] < 40
    np.testing.assert_allclose(nose_and_eye(position=(30, 10, 600), degrees=(0, 0, 130)), upright, atol=1)


@pytest.mark.parametrize("size", [0, 2.5, 5000])
def test_a_bad_crop_size_is_refused(size):
    with pytest.raises(AamtrackError, match="size"):
        posed_face().crop(np.zeros((480, 640), np.uint8), size)
