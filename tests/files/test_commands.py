"""`track`, `fit` and `demo` as users run them, with the default model."""

import io
import os
import resource
import shutil
import signal
import subprocess
import sys
import threading
import time
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import cv2
import numpy as np
import pandas as pd
import pytest
from clips import COMMAND, ONE_FACE, TWO_FACES, frame_times, make_clip, repeated, run

import aamtrack
from aamtrack.outputs.csv_reader import read_tracks
from aamtrack.sources.video import VideoFile

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    folder = tmp_path_factory.mktemp("demo")
    done = run("demo", cwd=folder)
    assert done.returncode == 0, done.stderr
    return [line.split(maxsplit=1)[1] for line in done.stdout.splitlines()]


@pytest.fixture(scope="module")
def portrait():
    return next(iter(VideoFile(ONE_FACE))).bgr


def test_the_demo_tracks_its_clip_and_draws_on_it(demo, portrait):
    tracks, overlay = read_tracks(demo[0]), list(VideoFile(demo[1]))
    assert tracks.frame.tolist() == list(range(1, 121)) and tracks.success.all() and not tracks.face_id.any()
    assert tracks.landmarks[0, 30] == pytest.approx([320, 210], abs=15)  # the tip of the nose
    assert np.degrees(tracks.columns["pose_rz"][30] - tracks.columns["pose_rz"][90]) == pytest.approx(18, abs=3)
    assert [picture.timestamp for picture in overlay] == pytest.approx(tracks.timestamp, abs=1e-5)
    changed = np.abs(overlay[0].bgr - portrait.astype(int)).max(axis=2) > 40
    assert 0.002 < changed.mean() < 0.2


def test_python_and_the_command_give_the_same_tracks(demo, tmp_path):
    assert run("track", ONE_FACE, cwd=tmp_path).returncode == 0
    assert sorted(os.listdir(tmp_path)) == [".aamtrack", "astronaut.csv"]
    with open(demo[0]) as file:
        assert (tmp_path / "astronaut.csv").read_text() == file.read()
    landmarks = [face.landmarks for frame in aamtrack.track(ONE_FACE) for face in frame.faces]
    assert np.abs(landmarks - read_tracks(demo[0]).landmarks).max() < 0.0051


def test_the_last_line_names_standard_input_and_the_crops(tmp_path):
    with open(ONE_FACE, "rb") as video:
        done = run("track", "-", "--end", "0.2", "--csv", "a.csv", "--crops", "faces", cwd=tmp_path, stdin=video)
    line = done.stderr.splitlines()[-1]
    assert line.startswith("standard input: 6 frames") and line.endswith("wrote a.csv, and crops in faces")
    assert {path.name for path in (tmp_path / "faces").glob("*.face_*")} == {"stdin.face_0.jpg", "stdin.face_0.mp4"}


def test_a_range_on_standard_output(tmp_path):
    done = run("track", TWO_FACES, "--csv", "-", "--start", "0:03", "--end", "3.1", cwd=tmp_path)
    table = pd.read_csv(io.StringIO(done.stdout))
    assert table[["frame", "face_id"]].values.tolist() == [[frame, face] for frame in (91, 92, 93) for face in (0, 1)]
    assert table.timestamp[0] == 3 and not os.listdir(tmp_path)


def test_an_image_sequence_to_deeplabcut_with_an_overlay(tmp_path, portrait):
    (tmp_path / "take 1").mkdir()
    for number in range(8, 12):
        cv2.imwrite(str(tmp_path / "take 1" / f"{number}.png"), np.roll(portrait, 3 * number, axis=1))
    done = run("track", "take 1", "--fps", 10, "--format", "deeplabcut", "--overlay", "--no-smooth", cwd=tmp_path)
    assert done.returncode == 0, done.stderr
    table = pd.read_csv(tmp_path / "take 1.csv", header=[0, 1, 2], index_col=0)
    assert np.diff(table["aamtrack", "point_30", "x"]) == pytest.approx([3, 3, 3], abs=1.5)
    assert frame_times(tmp_path / "take 1.overlay.mp4") == pytest.approx([0, 0.1, 0.2, 0.3])


