"""Which files in a folder count as photos and as videos. A file that is named outright may have any suffix."""

import logging
from collections import Counter
from pathlib import Path

from aamtrack.errors import AamtrackError
from aamtrack.files import files_in

STDIN = Path("-")
PHOTO_SUFFIXES = frozenset(
    {".avif", ".bmp", ".heic", ".heif", ".hif", ".jfif", ".jp2", ".jpe", ".jpeg", ".jpg", ".pgm", ".png", ".pnm"}
    | {".ppm", ".tif", ".tiff", ".webp"}
)
VIDEO_SUFFIXES = frozenset(
    {".264", ".265", ".3g2", ".3gp", ".asf", ".avi", ".divx", ".dv", ".f4v", ".flv", ".gif", ".h264", ".h265", ".hevc"}
    | {".ivf", ".m2t", ".m2ts", ".m2v", ".m4v", ".mjpeg", ".mjpg", ".mkv", ".mov", ".mp4", ".mpeg", ".mpg", ".mts"}
    | {".mxf", ".ogv", ".qt", ".rm", ".rmvb", ".ts", ".vob", ".webm", ".wmv", ".y4m"}
)
RAW_SUFFIXES = frozenset(
    {".3fr", ".arw", ".cr2", ".cr3", ".crw", ".dng", ".nef", ".nrw", ".orf", ".pef", ".raf", ".rw2", ".srw", ".x3f"}
)
_OTHER_MEDIA = frozenset(
    {".360", ".apng", ".braw", ".cine", ".czi", ".dav", ".dcm", ".dpx", ".exr", ".hdr", ".insp", ".insv", ".j2k"}
    | {".jxl", ".jxr", ".lif", ".mod", ".mpo", ".nd2", ".nut", ".ogm", ".pbm", ".pcx", ".psd", ".qoi", ".r3d", ".raw"}
    | {".seq", ".tga", ".tod", ".wtv", ".yuv"}
)
OVERLAY_SUFFIX = ".overlay.mp4"  # aamtrack's own output, which is never taken for an input


def media_in(folder: Path, *, deep: bool = False) -> list[Path]:
    """The files that look like photos or videos, whether or not they can be read."""
    return files_in(folder, PHOTO_SUFFIXES | VIDEO_SUFFIXES | RAW_SUFFIXES | _OTHER_MEDIA, deep=deep)


def report_unread(folder: Path, media: list[Path], read: list[Path]) -> None:
    """Say in one line which of a folder's media are passed over."""
    taken = set(read)
    if unread := [file for file in media if file not in taken]:
        kinds = ", ".join(f"{n} {suffix}" for suffix, n in Counter(file.suffix.lower() for file in unread).items())
        which = unread[0].name if len(unread) == 1 else f"{len(unread)} files ({kinds}), such as {unread[0].name}"
        logging.getLogger("aamtrack").warning("%s: not reading %s", folder, which)


def check_table_name(path: Path) -> None:
    """`--csv *.mp4`, with the table's name forgotten, must not destroy the first video."""
    if path.suffix.lower() in PHOTO_SUFFIXES | VIDEO_SUFFIXES | {".npz"}:
        raise AamtrackError(f"{path}: --csv needs a name for the table, not that of a video, a photo or a model")
