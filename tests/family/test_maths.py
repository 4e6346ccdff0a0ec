from itertools import islice

import cv2
import numpy as np
import pytest
from family.tiles import OUTLINE, tile, tiles, trained
from hypothesis import given
from hypothesis import strategies as st

from aamtrack import Fitter
from aamtrack.evaluation.metrics import auc, failure_rate, mean_distance
from aamtrack.fitting.trimming import with_fewer_pixels
from aamtrack.geometry.dense_warps import MeshWarp, ThinPlateWarp
from aamtrack.geometry.mesh import covers, triangulate
from aamtrack.geometry.shape import size
from aamtrack.kernels.geometry import similarity, transform
from aamtrack.model.appearance import AppearanceModel
from aamtrack.stages.profile_search import ProfileSearch, normals
from aamtrack.stages.rules import RULES, System
from aamtrack.stages.view import View
from aamtrack.training import appearance, topology
from aamtrack.training.combined import normalise_textures
from aamtrack.training.frames import ranked_densely
from aamtrack.training.pca import pca
from aamtrack.training.ridge import ridge
from aamtrack.training.shape import procrustes, train_shape
from aamtrack.training.starts import Noise, perturbed

seeds = st.integers(0, 10_000)
WARPS = [
    lambda pixels: MeshWarp(OUTLINE, pixels, triangulate(OUTLINE), np.eye(len(OUTLINE))),
    lambda pixels: ThinPlateWarp(OUTLINE, pixels),
]


@given(seeds)
def test_procrustes_ignores_each_shapes_pose(seed):
    rng = np.random.default_rng(seed)
    shapes = OUTLINE + rng.normal(0, 3, (8, *OUTLINE.shape))
    posed = [transform(shape, np.exp(complex(*rng.normal(size=2))), complex(*rng.normal(0, 99, 2))) for shape in shapes]
    (mean, aligned), (posed_mean, posed_aligned) = procrustes(shapes), procrustes(np.array(posed))
    turn, _ = similarity(posed_mean, mean)
    np.testing.assert_allclose([transform(shape, turn, 0j) for shape in posed_aligned], aligned, atol=1e-7)
    basis = train_shape(shapes, 1.0).basis
    np.testing.assert_allclose(basis @ basis.T, np.eye(4 + 7), atol=1e-7)


@given(seeds, st.integers(3, 20), st.integers(2, 20), st.floats(0.1, 0.99))
def test_both_forms_of_pca_agree_with_the_svd(seed, count, width, share):
    rows = np.random.default_rng(seed).normal(size=(count, width))
    _, components, variances = pca(rows, share)
    _, lengths, axes = np.linalg.svd(rows - rows.mean(axis=0))
    np.testing.assert_allclose(variances, lengths[: len(variances)] ** 2 / (count - 1))
    np.testing.assert_allclose(np.abs(components), np.abs(axes[: len(variances)]), atol=1e-6)
    assert variances[:-1].sum() < share * rows.var(axis=0, ddof=1).sum() <= variances.sum()


@given(seeds, st.integers(2, 12), st.integers(2, 12))
def test_ridge_solves_the_normal_equations(seed, count, width):
    rng = np.random.default_rng(seed)
    features, targets = rng.normal(size=(count, width)), rng.normal(size=(count, 3))
    penalty = 0.1 * (features**2).sum() / min(count, width)
    expected = np.linalg.solve(features.T @ features + penalty * np.eye(width), features.T @ targets)
    np.testing.assert_allclose(ridge(features, targets, 0.1), expected.T, atol=1e-9)


@pytest.mark.parametrize("make", WARPS)
@given(seed=seeds)
def test_a_warp_hits_the_landmarks_and_reproduces_affine_maps(make, seed):
    rng = np.random.default_rng(seed)
    shape, pixels = OUTLINE + rng.normal(0, 4, OUTLINE.shape), rng.uniform(-60, 60, (40, 2))
    np.testing.assert_allclose(make(OUTLINE).sites(shape), shape, atol=0.01)
    matrix, shift, change = rng.normal(size=(2, 2)), rng.normal(0, 20, 2), rng.normal(size=OUTLINE.shape)
    warp, mapped = make(pixels), OUTLINE @ matrix + shift
    np.testing.assert_allclose(warp.sites(mapped), pixels @ matrix + shift, atol=0.01)
    np.testing.assert_allclose(warp.tangents(mapped), np.repeat(matrix[:, None], 40, axis=1), atol=0.01)
    np.testing.assert_allclose(warp.compose(mapped, change), (OUTLINE + change) @ matrix + shift, atol=0.01)