@pytest.mark.parametrize(
    "arguments, message",
    [
        ("track none.mp4 --csv kept.csv", "none.mp4: cannot read it: No such file"),
        ("track text.mp4 --csv kept.csv", "text.mp4: not a video"),
        ("track a.mp4 --csv kept.csv --model text.mp4", "text.mp4"),
        ("track a.mp4 --csv kept.csv --fitter best", "best"),
        ("track a.mp4 --csv kept.csv --video a.mp4", "a.mp4: this output is also an input"),
        ("track a.mp4 --csv kept.csv --video none/b.mp4", "there is no folder none"),
        ("track a.mp4 --csv kept.csv --video b.gif", "must end in .mp4"),
        ("track a.mp4 --csv kept.csv --start 60", "after the last frame"),
        ("track a.mp4 --csv kept.csv --start 2 --end 1", "must come after"),
        ("track a.mp4 --csv kept.csv --start soon", "a time is seconds"),
        ("track a.mp4 --csv kept.csv --init 1,2,3", "neither a landmark file nor a box"),
        ("track a.mp4 text.mp4 --csv kept.csv", "use --out-dir"),
        ("track --csv a.mp4 text.mp4", "--csv needs a name for the table"),
        ("track a.mp4 --out-dir kept.csv", "cannot make this folder"),
        ("track kept.mp4", "kept.csv: aamtrack did not write this file"),
        ("track --video a.mp4 kept.mp4", "a.mp4: aamtrack did not write this file"),
        ("track a.mp4 --csv kept.csv --columns pose,mood", "no group of columns 'mood'"),
        ("track a.mp4 --csv kept.csv --min-face 5", "--min-face must be a number from 20 to 100000, not 5"),
        ("track a.mp4 text.mp4 --out-dir . --jobs 2 --focal -1", "--focal must be a number from 1 to 10000000"),
        ("live a.mp4 --no-window --csv kept.csv --max-faces 5000", "--max-faces must be a whole number"),
        ("train . -o m.npz --n-shape 3,4", "--n-shape has 2 values"),
        ("train . -o m.npz --profile-length 9", "--profile-length is a setting of the kinds asm"),
        ("track 0", "aamtrack live"),
        ("fit kept.csv --csv kept.csv", "also an input"),
        ("fit a.mp4 --csv kept.csv", "use `track`"),
        ("plot kept.csv", "not a tracks CSV"),
    ],
)
def test_bad_input_gets_one_line_and_changes_nothing(tmp_path, arguments, message):
    shutil.copy(ONE_FACE, tmp_path / "a.mp4")
    shutil.copy(ONE_FACE, tmp_path / "kept.mp4")
    (tmp_path / "text.mp4").write_text("words")
    (tmp_path / "kept.csv").write_text("earlier")
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    done = run(*arguments.split(), cwd=tmp_path)
    [line] = done.stderr.splitlines()
    assert done.returncode == 1 and line.startswith("error: ") and message in line
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


def test_a_default_output_never_replaces_another_videos_tracks(tmp_path):
    for day in ("monday", "tuesday"):
        (tmp_path / day).mkdir()
        shutil.copy(ONE_FACE, tmp_path / day / "a.mp4")
    for end in ("0.1", "0.2"):
        assert run("track", "monday/a.mp4", "--end", end, cwd=tmp_path).returncode == 0
    before = (tmp_path / "a.csv").read_bytes()
    done = run("track", "tuesday/a.mp4", cwd=tmp_path)
    [line] = done.stderr.splitlines()
    assert done.returncode == 1 and "a.csv: it holds the tracks of" in line and "monday" in line
    assert (tmp_path / "a.csv").read_bytes() == before
    (tmp_path / "a.csv").rename(tmp_path / "monday.csv")
    assert run("track", "tuesday/a.mp4", "--end", "0.1", cwd=tmp_path).returncode == 0
    (tmp_path / "tuesday").rename(tmp_path / "archive")
    assert run("track", "archive/a.mp4", "--end", "0.1", cwd=tmp_path).returncode == 0


