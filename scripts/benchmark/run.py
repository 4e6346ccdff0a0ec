"""Run aamtrack and its peers in turn, and print ratios with the accuracy beside them. Linux only.

docs/performance.md says how to install the peers. Run it alone on the machine.
"""

import argparse
import csv
import json
import math
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack
from itertools import islice
from pathlib import Path

import cv2

from aamtrack.datasets import read_shape
from aamtrack.geometry.shape import size
from aamtrack.outputs.video_writer import X264, VideoWriter
from aamtrack.sources.video import VideoFile

ENGINES = Path(__file__).with_name("engines.py")
AAMTRACK = [sys.executable, "-m", "aamtrack"]
DECODE = """import av, sys
stream = (file := av.open(sys.argv[1])).streams.video[0]
stream.thread_type = "AUTO"
for frame in file.decode(stream): pass"""
ONE_CORE = ["taskset", "-c", str(min(os.sched_getaffinity(0)))]
AVX2 = {"NUMBA_CPU_NAME": "haswell", "NUMBA_CPU_FEATURES": ""}  # for the rows in ms; the peers use what the CPU has
PLAIN = "--columns", "pose,openings"  # what Face Mesh's points can give
LARGE_PHOTOS = 20


def videos_in(folder):
    return [path for path in sorted(folder.iterdir()) if path.suffix != ".gz"]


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


def by_turns(commands):
    """Each engine's result for each video. They take turns video by video, so that noise falls on all alike."""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL, "bufsize": 0}
    with ExitStack() as stack:
        started = (
            subprocess.Popen([*ONE_CORE, *each, "--by-turns"], env=os.environ | AVX2, **pipes) for each in commands
        )
        results = {stack.enter_context(child): [] for child in started}
        for _ in range(max(int(child.stdout.readline()) for child in results)):
            for child, own in results.items():
                child.stdin.write(b"\n")
                own.append(json.loads(child.stdout.readline()))
    return list(results.values())


