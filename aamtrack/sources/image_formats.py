"""Headers and pixels of image files.

OpenCV decodes what all of its wheels can, since it is faster and keeps 16-bit colour. Pillow and libheif do the rest.
"""

import mmap
import struct
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from importlib import import_module
from io import BytesIO, UnsupportedOperation
from pathlib import Path
from typing import Any, BinaryIO

import cv2
import numpy as np

from aamtrack.arrays import Image
from aamtrack.errors import AamtrackError
from aamtrack.files import naming_errors
from aamtrack.sources.orientation import Orientation

# Pillow's names, and the bytes that mark each format. AVIF shares HEIF's container, so it must come before it.
_MARKS: dict[str, tuple[int, tuple[bytes, ...]]] = {
    "Jpeg": (0, (b"\xff\xd8",)),
    "Png": (0, (b"\x89PNG",)),
    "Tiff": (0, (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")),
    "WebP": (8, (b"WEBP",)),
    "Bmp": (0, (b"BM",)),
    "Gif": (0, (b"GIF8",)),
    "Ppm": (0, (b"P1", b"P2", b"P3", b"P4", b"P5", b"P6")),
    "Jpeg2K": (0, (b"\0\0\0\x0cjP", b"\xff\x4f\xff\x51")),
    "Avif": (4, (b"ftypavi",)),
    "Heif": (4, (b"ftyphe", b"ftypmif1", b"ftypmsf1")),
}
_SUBFILE_TYPE, _WIDTH, _HEIGHT, _ORIENTATION = 254, 256, 257, 274  # TIFF and EXIF tags
_PNG_HEAD = 8192  # bytes
_THUMBNAIL_OR_MASK = 0b101
_JPEG_FRAME_MARKERS = set(range(0xC0, 0xD0)) - {0xC4, 0xC8, 0xCC}


class ImageFile:
    """An open image. Only its header is read until `pixels` is called."""

    def __init__(self, path: str | Path, file: BinaryIO) -> None:
        self._path, self._file = path, file
        if not (head := file.read(32)):
            raise AamtrackError(f"{path}: the file is empty")
        if b"ftypm" in head and b"avif" in head:  # a generic brand, with AVIF among the compatible ones
            head = b"    ftypavif"
        self._format = next((name for name, (at, marks) in _MARKS.items() if head.startswith(marks, at)), None)
        if self._format is None:
            known = "JPEG, PNG, HEIC, AVIF, TIFF, WebP, BMP"
            raise AamtrackError(f"{path}: not a photo in a known format ({known}), or damaged")
        file.seek(0)
        self._image: Any = None
        with self._reading():
            if self._format == "Tiff":
                directories = enumerate(_tiff_directories(file))
                pages = {n: tags for n, tags in directories if not (n and tags[_SUBFILE_TYPE] & _THUMBNAIL_OR_MASK)}
                self._pages, self._tiff_orientation = list(pages), pages[0][_ORIENTATION]
                self.size = max(((tags[_WIDTH], tags[_HEIGHT]) for tags in pages.values()), key=np.prod)
            elif self._format == "Jpeg":
                self._pages, self.size = [0], _jpeg_size(file)
            elif self._format == "Png" and b"\0\0\0\x08acTL" not in file.read(_PNG_HEAD):  # not an animation
                # Pillow would refuse one with a long comment or a bad checksum on it.
                self._pages, self.size = [0], struct.unpack(">II", head[16:24])
            else:
                self._image = self._open()
                self._pages, self.size = list(range(getattr(self._image, "n_frames", 1))), self._image.size
        self.page_count = len(self._pages)

    def pixels(self, page: int = 0, *, grey: bool = False, upright: bool = True) -> Image:
        """Grey or BGR, at the file's own depth. With `grey`, colour may be left out."""
        with self._reading():
            if self._format == "Heif":
                # Its decoder always turns the picture, as does every decoder of TIFF.
                pixels = self._from_rgb(np.asarray(self._image)[:, : self.size[0]], grey)
                return pixels if upright else self._heif_orientation().inverse.apply(pixels)
            if self._format in ("Avif", "Gif") or self.page_count > 1:
                pixels = self._decode_with_pillow(page, grey, upright)
            else:
                pixels = self._decode_with_opencv(grey, upright)
            if self._format == "Tiff" and not upright:
                return Orientation.of_exif(self._tiff_orientation).inverse.apply(pixels)
            return pixels

    @property
    def duration(self) -> float | None:
        """The seconds for which an animation shows the page that was last decoded."""
        return (self._image is not None and self._image.info.get("duration", 0) / 1000) or None

    def _open(self) -> Any:
        self._file.seek(0)
        if self._format == "Heif":
            return import_module("pillow_heif").open_heif(self._file)
        return getattr(import_module(f"PIL.{self._format}ImagePlugin"), f"{self._format}ImageFile")(self._file)

    def _decode_with_opencv(self, grey: bool, upright: bool) -> Image:
        # A JPEG stores its grey picture apart from the colour, which then need not be decoded.
        flags = cv2.IMREAD_GRAYSCALE if grey and self._format == "Jpeg" else cv2.IMREAD_ANYDEPTH | cv2.IMREAD_ANYCOLOR
        self._file.seek(0)
        content = np.frombuffer(self._file.read(), np.uint8)
        pixels = cv2.imdecode(content, flags if upright else flags | cv2.IMREAD_IGNORE_ORIENTATION)
        if pixels is None:
            raise EOFError
        return pixels

    def _decode_with_pillow(self, page: int, grey: bool, upright: bool) -> Image:
        image = self._image = self._image or self._open()
        image.seek(self._pages[page])
        if getattr(image, "use_load_libtiff", False):
            with suppress(OSError):  # a pipe cannot be mapped
                image = type(image)(_TiffPage.at(self._file, image.tag_v2.offset))
        is_plain = image.mode in ("L", "RGB", "RGBA", "F") or image.mode.startswith("I")
        pixels = self._from_rgb(np.array(image if is_plain else image.convert("RGB")), grey)
        return Orientation.of_exif(image.getexif().get(_ORIENTATION)).apply(pixels) if upright else pixels

    def _heif_orientation(self) -> Orientation:
        return Orientation.of_exif(import_module("pillow_heif").set_orientation(dict(self._image.info)))

    @staticmethod
    def _from_rgb(pixels: Image, grey: bool) -> Image:
        if pixels.ndim == 3 and pixels.shape[2] > 2:
            return cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY if grey else cv2.COLOR_RGB2BGR)
        return np.array(pixels if pixels.ndim == 2 else pixels[:, :, 0], pixels.dtype.newbyteorder("="))

    @contextmanager
    def _reading(self) -> Iterator[None]:
        try:
            yield
        except MemoryError:
            raise
        except Exception:  # the decoders raise a dozen kinds
            raise AamtrackError(f"{self._path}: the image is damaged, too large, or of an unknown kind") from None


class _TiffPage(mmap.mmap):
    """A private view of a TIFF that begins at one page. To decode any but the first, libtiff walks through them all."""

    @classmethod
    def at(cls, file: BinaryIO, offset: int) -> "_TiffPage":
        view = cls(file.fileno(), 0, access=mmap.ACCESS_COPY)
        size = 8 if b"+" in view[2:4] else 4  # BigTIFF
        view[size : 2 * size] = offset.to_bytes(size, "little" if view[:2] == b"II" else "big")
        return view

    def fileno(self) -> int:
        raise UnsupportedOperation  # as BytesIO does

    def getvalue(self) -> "_TiffPage":
        """Pillow then decodes from this memory, without a copy."""
        return self


@contextmanager
def open_image(path: str | Path) -> Iterator[ImageFile]:
    with naming_errors(path, "read it"), open(path, "rb") as file:
        yield ImageFile(path, file if file.seekable() else BytesIO(file.read()))


def _jpeg_size(file: BinaryIO) -> tuple[int, int]:
    """Step over the segments to the frame's header. Pillow would refuse a phone's 200 megapixels."""
    previous = file.read(2)[1]
    while True:
        byte = file.read(1)[0]
        if previous == 0xFF and byte in _JPEG_FRAME_MARKERS:
            height, width = struct.unpack(">3xHH", file.read(7))
            return width, height
        if previous == 0xFF and 0xC0 < byte < 0xFF:
            file.seek(max(int.from_bytes(file.read(2)) - 2, 0), 1)
        previous = byte


def _tiff_directories(file: BinaryIO) -> Iterator[dict[int, int]]:
    """A few tags of each page. Unlike Pillow's image class, this takes any kind of pixel."""
    from PIL.TiffImagePlugin import ImageFileDirectory_v2

    head = file.read(16)
    tags, seen, size = ImageFileDirectory_v2(head if b"+" in head[2:4] else head[:8]), set(), file.seek(0, 2)
    while tags.next and tags.next not in seen:
        if tags.next >= size:
            raise EOFError
        seen.add(file.seek(tags.next))
        tags.load(file)
        yield {tag: int(tags.get(tag, 0)) for tag in (_SUBFILE_TYPE, _WIDTH, _HEIGHT, _ORIENTATION)}