def test_a_truncated_video_keeps_its_rows_and_fails(tmp_path):
    (tmp_path / "cut.mp4").write_bytes(ONE_FACE.read_bytes()[:-40_000])
    done = run("track", "cut.mp4", "--overlay", cwd=tmp_path)
    tracks = read_tracks(tmp_path / "cut.csv")
    assert done.returncode == 1 and "truncated" in done.stderr and f"{len(tracks.frame)} frames kept" in done.stderr
    assert 60 < len(tracks.frame) == len(frame_times(tmp_path / "cut.overlay.mp4")) and tracks.success.all()


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_an_interrupt_leaves_whole_rows_and_a_playable_video(tmp_path, stop):
    repeated(ONE_FACE, tmp_path / "long.mp4", 100)
    process = subprocess.Popen([*COMMAND, "track", "long.mp4", "--overlay"], cwd=tmp_path, stderr=subprocess.PIPE)
    while process.poll() is None and not (tmp_path / "long.csv").exists():
        time.sleep(0.02)
    process.send_signal(stop)
    assert b"interrupted" in process.communicate()[1] and process.returncode == 130
    frames = read_tracks(tmp_path / "long.csv").frame.tolist()
    assert frames == list(range(1, len(frame_times(tmp_path / "long.overlay.mp4")) + 1)) and len(frames) < 12_000


@pytest.mark.parametrize(
    "arguments, earlier",
    [("--csv a.csv", False), ("--csv a.csv", True), ("--format deeplabcut --csv a.csv", True), ("--video a.mp4", True)],
)
def test_a_full_disk_is_an_error_and_spares_an_earlier_output(demo, tmp_path, arguments, earlier):
    output = tmp_path / arguments.split()[-1]
    if earlier:
        output.write_text("earlier")

    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (30_000, 30_000))

    done = run("track", ONE_FACE, *arguments.split(), "--overwrite", cwd=tmp_path, preexec_fn=limit)
    assert done.returncode == 1 and done.stderr.endswith(f"error: {output.name}: cannot write it: File too large\n")
    assert set(os.listdir(tmp_path)) <= {output.name, "a.partial.csv", ".aamtrack"}
    assert output.read_text() == "earlier" if earlier else len(read_tracks(output).frame) > 10


def test_memory_is_flat(demo, tmp_path):
    def peak(times):
        repeated(ONE_FACE, tmp_path / "long.mp4", times)
        process = subprocess.Popen([*COMMAND, "track", "long.mp4", "--max-faces", "1"], cwd=tmp_path)
        while process.poll() is None:  # not getrusage, which counts the memory of this process too
            with open(f"/proc/{process.pid}/status") as status:
                sizes.extend(int(line.split()[1]) for line in status if line.startswith("VmHWM"))
            time.sleep(0.02)
        assert process.returncode == 0
        return sizes[-1]

    if sys.platform != "linux":
        pytest.skip("reads /proc")
    sizes = []
    assert peak(30) < 1.1 * peak(3)


def test_fit_reports_every_photo_and_goes_on_past_a_bad_one(tmp_path, portrait):
    (tmp_path / "sub").mkdir()
    cv2.imwrite(str(tmp_path / "=1+1.jpg"), portrait)
    cv2.imwrite(str(tmp_path / "sub" / "wall.png"), np.zeros((50, 50), np.uint8))
    (tmp_path / "bad.jpg").write_text("words")
    done = run("fit", ".", cwd=tmp_path)
    table = pd.read_csv(io.StringIO(done.stdout))
    assert done.returncode == 1 and "bad.jpg: not a photo" in done.stderr
    assert list(table)[:5] == ["image", "face_id", "confidence", "success", "x_0"]
    assert table[["image", "face_id", "success"]].values.tolist() == [["./=1+1.jpg", 0, 1], ["sub/wall.png", -1, 0]]
    [from_file], [from_pixels] = aamtrack.fit(tmp_path / "=1+1.jpg"), aamtrack.fit(portrait)
    assert table.x_30[0] == pytest.approx(from_file.landmarks[30, 0], abs=0.0051)
    assert np.abs(from_pixels.landmarks - from_file.landmarks).mean() < 2


