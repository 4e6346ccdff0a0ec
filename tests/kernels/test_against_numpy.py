"""Each kernel beside a plain NumPy statement of it."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.ndimage import correlate1d, map_coordinates, maximum_filter, uniform_filter

from aamtrack.kernels import contrast, dsift, eyes, geometry, linear, measures, spotting
from aamtrack.kernels.convolution import ONE, convolve
from aamtrack.kernels.crop import FINE, as_rows, crop, shrink, to_bytes, warp
from aamtrack.kernels.sampling import sample
from aamtrack.kernels.smoothing import steady
from aamtrack.model.lids import LidNetwork
from aamtrack.networks.layers import Convolution, Layer
from aamtrack.networks.patch import PatchNetwork

generators = st.integers(0, 2**32).map(np.random.default_rng)


def floats(rng, *shape):
    return rng.normal(size=shape).astype(np.float32)


def close(a, b, tolerance=1e-4):
    np.testing.assert_allclose(a, b, rtol=tolerance, atol=tolerance)


@given(generators, st.sampled_from([1, 3]), st.integers(1, 9), st.integers(-30, 40), st.integers(-12, 40))
def test_shrink(rng, channels, step, left, top):
    width, columns = rng.choice([1, 3, 4, 16, 53, 96]), rng.integers(1, 50)
    image = rng.integers(0, 256, (37, width, channels), np.uint8)
    grey = image @ ([0.114, 0.587, 0.299] if channels == 3 else [1.0])
    taps = (step // 4, 3 * step // 4)
    xs = [((left + np.arange(columns)) * step + tap).clip(0, width - 1) for tap in taps]
    ys = [((top + np.arange(8)) * step + tap).clip(0, 36) for tap in taps]
    expected = np.mean([grey[np.ix_(y, x)] for x in xs for y in ys], axis=0)
    blocks = shrink(*as_rows(image if channels == 3 else image[:, :, 0]), left, top, columns, 7, step)[:, :columns]
    np.testing.assert_allclose([blocks & 0xFFFF, blocks >> 16], FINE * np.array([expected[:7], expected[1:]]), atol=2)


@given(generators)
def test_blend(rng):
    values, others, order = floats(rng, 9), floats(rng, 3), rng.permutation(7)
    expected = values.copy()
    expected[[4, 1, 6]] = 0.4 * values[[4, 1, 6]] + 0.6 * others
    close(measures.blend(values, others, np.array([4, 1, 6]), 0.6, order), expected[order].clip(0, 1))


@given(generators)
def test_to_bytes(rng):
    grey = rng.uniform(0, 255, rng.integers(6, 40, 2)).astype(np.float32)
    assert abs(to_bytes(grey) - grey).max() <= 0.5001


@given(generators, st.integers(1, 7))
def test_contrast(rng, reach):
    grey = rng.uniform(0, 255, rng.integers(8, 30, 2)).astype(np.float32)
    plain = (grey - grey[1:5, 2:-2].mean()) / (grey[1:5, 2:-2].std() + 1)
    detail = plain - uniform_filter(plain, 2 * reach + 1, mode="mirror")
    detail /= np.sqrt(uniform_filter(detail**2, 2 * reach + 1, mode="mirror") + 0.05)
    close(contrast.plain_and_detail(grey, 1, 5, 2, reach, 4.0), 4 * np.dstack([plain.clip(-3, 3) / 2, detail]), 1e-3)


@given(generators, st.sampled_from([8, 32, 40]), st.sampled_from([40.0, -500.0, 500.0]))
def test_eye_windows(rng, side, place):
    grey, shape = 128 + 20 * floats(rng, 80, 90), place + rng.normal(size=(12, 2))
    windows, lighting = eyes.eye_windows(grey, shape, np.arange(12).reshape(2, 6), side)
    for eye, ring in enumerate(shape.reshape(2, 6, 2)):
        corner = ring[[0, 3, 4, 5]].mean(axis=0) - [0, eyes.RAISED] - (side - 1) / 2
        x, y = corner.clip(0, np.array([90, 80]) - side - 0.001)
        window = map_coordinates(grey, np.mgrid[:side, :side] + np.array([y, x])[:, None, None], order=1)
        expected = (window - window.mean()) / (window.std() + eyes.FAINT)
        close(windows[eye, :, :, 0] / ONE, expected[:, ::-1] if eye else expected, 3e-3)
        close(np.exp(lighting.reshape(2, 2)[eye] / 2), [(window.mean() + 5) / 75, (window.std() + 2) / 20], 1e-3)


@given(generators, st.integers(1, 4), st.integers(1, 3), st.sampled_from([2, 16]), st.sampled_from([0.0, -np.inf]))
def test_convolve(rng, side, stride, channels, floor):
    maps = rng.integers(-9000, 9000, (2, *rng.integers(4, 10, 2), channels), np.int16)
    layer = Layer.of(floats(rng, side * side * channels, 32), floats(rng, 32))
    *_, weights, lines = LidNetwork(8, (Convolution(side, stride, layer),), np.zeros((0, 0)), ()).packed
    patches = np.lib.stride_tricks.sliding_window_view(maps, (side, side), (1, 2))[:, ::stride, ::stride]
    sums = np.einsum("nyxcij,ijco->nyxo", patches, layer.matrices().reshape(side, side, channels, -1).astype(float))
    expected = (sums + ONE * layer.biases).clip(max(floor, -32767), 32767)
    np.testing.assert_allclose(convolve(maps, side, stride, weights, lines, floor), expected, atol=1.6)


@given(generators)
def test_warp(rng):
    grey, (xx, xy, yx, yy) = rng.integers(0, 255 * FINE, (61, 72), np.int32), rng.uniform(-1, 1, 4)
    y, x = np.mgrid[:9, :19]
    expected = map_coordinates(grey / FINE, [yx * x + yy * y + 29.3, xx * x + xy * y + 33.6], order=1)
    np.testing.assert_allclose(
        warp(grey[:-1] + (grey[1:] << 16), xx, xy, 33.6, yx, yy, 29.3, 19, 9), expected, atol=0.02
    )


@given(st.floats(0.3, 7), st.floats(-3.2, 3.2), st.sampled_from([1.0, 0.75, 1.5, -1.0]))
def test_crop_shows_the_points_that_it_says(scale, angle, aspect):
    y, x = np.mgrid[:256, :256].astype(np.uint8)
    turn, shift = scale * np.exp(1j * angle), complex(128.3 * aspect, 127.6)
    rows, columns = np.mgrid[:6, :8]
    points = turn * (columns + 1j * rows) + shift
    close(crop(x, complex(turn), shift, 8, 6, aspect), points.real / aspect)
    close(crop(y, complex(turn), shift, 8, 6, aspect), points.imag)


def test_crop_is_the_same_for_every_memory_layout():
    image = np.random.default_rng(0).integers(0, 256, (90, 120, 3), np.uint8)
    for view in (image[:, :100], image[::-1], image[:, :, 1], image[:, ::-1, 0], np.rot90(image[:, :, 2])):
        close(crop(view, 2 + 0.5j, -5 + 3j, 30, 30), crop(view.copy(), 2 + 0.5j, -5 + 3j, 30, 30))


@given(generators, st.integers(4, 41), st.integers(4, 41))
def test_dsift(rng, height, width):
    grey = rng.uniform(0, 255, (height, width)).astype(np.float32)
    grey = 255 * (grey > 128).astype(np.float32) if height % 2 else grey  # the most that 16 bits must hold
    even = grey[: height // 2 * 2, : width // 2 * 2].astype(float)
    dx, dy = (correlate1d(even, [-1, 0, 1], axis, mode="nearest")[..., None] for axis in (1, 0))
    angles = np.arange(8) * np.pi / 4
    votes = np.maximum(dx * np.cos(angles) + dy * np.sin(angles) - dsift.TUNING * np.hypot(dx, dy), 0)
    votes[:, [0, -1]] = 0
    cells = votes.reshape(height // 2, 2, width // 2, 2, 8).sum(axis=(1, 3))
    for axis in (0, 1):
        cells = correlate1d(cells, [1, 2, 1], axis, mode="nearest")
    sums = cells.sum(axis=2, keepdims=True)
    close(dsift.dsift(grey) ** 2, cells / (sums + dsift.SOFTNESS * sums.mean() + dsift.FLOOR), 2e-3)


@given(generators, st.sampled_from([1, 2, 8]), st.sampled_from([1, 2]))
def test_sample(rng, channels, stride):
    features, sites, offsets = floats(rng, 12, 15, channels), rng.uniform(-5, 35, (7, 2)), rng.normal(0, 2, (3, 2))
    x, y = ((sites[:, None] + offsets - (stride - 1) / 2) / stride).transpose(2, 0, 1)
    expected = [map_coordinates(features[..., c], [y, x], order=1, mode="nearest") for c in range(channels)]
    close(sample(features, stride, sites, offsets), np.stack(expected, axis=-1).reshape(7, -1), 0.02)


@pytest.mark.parametrize("wild", [np.nan, np.inf, -np.inf, 1e30])
def test_sample_stays_inside_the_features(wild):
    assert (sample(np.ones((4, 4, 8), np.float32), 2, np.full((1, 2), wild), np.zeros((1, 2))) == 1).all()


@given(generators, st.integers(0, 9), st.integers(1, 30))
def test_linear_steps(rng, modes, values):
    basis, appearance = floats(rng, modes, 5 * values), floats(rng, 5, values)
    gradients, weights = floats(rng, 2, 5, values), floats(rng, modes)
    close(linear.project(basis, appearance.ravel()), basis @ appearance.ravel())
    close(linear.combine(appearance.ravel(), weights, basis), appearance.ravel() + weights @ basis)
    reduced = np.einsum("msv,asv->msa", basis.reshape(modes, 5, values), gradients)
    close(linear.reduce_sites(basis, gradients), reduced.reshape(modes, 10))
    close(linear.site_squares(appearance), (appearance**2).sum(axis=1))
    a, b = appearance, gradients[0]
    close(linear.cosine(a, b), np.vdot(a, b) / np.linalg.norm(a) / np.linalg.norm(b))
    expected = a + 0.3 * b
    linear.add_scaled(a, b, 0.3)
    close(a, expected)


@given(generators)
def test_damp_outliers(rng):
    residual = floats(rng, 20, 6) * rng.choice([1, 1, 1, 6], (20, 1)).astype(np.float32)
    costs, typical = (residual**2).sum(axis=1), np.inf
    for _ in range(3):
        typical = np.minimum(costs, 1.5 * typical).mean()
    close(linear.damp_outliers(residual, 2.0), residual * np.minimum(2 * typical / costs, 1)[:, None])


@given(generators)
def test_geometry(rng):
    a, b = rng.normal(50, 20, (2, 9, 2))
    (turn, shift), *_ = np.linalg.lstsq(np.c_[a @ [1, 1j], np.ones(9)], b @ [1, 1j])
    close(geometry.similarity(a, b), (turn, shift))
    close(geometry.transform(a, turn, shift) @ [1, 1j], turn * (a @ [1, 1j]) + shift)
    close(geometry.distance(a, b), np.linalg.norm(a - b, axis=1).mean())
    close(geometry.farthest(a, b), np.linalg.norm(a - b, axis=1).max())
    close(geometry.bounds(a), (*a.min(axis=0), *a.max(axis=0)))
    basis, deviations = np.linalg.qr(rng.normal(size=(18, 7)))[0].T.copy(), rng.uniform(1, 2, 3)
    nearest, weights = geometry.nearest_in(a, b, basis, deviations)
    close(nearest.ravel(), b.ravel() + basis.T @ basis @ (a - b).ravel())
    close(weights, basis[4:] @ (a - b).ravel() / deviations)


@given(generators)
def test_network(rng):
    def layer(groups, blocks, inputs):
        weights = rng.integers(-127, 128, (groups, blocks, inputs, 16), np.int8)
        return Layer(weights, floats(rng, groups * blocks * 16) / 300, floats(rng, groups * blocks * 16))

    def apply(layer, inputs):
        sums = np.einsum("gbio,gi->gbo", layer.weights.astype(float), inputs.reshape(len(layer.weights), -1))
        return sums.ravel() * layer.scales + layer.biases

    local, hidden, last = layer(3, 2, 8), layer(1, 2, 100), layer(1, 1, 32)
    patches, extras = floats(rng, 3, 8), rng.normal(size=4)
    expected = apply(last, np.maximum(apply(hidden, np.r_[np.maximum(apply(local, patches), 0), extras]), 0))
    close(
        PatchNetwork(None, None, 4, local, (hidden, last))(patches, extras), expected, 2e-4 * abs(expected).max() + 2e-3
    )


@given(generators)
def test_spotting(rng):
    features, weights = floats(rng, 9, int(rng.integers(6, 30)), 8), floats(rng, 4, 6, 8)
    windows = np.lib.stride_tricks.sliding_window_view(features, weights.shape)[:, :, 0]
    scores = spotting.correlate_sparsely(features, weights, -1e9)
    close(scores, np.tensordot(windows, weights, 3), 1e-3)
    sparse = spotting.correlate_sparsely(features, weights, 1e9)
    assert (sparse[::2, ::2] == scores[::2, ::2]).all() and (sparse[1::2] < -1e9).all()
    close(spotting.peaks(scores, 2.0), np.argwhere((scores == maximum_filter(scores, 3)) & (scores > 2)))


@given(generators)
def test_steady(rng):
    last = rng.normal(0, 30, (6, 2))
    shape, parts = last + rng.normal(0, 0.3, (6, 2)), np.array([1, 1, 1, 2, 2, 2])
    noise, activity, rates = rng.uniform(0.002, 0.01, 3), rng.uniform(0, 2, 3), np.array([1.0, 20, 10])
    carried = geometry.transform(last, *geometry.similarity(last, shape))
    rigid, own = carried - last, shape - carried
    squares = [(move**2).sum(axis=1).mean() for move in (rigid, own[:3], own[3:])]
    motion = squares / (np.ptp(shape, axis=0).prod() * noise**2)
    remembered = np.maximum(np.minimum(motion, 10), activity * np.exp(-0.4))
    gains = 1 - np.exp(-0.04 * (1 + 20 * np.maximum(motion, remembered)))
    close(steady(last, shape, 0.04, parts, noise, activity, rates), last + gains[0] * rigid + gains[parts, None] * own)
    close(activity, remembered)
