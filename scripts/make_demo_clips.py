"""Make the clips in demo_videos/ by animating NASA's public-domain portrait of Eileen Collins.

Needs scikit-image, which carries the portrait:  python scripts/make_demo_clips.py
"""

import cv2
import numpy as np
from skimage.data import astronaut

from aamtrack.bundle import DEMO_VIDEOS
from aamtrack.outputs.video_writer import VideoWriter

RATE, FRAMES, SIZE = 30, 120, (640, 480)
PORTRAIT = cv2.cvtColor(astronaut(), cv2.COLOR_RGB2BGR)
FACE = np.array([224.0, 122.0])  # the nose, in the portrait


def view(size, centre, zoom, roll, turn=0.0, nod=0.0):
    """The portrait with its face at `centre`. Turning and nodding shift the nose further than the outline."""
    grid = np.dstack(np.meshgrid(np.arange(size[0]), np.arange(size[1]))) - np.asarray(centre)
    cos, sin = np.cos(np.radians(roll)), np.sin(np.radians(roll))
    offsets = grid @ np.array([[cos, -sin], [sin, cos]]) / zoom
    depth = np.exp(-((offsets / (42, 55)) ** 2).sum(axis=2, keepdims=True))
    where = (FACE + offsets - depth * (turn, nod)).astype(np.float32)
    return cv2.remap(PORTRAIT, where, None, cv2.INTER_CUBIC, borderMode=cv2.BORDER_REPLICATE)


def lit(image, phase):
    """Light that dims and warms, then recovers."""
    dusk = (1 - np.cos(phase)) / 2
    return (image * (1 - dusk * np.array([0.4, 0.28, 0.18]))).astype(np.uint8)


def one_face(phase):
    centre = 320 + 40 * np.sin(phase), 205 + 12 * np.sin(2 * phase)
    zoom = 2.1 + 0.15 * np.sin(phase + 1)
    return lit(view(SIZE, centre, zoom, 9 * np.sin(phase), 7 * np.sin(2 * phase), 3 * np.sin(3 * phase)), phase)


def two_faces(phase):
    """Two panels. The second, mirrored, slides in during the second second."""
    half = SIZE[0] // 2, SIZE[1] // 4 * 3
    left = view(half, (160 + 15 * np.sin(phase), 150), 1.3, 7 * np.sin(phase), 6 * np.sin(2 * phase))
    right = lit(view(half, (160, 160 + 8 * np.sin(phase)), 1.45, 6 * np.cos(phase), 0, 4 * np.sin(phase)), phase)
    shown = round(half[0] * np.clip(phase / (np.pi / 2) - 1, 0, 1))
    return np.hstack([left, np.full((half[1], half[0] - shown, 3), 40, np.uint8), right[:, ::-1][:, :shown]])


def main():
    for name, draw in (("astronaut", one_face), ("two_faces", two_faces)):
        with VideoWriter(DEMO_VIDEOS / f"{name}.mp4", RATE, encoder={"preset": "veryslow", "crf": "26"}) as video:
            for index in range(FRAMES):
                video.write(draw(2 * np.pi * index / FRAMES), index / RATE)


if __name__ == "__main__":
    main()
