"""Small videos whose frames show their own numbers, and a way to run the command line."""

import subprocess
import sys
from fractions import Fraction

import cv2  # noqa: F401  (before av)

import av  # isort: skip
import numpy as np

from aamtrack.bundle import DEMO_VIDEOS

ONE_FACE, TWO_FACES = DEMO_VIDEOS / "astronaut.mp4", DEMO_VIDEOS / "two_faces.mp4"
COMMAND = [sys.executable, "-m", "aamtrack"]
SOUND_RATE = 44_100
_BITS = 10


def numbered(number, size=(160, 96)):
    """Bars that spell `number` in binary, over moving noise, with a red mark in the bottom left corner."""
    width, height = size
    noise = np.random.default_rng(0).integers(60, 190, (height, width, 3), np.uint8)
    image = np.roll(noise, 2 * number, axis=1)
    bits = (number >> np.arange(_BITS)) & 1
    image[: height // 3] = 255 * bits[np.arange(width) * _BITS // width, None]
    image[-height // 4 :, : width // 4] = 0, 0, 255
    return image


def number_in(image):
    height, width = image.shape[:2]
    bars = [image[height // 6, (2 * bit + 1) * width // (2 * _BITS)].mean() > 128 for bit in range(_BITS)]
    return sum(int(bar) << bit for bit, bar in enumerate(bars))


def make_clip(path, frames=50, *, codec="libx264", times=None, beep_at=None, sound_codec="aac", setup=None, **more):
    """Write `frames` (a count, or images) at 25 a second, or at `times`. A beep of 0.1 s may sound in silence."""
    images = [numbered(number + 1) for number in range(frames)] if isinstance(frames, int) else frames
    tick = Fraction(1, 1000 if times else 25)
    index_first = {"movflags": "+faststart"} if path.suffix in (".mp4", ".mov") else {}
    with av.open(f"file:{path}", "w", container_options=index_first) as container:
        height, width = images[0].shape[:2]
        video = container.add_stream(codec, 25, width=width, height=height, time_base=tick, **more)
        if setup:
            setup(video)
        sound = None if beep_at is None else container.add_stream(sound_codec, SOUND_RATE, layout="mono")
        if sound:
            sound.codec_context.bit_rate = 64_000
        for index, image in enumerate(images):
            frame = av.VideoFrame.from_ndarray(np.ascontiguousarray(image), "bgr24")
            frame.pts, frame.time_base = round(times[index] * 1000) if times else index, tick
            container.mux(video.encode(frame))
        container.mux(video.encode(None))
        if sound:
            clock = np.arange(SOUND_RATE * len(images) // 25) / SOUND_RATE
            wave = 0.5 * np.sin(2 * np.pi * 880 * clock) * ((clock >= beep_at) & (clock < beep_at + 0.1))
            block = av.AudioFrame.from_ndarray(wave[None].astype(np.float32), "fltp", "mono")
            block.sample_rate, block.time_base = SOUND_RATE, Fraction(1, SOUND_RATE)
            block.pts = round(times[0] * SOUND_RATE) if times else 0
            container.mux([*sound.encode(block), *sound.encode(None)])
    return path


def repeated(source, path, times):
    """The same packets `times` over, without encoding them again."""
    with av.open(str(path), "w") as output:
        copy = None
        for turn in range(times):
            with av.open(str(source)) as container:
                stream = container.streams.video[0]
                copy = copy or output.add_stream_from_template(stream)
                for packet in container.demux(stream):
                    if packet.size:
                        packet.pts += turn * stream.duration
                        packet.dts += turn * stream.duration
                        packet.stream = copy
                        output.mux(packet)
    return path


def frame_times(path):
    with av.open(str(path)) as container:
        return [frame.time for frame in container.decode(video=0)]


def run(*arguments, cwd, **more):
    return subprocess.run(
        [*COMMAND, *map(str, arguments)], cwd=cwd, capture_output=True, text=True, timeout=300, **more
    )