def summary(videos):
    medians = [sorted(repeats, key=lambda r: r["ms"])[len(repeats) // 2] for repeats in videos]
    means = {key: statistics.mean(r.get(key, 0) for r in medians) for key in ("ms", "found")}
    return means | {"error": statistics.mean([r["error"] for r in medians if "error" in r] or [math.nan])}


def report(path, result, target, accuracy=""):
    print(f"| {path} | {result} | {target} | {accuracy} |", flush=True)


def accuracy(**results):
    return "; ".join(f"{name} {r['found']:.0f}% / {r['error']:.2f}" for name, r in results.items())


class Benchmark:
    def __init__(self, data, pythons, task, work, repeats):
        self.data, self.pythons, self.task, self.work, self.repeats = data, pythons, task, work, repeats
        self.talk = data / "scenes/fgnet_talking_face.mp4"
        self.webcam, self.hd = data / "clips/webcam_frontal.avi", data / "clips/hd_720p_turns.mp4"

    def command(self, engine, *paths, **settings):
        settings |= {"engine": engine, "paths": list(map(str, paths))} | (
            {"task": self.task} if engine == "landmarker" else {}
        )
        return [self.pythons.get(engine, sys.executable), ENGINES, json.dumps(settings)]

    def engines(self, *commands):
        """Each command's means over its videos, on one core. A video's figure is the median of its repeats."""
        runs = [by_turns(commands) for _ in self.repeats]
        return [summary(zip(*repeats, strict=True)) for repeats in zip(*runs, strict=True)]

    def seconds(self, *commands, **options):
        runs = [[process(command, **options)[0] for command in commands] for _ in self.repeats]
        return [statistics.median(times) for times in zip(*runs, strict=True)]

    def track(self, video, *options):
        return [*AAMTRACK, "track", video, "--csv", self.work / "tracks.csv", *options]

    def made(self, source, width, height, frames, rate=30):
        """`source` scaled and padded to a size, and played back and forth for a number of frames, in H.264."""
        path = self.work / f"{source.stem}_{height}_{frames}.mp4"
        if not path.exists():
            images = [picture.bgr for picture in islice(VideoFile(source), 300)]
            images += images[::-1]
            with VideoWriter(path, rate) as video:
                for index in range(frames):
                    image = images[index * 30 // rate % len(images)]
                    image = cv2.resize(image, (min(image.shape[1] * height // len(image) // 2 * 2, width), height))
                    side = (width - image.shape[1]) // 2
                    video.write(cv2.copyMakeBorder(image, 0, 0, side, side, cv2.BORDER_REFLECT), index / rate)
        return path

    def one_face(self):
        several = "multi_three_faces", "ytc_0244_second_face_enters"
        clips = [path for path in videos_in(self.data / "clips") if path.stem not in several]
        ours, quick, read, mesh, landmarker = self.engines(
            self.command("aamtrack", *clips),
            self.command("aamtrack", *clips, effort="quick"),
            self.command("measures", *clips),
            self.command("mediapipe", *clips),
            self.command("landmarker", *clips),
        )
        for path, own, name, peer, target in (
            (f"one face, the mean of {len(clips)} clips", ours, "Face Mesh", mesh, "10x"),
            ("the same, `effort` quick", quick, "Face Mesh", mesh, ""),
            ("the same, every measure read", read, "the Face Landmarker", landmarker, "15x"),
        ):
            result = f"{own['ms']:.3f} ms: {peer['ms'] / own['ms']:.1f}x {name} ({peer['ms']:.2f} ms)"
            report(path, result, target, accuracy(aamtrack=own, MediaPipe=peer))

    def webcam_face(self):
        ours, mesh, dlib = self.engines(*(self.command(e, self.webcam) for e in ("aamtrack", "mediapipe", "dlib")))
        result = f"{ours['ms']:.3f} ms: {mesh['ms'] / ours['ms']:.1f}x Face Mesh ({mesh['ms']:.2f} ms), "
        result += f"{dlib['ms'] / ours['ms']:.1f}x dlib's predictor ({dlib['ms']:.2f} ms)"
        report("one calm face, 640x480", result, "", accuracy(aamtrack=ours, MediaPipe=mesh, dlib=dlib))

    def motion(self):
        """The only references that no peer made."""
        clips = videos_in(self.data / "motion")
        ours, mesh = self.engines(*(self.command(engine, *clips) for engine in ("aamtrack", "mediapipe")))
        result = f"{ours['ms']:.3f} ms: {mesh['ms'] / ours['ms']:.1f}x Face Mesh"
        report("one fast face, six-second clips", result, "", accuracy(aamtrack=ours, MediaPipe=mesh))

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
        result = f"{ours['ms']:.2f} ms: {mesh['ms'] / ours['ms']:.1f}x Face Mesh ({mesh['ms']:.2f} ms)"
        report("three faces, scans included", result, "3x", accuracy(aamtrack=ours, MediaPipe=mesh))

    def overlay(self):
        ours, mesh = self.engines(self.command("overlay", self.hd), self.command("mediapipe", self.hd))
        result = f"{ours['ms']:.2f} ms: {ours['ms'] / mesh['ms']:.2f} of Face Mesh's frame"
        report("drawing the overlay, 720p", result, "0.5 at most")

    def long_file(self):
        loops = (self.command(engine, self.talk, score=False) for engine in ("mediapipe", "landmarker"))
        plain, full, mesh, landmarker = self.seconds(self.track(self.talk, *PLAIN), self.track(self.talk), *loops)
        report("`track`, 4,800 frames", f"{plain:.2f} s: {mesh / plain:.1f}x a Face Mesh loop ({mesh:.1f} s)", "6x")
        result = f"{full:.2f} s: {landmarker / full:.1f}x a Face Landmarker loop ({landmarker:.1f} s)"
        report("the same, default columns", result, "10x")

    def wild(self):
        folder = self.data / "wild"
        command = [*AAMTRACK, "track", folder, "--out-dir", self.work / "wild", "--jobs", 1, *PLAIN]
        ours, mesh = self.seconds(command, self.command("mediapipe", *videos_in(folder), faces=6, score=False))
        report("`track --jobs 1`, edited footage", f"{ours:.2f} s: {mesh / ours:.1f}x Face Mesh ({mesh:.1f} s)", "3x")

    def photos(self):
        for path, folder, target in (
            ("`fit`, 300 photos at any yaw", self.data / "faces/turned", "1.5x"),
            (f"`fit`, {LARGE_PHOTOS} photos of 12 megapixels", self.large_photos(), "1x"),
        ):
            table, peer = self.work / "faces.csv", self.command("mediapipe", *sorted(folder.glob("*.jpg")), faces=6)
            ours, mesh = self.seconds([*AAMTRACK, "fit", folder, "--csv", table, *PLAIN], peer)
            with open(table, newline="", encoding="utf-8") as file:
                found = sum(row["success"] == "1" for row in csv.DictReader(file))
            theirs = json.loads(subprocess.check_output(peer, stderr=subprocess.DEVNULL))["faces"]
            result = f"{ours:.2f} s: {mesh / ours:.2f}x Face Mesh ({mesh:.2f} s)"
            report(path, result, target, f"aamtrack {found} faces; MediaPipe {theirs}")

    def large_photos(self):
        """Each has two faces, of about 900 and 55 pixels, before a wall of frames that have none."""
        folder, labels = self.work / "large", sorted((self.data / "faces/common").rglob("*.pts"))
        folder.mkdir(exist_ok=True)
        tiles = [cv2.resize(picture.bgr, (1000, 750)) for picture in VideoFile(self.data / "scenes/no_face.mp4")]
        for number in range(LARGE_PHOTOS):
            rows = (cv2.hconcat([tiles[(number + 23 * y + 5 * x) % len(tiles)] for x in range(4)]) for y in range(4))
            photo = cv2.vconcat(list(rows))
            for label, face, left in zip(labels[20 * number :: 7], (900, 55), (200, 3400), strict=False):
                zoom = face / size(read_shape(label))
                image = cv2.resize(cv2.imread(str(label.with_suffix(".jpg"))), None, fx=zoom, fy=zoom)[:2800, :2800]
                photo[100 : 100 + len(image), left : left + image.shape[1]] = image
            cv2.imwrite(str(folder / f"{number}.jpg"), photo)
        return folder

    def overlay_video(self):
        for name, video in (("4,800 frames", self.talk), ("a minute of 720p", self.made(self.hd, 1280, 720, 1800))):
            settings = [part for key, value in X264.items() for part in (f"-{key}", value)]
            transcode = [
                "ffmpeg",
                "-nostdin",
                "-y",
                "-i",
                video,
                "-an",
                "-c:v",
                "libx264",
                *settings,
                self.work / "plain.mp4",
            ]
            drawn = "--video", self.work / "overlay.mp4"
            ours, both, ffmpeg = self.seconds([*AAMTRACK, "track", video, *drawn], self.track(video, *drawn), transcode)
            result = f"{ours:.2f} s: {ours / ffmpeg:.2f}x FFmpeg's transcoding ({ffmpeg:.2f} s); "
            result += f"{both / ffmpeg:.2f}x with `--csv` too"
            report(f"`--video`, {name}", result, "1.3x at most")

    def full_hd(self):
        video = self.made(self.hd, 1920, 1080, 5400)
        ours, decoding = self.seconds(self.track(video, "--max-faces", 1), [sys.executable, "-c", DECODE, video])
        result = f"{ours:.2f} s: {ours / decoding:.2f}x decoding alone ({decoding:.2f} s)"
        report("`track --max-faces 1`, 3 minutes of 1080p", result, "1.3x at most")

    def no_face(self):
        empty = self.data / "scenes/no_face.mp4"
        (ours,) = self.seconds(self.track(self.made(empty, 1920, 1080, 1800)))
        report("`track`, a minute of 1080p with no face", f"{ours:.2f} s: {60 / ours:.1f}x real time", "10x")
        (ours,) = self.seconds(self.track(self.made(empty, 1920, 1080, 200, rate=1)))
        report("the same as a time-lapse at 1 fps", f"{ours / 200:.3f} s a frame", "0.05 s")

    def jobs(self):
        folder = self.work / "videos"
        folder.mkdir(exist_ok=True)
        for copy in range(3):
            for video in videos_in(self.data / "clips"):
                shutil.copyfile(video, folder / f"{copy}_{video.name}")
        command = [*AAMTRACK, "track", folder, "--out-dir", self.work / "tracks", "--jobs"]
        one, two = self.seconds([*ONE_CORE, *command, 1], [*command, 2])
        report("`--jobs 2`, 48 videos", f"{two:.1f} s: {one / two:.2f}x `--jobs 1` on one core", "1.7x")

    def start(self):
        command = [*AAMTRACK, "track", self.webcam, "--csv", "-"]
        report("start to first row", f"{self.seconds(command, first_row=True)[0]:.2f} s", "1.5 s")
        with tempfile.TemporaryDirectory() as empty:
            times = [process(command, True, NUMBA_CACHE_DIR=f"{empty}/{repeat}")[0] for repeat in self.repeats]
        report("the same, compiling", f"{statistics.median(times):.1f} s", "12 s")
        report("`aamtrack --help`", f"{self.seconds([*AAMTRACK, '--help'])[0]:.2f} s", "0.3 s")

    def memory(self):
        plain, drawn = (process(self.track(self.hd, *more))[1] for more in ([], ["--video", self.work / "overlay.mp4"]))
        mesh = process(self.command("mediapipe", self.hd))[1]
        result = f"{plain:.0f} MB: {plain / mesh:.2f}x Face Mesh's ({mesh:.0f} MB); {drawn:.0f} MB with `--video`"
        report("peak memory, 720p", result, "300 MB")


# Memory goes first: a child's peak counts this process's size when it was started.
ROWS = """memory one_face webcam_face motion four_k three_faces overlay long_file wild photos overlay_video full_hd
no_face jobs start"""


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds clips, faces, motion, scenes and wild")
    parser.add_argument("--mediapipe", required=True, help="a Python that has MediaPipe")
    parser.add_argument("--landmarker", required=True, help="MediaPipe's face_landmarker.task")
    parser.add_argument("--dlib", required=True, help="a Python that has dlib and its 68-point predictor")
    parser.add_argument("--only", nargs="+", choices=ROWS.split(), default=ROWS.split())
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--work", type=Path, help="keep the videos that it makes here, for another run")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as temporary:
        work = args.work or Path(temporary)
        work.mkdir(parents=True, exist_ok=True)
        pythons = {"mediapipe": args.mediapipe, "landmarker": args.mediapipe, "dlib": args.dlib}
        benchmark = Benchmark(args.data, pythons, args.landmarker, work, range(args.repeats))
        process(benchmark.track(benchmark.hd, "--video", work / "overlay.mp4", "--end", 1))  # compiles
        for engine in ("measures", "overlay"):
            process(benchmark.command(engine, benchmark.hd), **AVX2)
        print("| path | result | target | found / error |\n| --- | --- | --- | --- |")
        for row in args.only:
            getattr(benchmark, row)()


if __name__ == "__main__":
    main()
