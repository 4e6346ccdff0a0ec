import gc
import os
import signal
import subprocess
import time

import cv2
import numpy as np
import psutil
import pytest
from clips import COMMAND

from aamtrack.batch import photos, pool
from aamtrack.batch.interrupts import is_interrupt
from aamtrack.batch.photos import PhotoWork, fit_photos
from aamtrack.bundle import DEMO_VIDEOS
from aamtrack.kernels.geometry import transform
from aamtrack.sources.video import VideoFile

forks = pytest.mark.skipif(not pool.FORKS, reason="only a forked worker inherits a patch")


@pytest.fixture
def files(tmp_path):
    portrait = next(iter(VideoFile(DEMO_VIDEOS / "astronaut.mp4"))).bgr
    for number in range(6):
        cv2.imwrite(str(tmp_path / f"{number}.jpg"), portrait[number:])
    return sorted(tmp_path.glob("*.jpg"))


@forks
def test_a_photo_that_kills_its_worker_costs_only_itself(files, monkeypatch):
    read, work = photos.read_photo, PhotoWork({"model": None}, ("pose",))
    alone = list(fit_photos(files, 1, work))
    monkeypatch.setattr(photos, "read_photo", lambda path, grey: os._exit(3) if path == files[1] else read(path, grey))
    first, second, *rest = fit_photos(files, 3, work)
    assert str(second) == f"{files[1]}: the process that fitted it died (exit code 3)"
    assert [first, *rest] == [alone[0], *alone[2:]] and all(result.faces == 1 for result in alone)


@pytest.mark.slow
def test_spawned_workers_give_the_same_rows(files, monkeypatch):
    monkeypatch.setattr(pool, "FORKS", False)
    monkeypatch.setattr(photos, "_FEWEST_SHARED", 2)
    work = PhotoWork({"model": None}, None)
    assert list(fit_photos(files, 2, work)) == list(fit_photos(files, 1, work))


@forks
def test_tasks_with_large_shares_never_run_together():
    def work(share, _):
        began = time.monotonic()
        time.sleep(0.03)
        return began, time.monotonic()

    spans = list(pool.run_in_processes(work, [0.6, 0.1, 0.7, 5.0, 0.2, 0.3], 3, share=float))
    for _, (moment, _) in spans:
        running = [share for share, (began, ended) in spans if began <= moment < ended]
        assert len(running) == 1 or sum(running) <= 1
    assert len(spans) == 6


@pytest.mark.slow
@pytest.mark.skipif(os.name == "nt", reason="signals")
def test_ctrl_c_ends_the_workers_and_leaves_whole_rows(files, tmp_path):
    for number in range(3000):
        os.link(files[0], tmp_path / f"copy{number}.jpg")
    command = [*COMMAND, "fit", ".", "--jobs", "2"]
    with subprocess.Popen(command, cwd=tmp_path, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as client:
        header, workers = client.stdout.readline(), psutil.Process(client.pid).children()
        client.send_signal(signal.SIGINT)
        rows, errors = client.stdout.readlines(), client.stderr.read()
    assert client.returncode == 130 and "Traceback" not in errors and 0 < len(rows) < 3000
    assert {row.count(",") for row in rows} == {header.count(",")}
    assert len(workers) >= 2 and not psutil.wait_procs(workers, 5)[1]


@forks
def test_a_worker_leaves_its_parents_garbage_alone():
    class Decoder:
        def __del__(self):
            freed.append(os.getpid())

    freed, decoder = [], Decoder()
    decoder.cycle = decoder
    del decoder
    results = pool.run_in_processes(lambda *_: (gc.collect(), os.getpid() in freed)[1], [0], 1)
    assert list(results) == [(0, False)]


@pytest.mark.skipif(os.name == "nt", reason="signals")
def test_ctrl_c_is_known_wherever_it_lands_in_a_kernels_call():
    points, previous = np.zeros((2, 2)), signal.signal(signal.SIGPROF, signal.default_int_handler)
    transform(points, 1j, 1j)
    try:
        for _ in range(60):
            with pytest.raises((KeyboardInterrupt, SystemError)) as caught:
                signal.setitimer(signal.ITIMER_PROF, 0.001)
                while True:
                    transform(points, 1j, 1j)
            assert is_interrupt(caught.value)
    finally:
        signal.signal(signal.SIGPROF, previous)
    assert not is_interrupt(SystemError())
