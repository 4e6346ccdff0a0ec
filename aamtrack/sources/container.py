"""Opening a video file."""

import os
from pathlib import Path

import av
from av.container import InputContainer

from aamtrack.errors import AamtrackError
from aamtrack.files import check_input

_TEXT_FORMATS = {"tty", "bin", "xbin", "adf", "idf"}  # FFmpeg would draw a text file as a film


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