def test_fit_says_what_a_folder_without_photos_holds(tmp_path):
    shutil.copy(ONE_FACE, tmp_path / "a.mp4")
    done = run("fit", ".", cwd=tmp_path)
    assert (done.returncode, done.stderr) == (1, ".: not reading a.mp4\nerror: .: there are no photos in this folder\n")


def test_fit_gives_the_same_table_on_any_number_of_processes(tmp_path):
    for picture in VideoFile(TWO_FACES, start=3):
        cv2.imwrite(str(tmp_path / f"{picture.number}.jpg"), picture.bgr)
    alone, together = (run("fit", ".", "--columns", "all", "--jobs", jobs, cwd=tmp_path).stdout for jobs in (1, 4))
    assert alone == together and alone.count("\n") == 61


def test_python_refuses_bad_input_at_once(tmp_path, portrait):
    for call, cause in [
        (lambda: aamtrack.track(tmp_path / "none.mp4"), "No such file"),
        (lambda: aamtrack.track(portrait), "use Tracker.update"),
        (lambda: aamtrack.track([ONE_FACE, TWO_FACES]), "one at a time"),
        (lambda: aamtrack.fit(portrait / 255), "uint8"),
        (lambda: aamtrack.fit(cv2.cvtColor(portrait, cv2.COLOR_BGR2BGRA)), "BGR"),
    ]:
        with pytest.raises(aamtrack.AamtrackError, match=cause):
            call()


def test_python_tracks_a_url(demo):
    handler = partial(SimpleHTTPRequestHandler, directory=ONE_FACE.parent)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        frames = list(aamtrack.track(f"http://127.0.0.1:{server.server_port}/{ONE_FACE.name}"))
        server.shutdown()
    landmarks = [face.landmarks for frame in frames for face in frame.faces]
    assert np.abs(landmarks - read_tracks(demo[0]).landmarks).max() < 0.0051


def test_a_video_without_faces_has_a_row_for_each_frame(tmp_path):
    assert run("track", make_clip(tmp_path / "a.mp4", 5), cwd=tmp_path).returncode == 0
    tracks = read_tracks(tmp_path / "a.csv")
    assert tracks.frame.tolist() == [1, 2, 3, 4, 5] and (tracks.face_id == -1).all()


def test_help_loads_no_numerical_library_and_tracking_no_optional_one(tmp_path):
    def imported(*arguments):
        done = run(*arguments, cwd=tmp_path, env=os.environ | {"PYTHONPROFILEIMPORTTIME": "1"})
        assert done.returncode == 0
        return [line.split("|")[-1].strip() for line in done.stderr.splitlines()]

    assert not {"numpy", "rich", "cv2"} & set(imported("--help"))
    modules = imported("track", ONE_FACE, "--end", "0.1")
    assert not {"matplotlib", "pygame", "dask"} & set(modules) and modules.index("cv2") < modules.index("av._core")


def test_the_library_leaves_the_callers_thread_settings_alone():
    code = f"""if True:
        import os, aamtrack, cv2, threadpoolctl
        def settings():
            pools = {{pool["filepath"]: pool["num_threads"] for pool in threadpoolctl.threadpool_info()}}
            return pools | {{"cv2": cv2.getNumThreads()}} | {{k: v for k, v in os.environ.items() if "THREADS" in k}}
        before = settings()
        for frame in aamtrack.track({str(ONE_FACE)!r}, end=0.1):
            assert before.items() <= settings().items()
        assert before.items() <= settings().items()
    """
    subprocess.run(
        [sys.executable, "-c", code], check=True, env={k: v for k, v in os.environ.items() if "THREADS" not in k}
    )
