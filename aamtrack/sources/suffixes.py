"""Which files in a folder count as photos and as videos. A file that is named outright may have any suffix."""

from pathlib import Path

from aamtrack.errors import AamtrackError

PHOTO_SUFFIXES = frozenset(
    {
        ".avif",
        ".bmp",
        ".jfif",
        ".jp2",
        ".jpe",
        ".jpeg",
        ".jpg",
        ".pgm",
        ".png",
        ".pnm",
        ".ppm",
        ".tif",
        ".tiff",
        ".webp",
    }
)
VIDEO_SUFFIXES = frozenset(
    {".264", ".265", ".3g2", ".3gp", ".asf", ".avi", ".divx", ".dv", ".f4v", ".flv", ".gif", ".h264", ".h265", ".hevc"}
    | {".ivf", ".m2t", ".m2ts", ".m2v", ".m4v", ".mjpeg", ".mjpg", ".mkv", ".mov", ".mp4", ".mpeg", ".mpg", ".mts"}
    | {".mxf", ".ogv", ".qt", ".rm", ".rmvb", ".ts", ".vob", ".webm", ".wmv", ".y4m"}
)
OVERLAY_SUFFIX = ".overlay.mp4"  # aamtrack's own output, which is never taken for an input


def check_table_name(path: Path) -> None:
    """`--csv *.mp4`, with the table's name forgotten, must not destroy the first video."""
    if path.suffix.lower() in PHOTO_SUFFIXES | VIDEO_SUFFIXES | {".npz"}:
        raise AamtrackError(f"{path}: --csv needs a name for the table, not that of a video, a photo or a model")
