"""A video and its tracks CSV as a dataset, for a model of one person."""

import os
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import cv2
import numpy as np

from aamtrack.arrays import Floats, Image, Shape
from aamtrack.datasets.label import check_shape
from aamtrack.datasets.samples import Crop, Sample, Scene
from aamtrack.errors import AamtrackError
from aamtrack.outputs.csv_reader import read_tracks
from aamtrack.progress import Progress

MAX_FRAMES = 400  # neighbouring frames are so alike that more add nothing


def load_tracked_video(
    path: Path, tracks: str | Path | None, face_ids: Sequence[int], crop: Crop, grey: bool, progress: Progress
) -> list[Sample]:
    """The frames in which one object was tracked."""
    from aamtrack.sources.video import VideoFile  # FFmpeg loads only when it is needed

    video = VideoFile(path)
    csv = Path(tracks) if tracks is not None else _csv_of(path)
    shapes = _shapes_by_frame(csv, face_ids)
    samples = []
    with progress("Loading", len(shapes), "frames") as advance:
        for picture in video:
            if picture.number in shapes:
                image, shape = picture.grey if grey else picture.bgr, shapes.pop(picture.number)
                check_shape(shape, f"{csv} (frame {picture.number})", image)
                sample = crop(f"frame {picture.number}", image, shape, pixel_aspect=video.pixel_aspect)
                packed = cv2.imencode(".jpg", picture.grey)[1]  # hundreds of whole frames would fill the memory
                read = partial(_unpacked, packed)
                scene = Scene(read, (shape * (video.pixel_aspect, 1),), video.pixel_aspect)
                samples.append(replace(sample, scene=scene, files=(path, csv)))
                advance()
            if not shapes:
                return samples
    raise AamtrackError(f"{csv}: has a row for frame {min(shapes)}, which {path} lacks; is it another video's CSV?")


def _unpacked(jpeg: Image) -> Image:
    return np.asarray(cv2.imdecode(jpeg, cv2.IMREAD_GRAYSCALE))


def _csv_of(video: Path) -> Path:
    """Beside the video, or else where `aamtrack track` writes it by default."""
    for csv in (video.with_suffix(".csv"), video.with_suffix(".csv.gz"), Path(f"{video.stem}.csv")):
        if os.path.isfile(csv):
            return csv
    raise AamtrackError(f"{video}: there is no {video.stem}.csv with its tracks; name the CSV with --tracks")


def _shapes_by_frame(csv: Path, face_ids: Sequence[int]) -> dict[int, Shape]:
    tracks = read_tracks(csv)
    present = [int(face_id) for face_id in np.unique(tracks.face_id[tracks.success])]
    listed = ", ".join(map(str, present[:20]))
    if not present:
        raise AamtrackError(f"{csv}: has no row with success 1")
    if not face_ids and len(present) > 1:
        raise AamtrackError(f"{csv}: has the ids {listed}; choose with --face-id")
    if absent := set(face_ids) - set(present):
        raise AamtrackError(f"{csv}: has no id {min(absent)}; its ids are {listed}")
    rows = np.flatnonzero(tracks.success & np.isin(tracks.face_id, face_ids or present))
    frames, counts = np.unique(tracks.frame[rows], return_counts=True)
    if counts.max() > 1:
        raise AamtrackError(f"{csv}: frame {frames[counts.argmax()]} has two of the chosen ids; choose one")
    shapes = np.asarray(tracks.landmarks[rows], float)
    for row in np.flatnonzero(~np.isfinite(shapes).all(axis=(1, 2))):
        check_shape(shapes[row], f"{csv} (frame {tracks.frame[rows[row]]})")
    return {int(tracks.frame[rows[index]]): shapes[index] for index in _varied(shapes)}


def _varied(shapes: Floats) -> list[int]:
    """At most MAX_FRAMES indices: half spread over time, the rest the shapes least like those already taken."""
    if len(shapes) <= MAX_FRAMES:
        return list(range(len(shapes)))
    centred = (shapes - shapes.mean(axis=1, keepdims=True)).reshape(len(shapes), -1).astype(np.float32)
    centred /= np.maximum(np.linalg.norm(centred, axis=1, keepdims=True), 1e-9)
    chosen = np.linspace(0, len(shapes) - 1, MAX_FRAMES // 2).round().astype(int).tolist()
    likeness = np.full(len(shapes), -1.0)
    for position in range(MAX_FRAMES - 1):
        np.maximum(likeness, centred @ centred[chosen[position]], out=likeness)
        likeness[chosen[position]] = np.inf
        if position == len(chosen) - 1:
            chosen.append(int(likeness.argmin()))
    return chosen
