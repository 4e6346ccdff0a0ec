import gzip

import numpy as np
import pytest

import aamtrack
from aamtrack.datasets import read_shape
from aamtrack.geometry.shape import size
from aamtrack.kernels.geometry import distance


@pytest.mark.parametrize(
    ("name", "with_face", "without"),
    [
        ("no_face.mp4", [], [(1, 95)]),
        ("cut_face_to_none.mov", [(1, 72)], [(73, 169)]),
        ("cut_none_to_face.mov", [(97, 168)], [(1, 96)]),
        ("dark_face_occluded_10fps.mov", [(1, 15), (53, 72)], [(19, 50)]),
    ],
)
def test_success_only_where_there_is_a_face(data, name, with_face, without):
    seen = [bool(frame.faces) for frame in aamtrack.track(data / "scenes" / name)]
    assert all(seen[first - 1 : last].count(False) <= 2 for first, last in with_face)
    assert not any(any(seen[first - 1 : last]) for first, last in without)


def test_three_people_have_three_ids(data):
    frames = aamtrack.track(data / "clips" / "multi_three_faces.avi")
    assert {face.id for frame in frames for face in frame.faces} == {0, 1, 2}


def test_a_long_track_keeps_its_id_and_does_not_drift(data):
    path = data / "scenes" / "fgnet_talking_face.mp4"
    whole = {frame.number: frame.faces for frame in aamtrack.track(path)}
    assert all([face.id for face in faces] == [0] for faces in whole.values())
    fresh = [(frame.faces[0].landmarks, whole[frame.number][0].landmarks) for frame in aamtrack.track(path, start=195)]
    assert np.mean([distance(a, b) / size(a) for a, b in fresh]) < 0.003


def test_a_small_face_is_tracked_closely(data):
    with gzip.open(data / "clips" / "carphone.csv.gz", "rt") as file:
        references = np.loadtxt(file, delimiter=",", skiprows=1)[:, -136:].reshape(-1, 2, 68).transpose(0, 2, 1)
    frames = aamtrack.track(data / "clips" / "carphone.mp4")
    assert (
        np.mean([distance(f.faces[0].landmarks, r) / size(r) for f, r in zip(frames, references, strict=True)]) < 0.025
    )


def test_photos_are_fitted_closely(data):
    errors = []
    for labels in sorted((data / "faces" / "common").rglob("*.pts"))[::8]:
        truth, faces = read_shape(labels), aamtrack.fit(labels.with_suffix(".jpg"))
        errors += sorted(distance(face.landmarks, truth) / np.linalg.norm(truth[36] - truth[45]) for face in faces)[:1]
    assert len(errors) >= 67
    assert np.mean(errors) < 0.034
