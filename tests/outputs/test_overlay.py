import dataclasses

import numpy as np
import pytest
from grids import pixel_grid
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import cdist
from synthetic_faces import LENS, posed_face, reading_of

from aamtrack import AamtrackError, Face
from aamtrack.geometry.scheme import Scheme
from aamtrack.kernels.drawing import draw_segments
from aamtrack.outputs.insets import place_insets
from aamtrack.outputs.overlay import Overlay, colour_of, draw_overlay
from aamtrack.results import Intrinsics

SKIN = (70, 100, 160)


def drawn(faces, size=(480, 640), **options):
    image = np.full((*size, 3), SKIN, np.uint8)
    draw_overlay(image, faces, **options)
    return image


def is_marked(image, point):
    x, y = np.rint(point).astype(int)
    return np.abs(image[y, x].astype(int) - SKIN).max() > 40


def test_parts_are_joined_within_but_not_to_each_other():
    face = posed_face(position=(0, 0, 250))
    image, points = drawn([face], appearance="none"), face.landmarks
    assert all(is_marked(image, point) for point in points)
    assert all(is_marked(image, points[[a, b]].mean(axis=0)) for a, b in [(0, 1), (27, 28), (41, 36), (59, 48)])
    assert not any(is_marked(image, points[[a, b]].mean(axis=0)) for a, b in [(16, 17), (21, 22), (35, 36)])


def test_other_objects_get_points_and_their_own_connections():
    face = posed_face(position=(0, 0, 200))
    model = dataclasses.replace(face.model, scheme=Scheme(connections=((0, 16),)), texture=None, head=None)
    image, points = drawn([Face(0, face.landmarks, 1.0, model, LENS)], axes=True), face.landmarks
    assert is_marked(image, points[3]) and not is_marked(image, points[3:5].mean(axis=0))
    assert is_marked(image, 0.9 * points[0] + 0.1 * points[16])


def test_hidden_points_are_faint():
    face = posed_face(position=(0, 0, 250), visibility=np.arange(68) < 48)
    image = drawn([face], appearance="none")
    assert [is_marked(image, point) for point in face.landmarks] == [True] * 48 + [False] * 20


@pytest.mark.parametrize("mirrored", [False, True])
def test_axes_and_rays_point_where_the_head_and_the_eyes_do(mirrored):
    turned = {"degrees": (0, 30, 0)}  # the nose toward the picture's left
    face = posed_face(**turned, reading=reading_of(posed_face(**turned), gaze=(1, 1, -2)))
    image = np.full((480, 640, 3), SKIN, np.uint8)
    Overlay("none", landmarks=False, axes=True).draw(image, [face], image, mirrored)
    image = image[:, ::-1] if mirrored else image

    def heading(colour, start):
        offset = np.argwhere((image == colour).all(axis=2)).mean(axis=0)[::-1] - start
        return offset / np.linalg.norm(offset)

    np.testing.assert_allclose(heading((255, 130, 40), face.landmarks[30]), (-1, 0), atol=0.1)
    np.testing.assert_allclose(heading((60, 220, 60), face.landmarks[30]), (0, -1), atol=0.1)
    np.testing.assert_allclose(heading((255, 255, 255), face.irises.mean(axis=0)), (0.7, 0.7), atol=0.15)


@given(st.integers(0, 999))
def test_a_line_covers_the_pixels_within_its_radius(seed):
    random = np.random.default_rng(seed)
    ends, radius, image = random.uniform(-10, 40, (2, 2)), random.uniform(0.5, 4), np.zeros((30, 30, 3), np.uint8)
    ends[1] = np.where(random.random(2) < 0.3, ends[0], ends[1])
    draw_segments(image, ends, np.array([[0, 1]]), np.ones(2), radius, (255, 255, 255))
    distance = cdist(pixel_grid(30, 30), np.linspace(*ends, 2000)).min(axis=1)
    np.testing.assert_allclose(image[..., 0].ravel(), 255 * np.clip(radius + 0.5 - distance, 0, 1), atol=4)


