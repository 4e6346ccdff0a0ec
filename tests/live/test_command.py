import io
import os
import re
import shutil
import signal
import socket
import struct
import subprocess
import sys
import threading
import time
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from doc_examples import run_page
from live_sources import ip_camera, serving

import aamtrack
from aamtrack.bundle import DEMO_VIDEOS
from aamtrack.cli.live import live
from aamtrack.cli.options import until_exit
from aamtrack.sources.video import VideoFile

pytestmark = pytest.mark.slow

CLIP = DEMO_VIDEOS / "astronaut.mp4"
RECORD = ["--csv", "t.csv", "--video", "t.mp4"]


@contextmanager
def running(folder, *arguments, env=None):
    command = [sys.executable, "-c", "from aamtrack.cli import main; main()", "live", *map(str, arguments)]
    with subprocess.Popen(command, cwd=folder, env=env, stdout=-1, stderr=-1, text=True) as process:
        try:
            yield process
        finally:
            process.kill()


def await_a_face(process, csv):
    deadline = time.monotonic() + 120
    while not (csv.exists() and re.search(r"^\d+,0,", csv.read_text(), re.MULTILINE)):
        assert process.poll() is None, process.stderr.read()
        assert time.monotonic() < deadline
        time.sleep(0.05)


def recorded(folder, messages):
    """The rows, checked against the video and the closing summary."""
    rows = pd.read_csv(folder / "t.csv")
    tracked, dropped = map(int, re.search(r"(\d+) frames tracked, (\d+) dropped", messages).groups())
    left_out = sum(map(int, re.findall(r"lacks (\d+) frames", messages)))
    assert rows.frame.tolist() == list(range(1, tracked + dropped + 1))
    assert len(list(VideoFile(folder / "t.mp4"))) == tracked - left_out
    assert "Traceback" not in messages
    return rows


@pytest.fixture(scope="module")
def still():
    """The clip's first frame, and its landmarks."""
    frame = next(aamtrack.track(CLIP))
    return frame.image, frame.faces[0].landmarks


@pytest.fixture
def stream(still):
    hang = threading.Event()
    with serving(ip_camera(still[0], hang, rate=25)) as url:
        yield url, hang


def test_a_file_is_tracked_to_standard_output_and_to_other_programs(tmp_path):
    with socket.socket(type=socket.SOCK_DGRAM) as osc, socket.socket(type=socket.SOCK_DGRAM) as opentrack:
        for receiver in osc, opentrack:
            receiver.bind(("127.0.0.1", 0))
            receiver.settimeout(1)
        sending = ["--osc", osc.getsockname()[1], "--opentrack", opentrack.getsockname()[1]]
        unseen = os.environ | {"SDL_VIDEODRIVER": "dummy"}
        with running(tmp_path, CLIP, "--csv", "-", *sending, env=unseen) as process:
            output, messages = process.communicate(timeout=120)
        assert process.returncode == 0, messages
        rows = pd.read_csv(io.StringIO(output))
        assert rows.frame.tolist() == [picture.number for picture in VideoFile(CLIP)]
        assert osc.recv(9999).startswith(b"/aamtrack/frame\0")
        assert struct.unpack("<6d", opentrack.recv(99))[2] == pytest.approx(
            rows.pose_Tz.dropna().iloc[0] / 10, abs=0.01
        )
    assert not list(tmp_path.iterdir())


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals")
@pytest.mark.parametrize("name", ["SIGINT", "SIGHUP"])
def test_ctrl_c_or_a_closed_terminal_ends_a_run_well(tmp_path, stream, name):
    inherited = signal.signal(getattr(signal, name), signal.default_int_handler)  # `nohup` would have it ignored
    with running(tmp_path, stream[0], "--no-window", *RECORD) as process:
        signal.signal(getattr(signal, name), inherited)
        await_a_face(process, tmp_path / "t.csv")
        process.send_signal(getattr(signal, name))
        messages = process.communicate(timeout=60)[1]
    assert process.returncode == 0
    assert recorded(tmp_path, messages).success.any()


