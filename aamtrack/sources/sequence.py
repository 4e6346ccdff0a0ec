"""Numbered images as a video."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from aamtrack.arrays import Image
from aamtrack.errors import AamtrackError
from aamtrack.sources.photos import read_photo
from aamtrack.sources.timing import no_frames_between, within


@dataclass(eq=False)
class _PhotoPicture:
    """Holds only grey pixels, which is all that tracking reads."""

    path: Path
    number: int
    timestamp: float
    grey: Image

    @cached_property
    def bgr(self) -> Image:
        return read_photo(self.path)


class ImageSequence:
    """The pictures of these files, in this order, `rate` a second."""

    pixel_aspect = 1.0

    def __init__(self, paths: Sequence[Path], rate: float, start: float = 0.0, end: float | None = None) -> None:
        if not 0 < rate < math.inf:
            raise AamtrackError(f"the frame rate must be a positive number, not {rate}")
        self.rate = rate
        self._paths = paths
        self._indices = [index for index in range(len(paths)) if within(index / rate, start, end)]
        self.frame_count = len(self._indices)
        if not self._indices:
            raise no_frames_between(paths[0].parent, start, end, (len(paths) - 1) / rate)
        self._size = read_photo(paths[self._indices[0]], grey=True).shape

    def __iter__(self) -> Iterator[_PhotoPicture]:
        for index in self._indices:
            grey = read_photo(path := self._paths[index], grey=True)
            if grey.shape != self._size:
                sizes = "{1}x{0}, but the sequence began at {3}x{2}".format(*grey.shape, *self._size)
                raise AamtrackError(f"{path}: it is {sizes}; use `fit` for unrelated photos")
            yield _PhotoPicture(path, index + 1, index / self.rate, grey)