def test_ids_that_share_a_colour_still_look_different():
    assert colour_of(1) == colour_of(9)
    assert (drawn([posed_face(1)], appearance="none") != drawn([posed_face(9)], appearance="none")).any()


def test_each_inset_shows_its_own_faces_colour_and_makes_way_for_a_face():
    image = np.full((480, 640, 3), SKIN, np.uint8)
    image[:, :320] = (200, 180, 170)
    draw_overlay(image, [posed_face(0, (300, 0, 900)), posed_face(1, (-860, 600, 1500))])
    np.testing.assert_allclose(image[410:430, 170:190].mean(axis=(0, 1)), SKIN, atol=4)
    np.testing.assert_allclose(image[410:430, 290:310].mean(axis=(0, 1)), (200, 180, 170), atol=4)


@given(st.integers(60, 2000), st.integers(60, 2000), st.integers(1, 40))
def test_insets_cover_no_face_no_other_inset_and_little_of_the_picture(width, height, count):
    random, places = np.random.default_rng(count), {}
    corners, sizes = random.uniform(0, (width, height), (count, 2)), random.uniform(5, min(width, height) / 4, count)
    for _ in range(10):
        corners += random.normal(0, 10, corners.shape)
        boxes = {i: np.r_[corners[i], corners[i] + sizes[i]] for i in range(count) if random.random() < 0.8}
        places, covered = place_insets(boxes, width, height, places), np.zeros((height, width), np.uint8)
        for left, top, side in places.values():
            covered[top : top + side, left : left + side] += 1
        assert covered.sum() == sum(side**2 for *_, side in places.values()) <= covered.size / 8
        assert covered.max() <= 1
        for left, top, right, bottom in np.maximum(np.ceil(list(boxes.values())), 0).astype(int).reshape(-1, 4):
            assert not covered[top:bottom, left:right].any()


def test_an_inset_does_not_flit_when_a_face_wavers_at_its_edge():
    places, seen = {}, set()
    for left in [200, 119, 121, 119, 121, 200]:
        places = place_insets({0: np.array([left, 300, left + 100, 400])}, 640, 480, places)
        seen.add(places[0])
        assert left == 200 or places[0] != (0, 360, 120)
    assert len(seen) == 2


def test_the_face_view_repaints_the_face_and_nothing_else():
    before = np.random.default_rng(0).integers(0, 256, (480, 640, 3), np.uint8)
    image, face = before.copy(), posed_face()
    draw_overlay(image, [face], appearance="face", landmarks=False)
    rows, columns = np.nonzero((image != before).any(axis=2))
    box = [[columns.min(), rows.min()], [columns.max(), rows.max()]]
    mesh = face.model.texture.vertices(face.landmarks)
    np.testing.assert_allclose(box, [mesh.min(axis=0), mesh.max(axis=0)], atol=6)
    assert image[220:260, 300:340].std() < before.std() / 3


@given(st.integers(1, 300), st.integers(1, 300), st.integers(1, 40), st.sampled_from(["inset", "face"]))
def test_any_faces_in_any_frame_leave_an_id_in_sight(height, width, count, appearance):
    random, face = np.random.default_rng(count), posed_face()
    centred = face.landmarks - face.landmarks.mean(axis=0)
    shapes = [centred * 10 ** random.uniform(-3, 2) + random.uniform(-200, 500, 2) for _ in range(count)]
    faces = [
        dataclasses.replace(face, id=i**3, landmarks=s, intrinsics=Intrinsics(width, height))
        for i, s in enumerate(shapes)
    ]
    assert (drawn(faces, (height, width), appearance=appearance) != SKIN).any()


def test_no_faces_no_marks():
    assert (drawn([]) == SKIN).all()


def test_a_canvas_or_view_that_cannot_be_drawn_is_refused():
    for image in np.zeros((480, 640), np.uint8), np.zeros((480, 640, 3), np.uint8)[:, ::-1]:
        with pytest.raises(AamtrackError, match="contiguous BGR"):
            draw_overlay(image, [posed_face()])
    with pytest.raises(AamtrackError, match="inset, face, none"):
        drawn([], appearance="corner")
