import os
import pickle
import socket
import sys
import threading
import time
from itertools import islice
from types import SimpleNamespace

import av
import cv2
import numpy as np
import pytest
from live_sources import FakeWebcam, ip_camera, serving

import aamtrack
from aamtrack import AamtrackError
from aamtrack.sources import camera as capture
from aamtrack.sources import webcam as webcams
from aamtrack.sources.camera import Camera, is_live
from aamtrack.sources.stream import open_stream

IMAGE = np.full((48, 64, 3), 90, np.uint8)


def counting_clip(path, frames=25):
    """50 frames a second, each 8 levels brighter than the last."""
    with av.open(str(path), "w") as container:
        stream = container.add_stream("libx264", 50, {"g": "5", "bf": "0"}, width=64, height=48)
        for index in range(frames):
            container.mux(stream.encode(av.VideoFrame.from_ndarray(np.full_like(IMAGE, 8 * index), "bgr24")))
        container.mux(stream.encode())
    return path


def sending(content, *, as_file):
    def respond(request, _):
        request.send_response(200)
        if as_file:
            request.send_header("Content-Length", str(len(content)))
        request.end_headers()
        request.wfile.write(content)

    return respond


@pytest.fixture
def clip(tmp_path):
    return counting_clip(tmp_path / "clip.mkv")


@pytest.fixture
def webcam(monkeypatch):
    fake = FakeWebcam(IMAGE)
    monkeypatch.setattr(cv2, "VideoCapture", lambda *_: fake)
    monkeypatch.setattr(webcams, "POWER_UP", 0.1)
    monkeypatch.setattr(capture, "_RETRY", 0.05)
    yield fake
    fake.awake.set()


def every_timestamp(pictures):
    return [stamp for picture in pictures for stamp in (*picture.dropped, picture.timestamp)]


def test_a_file_never_plays_early_and_keeps_its_own_numbers_and_times(clip):
    pictures = []
    with Camera(clip) as camera:
        time.sleep(0.1)  # getting ready costs no frames
        start = time.perf_counter()
        for picture in camera:
            assert time.perf_counter() - start >= picture.timestamp
            assert round(picture.bgr.mean() / 8) + 1 == picture.number
            pictures.append(picture)
    assert camera.rate == 50
    assert every_timestamp(pictures) == pytest.approx(np.arange(25) / 50)


def test_a_slow_reader_gets_the_newest_frame_and_the_times_of_those_it_missed(clip):
    with Camera(clip) as camera:
        pictures = iter(camera)
        first = next(pictures)
        camera._thread.join(30)  # as slow as can be: the clip has played out
        (last,) = pictures
    assert last.number == 25 and len(last.dropped) == 24 - first.number


def test_a_paused_file_waits_without_counting_as_stalled(clip):
    with Camera(clip, timeout=1) as camera:
        pictures = iter(camera)
        first = next(pictures)
        camera.paused = True
        threading.Timer(1.3, setattr, (camera, "paused", False)).start()
        rest = list(pictures)
    assert len(every_timestamp([first, *rest])) == 25
    assert rest[-1].captured - first.captured >= 1.3 + rest[-1].timestamp - first.timestamp - 0.01


def test_closing_from_another_thread_ends_the_reading_and_frees_the_camera(webcam):
    with Camera(0, size=(1280, 720), rate=60) as camera:
        pictures = iter(camera)
        first = next(pictures)
        threading.Timer(0.2, camera.close).start()
        stamps = every_timestamp([first, *pictures])
    assert stamps[0] == 0 and (np.diff(stamps) > 0).all()
    assert webcam.released.wait(10)
    assert (camera.rate, webcam.settings[cv2.CAP_PROP_FRAME_HEIGHT]) == (60, 720)


def test_a_paused_cameras_frames_are_not_counted_but_its_time_goes_on(webcam):
    with Camera("0") as camera:
        pictures = iter(camera)
        before = next(pictures)
        camera.paused = True
        time.sleep(0.3)
        camera.paused = False
        after = list(islice(pictures, 2))
    assert camera.rate == 30  # it claims none
    assert np.diff(every_timestamp([before, *after])).max() > 0.25


@pytest.mark.skipif(sys.platform != "linux", reason="other systems do not tell the causes apart")
@pytest.mark.parametrize(
    ("exists", "allowed", "message"),
    [(False, False, "no such camera"), (True, False, "no permission"), (True, True, "busy")],
)
def test_a_camera_that_does_not_open_says_why(webcam, monkeypatch, exists, allowed, message):
    webcam.opens = False
    monkeypatch.setattr(os.path, "exists", lambda _: exists)
    monkeypatch.setattr(os, "access", lambda *_: allowed)
    with pytest.raises(AamtrackError, match=f"^camera 2: .*{message}"), Camera(2):
        pass


def test_a_camera_that_opens_but_gives_nothing_is_called_busy(webcam):
    webcam.works = False
    with pytest.raises(AamtrackError, match="busy"), Camera(0, timeout=0.1):
        pass
    assert webcam.released.wait(10)


def test_an_unplugged_camera(webcam):
    with (
        Camera(0, timeout=0.1, reconnect=0.3) as camera,
        pytest.raises(AamtrackError, match=r"camera 0: .*unplugged; it did not come back within 0\.3 s"),
    ):
        for _ in camera:
            webcam.works = False


