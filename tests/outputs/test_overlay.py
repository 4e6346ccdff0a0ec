import dataclasses

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from synthetic_faces import posed_face

from aamtrack import AamtrackError
from aamtrack.geometry.scheme import Scheme
from aamtrack.outputs.overlay import colour_of, draw_overlay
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


def test_other_objects_get_points_alone():
    face = posed_face(position=(0, 0, 200))
    thing = dataclasses.replace(face, model=dataclasses.replace(face.model, scheme=Scheme(), texture=None))
    image = drawn([thing])
    assert is_marked(image, face.landmarks[3]) and not is_marked(image, face.landmarks[3:5].mean(axis=0))


def test_ids_that_share_a_colour_still_look_different():
    assert colour_of(1) == colour_of(9)
    assert (drawn([posed_face(1)], appearance="none") != drawn([posed_face(9)], appearance="none")).any()


def test_each_inset_shows_its_own_faces_colour_even_if_an_inset_covers_that_face():
    image = np.full((480, 640, 3), SKIN, np.uint8)
    image[:, :320] = (200, 180, 170)
    draw_overlay(image, [posed_face(0, (300, 0, 900)), posed_face(1, (-480, 330, 900))])
    np.testing.assert_allclose(image[410:430, 50:70].mean(axis=(0, 1)), SKIN, atol=4)
    np.testing.assert_allclose(image[410:430, 170:190].mean(axis=(0, 1)), (200, 180, 170), atol=4)


def test_the_face_view_repaints_the_face_and_nothing_else():
    before = np.random.default_rng(0).integers(0, 256, (480, 640, 3), np.uint8)
    image, face = before.copy(), posed_face()
    draw_overlay(image, [face], appearance="face", landmarks=False)
    rows, columns = np.nonzero((image != before).any(axis=2))
    box = [[columns.min(), rows.min()], [columns.max(), rows.max()]]
    np.testing.assert_allclose(box, [face.landmarks.min(axis=0), face.landmarks.max(axis=0)], atol=4)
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