@pytest.mark.parametrize("kind", ["patch", "holistic", "masked", "linear", "linear-masked"])
def test_the_jacobian_matches_finite_differences(kind):
    solver = Fitter(trained(kind=kind, features="intensity"), "wiberg", "forward").solvers[-1]
    loop, level = solver, solver.level
    image, truth = tile(100)
    view = View(cv2.GaussianBlur(image, None, 4), truth, level.ref_frame, level.features)
    shape = view.to_reference(truth)
    system = loop.linearise(loop.gradients(view, shape, loop.template, None))

    def after(change):
        return view.appearance(level.warp, level.warp.compose(shape, change.reshape(-1, 2))).ravel()

    jacobian = np.array([after(row) - after(-row) for row in loop.basis]).T / 2
    hessian = system.hessian - loop.precision
    pairs = (hessian, jacobian.T @ jacobian), (system.coupling, level.appearance.basis @ jacobian)
    for ours, expected in pairs:  # composition is exact only for affine maps
        assert np.linalg.norm(ours - expected) < 0.06 * np.linalg.norm(expected)


@given(seeds)
def test_each_rule_solves_its_own_least_squares_problem(seed):
    rng = np.random.default_rng(seed)
    gradients, motion = rng.normal(size=(2, 9, 5)).astype(np.float32), rng.normal(size=(18, 4)).astype(np.float32)
    basis = np.ascontiguousarray(np.linalg.qr(rng.normal(size=(45, 3)))[0].T, np.float32)
    difference, last = rng.normal(size=45).astype(np.float32), rng.normal(size=4)
    jacobian = (gradients[0, :, :, None] * motion[::2, None] + gradients[1, :, :, None] * motion[1::2, None]).reshape(
        45, 4
    )
    model = AppearanceModel(difference.reshape(9, 5), basis, np.ones(3), 0.0, gradients, np.zeros((3, 90), np.float32))
    system, weights = System(gradients, motion, model, np.zeros((4, 4))), basis @ difference
    slope = system.slope(difference - weights @ basis)
    joint = np.linalg.lstsq(np.c_[jacobian, basis.T], difference)[0][:4]
    expected = {
        "alternating": np.linalg.lstsq(jacobian, difference - basis @ (difference - jacobian @ last) @ basis)[0],
        "modified-alternating": np.linalg.lstsq(jacobian, difference - weights @ basis)[0],
    }
    for name, rule in RULES.items():
        np.testing.assert_allclose(rule.solve(system, slope, weights, last)[0], expected.get(name, joint), atol=1e-4)


def test_project_outs_shortcut_takes_the_loops_steps():
    solver = Fitter(trained(kind="holistic"), "project-out").solvers[0]
    image, truth = tile(100)
    view, start = View(image, truth, solver.level.ref_frame), solver.level.ref_frame.reference
    full = [iteration.shape for iteration in islice(solver.iterate(view, start, start, solver.template), 3)]
    np.testing.assert_allclose(list(islice(solver.steps(view, start), 3)), full, atol=1e-3)


def test_learning_in_batches_gives_the_same_appearance(monkeypatch):
    level = trained(kind="patch").levels[0]

    def learn():
        return appearance.train_appearance(tiles(20), level.ref_frame, "dsift", level.warp, 12)

    whole = learn()
    monkeypatch.setattr(appearance, "_BATCH_ROWS", (7, 7))
    batched = learn()
    signs = np.sign((whole.basis * batched.basis).sum(axis=1))[:, None]
    assert batched.noise == pytest.approx(whole.noise, rel=1e-3)
    np.testing.assert_allclose(batched.mean_gradients, whole.mean_gradients, atol=1e-5)
    np.testing.assert_allclose(batched.basis_gradients * signs, whole.basis_gradients, atol=1e-3)


