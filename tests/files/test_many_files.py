"""Many videos at once: in worker processes, and on a real Dask cluster on loopback."""

import os
import shutil
import signal
import socket
import subprocess
import sys
import time
from contextlib import ExitStack
from pathlib import Path

import dask
import psutil
import pytest
from clips import COMMAND, ONE_FACE, TWO_FACES, repeated, run

from aamtrack.batch import cluster
from aamtrack.batch.job import Job, Outcome, Settings
from aamtrack.outputs.csv_reader import read_tracks
from aamtrack.sources.recordings import Recording

pytestmark = pytest.mark.slow


def frames_in(path):
    return sorted(set(read_tracks(path, landmarks=False).frame.tolist()))


def wait_for(condition, process):
    deadline = time.monotonic() + 120
    while not (result := condition()):
        assert process.poll() is None and time.monotonic() < deadline
        time.sleep(0.01)
    return result


def freeze_writer_of(path, processes, client):
    """Stop the process that is writing this file, while it is at it."""

    def writer():
        return path.exists() and next((p for p in processes() if str(path) in [f.path for f in p.open_files()]), None)

    process = wait_for(writer, client)
    process.suspend()
    return process


def start(stack, *arguments, cwd, **more):
    process = stack.enter_context(subprocess.Popen(arguments, cwd=cwd, text=True, **more))
    stack.callback(process.kill)
    return process


@pytest.fixture
def stack():
    with ExitStack() as stack:
        yield stack


@pytest.fixture
def videos(tmp_path):
    (folder := tmp_path / "videos").mkdir()
    repeated(ONE_FACE, folder / "long.mp4", 12)
    shutil.copy(ONE_FACE, folder / "short.mp4")
    return folder


def test_a_folder_with_a_bad_file_and_a_shared_stem_then_a_rerun(tmp_path):
    shutil.copy(ONE_FACE, tmp_path / "a.mp4")
    shutil.copy(TWO_FACES, tmp_path / "a.MOV")
    (tmp_path / "bad.avi").write_text("words")
    (tmp_path / "notes.txt").write_text("words")
    (tmp_path / "cut.mp4").write_bytes(ONE_FACE.read_bytes()[:50_000])
    arguments = "track", ".", "--out-dir", "out/new", "--jobs", 2, "--resume"
    done, out = run(*arguments, cwd=tmp_path), tmp_path / "out" / "new"
    assert done.returncode == 1 and done.stderr.endswith("4 videos: 2 tracked, 2 failed: bad.avi, cut.mp4\n")
    assert sorted(path.name for path in out.glob("*.csv")) == ["a.MOV.csv", "a.mp4.csv", "cut.csv"]
    assert [read_tracks(out / name).face_id.max() for name in ("a.mp4.csv", "a.MOV.csv")] == [0, 1]

    os.remove(tmp_path / "bad.avi")
    shutil.copy(ONE_FACE, tmp_path / "cut.mp4")
    written = (out / "a.mp4.csv").stat().st_mtime_ns
    done = run(*arguments, cwd=tmp_path)
    assert done.returncode == 0 and done.stderr.endswith("3 videos: 1 tracked, 2 skipped as finished\n")
    assert (out / "a.mp4.csv").stat().st_mtime_ns == written
    assert (out / "cut.csv").read_text() == (out / "a.mp4.csv").read_text()


def test_a_killed_process_fails_one_video_which_a_rerun_redoes(videos, stack):
    arguments = "track", ".", "--out-dir", "out", "--jobs", "1", "--resume"
    client = start(stack, *COMMAND, *arguments, cwd=videos, stderr=subprocess.PIPE)
    freeze_writer_of(videos / "out" / "long.csv", psutil.Process(client.pid).children, client).kill()
    errors = client.communicate()[1]
    assert client.returncode == 1 and "long.mp4: the process that tracked it died" in errors
    assert len(frames_in(videos / "out" / "short.csv")) == 120
    assert run(*arguments, cwd=videos).stderr.endswith("1 tracked, 1 skipped as finished\n")
    assert len(frames_in(videos / "out" / "long.csv")) == 1440


def test_ctrl_c_stops_the_workers_with_whole_rows(videos, stack):
    repeated(ONE_FACE, videos / "long.mp4", 200)
    command = *COMMAND, "track", ".", "--out-dir", "out", "--jobs", "1"
    client = start(stack, *command, cwd=videos, stderr=subprocess.PIPE, start_new_session=True)
    wait_for((videos / "out" / "long.csv").exists, client)
    os.killpg(client.pid, signal.SIGINT)  # as a terminal does
    errors = client.communicate()[1]
    assert client.returncode == 130 and errors.endswith("2 videos: 0 tracked, 2 unfinished\n")
    assert f"{len(frames_in(videos / 'out' / 'long.csv'))} frames kept" in errors


def test_a_dask_cluster_outlives_a_worker_killed_mid_run(videos, tmp_path, stack):
    with socket.socket() as free:
        free.bind(("127.0.0.1", 0))
        port = free.getsockname()[1]
    address, command = f"tcp://127.0.0.1:{port}", (sys.executable, "-m", "dask")
    local = "--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"
    quiet = {"cwd": tmp_path, "stderr": subprocess.DEVNULL, "stdout": subprocess.DEVNULL}
    scheduler = start(stack, *command, "scheduler", "--port", str(port), *local, **quiet)
    workers = [
        start(stack, *command, "worker", address, "--nthreads", "1", "--no-nanny", *local, **quiet) for _ in "ab"
    ]
    listening = psutil.Process(scheduler.pid).net_connections
    wait_for(lambda: any(connection.laddr.port == port for connection in listening()), scheduler)
    (videos / "bad.mp4").write_text("words")

    client = start(
        stack, *COMMAND, "track", ".", "--out-dir", "out", "--scheduler", address, cwd=videos, stderr=subprocess.PIPE
    )
    victim = freeze_writer_of(videos / "out" / "long.csv", lambda: [psutil.Process(w.pid) for w in workers], client)
    assert (videos / "out" / "long.csv").read_text().count("\n") < 1440
    victim.kill()
    errors = client.communicate(timeout=240)[1]
    assert client.returncode == 1 and errors.endswith("3 videos: 2 tracked, 1 failed: bad.mp4\n"), errors
    assert frames_in(videos / "out" / "long.csv") == list(range(1, 1441))
    rerun = run("track", "long.mp4", "short.mp4", "--out-dir", "out", "--resume", cwd=videos)
    assert rerun.stderr == "2 videos: 0 tracked, 2 skipped as finished\n"


def test_only_the_video_that_kills_dask_workers_is_blamed(monkeypatch):
    from distributed import LocalCluster

    def run_or_die(job):
        return os._exit(1) if job.recording.stem == "deadly" else time.sleep(0.2) or Outcome(frames=1)

    monkeypatch.setattr(cluster, "run_job_among_others", run_or_die)
    jobs = [Job(Recording(Path(f"{name}.mp4")), Settings({}), None) for name in ("deadly", "a", "b", "c")]
    with (
        dask.config.set({"distributed.scheduler.allowed-failures": 0}),
        LocalCluster(n_workers=1, threads_per_worker=2, host="127.0.0.1", dashboard_address="127.0.0.1:0") as local,
    ):
        errors = {job.recording.stem: done.error for job, done in cluster.run_on_cluster(jobs, local.scheduler_address)}
    assert errors == {"deadly": "deadly.mp4: every worker that tried it died", "a": None, "b": None, "c": None}
