"""Opening a video file, and telling whether all of it is there."""

import os
from pathlib import Path

import av
from av.container import InputContainer

from aamtrack.errors import AamtrackError
from aamtrack.files import check_input

_TEXT_FORMATS = {"tty", "bin", "xbin", "adf", "idf"}  # FFmpeg would draw a text file as a film
_ASF_FILE_PROPERTIES = bytes.fromhex("a1dcab8c47a9cf118ee400c00c205365")
_MATROSKA_SEGMENT = bytes.fromhex("18538067")


def local_url(path: Path) -> str:
    """The name under which FFmpeg takes a path as a file, even one with a colon in it."""
    return f"file:{os.path.abspath(path)}"


def open_video(path: Path) -> tuple[InputContainer, av.VideoStream]:
    """The open file and its main video stream."""
    check_input(path)
    try:
        container = av.open(local_url(path), metadata_errors="ignore")
    except av.FFmpegError:
        raise AamtrackError(f"{path}: not a video, or too damaged to open") from None
    films = [s for s in container.streams.video if not s.disposition & av.stream.Disposition.attached_pic]
    if container.format.name in _TEXT_FORMATS or not films:
        container.close()
        raise AamtrackError(f"{path}: not a video: it holds no moving pictures")
    best = container.streams.best("video")
    stream = next((film for film in films if film is best), films[0])
    if stream.codec_context is None:
        container.close()
        raise AamtrackError(f"{path}: there is no decoder for this video's codec")
    return container, stream


def is_cut_short(path: Path, container: InputContainer, stream: av.VideoStream) -> bool:
    """Whether the file is shorter than its own header says. FFmpeg takes that for an ordinary end.

    Sizes are compared, not durations, because a sound file's stated duration is often wrong.
    """
    if not path.is_file():
        return False
    size, kind = path.stat().st_size, container.format.name.split(",")[0]
    if kind == "mov":
        return any(entry.pos + entry.size > size for entry in stream.index_entries)
    with open(path, "rb") as file:
        head = file.read(4096)
        if kind == "avi":  # a chain of RIFF chunks, each of at most 1 GB
            end = 0
            while head.startswith(b"RIFF") and head[4:8] != b"\xff" * 4:  # all ones: written to a pipe
                length = int.from_bytes(head[4:8], "little")
                end += 8 + length + length % 2
                file.seek(end)
                head = file.read(8)
            return end > size + 1
        if kind == "gif":
            file.seek(max(size - 64, 0))
            return not file.read().rstrip(b"\0\r\n").endswith(b";")
    if kind == "asf" and (at := head.find(_ASF_FILE_PROPERTIES)) >= 0:
        is_broadcast = int.from_bytes(head[at + 88 : at + 92], "little") & 1
        return not is_broadcast and int.from_bytes(head[at + 40 : at + 48], "little") > size
    if kind == "matroska" and (at := head.find(_MATROSKA_SEGMENT, 0, 256) + 4) >= 4:
        width = 9 - head[at].bit_length()  # the leading zeros give the number's width
        unknown = (1 << 7 * width) - 1
        length = int.from_bytes(head[at : at + width]) & unknown
        return length != unknown and at + width + length > size
    if kind == "mpegts":  # no header, but its packets have a fixed size
        return all(size % packet for packet in (188, 192, 204))
    return False
