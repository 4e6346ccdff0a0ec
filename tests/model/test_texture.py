import dataclasses

import cv2
import numpy as np
import pytest
from grids import pixel_grid
from hypothesis import given
from hypothesis import strategies as st
from scipy.ndimage import map_coordinates
from synthetic_faces import posed_face

from aamtrack import AamtrackError, load_model, track
from aamtrack.geometry.mesh import covers, mesh_weights, triangulate
from aamtrack.kernels.synthesis import add_rows, dot_rows, exact_dots
from aamtrack.measures import Memory
from aamtrack.model.adaptive_texture import redraw_person
from aamtrack.model.texture import warp
from aamtrack.training.texture import train_texture

seeds = st.integers(0, 2**32 - 1)
KITE = np.array([[50, 10], [85, 45], [50, 110], [15, 45], [50, 45]], float)


def blotches(random, height=120, width=100):
    return cv2.resize(random.integers(60, 190, (6, 5, 3), np.uint8), (width, height), interpolation=cv2.INTER_CUBIC)


def pixel_error(model, first, second):
    return np.abs(first.astype(float) - second)[model.inside].mean()


@pytest.fixture(scope="module")
def kites():
    random = np.random.default_rng(0)
    images, shapes = [blotches(random) for _ in range(10)], KITE + random.normal(0, 2, (10, 5, 2))
    return images, shapes, train_texture(images, shapes, KITE / 100)


@given(seeds)
def test_the_warp_is_bilinear_sampling_at_barycentric_positions(seed):
    random = np.random.default_rng(seed)
    source = blotches(random, 40, 50)
    origin, shape = random.uniform(-8, 58, (8, 2)), random.uniform(-8, 40, (8, 2))  # both overhang their images
    triangles, pixels = triangulate(shape), pixel_grid(30, 34)
    target = np.zeros((30, 34, 3), np.uint8)
    warp(source, origin, target, shape, triangles)

    x, y = (mesh_weights(pixels, shape, triangles) @ origin).T
    expected = np.stack([map_coordinates(plane, [y, x], float, 1, "nearest") for plane in cv2.split(source)], axis=1)
    expected[~covers(pixels, shape, triangles)] = 0
    np.testing.assert_allclose(target.reshape(-1, 3), expected, atol=1.6)


@given(seeds, st.sampled_from([(2, 2), (40, 50)]))
def test_the_warp_reads_planes_as_it_reads_their_colours(seed, size):
    random = np.random.default_rng(seed)
    planes = cv2.cvtColor(cv2.blur(blotches(random, *size), (9, 9)), cv2.COLOR_BGR2YUV_I420)
    origin, shape = random.uniform(-8, 58, (8, 2)), random.uniform(-8, 40, (8, 2))
    direct, converted = np.zeros((2, 30, 34, 3), np.uint8)
    warp(planes[:, :, None], origin, direct, shape, triangulate(shape))
    warp(cv2.cvtColor(planes, cv2.COLOR_YUV2BGR_I420), origin, converted, shape, triangulate(shape))
    errors = np.abs(direct.astype(int) - converted)
    assert errors.mean() < 2 and errors.max() < 20  # chroma is not interpolated


@given(seeds)
def test_the_int8_products_match_numpy(seed):
    random = np.random.default_rng(seed)
    rows = random.integers(-127, 128, (5, 77), np.int8)
    vector, weights = random.normal(size=77).astype(np.float32), np.empty(5, np.float32)
    dot_rows(rows, vector, weights)
    np.testing.assert_allclose(weights, rows @ vector, atol=1e-2)
    expected = vector + weights @ rows
    add_rows(rows, weights, vector)
    np.testing.assert_allclose(vector, expected, atol=1)


@given(seeds, st.sampled_from([16, 1024, 5008]))
def test_the_int16_products_are_exact(seed, length):
    rows = np.random.default_rng(seed).integers(-4095, 4096, (3, length), np.int16)
    rows[0] = 4095
    assert (exact_dots(rows, rows[0]) == rows.astype(int) @ rows[0]).all()


@pytest.mark.parametrize("bad", [np.nan, np.inf, 1e30])
def test_a_wild_landmark_costs_only_its_own_triangles(bad):
    wild = KITE.copy()
    wild[0] = bad
    for origin, shape in (wild, KITE), (KITE, wild):
        target = np.zeros((120, 100, 3), np.uint8)
        warp(np.full((1, 1), 200, np.uint8), origin, target, shape, triangulate(KITE))
        assert target[70, 50, 0] == 200 and not target[:44].any()


def test_it_redraws_its_training_images_in_place(kites):
    images, shapes, model = kites
    canvas = np.zeros_like(images[3])
    model.paint(canvas[:, :], model.texture(model.project(images[3], shapes[3])), shapes[3])
    drawn = cv2.erode(canvas[..., 0], np.ones((9, 9))) > 0  # within the feathered edge
    assert drawn.sum() > 1800
    assert np.abs(canvas.astype(float) - images[3])[drawn].mean() < 1.5


@pytest.mark.parametrize(("gain", "cast"), [(0.4, (0, 0, 0)), (1.0, (-40, 0, 45)), (1.2, (0, -30, 0))])
def test_a_model_of_one_look_follows_a_new_light(kites, gain, cast):
    image = kites[0][0]
    model = train_texture([image] * 10, np.array([KITE] * 10), KITE)
    lit = np.clip(image * gain + cast, 0, 255).astype(np.uint8)
    assert pixel_error(model, model.texture(model.project(lit, KITE)), model.sample(lit, KITE)) < 1