def test_a_stalled_stream_is_an_error_that_keeps_the_recordings(tmp_path, stream):
    url, hang = stream
    with running(tmp_path, url, "--no-window", "--timeout", 2, "--reconnect", 1, *RECORD) as process:
        await_a_face(process, tmp_path / "t.csv")
        hang.set()
        messages = process.communicate(timeout=60)[1]
    assert process.returncode == 1
    cause = "it stalled: no picture came for 2 s; it did not come back within 1 s"
    assert messages.splitlines()[-1] == f"error: {url.removesuffix('/stream')}: {cause}"
    rows = recorded(tmp_path, messages)
    assert rows.success.any() and not rows.success.tail(60).any()


def test_the_real_window_mirrors_without_changing_the_recording(tmp_path, stream, still, desktop):
    with running(tmp_path, stream[0], "--mirror", *RECORD, env=desktop) as process:
        await_a_face(process, tmp_path / "t.csv")
        focus = ["xdotool", "mousemove", "640", "450"]  # with no window manager, keys go where the pointer is
        subprocess.run([*focus, "key", "--delay", "300", "v", "r", "l"], env=desktop, check=True, timeout=60)
        subprocess.run(["xdotool", "key", "q"], env=desktop, check=True, timeout=60)
        messages = process.communicate(timeout=60)[1]
    assert process.returncode == 0
    last = recorded(tmp_path, messages).dropna().iloc[-1]
    assert np.abs(last["x_0":"x_67"].to_numpy() - still[1][:, 0]).mean() < 3


@pytest.mark.skipif(sys.platform != "linux", reason="other systems always have a display")
def test_no_display_is_one_line_and_leaves_an_earlier_recording(tmp_path):
    (tmp_path / "t.csv").write_text("earlier")
    hidden = ("DISPLAY", "WAYLAND_DISPLAY", "XDG_RUNTIME_DIR", "SDL_VIDEODRIVER")
    with running(tmp_path, CLIP, *RECORD, env={k: v for k, v in os.environ.items() if k not in hidden}) as process:
        messages = process.communicate(timeout=60)[1]
    assert process.returncode == 1
    assert messages == "error: there is no display to open a window on; add --no-window to run without one\n"
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("t.csv", "earlier")]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"video": Path("clip.mp4")}, "also an input"),
        ({"video": Path("clip.avi")}, "must end in"),
        ({"source": "missing.mp4"}, "missing.mp4: cannot read it"),
        ({"source": "999"}, "no such camera"),
        ({"size": "720p"}, "WIDTHxHEIGHT"),
        ({"size": "640 X 480"}, "only a camera"),
        ({"budget": 0}, "--budget must be above 0"),
        ({"timeout": float("nan")}, "--timeout must be above 0"),
        ({"osc": "70000"}, "HOST:PORT"),
    ],
)
def test_bad_input_is_refused_before_anything_is_written(tmp_path, monkeypatch, options, message):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(os, "environ", os.environ.copy())
    monkeypatch.setattr(signal, "signal", lambda *_: None)
    shutil.copy(CLIP, "clip.mp4")
    with pytest.raises(aamtrack.AamtrackError, match=message), until_exit:
        live(**{"source": "clip.mp4", "csv": tmp_path / "t.csv", "no_window": True} | options)
    assert os.listdir() == ["clip.mp4"]


def test_the_live_page(tmp_path):
    shutil.copy(CLIP, tmp_path / "talk.mp4")
    with socket.socket(type=socket.SOCK_DGRAM) as receiver:
        receiver.bind(("127.0.0.1", 0))
        receiver.settimeout(1)
        address = f"127.0.0.1:{receiver.getsockname()[1]}"
        run_page("live.md", tmp_path, replace={"localhost:9000": address, "--duration 10": "--duration 1"})
        assert receiver.recv(9999).startswith(b"/aamtrack/frame")
    assert pd.read_csv(tmp_path / "session.csv").timestamp.max() < 1


def test_the_pose_page(tmp_path):
    shutil.copy(CLIP, tmp_path / "talk.mp4")
    assert run_page("pose.md", tmp_path)
