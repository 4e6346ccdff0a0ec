"""Run aamtrack and its peers in turn, and print ratios with the accuracy beside them. Linux only.

docs/performance.md says how to install the peers. Run it alone on the machine.
"""

import argparse
import json
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from itertools import islice
from pathlib import Path

import cv2

from aamtrack.outputs.video_writer import VideoWriter
from aamtrack.sources.video import VideoFile

ENGINES = Path(__file__).with_name("engines.py")
AAMTRACK = [sys.executable, "-m", "aamtrack"]
DECODE = """import av, sys
stream = (file := av.open(sys.argv[1])).streams.video[0]
stream.thread_type = "AUTO"
for frame in file.decode(stream): pass"""
ONE_CORE = ["taskset", "-c", str(min(os.sched_getaffinity(0)))]


def process(command, first_row=False, **environment):
    """The seconds that a command takes, to its end or to its first CSV row, and its peak memory in MB."""
    start = time.perf_counter()
    command, environment = list(map(str, command)), os.environ | environment
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, env=environment) as child:
        rows = list(islice(child.stdout, 2))
        early = time.perf_counter() - start
        child.stdout.read()
        _, status, usage = os.wait4(child.pid, 0)
    if status or (first_row and len(rows) < 2):
        sys.exit(f"failed: {' '.join(command)}")
    return early if first_row else time.perf_counter() - start, usage.ru_maxrss / 1024


def report(path, result, target, accuracy=""):
    print(f"| {path} | {result} | {target} | {accuracy} |", flush=True)


def accuracy(**results):
    return "; ".join(f"{name} {r['found']:.0f}% / {r['error']:.2f}" for name, r in results.items())


