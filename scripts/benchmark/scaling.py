"""Run each command at a usual size and at ten times it, and print its CPU time and peak memory. Linux only.

The figures are of whole processes, start-up included. It needs `ffmpeg` to make the inputs.
"""

import argparse
import shutil
import socket
import subprocess
import sys
import tempfile
from functools import partial
from itertools import cycle, islice
from pathlib import Path

import cv2
import numpy as np
import pillow_heif
from run import AAMTRACK

from aamtrack.outputs.video_writer import VideoWriter
from aamtrack.sources.video import VideoFile

# A child's peak counts its parent's size, so a small process starts each command.
MEASURE = """import os, sys
quiet = [(os.POSIX_SPAWN_OPEN, 1, os.devnull, os.O_WRONLY, 0)]
_, status, usage = os.wait4(os.posix_spawn(sys.argv[1], sys.argv[1:], os.environ, file_actions=quiet), 0)
print(usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024)
sys.exit(bool(status))"""
CALLS = """import aamtrack, pickle, sys
frame = next(aamtrack.track(sys.argv[1]))
face = frame.faces[0]
for _ in range(int(sys.argv[2])): """
OBJECTS = {"hands": ("hands", 40), "wings": ("formats/tps", 58), "mouse": ("mouse/labeled-data", 116)}  # and images


def measure(command):
    """The CPU seconds and the peak memory in MB, of a run that compiles nothing."""
    done = subprocess.run([sys.executable, "-c", MEASURE, *map(str, command)], capture_output=True, text=True)
    if done.returncode:
        sys.exit(f"failed: {' '.join(map(str, command))}\n{done.stderr}")
    return measure(command) if "Later runs start faster" in done.stderr else tuple(map(float, done.stdout.split()))


def ffmpeg(*arguments):
    subprocess.run(["ffmpeg", "-v", "error", "-y", *map(str, arguments)], check=True)


class Cases:
    """Each method makes its input, `times` the usual size, and returns the command."""

    def __init__(self, data, work):
        self.data, self.work, self.webcam = data, work, data / "clips/webcam_frontal.avi"
        self.receiver = socket.socket(type=socket.SOCK_DGRAM)
        self.receiver.bind(("127.0.0.1", 0))

    def made(self, name, make):
        if not (path := self.work / name).exists():
            make(path)
        return path

    def copies(self, source, count, name):
        def make(folder):
            folder.mkdir()
            for number in range(count):
                (shutil.copytree if source.is_dir() else shutil.copyfile)(source, folder / f"{number}{source.suffix}")

        return self.made(f"{name}_{count}", make)

    def cut(self, video, frames):
        """The video, repeated or cut short."""
        make = partial(ffmpeg, "-stream_loop", -1, "-i", video, "-an", "-c", "copy", "-frames:v", frames)
        return self.made(f"{video.stem}_{frames}{video.suffix}", make)

    def tracking(self, video, *options):
        return [*AAMTRACK, "track", video, "--csv", self.work / "out.csv", "--overwrite", *options]

    def track(self, times, *options):
        return self.tracking(self.cut(self.webcam, 300 * times), *options)

    def crowd(self, times):
        return self.tracking(self.cut(self.data / "scenes/crowd_1080p.mp4", 10 * times))

    def people(self, times, *options):
        def make(path):
            photos = iter(sorted((self.data / "faces/common").rglob("*.jpg")))
            with VideoWriter(path, 30) as video:
                for slide in range(10 * times):
                    image = cv2.hconcat([cv2.resize(cv2.imread(str(photo)), (200, 200)) for photo in islice(photos, 3)])
                    for frame in range(15 * slide, 15 * slide + 15):
                        video.write(image, frame / 30)

        return self.tracking(self.made(f"people_{times}.mp4", make), *options)

    def pages(self, times):
        def make(path):
            images = [cv2.resize(picture.grey, (320, 240)) for picture in islice(VideoFile(self.webcam), 100)]
            cv2.imwritemulti(str(path), list(islice(cycle(images + images[::-1]), 100 * times)))

        return self.tracking(self.made(f"pages_{times}.tif", make))

    def heic(self, times):
        def make(path):
            image = cv2.resize(next(iter(VideoFile(self.webcam))).bgr, (4032, 3024))
            pillow_heif.encode("BGR", (4032, 3024), image.tobytes(), path, enc_params={"preset": "ultrafast"})

        return [*AAMTRACK, "fit", self.copies(self.made("photo.heic", make), times, "heic")]

    def resume(self, times):
        folder = self.copies(self.cut(self.data / "clips/carphone.mp4", 2), 30 * times, "videos")
        command = [*AAMTRACK, "track", folder, "--out-dir", self.work / f"resumed_{times}", "--resume"]
        measure(command)
        return command

    def vmc(self, times):
        address = "{}:{}".format(*self.receiver.getsockname())
        return [*AAMTRACK, "live", self.webcam, "--no-window", "--vmc", address, "--duration", times]

    def calls(self, times, statement):
        return [sys.executable, "-c", CALLS + statement, self.webcam, 300 * times]

    def table(self, rows, rows_each=10**9):
        """The webcam's tracks, repeated, with a new id after every `rows_each`."""

        def make(path):
            tracks = self.made("webcam.csv", lambda csv: measure([*AAMTRACK, "track", self.webcam, "--csv", csv]))
            header, *lines = tracks.read_text().splitlines(keepends=True)
            with open(path, "w") as file:
                file.write(header)
                for row, line in enumerate(islice(cycle(lines), rows)):
                    file.write(f"{row + 1},{row // rows_each},{row / 30:.6f},{line.split(',', 3)[3]}")

        return self.made(f"table_{rows}_{rows_each}.csv", make)

    def summary(self, times, *rows_each):
        return [*AAMTRACK, "summary", self.table(10800 * times, *rows_each), "--events", "-"]

    def summarize(self, times):
        folder = self.copies(self.table(900), 20 * times, "tables")
        return [sys.executable, "-c", "import aamtrack, sys; aamtrack.summarize(sys.argv[1])", folder]

    def plot(self, times):
        return [*AAMTRACK, "plot", self.table(10800 * times), "-o", self.work / "plot.png"]

    def labelled(self, times, name):
        return self.copies(self.data / OBJECTS[name][0], times, name)

    def train(self, times, name):
        return [*AAMTRACK, "train", self.labelled(times, name), "-o", self.work / f"{name}_{times}.npz"]

    def model(self, name):
        return self.made(f"{name}_1.npz", lambda _: measure(self.train(1, name)))

    def evaluate(self, times, name):
        return [*AAMTRACK, "evaluate", self.model(name), self.labelled(times, name), "--json"]

    def fit_object(self, times, name):
        def make(folder):
            folder.mkdir()
            for photo in sorted((self.data / OBJECTS[name][0]).rglob("*.jpg"))[:10]:
                image = cv2.resize(cv2.imread(str(photo)), None, fx=np.sqrt(times), fy=np.sqrt(times))
                cv2.imwrite(str(folder / photo.name), image)

        return [*AAMTRACK, "fit", self.made(f"{name}_photos_{times}", make), "--model", self.model(name)]

    def track_mouse(self, times):
        return self.tracking(
            self.cut(self.data / "mouse/videos/m3v1mp4.mp4", 200 * times), "--model", self.model("mouse")
        )

    def inspect(self, times):
        return [*AAMTRACK, "inspect", "--modes", 3 * times, "--plot", self.work / "modes.png"]


