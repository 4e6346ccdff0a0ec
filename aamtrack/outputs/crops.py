"""A video and a thumbnail of each id."""

import math
import os
import re
import shutil
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

import cv2

from aamtrack.arrays import Image
from aamtrack.claims import Claim, short_name
from aamtrack.errors import AamtrackError
from aamtrack.files import claiming, make_folder, naming_errors, replacing
from aamtrack.results import Face, Frame

_LONGEST_SEGMENT = 120  # frames
_MOST_WAITING = 240  # crops in memory, of all ids together


def crop_files(stem: Path) -> list[Path]:
    """The crops that exist under this name."""
    return crop_files_of([stem])[stem]


def crop_files_of(stems: Iterable[Path]) -> dict[Path, list[Path]]:
    """Each name's crops. A folder is listed once, however many of the names are in it."""
    found: dict[Path, list[Path]] = {stem: [] for stem in stems}
    by_folder: dict[Path, dict[str, list[Path]]] = {}
    for stem, files in found.items():
        by_folder.setdefault(stem.parent, {})[os.path.normcase(stem.name)] = files
    for folder, by_name in by_folder.items():
        with suppress(OSError):  # no folder, no crops
            for name in os.listdir(folder):
                owner, mark, ending = name.rpartition(".face_")
                if mark and (owner := os.path.normcase(owner)) in by_name and re.fullmatch(r"\d+\.(mp4|jpg)", ending):
                    by_name[owner].append(folder / name)
    return {stem: sorted(files) for stem, files in found.items()}


@dataclass(slots=True)
class _Person:
    segments: int = 0
    best_view: float = -math.inf


@dataclass
class _Segment:
    crops: list[Image] = field(default_factory=list)
    thumbnail: Image | None = None  # if the best view so far is among them


class CropsWriter:
    """Writes STEM.face_ID.mp4, with a frame for each time that the id is seen, and STEM.face_ID.jpg.

    Use it in a `with` block. Crops are encoded in short segments, by one encoder at a time, and joined when the block
    ends. So neither a crowd nor a long absence holds an encoder open.
    """

    def __init__(self, stem: str | Path, rate: float = 30.0, size: int = 256, *, overwrite: bool = False) -> None:
        self._stem, self._rate, self._size, self._overwrite = Path(stem), rate, size, overwrite
        self._people: dict[int, _Person] = {}
        self._waiting: dict[int, _Segment] = {}  # the oldest first
        self._count = 0
        self._drafts = make_folder(self._stem.parent) / f".{short_name(self._stem)}.crops"
        with ExitStack() as stack:
            stack.enter_context(claiming([self._stem.with_name(f"{self._stem.name}.face_N.mp4")]))  # the lock for all
            for file in crop_files(self._stem):
                with claiming([file], overwrite=overwrite):
                    pass
            shutil.rmtree(self._drafts, ignore_errors=True)  # a dead run's
            stack.callback(shutil.rmtree, make_folder(self._drafts), ignore_errors=True)
            self._cleanup = stack.pop_all()

    def write(self, frame: Frame) -> None:
        """Call it before anything is drawn on the frame."""
        for face in frame.faces:
            person, crop = self._people.setdefault(face.id, _Person()), face.crop(frame.image, self._size)
            segment = self._waiting.setdefault(face.id, _Segment())
            segment.crops.append(crop)
            self._count += 1
            if (view := _view_quality(face)) > person.best_view:
                person.best_view, segment.thumbnail = view, crop
            if len(segment.crops) == _LONGEST_SEGMENT:
                self._encode(face.id)
            elif self._count > _MOST_WAITING:
                self._encode(next(iter(self._waiting)))

    def _encode(self, face_id: int) -> None:
        from aamtrack.outputs.video_writer import VideoWriter  # FFmpeg loads only when it is needed

        person, segment = self._people[face_id], self._waiting.pop(face_id)
        self._count -= len(segment.crops)
        with VideoWriter(self._drafts / f"{face_id}_{person.segments}.mp4", self._rate, threads=1) as video:
            for number, crop in enumerate(segment.crops):
                video.write(crop, number / self._rate)
        person.segments += 1
        if segment.thumbnail is not None:
            with naming_errors(self._stem.parent, "write in it"):
                (self._drafts / f"{face_id}.jpg").write_bytes(cv2.imencode(".jpg", segment.thumbnail)[1].tobytes())

    def __enter__(self) -> Self:
        return self

    def __exit__(self, error: object, *_: object) -> None:
        with self._cleanup:
            for face_id in list(self._waiting):
                self._encode(face_id)
            earlier, failures = set(crop_files(self._stem)), []
            for face_id, person in self._people.items():
                video, picture = (self._stem.with_name(f"{self._stem.name}.face_{face_id}.{s}") for s in ("mp4", "jpg"))
                earlier -= {video, picture}
                try:
                    with self._replacing(video, error is None) as draft:
                        _join([self._drafts / f"{face_id}_{number}.mp4" for number in range(person.segments)], draft)
                    with self._replacing(picture, error is None) as draft:
                        shutil.move(self._drafts / f"{face_id}.jpg", draft)
                except AamtrackError as failure:  # the other ids are still written
                    failures.append(failure)
            if failures and error is None:
                raise failures[0]
            for file in earlier if error is None else ():
                _remove_if_ours(file)  # an earlier run's id, which these tracks do not have

    @contextmanager
    def _replacing(self, path: Path, is_complete: bool) -> Iterator[Path]:
        with claiming([path], overwrite=self._overwrite), replacing(path, lambda: is_complete) as draft:
            yield draft


def _view_quality(face: Face) -> float:
    """Highest for a large, sure face that is in plain view and turned to the camera, with open eyes."""
    left, top, right, bottom = face.box
    eyes = sum(min(opening, 0.25) for opening in face.eye_opening or () if opening > 0)
    facing = 1 + face.pose.rotation[2, 2] if face.pose else 1.0
    return float(face.confidence * face.visibility.mean() * facing**4 * (0.5 + eyes) * (right - left + bottom - top))


def _join(segments: list[Path], path: Path) -> None:
    """Copy the segments' packets into one file. All had the same encoder settings."""
    if len(segments) == 1:
        shutil.move(segments[0], path)
        return
    import av

    from aamtrack.sources.container import local_url

    with av.open(local_url(path), "w", "mp4", container_options={"movflags": "+faststart"}) as output:
        stream, offset, end = None, 0, 0
        for segment in segments:
            with av.open(local_url(segment)) as source:
                stream = stream or output.add_stream_from_template(source.streams.video[0])
                for packet in source.demux():
                    if packet.pts is not None and packet.dts is not None:
                        packet.pts, packet.dts, packet.stream = packet.pts + offset, packet.dts + offset, stream
                        end = max(end, packet.pts + (packet.duration or 1))
                        output.mux(packet)
            offset = end
            segment.unlink()


def _remove_if_ours(path: Path) -> None:
    with naming_errors(path, "remove it"), closing(Claim(path.resolve())) as claim:
        if claim.is_stamped and not claim.objection(None):
            path.unlink()
