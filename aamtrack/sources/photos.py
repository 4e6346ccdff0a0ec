"""Reading photos."""

from collections.abc import Iterable
from pathlib import Path

from aamtrack.arrays import MAX_PHOTO_PIXELS, Image, check_size
from aamtrack.errors import AamtrackError
from aamtrack.files import check_input
from aamtrack.sources.addresses import is_url, name_of
from aamtrack.sources.image_formats import open_image
from aamtrack.sources.pixels import ArrayPicture as ArrayPicture
from aamtrack.sources.pixels import WhiteLevel
from aamtrack.sources.suffixes import PHOTO_SUFFIXES as PHOTO_SUFFIXES
from aamtrack.sources.suffixes import RAW_SUFFIXES, VIDEO_SUFFIXES, media_in, report_unread


def read_photo(
    path: str | Path,
    grey: bool = False,
    *,
    upright: bool = True,
    most: int = MAX_PHOTO_PIXELS,
    level: WhiteLevel | None = None,
) -> Image:
    """A photo of at most `most` pixels as 8-bit BGR or grey, turned as its EXIF data asks unless `upright` is false.

    The images of one recording share a `level`.
    """
    _refuse_url(path)
    suffix = Path(path).suffix.lower()
    if suffix in VIDEO_SUFFIXES - {".gif"}:
        check_input(path)
        raise AamtrackError(f"{path}: this is a video, not a photo; use `track`")
    if suffix in RAW_SUFFIXES:  # most would pass for a TIFF, and give their thumbnail
        raise AamtrackError(f"{path}: camera raw files are not read; export it as JPEG or TIFF")
    with open_image(path) as image:
        check_size(path, *image.size, most)
        if image.page_count > 1:
            raise AamtrackError(f"{path}: it holds {image.page_count} frames, not one; use `track` on this file alone")
        pixels = image.pixels(grey=grey, upright=upright)
    picture = ArrayPicture(1, 0.0, (level or WhiteLevel()).to_8_bit(pixels))
    return picture.grey if grey else picture.bgr


def find_photos(paths: Iterable[Path]) -> list[Path]:
    """The files named, and the photos under the folders named, each once."""
    photos: list[Path] = []
    for path in paths:
        _refuse_url(path)
        found = [path]
        if not path.exists():
            check_input(path)
        if path.is_dir():
            media = media_in(path, deep=True)
            found = [file for file in media if file.suffix.lower() in PHOTO_SUFFIXES]
            report_unread(path, media, found)
        if not found:
            raise AamtrackError(f"{path}: there are no photos in this folder")
        photos += found
    return list(dict.fromkeys(photos))


def _refuse_url(path: str | Path) -> None:
    url = Path(path).as_posix().replace(":/", "://", 1)  # a Path has lost the second slash
    if is_url(url) and not Path(path).exists():
        raise AamtrackError(f"{name_of(url)}: a photo must be a file, not a URL")
