"""Make docs/images/overlay.png: the overlay on two frames of the demo clip, with the default model.

Run it again when the model or the drawing changes:  python scripts/make_overlay_picture.py
"""

from pathlib import Path

import numpy as np
from PIL import Image

import aamtrack
from aamtrack.bundle import DEMO_VIDEOS
from aamtrack.outputs.overlay import draw_overlay

FRAMES = (16, 76)  # in bright and in dim light
PICTURE = Path(__file__).parent.parent / "docs" / "images" / "overlay.png"


def main():
    frames = [frame for frame in aamtrack.track(DEMO_VIDEOS / "astronaut.mp4") if frame.number in FRAMES]
    for frame in frames:
        draw_overlay(frame.image, frame.faces)
    picture = Image.fromarray(np.hstack([frame.image for frame in frames])[..., ::-1])
    PICTURE.parent.mkdir(exist_ok=True)
    picture = picture.resize((900, 338), Image.Resampling.LANCZOS)
    picture.quantize(256, Image.Quantize.MAXCOVERAGE, kmeans=3).save(PICTURE, optimize=True)


if __name__ == "__main__":
    main()
