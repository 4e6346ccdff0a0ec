"""The faces that the default model learns from, and the part set aside to validate it."""

import csv
import gzip
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from aamtrack.arrays import Floats, Image, Shape
from aamtrack.datasets import load_dataset
from aamtrack.datasets.samples import crop_sample
from aamtrack.model.aam import FACE_LANDMARKS
from aamtrack.sources.video import VideoFile

_MARGIN, _DIAGONAL = 0.6, 255.0
_CLIP_DIAGONAL = 190.0


class Item(NamedTuple):
    source: str  # the photo or clip; faces from one source stay on one side of a split
    image: Image  # BGR for photos, grey for clips
    shape: Shape
    from_clip: bool

    @property
    def grey(self) -> Image:
        return self.image if self.image.ndim == 2 else cv2.cvtColor(self.image, cv2.COLOR_BGR2GRAY)


def load_photos(folder: Path) -> list[Item]:
    samples = load_dataset(folder, margin=_MARGIN, diagonal=_DIAGONAL)
    return [Item(_photo_of(sample.name), sample.image, sample.shape, False) for sample in samples]


def _photo_of(name: str) -> str:
    """`name_1` and `name_2` are two faces in one photo."""
    stem = Path(name).with_suffix("").as_posix()
    return stem[:-2] if stem[-2] == "_" else stem


def load_clips(folder: Path) -> list[Item]:
    """Every frame that has a row in the `.csv.gz` beside its clip."""
    return [item for path in sorted(folder.iterdir()) if path.suffix != ".gz" for item in _clip(path)]


def _clip(path: Path) -> Iterator[Item]:
    with gzip.open(path.with_suffix(".csv.gz"), "rt", newline="", encoding="utf-8") as file:
        rows = {int(row["frame"]): row for row in csv.DictReader(file) if row["success"] == "1"}
    for picture in VideoFile(path):
        if row := rows.get(picture.number):
            shape = np.array([(row[f"x_{i}"], row[f"y_{i}"]) for i in range(FACE_LANDMARKS)], float)
            sample = crop_sample(path.stem, picture.grey, shape, margin=_MARGIN, diagonal=_CLIP_DIAGONAL)
            yield Item(path.stem, sample.image, sample.shape, True)


def split(items: list[Item], share: float) -> tuple[list[Item], list[Item]]:
    """The items to train on, and about `share` of the sources to validate on."""
    held = [zlib.crc32(item.source.encode()) % 1000 < 1000 * share for item in items]
    return [i for i, h in zip(items, held, strict=True) if not h], [i for i, h in zip(items, held, strict=True) if h]


def odds(items: list[Item], oddity: Floats, clip_share: float) -> Floats:
    """How often to draw each item. Clips count alike whatever their length, and odd shapes count more."""
    _, source, lengths = np.unique([item.source for item in items], return_inverse=True, return_counts=True)
    from_clip = np.array([item.from_clip for item in items])
    weights = oddity / np.where(from_clip, lengths[source], 1)
    return weights * np.where(
        from_clip, clip_share / max(weights[from_clip].sum(), 1e-9), (1 - clip_share) / weights[~from_clip].sum()
    )
