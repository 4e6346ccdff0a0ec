import cv2
import numpy as np
import pytest
from family.tiles import SIDE, tile, tiles, trained

import aamtrack
from aamtrack import AamtrackError, Fitter
from aamtrack.datasets import load_dataset
from aamtrack.stages.rules import DIRECTIONS, RULES
from aamtrack.training.recipe import AAM_KINDS, DESCENTS, KINDS
from aamtrack.training.starts import Noise, perturbed

MODELS = [{"kind": kind} for kind in AAM_KINDS] + [{"kind": k, "warp": "thin-plate"} for k in ("holistic", "masked")]


def named(value):
    return "-".join(map(str, value.values())) if isinstance(value, dict) else None


def fits(fitter, **options):
    """Of three unseen tiles."""
    rng = np.random.default_rng(1)
    starts = [(image, perturbed(fitter.model.shape.mean, truth, Noise(), rng), truth) for image, truth in tiles(3, 100)]
    return [fitter.fit(image, start, truth=truth, **options) for image, start, truth in starts]


def assert_recovers(fitter, within=0.008):
    results = fits(fitter)
    assert np.mean([fit.initial_error for fit in results]) > 0.05
    assert max(fit.final_error for fit in results) < within
    assert all(fit.success for fit in results)


@pytest.mark.parametrize("direction", DIRECTIONS)
@pytest.mark.parametrize("rule", RULES)
@pytest.mark.parametrize("settings", MODELS, ids=named)
def test_every_model_and_rule_recovers_a_known_warp(settings, rule, direction):
    assert_recovers(Fitter(trained(**settings), rule, direction))


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["patch", "holistic"])
@pytest.mark.parametrize("features", ["intensity", "igo"])
def test_other_features_recover_it(kind, features):
    assert_recovers(Fitter(trained(kind=kind, features=features)))


@pytest.mark.parametrize("kind", AAM_KINDS)
@pytest.mark.parametrize("descent", DESCENTS)
def test_supervised_descent_recovers_it(kind, descent):
    fitter = Fitter(trained(kind=kind, descent=descent))
    assert fitter.name == "supervised-descent"
    assert_recovers(fitter, 0.015)


@pytest.mark.slow
@pytest.mark.parametrize(("kind", "within"), [("combined", 0.01), ("asm", 0.02)])
def test_the_classic_searches_recover_it(kind, within):
    assert_recovers(Fitter(trained(kind=kind)), within)


@pytest.mark.parametrize("direction", DIRECTIONS)
@pytest.mark.parametrize("settings", MODELS, ids=named)
def test_wiberg_and_simultaneous_take_the_same_steps(settings, direction):
    def path(rule):
        fitter = Fitter(trained(**settings), rule, direction, iterations=(3, 0))
        return np.array([state.shape for state in fits(fitter, history=True)[0].history])

    np.testing.assert_allclose(path("wiberg"), path("simultaneous"), atol=1e-3)
    assert np.abs(path("wiberg") - path("modified-alternating")).max() > 0.01


@pytest.mark.parametrize("kind", ["patch", "masked"])
@pytest.mark.parametrize("tuning", [{"sampling": 2}, {"n_appearance": (2, 0.9)}, {"prior": 0}], ids=named)
def test_part_of_a_model_still_fits(kind, tuning):
    whole, part = Fitter(trained(kind=kind)), Fitter(trained(kind=kind), **tuning)
    assert_recovers(part, 0.012)
    assert not np.allclose(fits(part)[0].shape, fits(whole)[0].shape, atol=1e-5, rtol=0)


@pytest.mark.parametrize("tuning", [{"prior": 1e9}, {"n_shape": 0}], ids=named)
def test_the_shape_can_be_held_at_the_mean(tuning):
    model = trained(kind="patch")
    free, held = (model.shape.weights(fits(Fitter(model, **options))[0].shape) for options in ({}, tuning))
    assert np.abs(held).max() < 0.02 * np.abs(free).max()


@pytest.mark.parametrize("kind", KINDS)
def test_a_history_runs_from_the_start_to_the_result(kind):
    fitter = Fitter(trained(kind=kind))
    plain, fit = fits(fitter)[0], fits(fitter, history=True)[0]
    assert plain.history == []
    np.testing.assert_allclose(fit.shape, plain.shape)
    first, last = fit.history[0], fit.history[-1]
    np.testing.assert_allclose(first.shape, fit.initial_shape)
    np.testing.assert_allclose(last.shape, fit.shape)
    assert (first.error, last.error) == pytest.approx((fit.initial_error, fit.final_error))
    np.testing.assert_allclose(last.shape_parameters[:3], fit.model.shape.weights(fit.truth)[:3], atol=0.04)
    assert [state.cost for state in fit.history if state.scale == 0][-1] < first.cost


@pytest.mark.parametrize("kind", KINDS)
def test_a_fit_from_a_box_in_colour_with_wide_pixels(kind):
    image, truth = tile(100)
    squeezed = cv2.cvtColor(cv2.resize(image, (SIDE * 4 // 5, SIDE), interpolation=cv2.INTER_AREA), cv2.COLOR_GRAY2BGR)
    box = (*truth.min(axis=0), *truth.max(axis=0))
    fit = Fitter(trained(kind=kind)).fit(squeezed, box, truth=truth, pixel_aspect=1.25)
    assert fit.final_error < 0.02 and fit.success


@pytest.mark.parametrize("kind", KINDS)
def test_a_hopeless_fit_fails_and_stays_finite(kind):
    image, truth = tile(100)
    noise = np.random.default_rng(0).integers(0, 256, (SIDE, SIDE), np.uint8)
    blotches = cv2.resize(noise[:12, :12], (SIDE, SIDE))
    hopeless = [(0 * image, truth), (noise, truth), (blotches, truth), (image[:1, :1], truth), (image, truth + 900)]
    for pixels, start in hopeless:
        fit = Fitter(trained(kind=kind)).fit(pixels, start)
        assert not fit.success and np.isfinite(fit.shape).all()


@pytest.mark.parametrize("start", [(5, 5, 1, 9), np.zeros((11, 2)), np.full((11, 2), np.nan), np.ones((3, 2)), "left"])
def test_bad_starts_are_refused(start):
    with pytest.raises(AamtrackError, match=r"box|start"):
        Fitter(trained(kind="patch")).fit(tile(0)[0], start)


@pytest.mark.parametrize(
    ("kind", "options", "cause"),
    [
        ("patch", {"name": "newton"}, "no fitter is called 'newton'"),
        ("patch", {"name": "supervised-descent"}, "train it with --descent"),
        ("patch", {"iterations": (1, 2, 3)}, "there are 2 scales"),
        ("holistic", {"sampling": 50}, "too few pixels"),
        ("asm", {"name": "wiberg"}, "only search"),
        ("combined", {"direction": "forward"}, "Lucas-Kanade"),
    ],
)
def test_settings_that_a_model_lacks_are_refused(kind, options, cause):
    with pytest.raises(AamtrackError, match=cause):
        Fitter(trained(kind=kind), **options)


@pytest.mark.slow
def test_hands_of_an_unseen_person(data):
    hands = load_dataset(data / "hands", margin=0.75)
    summary = aamtrack.evaluate(aamtrack.train(hands[:30]), hands[30:]).summary()
    assert summary["final_error"] < summary["initial_error"] / 3
