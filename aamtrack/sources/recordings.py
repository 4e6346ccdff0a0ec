"""From the files, folders and patterns that users name to the recordings in them."""

import glob
import os
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from aamtrack.errors import AamtrackError
from aamtrack.files import files_in, natural_key
from aamtrack.results import Picture
from aamtrack.sources.sequence import ImageSequence, PagedImage, has_pages
from aamtrack.sources.suffixes import OVERLAY_SUFFIX, PHOTO_SUFFIXES, STDIN, VIDEO_SUFFIXES, media_in, report_unread
from aamtrack.sources.timing import check_range

_COUNTER = re.compile(r"%\d*d")  # FFmpeg's way to name a sequence: frame%04d.png


class Pictures(Protocol):
    """An open recording."""

    rate: float
    pixel_aspect: float
    pixels: int  # in a frame
    frame_count: int | None  # an estimate
    sound: tuple[Path, float] | None  # the file to read it from, and the first frame's time on its clock

    def __iter__(self) -> Iterator[Picture]: ...


@dataclass(frozen=True)
class Recording:
    """A video file, an image with several pages, or a sequence: `photos`, known by the `path` of their folder."""

    path: Path
    photos: tuple[Path, ...] = ()

    @property
    def files(self) -> tuple[Path, ...]:
        return self.photos or (self.path,)

    @property
    def stem(self) -> str:
        whole = Path(os.path.abspath(self.path))
        return whole.name if self.photos and self.path not in self.photos else whole.stem

    @property
    def size(self) -> int:
        """In bytes; 0 if it is missing."""
        return sum(file.stat().st_size for file in self.files if os.path.exists(file))

    def absolute(self) -> "Recording":
        return Recording(self.path.absolute(), tuple(photo.absolute() for photo in self.photos))

    def open(self, start: float, end: float | None, fps: float, threads: int | None = None) -> Pictures:
        """Its pictures. `fps` is for a sequence, which has no times of its own."""
        check_range(start, end)
        if len(self.photos) == 1 and has_pages(self.photos[0]):
            return PagedImage(self.photos[0], fps, start, end)
        if self.photos:
            return ImageSequence(self.photos, fps, start, end)
        from aamtrack.sources.video import VideoFile  # FFmpeg loads only when there is a video to decode

        return VideoFile(self.path, start, end, threads=threads)


def find_recordings(sources: Iterable[str | Path]) -> list[Recording]:
    """Each video once, and one sequence for the photos from each folder. A missing file fails when it is opened."""
    videos: dict[str, Path] = {}
    photos: dict[Path, set[Path]] = {}
    for source in sources:
        for file in _files_of(Path(source)):
            if file.suffix.lower() in PHOTO_SUFFIXES:
                photos.setdefault(file.parent, set()).add(file)
            else:
                videos.setdefault(os.path.abspath(file), file)
    recordings = list(map(Recording, videos.values()))
    for folder, files in photos.items():
        ordered = tuple(sorted(files, key=natural_key))
        if len(ordered) == 1 or has_pages(ordered[0]):
            recordings += [Recording(file, (file,)) for file in ordered]
        else:
            recordings.append(Recording(folder, ordered))
    return recordings


def _files_of(source: Path) -> list[Path]:
    if source == STDIN:
        return [source]
    if os.path.isdir(source):
        media = [file for file in media_in(source) if not file.name.endswith(OVERLAY_SUFFIX)]
        videos = [file for file in media if file.suffix.lower() in VIDEO_SUFFIXES]
        files = videos or [file for file in media if file.suffix.lower() in PHOTO_SUFFIXES]
        report_unread(source, media, files)
        if not files:
            raise AamtrackError(f"{source}: there are no videos in this folder, and no image sequence")
        return files
    if os.path.lexists(source):
        return [source]
    if _COUNTER.search(source.name) and os.path.isdir(source.parent):
        numbered = re.compile(r"\d+".join(map(re.escape, _COUNTER.split(source.name))))
        matches = [file for file in files_in(source.parent, {source.suffix.lower()}) if numbered.fullmatch(file.name)]
    else:
        matches = sorted(map(Path, glob.glob(str(source))), key=natural_key) if "*" in str(source) else []
    return [file for match in matches for file in _files_of(match)] or [source]
