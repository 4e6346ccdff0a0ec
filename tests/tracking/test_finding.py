import time
from dataclasses import replace

import numpy as np
import pytest
from composites import RATE, as_camera, as_file, backdrop, id_at, ids, paste

import aamtrack
from aamtrack.detection.changes import Changes
from aamtrack.geometry.shape import as_complex
from aamtrack.sources.photos import ArrayPicture
from aamtrack.tracking.offline import track_pictures
from aamtrack.tracking.scanning import ScanSchedule


def with_newcomer(head, face, arrival, count):
    first = paste(backdrop(), head, 0, 110, 180)
    return [first] * arrival + [paste(first, head, 0, 350, 180, face)] * (count - arrival)


@pytest.mark.parametrize(("face", "seconds"), [(80, 0.5), (50, 2)])
@pytest.mark.parametrize("arrival", [1, 14])
def test_a_newcomer_is_picked_up_in_time(astronaut, face, seconds, arrival):
    frames = as_camera(with_newcomer(astronaut, face, arrival, arrival + int(seconds * RATE)))
    assert id_at(frames[-1], 350, 180) == 1


@pytest.mark.parametrize("arrival", [1, 37, 61, 97])
def test_in_a_file_a_track_reaches_back_to_its_first_frame(astronaut, arrival):
    assert ids(as_file(with_newcomer(astronaut, 50, arrival, 100))) == [[0]] * arrival + [[0, 1]] * (100 - arrival)


def test_slow_motion_is_scanned_often_enough_to_reach_back(astronaut):
    scenes = with_newcomer(astronaut, 60, 30, 600)
    pictures = (ArrayPicture(index + 1, index / 1000, scene) for index, scene in enumerate(scenes))
    assert ids(frame.faces for frame in track_pictures(pictures, aamtrack.Tracker())) == [[0]] * 30 + [[0, 1]] * 570


def test_a_face_model_without_a_detector_borrows_one(astronaut):
    model = replace(aamtrack.load_model(), detector=None)
    assert ids(as_camera([paste(backdrop(), astronaut, 0, 240, 180)], model=model)) == [[0]]


def test_min_face_sets_the_size(astronaut):
    scenes = [paste(backdrop(), astronaut, 0, 240, 180, 30)] * 3
    assert ids(as_file(scenes)) == [[]] * 3
    assert ids(as_file(scenes, min_face=28)) == [[0]] * 3


def test_the_same_frames_give_the_same_results(astronaut):
    scenes = with_newcomer(astronaut, 60, 20, 80)
    first, second = ([face.landmarks for faces in as_file(scenes) for face in faces] for _ in range(2))
    assert np.array_equal(first, second)


def test_frames_are_held_for_a_bounded_time_and_survive_an_error():
    read = []

    def pictures():
        for index in range(400):
            read.append(index)
            yield ArrayPicture(index + 1, index / RATE, np.zeros((48, 64), np.uint8))
        raise aamtrack.AamtrackError("damage")

    delays = []
    with pytest.raises(aamtrack.AamtrackError, match="damage"):
        for frame in track_pictures(pictures(), aamtrack.Tracker()):
            delays.append(len(read) - frame.number)
    assert len(delays) == 400
    assert max(delays) <= 240


def test_background_scans_find_faces_too(astronaut):
    scene, tracker = paste(backdrop(), astronaut, 0, 240, 180), aamtrack.Tracker(background_scans=True)
    assert tracker.update(scene) == []
    deadline = time.monotonic() + 60
    while not (faces := tracker.update(scene)) and time.monotonic() < deadline:
        time.sleep(0.01)
    assert id_at(faces, 240, 180) == 0


@pytest.mark.parametrize("quarters", [1, 2, 3])
def test_a_video_on_its_side_gives_the_same_face_turned(astronaut, quarters):
    scene = paste(backdrop(), astronaut, 0, 240, 180)[:, 60:420]
    (upright,), (turned,) = (as_camera([np.rot90(scene, k).copy()])[0] for k in (0, quarters))
    middle = 179.5 * (1 + 1j)
    expected = (as_complex(upright.landmarks) - middle) * (-1j) ** quarters + middle
    assert abs(as_complex(turned.landmarks) - expected).mean() < 2


@pytest.mark.parametrize("arrival", [16, 23, 29, 36])
def test_half_a_second_in_view_is_enough_in_a_file(astronaut, arrival):
    scenes = with_newcomer(astronaut, 70, arrival, arrival + RATE // 2)
    frames = as_file(scenes + scenes[:1] * 15)
    assert [len(faces) for faces in frames] == [1] * arrival + [2] * (RATE // 2) + [1] * 15


@pytest.mark.parametrize("rate", [3, 5, 10, 24, 30, 240])
def test_scans_are_under_half_a_second_apart(rate):
    schedule = ScanSchedule(aamtrack.load_model(), 50, 1.0)
    times = [index / rate for index in range(1, 6 * rate) if schedule.take(index / rate, [], [])]
    assert 0.25 < np.diff(times).min() <= np.diff(times).max() < 0.5


def test_only_what_has_changed_is_scanned_again(astronaut):
    changes, alone = Changes(50, 1.0), paste(backdrop(), astronaut, 0, 110, 180)
    known = [aamtrack.fit(alone)[0].landmarks]
    assert changes.take(alone, known, everywhere=False) == (0, 0, 480, 360)
    assert changes.take(paste(backdrop(), astronaut, 0, 114, 177), known, everywhere=False) is None
    joined = paste(alone, astronaut, 0, 350, 180, 50)
    left, top, right, bottom = changes.take(joined, known, everywhere=False)
    assert 240 < left < 325 and 60 < top < 155 and 375 < right < 460 and 205 < bottom < 300
    assert changes.take(joined, known, everywhere=False) is None
