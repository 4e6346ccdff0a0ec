"""From the files, folders and patterns that users name to the recordings in them."""

import glob
import os
import re
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from aamtrack.errors import AamtrackError
from aamtrack.files import files_in, natural_key
from aamtrack.sources.sequence import ImageSequence
from aamtrack.sources.suffixes import OVERLAY_SUFFIX, PHOTO_SUFFIXES, VIDEO_SUFFIXES
from aamtrack.sources.timing import check_range
from aamtrack.sources.video import VideoFile

_COUNTER = re.compile(r"%\d*d")  # FFmpeg's way to name a sequence: frame%04d.png


@dataclass(frozen=True)
class Recording:
    """A video file, or an image sequence: `photos`, known by the `path` of their folder."""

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

    def open(
        self, start: float, end: float | None, fps: float, threads: int | None = None
    ) -> VideoFile | ImageSequence:
        """Its pictures. `fps` is for a sequence, which has no times of its own."""
        check_range(start, end)
        if self.photos:
            return ImageSequence(self.photos, fps, start, end)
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
    sequences = (
        Recording(folder if len(files) > 1 else min(files), tuple(sorted(files, key=natural_key)))
        for folder, files in photos.items()
    )
    return [*map(Recording, videos.values()), *sequences]


def _files_of(source: Path) -> list[Path]:
    if os.path.isdir(source):
        videos = [file for file in files_in(source, VIDEO_SUFFIXES) if not file.name.endswith(OVERLAY_SUFFIX)]
        if files := videos or files_in(source, PHOTO_SUFFIXES):
            return files
        raise AamtrackError(f"{source}: there are no videos in this folder, and no image sequence")
    if os.path.lexists(source):
        return [source]
    if _COUNTER.search(source.name) and os.path.isdir(source.parent):
        numbered = re.compile(r"\d+".join(map(re.escape, _COUNTER.split(source.name))))
        matches = [file for file in files_in(source.parent, {source.suffix.lower()}) if numbered.fullmatch(file.name)]
    else:
        matches = sorted(map(Path, glob.glob(str(source))), key=natural_key) if "*" in str(source) else []
    return [file for match in matches for file in _files_of(match)] or [source]