def test_sampling_keeps_a_quarter_of_the_pixels_and_orthonormal_modes():
    level = trained(kind="patch").levels[-1]
    thinned = with_fewer_pixels(level, 2).appearance
    assert thinned.mean.size == level.appearance.mean.size / 4
    np.testing.assert_allclose(thinned.basis @ thinned.basis.T, np.eye(len(thinned.basis)), atol=1e-4)


def test_a_linear_models_first_mode_is_the_dense_shapes_first_component():
    shapes = OUTLINE + np.random.default_rng(0).normal(0, 2, (30, *OUTLINE.shape))
    warp = ThinPlateWarp(OUTLINE, np.random.default_rng(1).uniform(0, 40, (200, 2)))
    dense = np.array([np.r_[shape, warp.sites(shape)].ravel() for shape in procrustes(shapes)[1]])
    expected = pca(dense, 1)[1][0, : OUTLINE.size]
    first = ranked_densely(train_shape(shapes, 1.0), warp).components[0]
    assert abs(first @ expected) == pytest.approx(np.linalg.norm(expected), rel=1e-3)


def test_the_combined_mesh_fills_a_concave_outline_and_no_more():
    outline = topology.outline_of(OUTLINE)
    vertices, triangles = topology.outlined_mesh(OUTLINE, outline)
    corners = (vertices @ OUTLINE).astype(np.float32)
    assert outline == list(range(11)) and len(vertices) > 2 * len(OUTLINE)
    area = sum(cv2.contourArea(corners[triangle]) for triangle in triangles)
    assert area == pytest.approx(cv2.contourArea(OUTLINE.astype(np.float32)), rel=1e-3)
    assert covers(np.array([[0.0, -30], [0, 0]]), corners, triangles).tolist() == [False, True]
    assert 2 not in topology.outline_of(OUTLINE[[0, 6, 2, 3, 4, 5, 1, 7, 8, 9, 10]])  # it crosses itself: the hull


@given(seeds)
def test_texture_normalisation_removes_gain_and_offset(seed):
    rng = np.random.default_rng(seed)
    textures = rng.normal(size=50) + rng.normal(0, 0.3, (6, 50))
    mean, aligned = normalise_textures(textures)
    _, relit = normalise_textures(textures * rng.uniform(0.2, 5, (6, 1)) + rng.normal(0, 9, (6, 1)))
    np.testing.assert_allclose(relit, aligned, atol=1e-4)
    np.testing.assert_allclose(aligned.mean(axis=0), mean, atol=1e-4)


def test_the_asm_looks_across_the_outline_and_clamps_its_shape():
    model = trained(kind="asm")
    search = ProfileSearch(model.shape, model.profiles[-1])
    np.testing.assert_allclose(np.abs(normals(OUTLINE, search.level.neighbours)[[2, 5]]), [[0, 1], [1, 0]], atol=1e-9)
    deviation = np.sqrt(model.shape.variances[:1])
    assert model.shape.weights(search.plausible(model.shape.instance(9 * deviation)))[0] == pytest.approx(
        3 * deviation[0]
    )


def test_the_metrics():
    square = np.array([[0.0, 0], [4, 0], [4, 9], [0, 9]])
    truth = square.copy()
    truth[2] = np.nan
    assert mean_distance(square + np.array([3, 4]), truth) == pytest.approx(5)
    errors = np.array([0, 0.04, 0.09, np.inf])
    assert (auc(errors), failure_rate(errors)) == pytest.approx((1.5 / 4, 0.5))


def test_starts_have_the_stated_spread():
    rng, truth = np.random.default_rng(0), OUTLINE - OUTLINE.mean(axis=0)
    turns, shifts = np.array([similarity(truth, perturbed(OUTLINE / 9, truth, Noise(), rng)) for _ in range(3000)]).T
    spreads = [shifts.real.std() / size(truth), shifts.imag.std() / size(truth), np.abs(turns).std()]
    assert [*spreads, np.angle(turns, deg=True).std()] == pytest.approx([0.04, 0.04, 0.04, 4], rel=0.05)
