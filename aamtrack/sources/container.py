"""Opening a video file."""

import os
import warnings
from pathlib import Path
from typing import Any

import av
from av.container import InputContainer

from aamtrack.arrays import MAX_PIXEL_ASPECT, check_size
from aamtrack.errors import AamtrackError
from aamtrack.files import check_input
from aamtrack.sources.suffixes import STDIN

_TEXT_FORMATS = {"tty", "bin", "xbin", "adf", "idf"}  # FFmpeg would draw a text file as a film
# PyAV 18 fails on tags that are not UTF-8 unless it is told otherwise. Later versions have no such option.
_LENIENT: dict[str, Any] = {"metadata_errors": "replace"} if av.__version__.startswith("18.") else {}
# Options are given before the format is known, so some never apply.
warnings.filterwarnings("ignore", "The demuxer did not use", module=__name__)


def local_url(path: Path) -> str:
    """The name under which FFmpeg takes a path as a file, even one with a colon in it."""
    return f"file:{os.path.abspath(path)}"


def name_of_video(path: Path) -> str:
    return "standard input" if path == STDIN else str(path)


def open_container(url: str, options: dict[str, str] | None = None, **keywords: Any) -> InputContainer:
    # Joined MPEG-TS segments may number their streams differently.
    options = {"merge_pmt_versions": "1"} | (options or {})
    return av.open(url, "r", container_options=options, **_LENIENT, **keywords)


def open_video(path: Path) -> tuple[InputContainer, av.VideoStream]:
    """The open file, or standard input, and its main video stream."""
    name = name_of_video(path)
    if path != STDIN:
        check_input(path)
    elif os.isatty(0):
        raise AamtrackError(f"{name}: it is a terminal; pipe a video into it")
    try:
        container = open_container("fd:" if path == STDIN else local_url(path))
    except av.FFmpegError:
        raise AamtrackError(f"{name}: not a video, or too damaged to open") from None
    return container, main_stream(container, name)


def main_stream(container: InputContainer, name: str) -> av.VideoStream:
    """The video to track. If there is none that can be, the container is closed."""
    films = [s for s in container.streams.video if not s.disposition & av.stream.Disposition.attached_pic]
    try:
        if container.format.name in _TEXT_FORMATS or not films:
            raise AamtrackError(f"{name}: not a video: it holds no moving pictures")
        best = container.streams.best("video")
        stream = next((film for film in films if film is best), films[0])
        if stream.codec_context is None:
            raise AamtrackError(f"{name}: there is no decoder for this video's codec")
        check_size(name, stream.codec_context.width, stream.codec_context.height)
        if (aspect := stream.sample_aspect_ratio) and not 1 / MAX_PIXEL_ASPECT <= float(aspect) <= MAX_PIXEL_ASPECT:
            shape = f"{aspect.numerator}:{aspect.denominator}"
            raise AamtrackError(f"{name}: its pixels' shape is {shape}, beyond the limit of {MAX_PIXEL_ASPECT} to 1")
    except AamtrackError:
        container.close()
        raise
    return stream