def test_an_edge_that_grazes_a_row_of_pixels_leaves_no_dark_line():
    box = np.array([[10, 10], [90, 10 + 1e-9], [90, 90], [10, 90]])
    model = train_texture([np.full((100, 100), 200, np.uint8)] * 10, np.array([box] * 10), box)
    assert (model.mean == 200).all()


def test_grey_and_large_images_give_the_same_model(kites):
    images, shapes, model = kites
    large = [cv2.resize(cv2.cvtColor(image, cv2.COLOR_BGR2GRAY), None, fx=5, fy=5) for image in images]
    other = train_texture(large, shapes * 5 + 2, KITE)
    assert np.abs(other.mean[..., 0] - cv2.cvtColor(model.mean, cv2.COLOR_BGR2GRAY))[model.inside].mean() < 0.6


def test_the_drawing_fades_toward_its_edge(kites):
    canvas, model = np.zeros((360, 300, 3), np.uint8), kites[2]
    model.paint(canvas, np.full(model.mean.shape, 255, np.uint8), 3 * KITE)
    assert canvas.max() == 255 and np.abs(np.diff(canvas[140, :, 0].astype(int))).max() < 70


def test_a_fold_shows_the_side_that_faces_the_camera(kites):
    model, folded = kites[2], KITE.copy()
    folded[1, 0] = 25  # the right half turns over onto the left
    texture = np.full(model.mean.shape, 250, np.uint8)
    texture[:, round(model.reference[4, 0]) + 1 :] = 100
    for shape, x in (folded, 40), (folded * (-1, 1) + (100, 0), 60):
        canvas = np.zeros((120, 100, 3), np.uint8)
        model.paint(canvas, texture, shape)
        assert canvas[50, x, 0] == 250


def test_a_tracked_person_is_learned_from_earlier_frames_only():
    random, memory = np.random.default_rng(0), Memory(load_model())
    looks, errors = random.integers(0, 256, (3, 120, 160, 3), np.uint8), []
    for number in range(70):  # enough for the basis to fill and be cut down
        mix = np.tensordot(random.dirichlet(np.ones(3)), looks, 1) + random.normal(0, 3, looks[0].shape)
        image = cv2.resize(mix.clip(0, 255).astype(np.uint8), (640, 480))
        face = posed_face(timestamp=number / 30, memory=memory)
        texture, drawn = face.model.texture, face.synthesized_texture(image)
        assert (face.synthesized_texture(image) == drawn).all()
        errors.append(pixel_error(texture, drawn, texture.sample(image, face.landmarks)))
    stranger = posed_face(timestamp=3.0, memory=Memory(load_model())).synthesized_texture(image)
    assert min(errors[0], pixel_error(texture, stranger, drawn)) > 15 and 1 < min(errors) < max(errors[15:]) < 3


def test_a_crowd_is_learned_in_bounded_memory(kites):
    people, sampled = (
        [Memory(load_model()) for _ in range(40)],
        kites[2].sample(blotches(np.random.default_rng(9)), KITE),
    )
    for timestamp in 0.0, 0.1:
        drawn = [redraw_person(kites[2], person, sampled, timestamp) for person in people]
    assert 0 < sum(pixel_error(kites[2], picture, sampled) < 1 for picture in drawn) <= 16


@pytest.mark.slow
def test_learning_a_person_cuts_the_error_on_unseen_frames(data):
    errors = []
    for frame in track(data / "clips/lively_glasses.mp4", max_faces=1):
        for face in frame.faces:
            model, learned = face.model.texture, face.synthesized_texture(frame.image)
            real = model.sample(frame.image, face.landmarks)
            errors.append([pixel_error(model, real, drawn) for drawn in (learned, model.redraw(real))])
    learned, general = np.mean(errors[75:], axis=0)
    assert learned <= 0.6 * general


def test_a_face_synthesizes_itself_from_its_own_frame():
    face, image = posed_face(), np.full((480, 640, 3), (60, 90, 150), np.uint8)
    portrait = face.synthesize(image, 100)
    assert portrait.shape == (100, 100, 3) and not portrait[0, 0].any()
    np.testing.assert_allclose(portrait[40:60, 40:60].mean(axis=(0, 1)), (60, 90, 150), atol=3)
    with pytest.raises(AamtrackError, match="640x480 image, but this one is 320x240"):
        face.synthesize(image[::2, ::2])
    with pytest.raises(AamtrackError, match="no colour appearance model"):
        dataclasses.replace(face, model=dataclasses.replace(face.model, texture=None)).synthesize(image)


def test_unseen_faces_are_drawn_with_under_half_the_mean_faces_error(data):
    model, errors = load_model().texture, []
    for path in sorted((data / "faces/common").rglob("*.pts")):
        image, shape = cv2.imread(str(path.with_suffix(".jpg"))), np.loadtxt(path, skiprows=3, comments="}") - 1
        real = model.sample(image, shape)
        errors.append(
            [pixel_error(model, real, drawn) for drawn in (model.texture(model.project(image, shape)), model.mean)]
        )
    synthesized, mean_face = np.mean(errors, axis=0)
    assert len(errors) > 500 and synthesized <= mean_face / 2
