"""Numbered images, or the pages of one, as a video."""

import math
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from aamtrack.arrays import MAX_FRAME_PIXELS, Image, check_size
from aamtrack.errors import AamtrackError
from aamtrack.sources.image_formats import open_image
from aamtrack.sources.photos import read_photo
from aamtrack.sources.pixels import ArrayPicture, WhiteLevel
from aamtrack.sources.timing import no_frames_between, within


@dataclass(eq=False)
class _PhotoPicture:
    """Holds only grey pixels, which is all that tracking reads."""

    path: Path
    number: int
    timestamp: float
    grey: Image
    level: WhiteLevel

    @cached_property
    def bgr(self) -> Image:
        return read_photo(self.path, level=self.level)


class ImageSequence:
    """The pictures of these files, in this order, `rate` a second."""

    pixel_aspect = 1.0
    sound: tuple[Path, float] | None = None

    def __init__(self, paths: Sequence[Path], rate: float, start: float = 0.0, end: float | None = None) -> None:
        self.rate = _checked_rate(rate)
        self._paths = paths
        self._indices = [index for index in range(len(paths)) if within(index / rate, start, end)]
        self.frame_count: int | None = len(self._indices)
        if not self._indices:
            raise no_frames_between(paths[0].parent, start, end, (len(paths) - 1) / rate)
        self._shape = read_photo(paths[self._indices[0]], grey=True, most=MAX_FRAME_PIXELS).shape
        self.pixels = math.prod(self._shape)

    def __iter__(self) -> Iterator[_PhotoPicture]:
        level = WhiteLevel()
        for index in self._indices:
            grey = read_photo(path := self._paths[index], grey=True, most=MAX_FRAME_PIXELS, level=level)
            _check_shape(path, grey, self._shape)
            yield _PhotoPicture(path, index + 1, index / self.rate, grey, replace(level))


class PagedImage:
    """The pages of a TIFF, `rate` a second, or the frames of an animated PNG, WebP or AVIF, at their own times."""

    pixel_aspect = 1.0
    sound: tuple[Path, float] | None = None

    def __init__(self, path: Path, rate: float, start: float = 0.0, end: float | None = None) -> None:
        self._path, self._start, self._end = path, start, end
        with open_image(path) as image:
            check_size(path, *image.size)
            self._shape = image.pixels().shape[:2]
            self.pixels = math.prod(self._shape)
            self._is_timed = image.duration is not None
            self.rate = 1 / image.duration if image.duration else _checked_rate(rate)
            self.frame_count = sum(within(page / self.rate, start, end) for page in range(image.page_count)) or None

    def __iter__(self) -> Iterator[ArrayPicture]:
        level, timestamp, following, any_wanted = WhiteLevel(), 0.0, 0.0, False
        with open_image(self._path) as image:
            for page in range(image.page_count):
                timestamp = following
                if (wanted := within(timestamp, self._start, self._end)) or self._is_timed:
                    pixels = level.to_8_bit(image.pixels(page))
                following += image.duration or 1 / self.rate
                if wanted:
                    _check_shape(f"{self._path}, page {page + 1}", pixels, self._shape)
                    any_wanted = True
                    yield ArrayPicture(page + 1, timestamp, pixels)
        if not any_wanted:
            raise no_frames_between(self._path, self._start, self._end, timestamp)


def has_pages(path: Path) -> bool:
    """Whether an image holds more than one picture. What is wrong with a bad file is left for its reader to say."""
    with suppress(AamtrackError), open_image(path) as image:
        return image.page_count > 1
    return False


def _checked_rate(rate: float) -> float:
    if not 0 < rate < math.inf:
        raise AamtrackError(f"the frame rate must be a positive number, not {rate}")
    return rate


def _check_shape(name: object, image: Image, first: tuple[int, ...]) -> None:
    if image.shape[:2] != first:
        sizes = "{1}x{0}, but the sequence began at {3}x{2}".format(*image.shape[:2], *first)
        raise AamtrackError(f"{name}: it is {sizes}; use `fit` for unrelated photos")
