from dataclasses import replace
from itertools import combinations, pairwise, permutations

import cv2
import numpy as np
import pytest
from composites import as_camera, as_file, backdrop, id_at, ids, paste

import aamtrack
from aamtrack.tracking import identity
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
def test_a_new_background_does_not_touch_a_track(run, astronaut):
    assert ids(run([paste(backdrop(i // 5), astronaut, i, 240, 180) for i in range(20)])) == [[0]] * 20


@both_ways
def test_an_id_outlasts_an_absence_and_a_change_of_place_size_and_light(run, astronaut):
    before, after = paste(backdrop(), astronaut, 0, 130, 180), paste(backdrop(1), astronaut, 0, 340, 200, 130) // 2
    found = ids(run([before] * 5 + [backdrop()] * 120 + [after] * 20))
    assert found[:125] == [[0]] * 5 + [[]] * 120
    assert all(each == [0] for each in found[125 if run is as_file else -1 :])


@both_ways
def test_an_id_outlasts_a_lamp_that_lights_every_second_frame(run, astronaut):
    scene = paste(backdrop(), astronaut, 0, 240, 180)
    assert ids(run([scene, scene // 200] * 10)) == [[0], []] * 10


@both_ways
def test_two_faces_that_are_alike_never_share_an_id(run, astronaut):
    twins = paste(paste(backdrop(), astronaut, 0, 110, 180), astronaut, 0, 350, 180)
    found = ids(run([twins] * 5 + [backdrop()] * 45 + [twins] * 20))
    assert found[0] == found[-1] == [0, 1]
    assert all(len(set(each)) == len(each) for each in found)


def test_a_face_model_without_a_descriptor_borrows_the_bundled_one(astronaut):
    scenes = [paste(backdrop(), astronaut, 0, 130, 180), *[backdrop()] * 60, paste(backdrop(), astronaut, 0, 350, 180)]
    assert ids(as_file(scenes, model=replace(aamtrack.load_model(), descriptor=None)))[-1] == [0]


def test_a_calm_face_is_seldom_described(astronaut, monkeypatch):
    calls, describe = [], identity.describe
    monkeypatch.setattr(identity, "describe", lambda *given: calls.append(1) or describe(*given))
    as_camera([paste(backdrop(), astronaut, 0, 240, 180)] * 300)
    assert 3 <= len(calls) <= 10


@pytest.mark.slow
@both_ways
def test_strangers_in_one_studio_are_never_merged_and_each_is_known_again(run, studio):
    """The descriptor was not trained on these people."""
    cast = [*studio, *studio[::-2]]
    frames = run([paste(backdrop(), cast[i // 20], i // 3, 240, 180, 110) for i in range(20 * len(cast))])
    expected = [*range(len(studio)), *range(len(studio))[::-2]]
    assert all(face.id == expected[i // 20] for i, faces in enumerate(frames) for face in faces)
    assert all(frames[:: 1 if run is as_file else -20])


@pytest.mark.slow
def test_a_dissolve_does_not_hand_an_id_on(studio):
    for pair in pairwise(studio):
        shots = ([paste(backdrop(), head, i, 240, 180, 110) for i in range(70)] for head in pair)
        shares = np.clip((np.arange(70) - 25) / 20, 0, 1)
        found = ids(as_file([cv2.addWeighted(a, 1 - s, b, s, 0) for a, b, s in zip(*shots, shares, strict=True)]))
        assert found[:26] == [[0]] * 26
        assert found[45:] == [found[-1]] * 25
        assert found[-1] not in ([], [0])


@both_ways
def test_a_change_of_light_and_a_fast_pan_keep_the_id(run, astronaut):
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
