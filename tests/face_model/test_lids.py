import json
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import aamtrack
from aamtrack import AamtrackError
from aamtrack.geometry.face68 import LEFT_EYE, RIGHT_EYE
from aamtrack.kernels.convolution import ONE
from aamtrack.kernels.eyes import eye_windows, move_lids
from aamtrack.kernels.measures import opening
from aamtrack.model.storage import save_model
from aamtrack.networks.layers import Layer
from aamtrack.networks.patch import PatchNetwork
from aamtrack.sources.video import VideoFile
from aamtrack.stages.lids import RINGS, with_lids
from aamtrack.stages.view import View

LIDS = [37, 38, 40, 41, 43, 44, 46, 47]


def with_network(lids):
    model = aamtrack.load_model()
    return replace(model, cascade=replace(model.cascade, lids=lids), turned=None, eyes=None, expressions=None)


def openings(images, model=None):
    tracker = aamtrack.Tracker(model, max_faces=1)
    shapes = [tracker.update(image, number / 30)[0].landmarks for number, image in enumerate(images)]
    return np.array([[opening(shape[eye], 1.0) for eye in (RIGHT_EYE, LEFT_EYE)] for shape in shapes])


@given(st.integers(0, 2**32).map(np.random.default_rng))
def test_moving_the_lids_gives_the_wanted_gaps_and_never_crosses_them(rng):
    start, wanted = rng.normal(size=(68, 2)), rng.normal(size=(2, 2, 2)).astype(np.float32)
    shape = move_lids(start, RINGS, wanted.ravel(), 1.0)
    gaps = (shape[RINGS[:, [5, 4]]] - shape[RINGS[:, 1:3]]) * [[[1, 1]], [[-1, 1]]]
    np.testing.assert_allclose(gaps, np.maximum(wanted, [-np.inf, 0]), atol=1e-6)
    assert np.array_equal(np.delete(shape, LIDS, axis=0), np.delete(start, LIDS, axis=0))


def test_a_blink_shuts_both_eyes_at_once_and_a_wink_one(data):
    frames = {picture.number: picture.grey.copy() for picture in VideoFile(data / "train_clips" / "grid_brbk7n.mpg")}
    image, blink = frames[20], frames[23]
    middle = int(aamtrack.fit(image)[0].landmarks[27, 0])
    wink = np.hstack([blink[:, :middle], image[:, middle:]])
    found = openings([image] * 10 + [blink, image, wink])
    blinking, reopened, winking = found[10:] / found[9]
    assert (blinking < 0.3).all() and (reopened > 0.9).all()
    assert winking[0] < 0.4 and winking[1] > 0.9


def save_as_format(version, lids, path):
    save_model(with_network(lids), path)
    with np.load(path) as file:
        arrays = dict(file)
    settings = json.loads(arrays["settings"].tobytes()) | {"version": version}
    if version == 1:
        del settings["model"]["fields"]["cascade"]["fields"]["lids"]
    np.savez(path, **arrays | {"settings": np.frombuffer(json.dumps(settings).encode(), np.uint8)})


def test_a_model_of_format_1_has_no_lid_network_and_still_tracks(portrait, tmp_path):
    save_as_format(1, None, tmp_path / "old.npz")
    assert openings([portrait[0]] * 3, tmp_path / "old.npz") == pytest.approx(
        opening(portrait[1][LEFT_EYE], 1.0), abs=0.06
    )


def test_the_lid_network_of_format_2_gives_the_gaps_that_it_did(portrait, tmp_path):
    rng, ref_frame = np.random.default_rng(0), aamtrack.load_model().levels[1].ref_frame
    sizes = (49, 64, 16), (1, 784, 96), (1, 96, 64), (1, 64, 4)
    local, *dense = (Layer.of(rng.normal(0, 2 * n**-0.5, (g, n, m)), rng.random(g * m)) for g, n, m in sizes)
    old = PatchNetwork(
        ref_frame, np.zeros((64, 2)), 0, local, (*dense[:2], replace(dense[2], biases=np.full(16, 15.0, "f4")))
    )
    save_as_format(2, old, tmp_path / "old.npz")
    save_model(aamtrack.load_model(tmp_path / "old.npz"), tmp_path / "new.npz")

    view = View(*portrait, ref_frame)
    shape, gaps = view.to_reference(portrait[1]), []
    for window in eye_windows(view.grey, shape, RINGS, 32)[0][..., 0] / ONE:
        patches = np.lib.stride_tricks.sliding_window_view(window, (8, 8))[::4, ::4].reshape(49, 64)
        gaps += list(old((patches - patches.mean(axis=1, keepdims=True)).astype(np.float32), np.zeros(0))[:4])
    expected = move_lids(shape, RINGS, np.array(gaps), 0.9)
    for name in ("old.npz", "new.npz"):
        found = with_lids(aamtrack.load_model(tmp_path / name).cascade.lids, view.grey, shape)
        np.testing.assert_allclose(found, expected, atol=0.1)


def test_a_lid_network_whose_parts_do_not_fit_is_refused(tmp_path):
    cascade = aamtrack.load_model().cascade
    lids, (first, *others) = cascade.lids, cascade.lids.convolutions
    changes = [{"window": 48}, {"context": lids.context[1:]}, {"dense": ()}, {"convolutions": tuple(others)}]
    changes.append({"convolutions": (replace(first, stride=0), *others)})
    files = [(2, cascade.confidence), (3, cascade.confidence), *((3, replace(lids, **change)) for change in changes)]
    for number, file in enumerate(files):
        save_as_format(*file, tmp_path / f"{number}.npz")
        with pytest.raises(AamtrackError, match="damaged"):
            aamtrack.load_model(tmp_path / f"{number}.npz")
