from itertools import combinations, permutations

import numpy as np
import pytest
from composites import as_camera, as_file, backdrop, id_at, ids, paste

import aamtrack
from aamtrack.tracking.track import overlap

both_ways = pytest.mark.parametrize("run", [as_file, as_camera])


@both_ways
@pytest.mark.parametrize("cover", [np.s_[90:270, 160:320], np.s_[:]], ids=["face", "lens"])
@pytest.mark.parametrize("fitter", ["wiberg", "project-out"])
def test_an_id_outlasts_a_second_of_occlusion(run, astronaut, cover, fitter):
    scenes = [paste(backdrop(), astronaut, i, 230 + i / 3, 180) for i in range(70)]
    for scene in scenes[20:50]:
        scene[cover] = 20
    found = ids(run(scenes, fitter=fitter))
    assert found[:20] == [[0]] * 20
    assert found[20:50] == [[]] * 30
    assert found[50:] == [[0]] * 20


@both_ways
def test_a_cut_ends_its_tracks(run, astronaut):
    assert ids(run([paste(backdrop(i // 20), astronaut, i, 240, 180) for i in range(40)])) == [[0]] * 20 + [[1]] * 20


@both_ways
def test_a_change_of_light_and_a_fast_pan_are_no_cuts(run, astronaut):
    scenes = [np.roll(paste(backdrop(), astronaut, i, 100, 180), int(0.5 * i * i), axis=1) for i in range(24)]
    assert ids(run([scene // (1 + (i > 8)) for i, scene in enumerate(scenes)])) == [[0]] * 24


@both_ways
def test_another_person_in_the_same_place_gets_a_new_id(run, people):
    for first, second in permutations(people, 2):
        found = ids(run([paste(backdrop(), first if i < 20 else second, i, 240, 180) for i in range(40)]))
        assert found[:20] == [[0]] * 20
        assert [0] not in found[20:]
        assert found[20 if run is as_file else 36 :] == [[1]] * (20 if run is as_file else 4)


@both_ways
@pytest.mark.parametrize("speed", [3, 5])
def test_ids_stay_with_people_who_cross(run, people, speed):
    for behind, before in combinations(people, 2):
        places = [(90 + speed * i, 390 - speed * i) for i in range(300 // speed)]
        scenes = [paste(paste(backdrop(), behind, i, a, 180), before, i, b, 185) for i, (a, b) in enumerate(places)]
        frames = run(scenes)
        back, front = id_at(frames[0], 90, 180), id_at(frames[0], 390, 185)
        assert {id for found in ids(frames) for id in found} == {back, front} == {0, 1}
        assert all(id_at(faces, b, 185) == front for faces, (_, b) in zip(frames, places, strict=True))
        assert id_at(frames[-1], places[-1][0], 180) == back
        assert not any(overlap(a.landmarks, b.landmarks) for faces in frames for a, b in combinations(faces, 2))


def test_a_face_that_returns_looking_different_is_followed_not_refound(astronaut):
    scene, tracker = paste(backdrop(), astronaut, 0, 240, 180), aamtrack.Tracker()
    tracker.update(scene, 0)
    track = tracker.manager.tracks[0]
    track.resume(track.observation._replace(residual=-track.observation.residual), track.seen)
    assert ids(tracker.update(scene, i / 30) for i in range(1, 9)) == [[0]] * 8
    assert track.state.template is not None


def test_a_newcomer_does_not_wait_for_a_lost_id_to_expire(people):
    scenes = [paste(backdrop(), people[i >= 60], i, 240, 180) for i in range(90)]
    scenes[15:60] = [backdrop()] * 45
    assert ids(as_camera(scenes))[-1] == [1]


def test_the_only_place_goes_back_to_its_first_holder(people):
    scenes = [paste(paste(backdrop(), people[0], i, 130, 180, 120), people[1], i, 370, 180, 70) for i in range(60)]
    for scene in scenes[15:40]:
        scene[70:290, 40:220] = 90
    found = ids(as_camera(scenes, max_faces=1))
    assert found[:15] == [[0]] * 15
    assert found[45:] == [[0]] * 15
    assert max(map(len, found)) == 1
