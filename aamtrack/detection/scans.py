"""Where the detector looks, and at what size. It costs as much as fifty fits, so each pixel counts."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from aamtrack.arrays import Image, Shape
from aamtrack.detection.faces import find_faces
from aamtrack.kernels.geometry import bounds
from aamtrack.model.shape import Box, size

_CENTRE = 6  # the side of a first look at a large frame's middle, in face sizes


class Scan(NamedTuple):
    min_face: float
    region: Box | None = None  # x in units of pixel height; None is the whole frame


def around(shape: Shape) -> Scan:
    """For a face that was at `shape` a moment ago."""
    left, top, right, bottom = bounds(shape)
    face = size(shape)
    return Scan(0.75 * face, (left - face, top - face, right + face, bottom + face))


def largest_first(image: Image, min_face: float, pixel_aspect: float) -> Iterator[Scan]:
    """Scans that end with every face, but find large and central ones early and cheaply."""
    height, width = image.shape[0], image.shape[1] * pixel_aspect
    face = min(height, width) / 4
    while face > 1.4 * min_face:
        if (half := _CENTRE * face / 2) < min(height, width) / 2:
            yield Scan(face, (width / 2 - half, height / 2 - half, width / 2 + half, height / 2 + half))
        yield Scan(face)
        face /= 2
    yield Scan(min_face)


def run_scans(image: Image, scans: Iterable[Scan], pixel_aspect: float) -> Iterator[Box]:
    """Lazily, so that a caller who has enough faces spares the later scans. Each scan's largest come first."""
    for min_face, region in scans:
        yield from sorted(find_faces(image, min_face, pixel_aspect, region), key=lambda box: box[0] - box[2])
