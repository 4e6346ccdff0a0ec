"""Measure a live run: the time from capture to result, and how fresh a slow reader's frames are.

The source is a paced 720p, 30 fps H.264 file, with the middles of the given clips side by side.
"""

import argparse
import tempfile
import time
from contextlib import ExitStack
from itertools import islice
from pathlib import Path

from aamtrack.cli.options import use_one_math_thread

use_one_math_thread()  # as the command does

import cv2  # noqa: E402
import numpy as np  # noqa: E402

from aamtrack import Tracker  # noqa: E402
from aamtrack.live.loop import LiveLoop  # noqa: E402
from aamtrack.live.recording import csv_recorder, video_recorder  # noqa: E402
from aamtrack.live.session import Session  # noqa: E402
from aamtrack.outputs.overlay import Overlay  # noqa: E402
from aamtrack.outputs.video_writer import VideoWriter  # noqa: E402
from aamtrack.sources.camera import Camera  # noqa: E402
from aamtrack.sources.video import VideoFile  # noqa: E402

WIDTH, HEIGHT, RATE = 1280, 720, 30
SLOW_READER = 0.1  # seconds a frame
CLIP_FRAMES = 150  # of each clip, played to and fro


def compose(clips, path, seconds):
    columns = []
    for clip in clips:
        images = [picture.bgr for picture in islice(VideoFile(clip), CLIP_FRAMES)]
        height, width = images[0].shape[:2]
        column, zoom = WIDTH // len(clips), 480 / height
        centred = np.array([[zoom, 0, (column - zoom * width) / 2], [0, zoom, (HEIGHT - zoom * height) / 2]])
        images = [cv2.warpAffine(image, centred, (column, HEIGHT)) for image in images]
        columns.append(images + images[::-1])
    with VideoWriter(path, RATE) as writer:
        for index in range(round(seconds * RATE)):
            row = np.hstack([images[index % len(images)] for images in columns])
            writer.write(np.pad(row, ((0, 0), (0, WIDTH - row.shape[1]), (0, 0))), index / RATE)


def latency(source, folder, *, scanning=False, video=False, window=False):
    """Run as `aamtrack live --columns all --csv` does, and time each frame until its rows are written.

    `scanning` asks for a full scan at every frame, so the detector never rests.
    """
    with ExitStack() as stack:
        camera, tracker = stack.enter_context(Camera(source)), Tracker(background_scans=True)
        stack.callback(tracker.close)
        loop, faces, delays = LiveLoop(camera, tracker), [], []
        loop.warm_up(drawing=True)
        sinks = [lambda frame: faces.append(len(frame.faces))]
        if scanning:
            sinks.append(lambda _: tracker.scans.hurry())
        sinks.append(stack.enter_context(csv_recorder(folder / "out.csv", tracker.model, "all")))
        sinks.append(lambda frame: delays.append(time.perf_counter() - frame.picture.captured))
        if video:
            sinks.append(stack.enter_context(video_recorder(folder / "out.mp4", camera, Overlay())))
        session = Session(loop, sinks)
        run = session.finish
        if window:
            from aamtrack.live import screen
            from aamtrack.live.window import View, Window

            stack.enter_context(screen.display("leave out --window"))
            run = Window(session, View(), recording=True).run
        with session:
            run()
    counts = loop.statistics
    times = " ".join(f"{1000 * np.percentile(delays, percent):7.1f}" for percent in (50, 99, 100))
    return f"{times} {np.mean(faces):6.2f} {counts.frames:7} {counts.dropped:8} {counts.trimmed:8}"


def ages(source):
    """How old each frame is when a slow reader gets it, by the source's own schedule, in frame times."""
    with Camera(source) as camera:
        start, found = time.perf_counter(), []
        for picture in camera:
            found.append((time.perf_counter() - start - picture.timestamp) * RATE)
            time.sleep(SLOW_READER + 0.001)  # out of step with the source, to meet every phase of it
    return np.array(found[:-1])  # the last frame ages only because the source has ended


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("clips", nargs="+", type=Path, help="videos with one face in the middle")
    parser.add_argument("--seconds", type=float, default=20, help="the length of each run")
    parser.add_argument("--window", action="store_true", help="also run with the window, which needs a display")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        source = Path(name, "source.mp4")
        compose(arguments.clips, source, arguments.seconds)
        runs = {"tracking": {}, "detector always busy": {"scanning": True}, "recording video": {"video": True}}
        if arguments.window:
            runs["window"] = {"window": True}
        print(f"{'capture to rows, ms':22}  median     99%   worst  faces  frames  dropped  trimmed")
        for label, options in runs.items():
            print(f"{label:22} {latency(source, Path(name), **options)}", flush=True)
        found = ages(source)
        print(f"A reader that takes 100 ms gets frames {found.mean():.2f} frame times old, at worst {found.max():.2f}.")


if __name__ == "__main__":
    main()
