import threading
import time
from contextlib import contextmanager

import numpy as np
import pandas as pd
import pytest
from synthetic_faces import frame_of, posed_face

from aamtrack import AamtrackError, load_model
from aamtrack.bundle import DEMO_VIDEOS
from aamtrack.live import recording, screen
from aamtrack.live.loop import LiveLoop
from aamtrack.live.screen import pygame
from aamtrack.live.session import Session
from aamtrack.live.window import View, Window
from aamtrack.outputs.avatar import Avatar
from aamtrack.outputs.overlay import Overlay
from aamtrack.outputs.video_writer import VideoWriter
from aamtrack.sources.camera import Camera
from aamtrack.sources.video import VideoFile

CLIP = DEMO_VIDEOS / "astronaut.mp4"


class SleepyTracker:
    """Always finds the same face, after a sleep that depends on the effort."""

    fitter, effort, redetections = "wiberg", 2, 0

    def __init__(self, sleeps=(0, 0, 0)):
        self.model, self.sleeps = load_model(), sleeps

    def update(self, *_):
        time.sleep(self.sleeps[self.effort])
        return [posed_face(degrees=(0, 20, 0))]

    def redetect(self):
        self.redetections += 1


@contextmanager
def looping(tracker, **options):
    with Camera(CLIP) as camera:
        yield LiveLoop(camera, tracker, **options)


def test_a_slow_tracker_is_trimmed_and_every_frame_is_accounted_for(tmp_path):
    tracker, efforts = SleepyTracker([0, 0.08, 0.12]), []
    with looping(tracker, duration=1.5) as loop, recording.csv_recorder(tmp_path / "t.csv", load_model()) as record:
        for frame in loop:
            record(frame)
            efforts.append(tracker.effort)
    assert loop.budget.seconds == pytest.approx(1 / 60)
    assert efforts[:5] == [2, 2, 1, 1, 0]
    rows, counts = pd.read_csv(tmp_path / "t.csv"), loop.statistics
    assert rows.frame.tolist() == list(range(1, len(rows) + 1))
    np.testing.assert_allclose(rows.timestamp, (rows.frame - 1) / 30, atol=1e-3)
    assert rows.success.sum() == counts.frames and rows.x_0.isna().sum() == counts.dropped >= 4
    assert f"{counts.dropped} dropped, {sum(effort < 2 for effort in efforts)} trimmed" in counts.summary()


def test_a_stuck_encoder_costs_video_frames_and_never_blocks(tmp_path, monkeypatch, caplog):
    free, write = threading.Event(), VideoWriter.write
    monkeypatch.setattr(VideoWriter, "write", lambda *arguments: free.wait(60) and write(*arguments))
    with Camera(CLIP) as camera, recording.video_recorder(tmp_path / "v.mp4", camera, Overlay()) as record:
        frames = [frame_of([posed_face()], number, number / 30) for number in range(20)]
        for frame in frames:
            record(frame)
        free.set()
    assert len(list(VideoFile(tmp_path / "v.mp4"))) == 16 and "lacks 4 frames" in caplog.text
    assert (frames[0].image == 128).all()  # the window draws from the same pixels


def test_a_failing_output_ends_the_session_with_its_error():
    def full(_):
        raise AamtrackError("the disk is full")

    with looping(SleepyTracker()) as loop, pytest.raises(AamtrackError, match="full"), Session(loop, [full]) as session:
        session.finish()
    assert loop.statistics.frames == 1


def test_the_mirrored_view_flips_the_drawing_and_leaves_the_results_alone():
    frame = frame_of([posed_face(position=(120, -40, 500), degrees=(0, 20, 10))])
    frame.image[:, :320] = 30
    pixels, landmarks = frame.image.copy(), frame.faces[0].landmarks.copy()
    plain, mirrored = (View("face", False, mirror=mirror).render(frame, 960, 720) for mirror in (False, True))
    assert np.abs(plain.astype(int) - mirrored[:, ::-1]).max() <= 2
    x, y = np.rint(landmarks[8] * 1.5).astype(int)
    assert View("none", mirror=True).render(frame, 960, 720)[y, 959 - x, 1] > 190
    assert (frame.image == pixels).all() and (frame.faces[0].landmarks == landmarks).all()


@pytest.mark.parametrize("appearance", ["inset", "face"])
def test_a_hidden_camera_shows_nothing_of_the_picture(appearance):
    images = np.random.default_rng(0).integers(0, 256, (2, 480, 640, 3), np.uint8)
    view = View(appearance, hide_camera=True)
    first, second = (view.render(frame_of([posed_face()], image=image), 320, 240) for image in images)
    assert (first == second).all() and first.std() > 1


def test_every_key_does_what_the_window_says(unseen_display):
    tracker, view, keys = SleepyTracker(), View(), [ord(key) for key in "vlahnfmr"]

    def press(_):
        if keys or tracker.redetections:
            for key in [keys.pop(0)] if keys else [pygame.K_SPACE, pygame.K_q]:
                pygame.event.post(pygame.Event(pygame.KEYDOWN, key=key))
            if not keys and tracker.redetections:
                sinks.clear()

    avatar = Avatar()
    sinks = [avatar.update, press]
    with looping(tracker) as loop:
        session = Session(loop, sinks)
        window = Window(session, view, recording=False, avatar=avatar)
        with session:
            window.run()
            assert session.running and loop.camera.paused
    assert view == View("face", landmarks=False, axes=True, mirror=True, hide_camera=True)
    avatar.update(frame_of([posed_face(degrees=(0, 20, 0))]))
    assert avatar.rig.turn == pytest.approx([0, 0, 0], abs=1e-6)
    assert (tracker.fitter, tracker.redetections) == (loop.fitters[1], 1)


@pytest.mark.parametrize("size", [(1, 1), (30, 700), (1000, 80)])
def test_the_window_draws_at_any_size(unseen_display, size):
    with looping(SleepyTracker()) as loop:
        window = Window(Session(loop, []), View(), recording=True, avatar=Avatar())
        pygame.display.set_mode(size)
        window._draw(frame_of([posed_face()]))
    assert pygame.surfarray.array3d(screen.surface()).min() > 0  # all of it was painted
