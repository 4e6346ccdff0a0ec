"""Telling whether a video file is shorter than it says. FFmpeg takes that for an ordinary end.

Sizes are compared, not durations, because the stated duration of a whole file is often wrong.
"""

from pathlib import Path
from typing import BinaryIO

import av

_ASF_FILE_PROPERTIES = bytes.fromhex("a1dcab8c47a9cf118ee400c00c205365")
_MATROSKA_SEGMENT = bytes.fromhex("18538067")


def is_cut_short(path: Path, stream: av.VideoStream) -> bool:
    if not path.is_file():
        return False
    size, kind = path.stat().st_size, stream.container.format.name.split(",")[0]
    if kind == "mov":
        return any(entry.pos + entry.size > size for entry in stream.index_entries)
    if kind == "mpegts":  # no header, but its packets have a fixed size
        return all(size % packet for packet in (188, 192, 204))
    with open(path, "rb") as file:
        if kind == "gif":
            file.seek(max(size - 64, 0))
            return not file.read().rstrip(b"\0\r\n").endswith(b";")
        stated_size = {"avi": _avi_size, "asf": _asf_size, "matroska": _matroska_size}.get(kind)
        return stated_size is not None and stated_size(file) > size


def _avi_size(file: BinaryIO) -> int:
    """An AVI is a chain of RIFF chunks. One that was written to a pipe has all ones for its length."""
    end = 0
    while (head := file.read(8)).startswith(b"RIFF") and head[4:] != b"\xff" * 4:
        end = file.tell() + int.from_bytes(head[4:], "little")
        file.seek(end + end % 2)
    return end


def _asf_size(file: BinaryIO) -> int:
    _, _, properties = file.read(65536).partition(_ASF_FILE_PROPERTIES)
    is_broadcast = int.from_bytes(properties[72:76], "little") & 1
    return 0 if is_broadcast else int.from_bytes(properties[24:32], "little")


def _matroska_size(file: BinaryIO) -> int:
    """Step over the elements, and into those of unknown size, which browsers write."""
    end = 0
    while len(head := file.read(12)) == 12 and head[0] >= 0x10:
        id_width = 9 - head[0].bit_length()  # leading zeros give the width of an id, and of a length
        if not head[id_width]:
            break
        width = 9 - head[id_width].bit_length()
        unknown = (1 << 7 * width) - 1
        length = int.from_bytes(head[id_width : id_width + width]) & unknown
        end += id_width + width + (0 if length == unknown else length)
        if head.startswith(_MATROSKA_SEGMENT) and length != unknown:
            break
        file.seek(min(end, 2**40))
    return end
