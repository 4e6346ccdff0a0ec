"""What Lucas-Kanade does in the tracker, and when the networks run."""

from collections import Counter
from dataclasses import replace

import cv2
import numpy as np
import pytest
from composites import as_camera, backdrop, ids, paste

import aamtrack
from aamtrack.geometry.shape import size
from aamtrack.kernels.geometry import distance, similarity
from aamtrack.stages.confidence import Confidence
from aamtrack.stages.descent import NetworkDescent
from aamtrack.stages.lids import Eyelids
from aamtrack.stages.lucas_kanade import LucasKanade
from aamtrack.stages.protocol import Estimate, FitState
from aamtrack.stages.symmetry import Symmetry
from aamtrack.stages.view import View


@pytest.fixture(scope="module")
def scene(astronaut):
    return paste(backdrop(), astronaut, 0, 240, 180, 120)


@pytest.fixture
def calls(monkeypatch):
    """Counts the runs of each kind of stage, and of Lucas-Kanade by the size of its scale."""
    counts = Counter()

    def counted(refine):
        def run(stage, *arguments):
            counts[round(stage.ref_frame.size) if isinstance(stage, LucasKanade) else type(stage)] += 1
            return refine(stage, *arguments)

        return run

    for kind in (NetworkDescent, Confidence, Eyelids, LucasKanade):
        monkeypatch.setattr(kind, "refine", counted(kind.refine))
    return counts


def shifted(scene, x, y=0.0):
    return cv2.warpAffine(scene, np.array([[1.0, 0, x], [0, 1, y]]), scene.shape[::-1], borderMode=1)


def settled(scene, **options):
    """A function from the next frame to its landmarks, and the last landmarks."""
    tracker, times = aamtrack.Tracker(max_faces=1, smooth=False, **options), iter(np.arange(999) / 30)

    def update(image):
        return tracker.update(image, next(times))[0].landmarks

    return update, [update(scene) for _ in range(8)][-1]


def test_lucas_kanade_alone_follows_calm_frames_to_a_fraction_of_a_pixel(scene, calls):
    update, first = settled(scene)
    errors = []
    for move in np.random.default_rng(0).uniform(-1, 1, (24, 2)):
        calls.clear()
        shape = update(shifted(scene, *move))
        if not calls:
            errors.append(np.linalg.norm((shape - first).mean(axis=0) - move))
    assert len(errors) >= 12
    assert np.mean(errors) < 0.2


def test_the_networks_run_every_few_frames_and_when_their_part_changes(scene, calls):
    update, shape = settled(scene)
    calls.clear()
    for _ in range(30):
        update(scene)
    assert calls[Confidence] == calls[Eyelids] == calls[NetworkDescent] == 2
    for part, stage in ((np.s_[36:42], Eyelids), (np.s_[48:], NetworkDescent)):
        changed = cv2.fillConvexPoly(scene.copy(), cv2.convexHull(shape[part].astype(np.int32)), 150)
        for _ in range(3):
            update(scene)
            calls.clear()
            update(changed)
            assert calls[stage]


@pytest.mark.parametrize("cascade", [True, False])
def test_a_jump_is_fitted_coarse_to_fine(scene, calls, cascade):
    update, first = settled(scene, cascade=cascade)
    calls.clear()
    assert distance(update(shifted(scene, 15)), first + np.array([15, 0])) < 0.02 * size(first)
    assert calls[round(aamtrack.load_model().levels[0].ref_frame.size)]
    assert bool(calls[NetworkDescent]) == cascade


def test_the_adapted_template_steadies_key_frames(scene, monkeypatch):
    monkeypatch.setattr("aamtrack.stages.carry._LIFE", (0, 0, 0))

    def shake():
        (update, _), rng = settled(scene), np.random.default_rng(0)
        noisy = [(scene + rng.normal(0, 5, scene.shape)).clip(0, 255).astype(np.uint8) for _ in range(40)]
        return np.std([update(image).mean(axis=0) for image in noisy], axis=0).mean()

    with_step = shake()
    monkeypatch.setattr(LucasKanade, "_after", lambda self, shape, step: shape)
    assert with_step < 0.8 * shake()