def test_a_camera_that_comes_back_in_another_mode_goes_on_with_every_frame_counted(webcam):
    pictures, returned = [], False
    with Camera(0, timeout=0.2) as camera:
        for picture in camera.pictures(blanks=True):
            pictures.append(picture)
            returned |= picture.is_blank and picture.timestamp > 0.5
            webcam.works, webcam.image = returned, cv2.resize(IMAGE, (128, 96))
            if returned and not picture.is_blank:
                break
    stamps = every_timestamp(pictures)
    assert len(stamps) == pictures[-1].number and (np.diff(stamps) > 0).all()
    assert stamps[-1] == pytest.approx(pictures[-1].captured - pictures[0].captured, abs=0.1)
    assert len(stamps) >= 30 * stamps[-1] - 2 and np.array_equal(pictures[-1].bgr, IMAGE)
    assert pickle.loads(pickle.dumps(pictures[-1])).grey.shape == IMAGE.shape[:2]


def test_a_camera_whose_first_reads_fail_slowly_is_waited_for(webcam, monkeypatch):
    read, failures = webcam.read, [1.1]
    monkeypatch.setattr(webcam, "read", lambda: (time.sleep(failures.pop()), None) if failures else read())
    with Camera(0) as camera:
        assert np.array_equal(camera.first.bgr, IMAGE)


def test_macos_is_asked_on_the_main_thread_until_it_allows(webcam, monkeypatch, caplog):
    threads = []

    def open_camera(*_):
        threads.append(threading.current_thread())
        webcam.opens = len(threads) > 2
        return webcam

    monkeypatch.setattr(webcams, "sys", SimpleNamespace(platform="darwin"))
    monkeypatch.setattr(webcams, "_RETRY_SECONDS", 0)
    monkeypatch.setattr(cv2, "VideoCapture", open_camera)
    with Camera(0):
        assert threads[:3] == [threading.main_thread()] * 3 and len(caplog.messages) == 1


def test_mjpg_is_asked_for_before_and_after_the_mode(webcam, monkeypatch):
    order = []
    monkeypatch.setattr(webcam, "set", lambda name, _: order.append(name))
    with Camera(0, size=(1280, 720), rate=60):
        assert order[0] == order[-1] == cv2.CAP_PROP_FOURCC and order[-2] == cv2.CAP_PROP_FPS


def test_a_driver_that_hangs_does_not_hang_the_reader(webcam, monkeypatch):
    monkeypatch.setattr(capture, "_DRIVER_SLACK", 0.2)
    with Camera(0, timeout=0.3, reconnect=0.1) as camera, pytest.raises(AamtrackError, match="stalled"):
        for _ in camera:
            webcam.awake.clear()


def test_track_takes_a_camera(webcam):
    frames = aamtrack.track(0)
    assert (next(frames).image == IMAGE).all()
    frames.close()
    assert webcam.released.wait(10)


def test_an_ip_camera_is_timed_by_arrival_and_a_stall_is_reported():
    hang, pictures = threading.Event(), []
    with (
        serving(ip_camera(IMAGE, hang, rate=10)) as url,
        Camera(url, timeout=2, reconnect=0) as camera,
        pytest.raises(AamtrackError, match="stalled: no picture came for 2 s"),
    ):
        for picture in camera:
            pictures.append(picture)
            if picture.timestamp > 0.5:
                hang.set()
    assert not camera.is_recording and pictures[0].bgr.shape == IMAGE.shape
    assert pictures[-1].timestamp == pytest.approx(pictures[-1].captured - pictures[0].captured, abs=0.25)


def test_a_file_at_a_url_is_paced_and_track_gets_all_of_it(clip):
    with serving(sending(clip.read_bytes(), as_file=True)) as url:
        with Camera(url) as camera:
            start = time.perf_counter()
            assert every_timestamp(camera) == pytest.approx(np.arange(25) / 50)
            assert time.perf_counter() - start >= 0.48
        assert [frame.number for frame in aamtrack.track(url)] == list(range(1, 26))


def test_time_keeps_rising_when_a_streams_clock_restarts_and_a_hang_up_is_reported(tmp_path):
    with serving(sending(counting_clip(tmp_path / "clip.ts").read_bytes() * 2, as_file=False)) as url:
        stamps = []
        with pytest.raises(AamtrackError, match="the stream broke off"):
            for picture in open_stream(url, 10, 0, True).pictures:
                stamps.append(picture.timestamp)
    steps = np.diff(stamps)
    assert len(steps) > 45 and (steps > 0).all() and np.median(steps) == pytest.approx(0.02)


@pytest.mark.parametrize(
    ("respond", "message"),
    [
        (lambda request, _: request.send_error(404), "cannot open the stream: .*404"),
        (lambda _, stopping: stopping.wait(), "no picture came within 1 s"),
        (sending(b"<html>Sign in</html>", as_file=True), "cannot open the stream"),
    ],
)
def test_a_bad_stream_is_named_without_its_password(respond, message):
    with serving(respond) as url, pytest.raises(AamtrackError, match=f"^{url.removesuffix('/stream')}: {message}"):
        Camera(url.replace("//", "//me:secret@") + "?key=secret", timeout=1).__enter__()


def test_a_refused_connection():
    with socket.socket() as deaf, pytest.raises(AamtrackError, match="refused"):
        deaf.bind(("127.0.0.1", 0))
        Camera(f"http://127.0.0.1:{deaf.getsockname()[1]}").__enter__()


def test_what_counts_as_live():
    assert all(map(is_live, [0, "12", "/dev/video2", "rtsp://studio/main"]))
    assert not any(map(is_live, ["0.mp4", "./0", "C://clips/a.mp4", "12:30.mp4"]))