class Benchmark:
    def __init__(self, data, pythons, work, repeats):
        self.data, self.pythons, self.work, self.repeats = data, pythons, work, repeats
        self.webcam, self.hd = data / "clips/webcam_frontal.avi", data / "clips/hd_720p_turns.mp4"

    def command(self, engine, video, **settings):
        python = self.pythons.get(engine, sys.executable)
        return [python, ENGINES, json.dumps({"engine": engine, "video": str(video), **settings})]

    def engines(self, *commands):
        """Each command's median run on one core. They take turns, so that noise falls on all alike."""
        once = [[*ONE_CORE, *command] for command in commands]
        runs = [[json.loads(subprocess.check_output(c, stderr=subprocess.DEVNULL)) for c in once] for _ in self.repeats]
        return [sorted(results, key=lambda r: r["ms"])[len(results) // 2] for results in zip(*runs, strict=True)]

    def seconds(self, *commands, **options):
        runs = [[process(command, **options)[0] for command in commands] for _ in self.repeats]
        return [statistics.median(times) for times in zip(*runs, strict=True)]

    def track(self, video, *options):
        return [*AAMTRACK, "track", video, "--csv", self.work / "tracks.csv", *options]

    def made(self, source, width, height, frames):
        """`source` scaled and padded to a size, and played back and forth for a number of frames, in H.264."""
        path = self.work / f"{source.stem}_{height}_{frames}.mp4"
        if not path.exists():
            images = [picture.bgr for picture in islice(VideoFile(source), 300)]
            images += images[::-1]
            with VideoWriter(path, 30) as video:
                for index in range(frames):
                    image = images[index % len(images)]
                    image = cv2.resize(image, (min(image.shape[1] * height // len(image) // 2 * 2, width), height))
                    side = (width - image.shape[1]) // 2
                    video.write(cv2.copyMakeBorder(image, 0, 0, side, side, cv2.BORDER_REFLECT), index / 30)
        return path

    def one_face(self):
        for name, video in (("640x480", self.webcam), ("720p", self.hd)):
            ours, quick, mesh, dlib = self.engines(
                self.command("aamtrack", video),
                self.command("aamtrack", video, fitter="project-out"),
                self.command("mediapipe", video),
                self.command("dlib", video),
            )
            result = f"{ours['ms']:.3f} ms: {mesh['ms'] / ours['ms']:.1f}x MediaPipe ({mesh['ms']:.2f} ms), "
            result += f"{dlib['ms'] / ours['ms']:.1f}x dlib's predictor ({dlib['ms']:.2f} ms)"
            report(f"one face, {name}", result, "6x; 1x", accuracy(aamtrack=ours, MediaPipe=mesh, dlib=dlib))
            result = f"{quick['ms']:.3f} ms: {mesh['ms'] / quick['ms']:.1f}x MediaPipe"
            report("the same, project-out", result, "10x", accuracy(aamtrack=quick))

    def motion(self):
        """The only references that no peer made."""
        results = {}
        for name, engine in (("aamtrack", "aamtrack"), ("MediaPipe", "mediapipe"), ("dlib", "dlib")):
            commands = [[*ONE_CORE, *self.command(engine, video)] for video in sorted(self.data.glob("motion/*.mp4"))]
            runs = [json.loads(subprocess.check_output(c, stderr=subprocess.DEVNULL)) for c in commands]
            results[name] = {key: statistics.mean(r[key] for r in runs if key in r) for key in ("ms", "error")}
            results[name]["found"] = statistics.mean(r.get("found", 0) for r in runs)
        ours, mesh = results["aamtrack"]["ms"], results["MediaPipe"]["ms"]
        report(
            "one fast face, six-second clips", f"{ours:.3f} ms: {mesh / ours:.1f}x MediaPipe", "", accuracy(**results)
        )

    def four_k(self):
        ways = (None, "padded", "scaled")
        for ready, when in ((True, "beforehand"), (False, "between fits")):
            small, *large = self.engines(*(self.command("aamtrack", self.webcam, four_k=w, ready=ready) for w in ways))
            for how, ours in zip(ways[1:], large, strict=True):
                result = f"{ours['ms']:.3f} ms: {ours['ms'] / small['ms']:.2f}x its time at 640x480"
                report(f"one face, {how} to 4K {when}", result, "1.3x at most", accuracy(aamtrack=ours))

    def three_faces(self):
        video = self.data / "clips/multi_three_faces.avi"
        ours, mesh = self.engines(*(self.command(engine, video, faces=None) for engine in ("aamtrack", "mediapipe")))
        result = f"{ours['ms']:.2f} ms: {mesh['ms'] / ours['ms']:.1f}x MediaPipe ({mesh['ms']:.2f} ms)"
        report("three faces, scans included", result, "3x", accuracy(aamtrack=ours, MediaPipe=mesh))

    def overlay(self):
        ours, mesh = self.engines(self.command("overlay", self.hd), self.command("mediapipe", self.hd))
        result = f"{ours['ms']:.2f} ms: {ours['ms'] / mesh['ms']:.2f} of MediaPipe's frame"
        report("drawing the overlay, 720p", result, "0.5 at most")

    def long_file(self):
        video = self.data / "scenes/fgnet_talking_face.mp4"
        ours, mesh = self.seconds(self.track(video), self.command("mediapipe", video, score=False))
        result = f"{ours:.2f} s: {mesh / ours:.1f}x an OpenCV and MediaPipe loop ({mesh:.1f} s)"
        report("`track`, 4,800 frames, whole process", result, "4x")

    def full_hd(self):
        video = self.made(self.hd, 1920, 1080, 5400)
        ours, decoding = self.seconds(self.track(video, "--max-faces", 1), [sys.executable, "-c", DECODE, video])
        result = f"{ours:.2f} s: {ours / decoding:.2f}x decoding alone ({decoding:.2f} s)"
        report("`track --max-faces 1`, 3 minutes of 1080p", result, "1.3x at most")

    def no_face(self):
        (ours,) = self.seconds(self.track(self.made(self.data / "scenes/no_face.mp4", 1280, 720, 1800)))
        report("`track`, a minute of 720p with no face", f"{ours:.2f} s: {60 / ours:.1f}x real time", "5x")

    def jobs(self):
        folder = self.work / "videos"
        folder.mkdir(exist_ok=True)
        for copy in range(3):
            for video in (path for path in (self.data / "clips").iterdir() if path.suffix != ".gz"):
                shutil.copyfile(video, folder / f"{copy}_{video.name}")
        command = [*AAMTRACK, "track", folder, "--out-dir", self.work / "tracks", "--jobs"]
        one, two = self.seconds([*ONE_CORE, *command, 1], [*command, 2])
        report("`--jobs 2`, 48 videos", f"{two:.1f} s: {one / two:.2f}x `--jobs 1` on one core", "1.7x")

    def start(self):
        command = [*AAMTRACK, "track", self.webcam, "--csv", "-"]
        report("start to first row", f"{self.seconds(command, first_row=True)[0]:.2f} s", "1.5 s")
        with tempfile.TemporaryDirectory() as empty:
            report("the same, compiling", f"{process(command, True, NUMBA_CACHE_DIR=empty)[0]:.1f} s", "25 s")
        report("`aamtrack --help`", f"{self.seconds([*AAMTRACK, '--help'])[0]:.2f} s", "0.3 s")

    def memory(self):
        plain, drawn = (process(self.track(self.hd, *more))[1] for more in ([], ["--video", self.work / "overlay.mp4"]))
        mesh = process(self.command("mediapipe", self.hd))[1]
        result = f"{plain:.0f} MB: {plain / mesh:.2f}x MediaPipe's ({mesh:.0f} MB); {drawn:.0f} MB with `--video`"
        report("peak memory, 720p", result, "300 MB")


# Memory goes first: a child's peak counts this process's size when it was started.
ROWS = "memory one_face motion four_k three_faces overlay long_file full_hd no_face jobs start"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds clips, motion and scenes")
    parser.add_argument("--mediapipe", required=True, help="a Python that has MediaPipe")
    parser.add_argument("--dlib", required=True, help="a Python that has dlib and its 68-point predictor")
    parser.add_argument("--only", nargs="+", choices=ROWS.split(), default=ROWS.split())
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--work", type=Path, help="keep the videos that it makes here, for another run")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as temporary:
        work = args.work or Path(temporary)
        work.mkdir(parents=True, exist_ok=True)
        benchmark = Benchmark(args.data, {"mediapipe": args.mediapipe, "dlib": args.dlib}, work, range(args.repeats))
        process(benchmark.track(benchmark.hd, "--video", work / "overlay.mp4", "--end", 1))  # compiles
        print("| path | result | target | found / error |\n| --- | --- | --- | --- |")
        for row in args.only:
            getattr(benchmark, row)()


if __name__ == "__main__":
    main()