def test_the_fitter_changes_the_rule_and_the_effort_changes_the_work(scene, calls):
    work = {}
    for options in (("wiberg", "full"), ("project-out", "full"), ("wiberg", "quick")):
        update, _ = settled(scene, fitter=options[0], effort=options[1])
        calls.clear()
        for noise in np.random.default_rng(0).normal(0, 4, (30, *scene.shape)):
            update((scene + noise).clip(0, 255).astype(np.uint8))
        work[options] = calls[Eyelids]
    assert work["wiberg", "full"] == pytest.approx(work["project-out", "full"], abs=1)
    assert work["wiberg", "full"] > 1.5 * work["wiberg", "quick"] > 0


@pytest.mark.parametrize("schedule", ["photo", "video"])
def test_a_photo_gets_the_eyelid_stage_and_a_history(scene, calls, schedule):
    truth = aamtrack.fit(scene)[0].landmarks
    calls.clear()
    fit = aamtrack.Fitter(aamtrack.load_model(), schedule=schedule).fit(scene, truth + 8, truth=truth, history=True)
    assert calls[Eyelids] == 1 and fit.success and fit.final_error < 0.02
    np.testing.assert_allclose(fit.history[-1].shape, fit.shape)


def test_the_mirror_images_answer_is_what_a_mirrored_crop_gives(scene):
    model, shape = aamtrack.load_model(), aamtrack.fit(scene)[0].landmarks
    descent, mirrored = NetworkDescent(model.shape, model.cascade.tracking), model.scheme.mirrored
    view = View(scene, shape, descent.ref_frame)
    averaged = Symmetry(descent, model.scheme).refine(view, Estimate(view.to_reference(shape)), FitState()).shape
    expected = (shape + mirrored(descent.run(scene, mirrored(shape), 1, -1.0))) / 2
    assert distance(view.to_image(averaged), expected) < 0.2 * distance(shape, expected)


def test_a_track_expects_a_roll_to_go_on(scene):
    tracker, angles = aamtrack.Tracker(max_faces=1), []
    for number in range(8):
        turn = cv2.getRotationMatrix2D((240, 180), -3 * number, 1)
        tracker.update(cv2.warpAffine(scene, turn, scene.shape[::-1], borderMode=1), number / 30)
        [track] = tracker.manager.tracks
        angles.append(
            np.angle(similarity(track.observation.shape, track.expected(tracker.clock + 1 / 30))[0], deg=True)
        )
    assert angles[0] == pytest.approx(0, abs=1e-6) and 1 < np.mean(angles[1:]) < 3, angles


def test_one_face_is_the_largest_and_may_be_small(astronaut):
    small = paste(backdrop(), astronaut, 0, 380, 180, 55)
    for image, x in (small, 380), (paste(small.copy(), astronaut, 0, 150, 180, 130), 150):
        [face] = aamtrack.Tracker(max_faces=1).update(image, 0)
        assert face.landmarks[:, 0].mean() == pytest.approx(x, abs=15)


def test_a_models_own_detector_starts_and_resumes_its_tracks(scene):
    start = aamtrack.fit(scene)[0].landmarks

    class Fixed:
        def starts(self, image, pixel_aspect, min_size):
            return [start, start - np.array([150, 0])]

    model = aamtrack.load_model()
    model = replace(model, scheme=replace(model.scheme, unit=()), turned=None, head=None, detector=Fixed())
    assert len(aamtrack.fit(scene, model=model)) == 1
    found = ids(as_camera([scene] * 3 + [shifted(scene, -150)] * 15, model=model))
    assert found[0] == found[-1] == [0]


def test_a_huge_timestamp_does_not_stop_the_clock(scene):
    with aamtrack.Tracker() as tracker:
        assert ids(tracker.update(scene, time) for time in (0, 1e16, 0.1, 0.2, -1e16, 0.3, 0.4)) == [[0]] * 7
        for bad in (np.nan, 10**400, "1"):
            with pytest.raises(aamtrack.AamtrackError, match="timestamp"):
                tracker.update(scene, bad)


def test_rgb_frames_give_what_bgr_frames_do(scene):
    bgr = np.dstack([255 - scene, scene, scene])
    expected, given, wrong = (
        as_camera([image], **options)[0][0].landmarks
        for image, options in ((bgr, {}), (bgr[..., ::-1], {"rgb": True}), (bgr[..., ::-1], {}))
    )
    assert np.array_equal(given, expected) and not np.array_equal(wrong, expected)


def test_a_frame_above_8k_is_refused():
    with pytest.raises(aamtrack.AamtrackError, match="16000x9000 is too large"):
        aamtrack.Tracker().update(np.zeros((9000, 16000), np.uint8))