def rows(work, every_object):
    """What is run, its usual size, and its method of `Cases` with the arguments."""
    crops = "--crops", work / "crops"
    yield "`track`", "300 frames", "track"
    for options in ("--columns all", "--format openface-2.2", "--format deeplabcut", "--no-cascade", "--effort quick"):
        yield f"`track {options}`", "300 frames", "track", *options.split()
    yield "`track --crops`", "300 frames", "track", *crops
    yield "`track`, a crowd in 1080p", "10 frames", "crowd"
    yield "`track`, three new people each half second", "30 people", "people"
    yield "`track`, a compressed TIFF", "100 pages", "pages"
    yield "`track --resume`, all finished", "30 videos", "resume"
    yield "`fit`, HEIC of 12 megapixels", "1 photo", "heic"
    yield "`live --vmc`", "1 second", "vmc"
    yield "`Face.crop`", "300 calls", "calls", "face.crop(frame.image)"
    yield "pickling a `Face`, and back", "300 calls", "calls", "pickle.loads(pickle.dumps(face))"
    yield "pickling a `Frame`, and back", "300 calls", "calls", "pickle.loads(pickle.dumps(frame))"
    yield "`summary`, one person", "6 minutes", "summary"
    yield "`summary`, a new person every 3 s", "6 minutes", "summary", 90
    yield "`summarize`, files of 30 s", "20 files", "summarize"
    yield "`plot`", "6 minutes", "plot"
    yield "`inspect`", "3 modes", "inspect"
    for name, (_, images) in OBJECTS.items():
        if every_object or name == "wings":
            yield f"`train`, {name}", f"{images} images", "train", name
            yield f"`evaluate`, {name}", f"{images} images", "evaluate", name
        if every_object or name != "hands":
            yield f"`fit --model`, 10 photos of {name}", "their own pixels", "fit_object", name
    yield "`track --model`, mouse", "200 frames", "track_mouse"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds clips, faces, formats, hands, mouse and scenes")
    parser.add_argument("--only", nargs="+", default=[""], metavar="TEXT", help="the rows whose names hold any")
    parser.add_argument("--all-objects", action="store_true", help="train and evaluate on every set, which is slow")
    parser.add_argument("--work", type=Path, help="keep the inputs that it makes here, for another run")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as temporary:
        work = args.work or Path(temporary)
        work.mkdir(parents=True, exist_ok=True)
        cases = Cases(args.data, work)
        print("| run | usual size | CPU s | at 10x | ratio | peak MB | at 10x |\n" + "| --- " * 7 + "|")
        for name, size, method, *options in rows(work, args.all_objects):
            if any(text in name for text in args.only):
                (usual, peak), (large, top) = (measure(getattr(cases, method)(times, *options)) for times in (1, 10))
                times = f"{usual:.1f} | {large:.1f} | {large / usual:.1f}"
                print(f"| {name} | {size} | {times} | {peak:.0f} | {top:.0f} |", flush=True)


if __name__ == "__main__":
    main()
