"""Reading photos."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import cv2
import numpy as np

from aamtrack.arrays import MAX_SIDE, Image
from aamtrack.errors import AamtrackError
from aamtrack.files import files_in, naming_errors
from aamtrack.sources.suffixes import PHOTO_SUFFIXES as PHOTO_SUFFIXES
from aamtrack.sources.suffixes import VIDEO_SUFFIXES

_MOST_MEGAPIXELS = 250


def read_photo(path: str | Path, grey: bool = False, *, upright: bool = True) -> Image:
    """A photo as 8-bit BGR or grey, turned as its EXIF data asks unless `upright` is false."""
    with naming_errors(path, "read it"), open(path, "rb") as file:
        # A video given by mistake is refused unread.
        if Path(path).suffix.lower() in VIDEO_SUFFIXES - {".gif"}:
            raise AamtrackError(f"{path}: this is a video, not a photo; use `track`")
        content = np.frombuffer(file.read(), np.uint8)
    if not content.size:
        raise AamtrackError(f"{path}: the file is empty")
    # A JPEG stores its grey picture apart from the colour, which then need not be decoded.
    is_jpeg = content[:2].tobytes() == b"\xff\xd8"
    flags = cv2.IMREAD_GRAYSCALE if grey and is_jpeg else cv2.IMREAD_ANYDEPTH | cv2.IMREAD_ANYCOLOR
    try:
        image = cv2.imdecode(content, flags if upright else flags | cv2.IMREAD_IGNORE_ORIENTATION)
    except cv2.error:
        raise AamtrackError(f"{path}: the photo is damaged, or far too large") from None
    if image is None:
        raise AamtrackError(f"{path}: not a photo in a known format (JPEG, PNG, TIFF, BMP, WebP), or damaged")
    if max(image.shape[:2]) > MAX_SIDE or image.shape[0] * image.shape[1] > _MOST_MEGAPIXELS * 1e6:
        raise AamtrackError(f"{path}: a photo may have at most {_MOST_MEGAPIXELS} megapixels, and {MAX_SIDE} a side")
    picture = ArrayPicture(1, 0.0, _as_8_bit(image))
    return picture.grey if grey else picture.bgr


def _as_8_bit(image: Image) -> Image:
    if image.dtype == np.uint8:
        return image
    brightest = float(np.nan_to_num(image, copy=False).max())
    if image.dtype.kind == "f":
        white = max(brightest, 1.0)
    else:  # cameras store 10, 12 or 14 bits in 16-bit files
        white = next((2**bits - 1 for bits in (8, 10, 12, 14, 16) if brightest < 2**bits), brightest)
    return cv2.convertScaleAbs(image, alpha=255 / white)


def find_photos(paths: Iterable[Path]) -> list[Path]:
    """The files named, and the photos under the folders named, each once."""
    photos: list[Path] = []
    for path in paths:
        found = files_in(path, PHOTO_SUFFIXES, deep=True) if path.is_dir() else [path]
        if not found:
            raise AamtrackError(f"{path}: there are no photos in this folder")
        photos += found
    return list(dict.fromkeys(photos))


@dataclass(eq=False)
class ArrayPicture:
    """Grey or BGR pixels as a Picture."""

    number: int
    timestamp: float
    image: Image

    @cached_property
    def grey(self) -> Image:
        return self.image if self.image.ndim == 2 else cv2.cvtColor(self.image, cv2.COLOR_BGR2GRAY)

    @cached_property
    def bgr(self) -> Image:
        return self.image if self.image.ndim == 3 else cv2.cvtColor(self.image, cv2.COLOR_GRAY2BGR)
