import numpy as np
import pytest

import aamtrack
from aamtrack.tracking import gallery as module
from aamtrack.tracking.descriptors import POSES, Means, Sample
from aamtrack.tracking.gallery import Gallery, Tracklet

PLACE = np.array([[0.0, 0.0], [100.0, 0.0], [50.0, 100.0]])
AXES = np.eye(64, dtype=np.float32)


@pytest.fixture
def gallery():
    return Gallery(aamtrack.load_model())


def like(similarity):
    """A descriptor with this cosine to the first axis."""
    return similarity * AXES[0] + (1 - similarity**2) ** 0.5 * AXES[1]


def tracklet(vector, start, end=None, shift=0, follows=None):
    made = Tracklet(PLACE + shift, start, follows)
    made.end = start if end is None else end
    made.means.add(Sample(vector, np.zeros(3), 1.0))
    made.evidence = 1.0
    return made


def test_a_person_is_known_again_and_a_stranger_is_not(gallery):
    vectors = [AXES[0], AXES[2], like(0.9), like(0.5), AXES[2]]
    assert [gallery.settle(tracklet(vector, 100 * i)).id for i, vector in enumerate(vectors)] == [0, 1, 0, 2, 1]


def test_twins_in_one_frame_get_two_ids_in_whatever_order_they_are_settled(gallery):
    first = gallery.settle(tracklet(AXES[0], 5, 9))
    assert gallery.settle(tracklet(AXES[0], 0, 5, shift=300)) is not first
    assert gallery.settle(tracklet(AXES[0], 7, 8, shift=300)) is not first


@pytest.mark.parametrize(("gap", "shift", "id"), [(0.1, 0, 0), (0.1, 300, 1), (30, 0, 1)])
def test_place_and_time_decide_a_close_case(gallery, gap, shift, id):
    gallery.settle(tracklet(AXES[0], 0))
    assert gallery.settle(tracklet(like(module._MATCH - module._NEARBY / 2), gap, shift=shift)).id == id


def test_thousands_of_people_take_bounded_room_and_no_id_is_used_twice(gallery, monkeypatch):
    monkeypatch.setattr(module, "CAPACITY", 100)
    vectors = np.random.default_rng(0).normal(size=(1000, 64)).astype(np.float32)
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    people = []
    for time, vector in enumerate(vectors):
        people.append(gallery.settle(tracklet(vector, 10 * time)))
        gallery.memory(people[-1], 10 * time)
    assert [person.id for person in people] == list(range(1000))
    assert len(gallery) == 100
    assert sum(person.memory is not None for person in people) == 64
    assert [gallery.settle(tracklet(vectors[i], 20_000 + i)).id for i in (950, 3)] == [950, 1000]


def test_one_frame_in_a_new_pose_does_not_make_a_stranger_familiar():
    means, stranger = Means(), Sample(AXES[1], np.array([0.3, 0, 0]), 1.0)
    for _ in range(5):
        means.add(Sample(AXES[0], np.zeros(3), 1.0))
    means.add(stranger)
    assert means.similarity(stranger) < 0.5
    for turn in range(20):
        means.add(Sample(AXES[0], np.array([turn, 0, 0]), 1.0))
    assert len(means.samples) == POSES
