"""Make docs/images/overlay.png: the overlay on two frames of the demo clip, with the default model.

Run it again when the model or the drawing changes:  python scripts/make_overlay_picture.py
"""

from pathlib import Path

import numpy as np
from PIL import Image

import aamtrack
from aamtrack.bundle import DEMO_VIDEOS
from aamtrack.outputs.overlay import Overlay

FRAMES = (16, 76)  # in bright light, and in dim light with axes and rays
PICTURE = Path(__file__).parent.parent / "docs" / "images" / "overlay.png"


def main():
    overlay, images = Overlay(), []
    for frame in aamtrack.track(DEMO_VIDEOS / "astronaut.mp4"):  # each is drawn, so that the model learns the person
        overlay.axes = frame.number > FRAMES[0]
        overlay.draw(image := frame.image.copy(), frame.faces)
        if frame.number in FRAMES:
            images.append(image)
    picture = Image.fromarray(np.hstack(images)[..., ::-1])
    PICTURE.parent.mkdir(exist_ok=True)
    picture = picture.resize((900, 338), Image.Resampling.LANCZOS)
    picture.quantize(256, Image.Quantize.MAXCOVERAGE, kmeans=3).save(PICTURE, optimize=True)


if __name__ == "__main__":
    main()
