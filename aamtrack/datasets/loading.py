"""Loading a dataset. Each image is cropped as it is read, and every fault is named before any training."""

import logging
import os
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from aamtrack.arrays import Image, Shape, checked_image
from aamtrack.datasets.discovery import FORMATS, READERS, ImageFinder, Problems, label_files, read_labels
from aamtrack.datasets.label import FEWEST_LANDMARKS, Label, check_shape, labelled
from aamtrack.datasets.samples import DIAGONAL, MARGIN, Crop, Sample, Scene, crop_sample
from aamtrack.datasets.tree_formats import part_order
from aamtrack.errors import AamtrackError
from aamtrack.progress import Progress, silent
from aamtrack.sources.photos import PHOTO_SUFFIXES, read_photo

Data = str | Path | Iterable[Sample] | Iterable[tuple[Image, Shape]]

MAX_SAMPLES = 50_000
_READERS_AT_ONCE = 4  # each holds one whole image


def load_dataset(
    data: Data,
    *,
    group: str | None = None,
    tracks: str | Path | None = None,
    face_ids: Sequence[int] = (),
    margin: float = MARGIN,
    diagonal: float = DIAGONAL,
    grey: bool = False,
    but_colour: int = 0,
    progress: Progress = silent,
) -> list[Sample]:
    """The labelled objects in a folder, a landmark file, a video with its `tracks` CSV, or (image, shape) pairs.

    `margin` and `diagonal` are `crop_sample`'s. With `grey`, at most `but_colour` photos, evenly spread, keep their
    colour. A point without a label is NaN. Samples that are already loaded pass through.
    """
    crop = partial(crop_sample, margin=margin, diagonal=diagonal)
    if not isinstance(data, str | os.PathLike):
        return _from_arrays(data, crop)
    path = Path(data)
    if os.path.isdir(path) or path.suffix.lower() in READERS:
        if tracks is not None or face_ids:
            raise AamtrackError(f"{path}: --tracks and --face-id go with a video, not with labelled images")
        return _from_files(path, group, crop, but_colour if grey else MAX_SAMPLES, progress)
    if not os.path.exists(path):
        raise AamtrackError(f"{path}: no such file or folder")
    if path.suffix.lower() in {*PHOTO_SUFFIXES, ".txt"} and tracks is None:
        raise AamtrackError(f"{path}: give a folder, a landmark file ({FORMATS}), or a video with --tracks")
    from aamtrack.datasets.tracked_video import load_tracked_video

    return load_tracked_video(path, tracks, face_ids, crop, grey and not but_colour, progress)


def _from_arrays(items: Iterable[Any], crop: Crop) -> list[Sample]:
    samples = []
    for index, item in enumerate(items):
        if not isinstance(item, Sample):
            name = f"item {index}"
            try:
                image, shape = checked_image(item[0]), np.asarray(item[1], float)
            except (TypeError, LookupError, ValueError) as error:
                raise AamtrackError(f"{name}: not an (image, shape) pair: {error}") from None
            check_shape(shape, name, image, partial=True)
            item = replace(crop(name, image, shape), scene=Scene(partial(np.asarray, image), (shape,)))
        samples.append(item)
    if not samples:
        raise AamtrackError("the data holds no images")
    problems = Problems()
    _check_counts([(sample.name, len(sample.shape)) for sample in samples], problems)
    problems.raise_any()
    return samples


def _from_files(path: Path, group: str | None, crop: Crop, colour: int, progress: Progress) -> list[Sample]:
    problems = Problems()
    by_image = _labels_by_image(path, group, problems)
    coloured = set(list(by_image)[:: -(-len(by_image) // colour) or 1] if colour else ())

    def load(file: Path) -> list[Sample]:
        samples, labels = [], by_image[file]
        with problems.noting():
            # imglab shows a photo as it is stored, so its labels ignore EXIF.
            read = partial(read_photo, file, upright=labels[0].file.suffix.lower() != ".xml")
            image, name = read(grey=file not in coloured), os.path.relpath(file, path if path.is_dir() else path.parent)
            shapes = {}
            for label in labels:
                with problems.noting():
                    shapes[label] = label.shape(image)
            scene = Scene(partial(read, grey=True), tuple(shapes.values()))
            for number, (label, shape) in enumerate(shapes.items(), 1):
                sample = crop(name if len(labels) == 1 else f"{name} #{number}", image, shape)
                files = file, label.file
                samples.append(replace(sample, edges=label.edges, names=label.names, scene=scene, files=files))
        return samples

    loaded = []
    readers = ThreadPoolExecutor(min(_READERS_AT_ONCE, os.cpu_count() or 1))
    try:
        with progress("Loading", len(by_image), "images") as advance:
            for samples in readers.map(load, by_image):
                loaded += samples
                advance()
    finally:
        readers.shutdown(cancel_futures=True)
    problems.raise_any()
    return loaded


def _labels_by_image(path: Path, group: str | None, problems: Problems) -> dict[Path, list[Label]]:
    labels: list[Label] = []
    files = label_files(path) if path.is_dir() else [path]
    for file in files:
        with problems.noting():
            labels += read_labels(file, group)
    if not labels:
        problems.raise_any()
        if not files:
            raise AamtrackError(f"{path}: holds no landmark files ({FORMATS})")
        raise AamtrackError(
            f"{path}: holds no labelled points" + (f" in the group {group!r}" if group else "") + f" ({FORMATS})"
        )
    if len(labels) > MAX_SAMPLES:
        raise AamtrackError(f"{path}: holds {len(labels):,} objects, and the limit is {MAX_SAMPLES:,}")
    if group not in (None, "PTS") and all(label.file.suffix.lower() in (".pts", ".asf") for label in labels):
        raise AamtrackError(f"{path}: no group {group!r}; .pts and .asf files have no groups")
    labels = _with_enough_points(path, _with_all_parts(labels, problems))
    _check_counts([(label.where, len(label.points)) for label in labels], problems)
    _note_several_sets(labels)

    by_image: dict[Path, list[Label]] = defaultdict(list)
    finder = ImageFinder()
    for label in labels:
        with problems.noting():
            known = by_image[finder.find(label)]
            if not any(_same_points(label, other) for other in known):
                known.append(label)
    return by_image


def _same_points(a: Label, b: Label) -> bool:
    """One object, as when a folder holds its labels in two formats."""
    return a.points.shape == b.points.shape and np.allclose(a.points, b.points, rtol=1e-5, atol=1e-6, equal_nan=True)


def _check_counts(counts: list[tuple[str, int]], problems: Problems) -> None:
    usual = Counter(count for _, count in counts).most_common(1)[0][0]
    problems.messages += [f"{name}: has {n} points, but the others have {usual}" for name, n in counts if n != usual]


def _with_all_parts(labels: list[Label], problems: Problems) -> list[Label]:
    """Named parts in one order, with NaN for those that a label leaves out."""
    counts = Counter(name for label in labels for name in label.names)
    named = [label for label in labels if label.names]
    if len({label.names for label in named}) < 2:
        return labels
    # A part that only one label has, in place of another, is a misspelling.
    usual = Counter(label.names for label in named).most_common(1)[0][0]
    for label in named:
        if not set(usual) <= set(label.names):
            odd = [name for name in label.names if name not in usual and counts[name] == 1]
            problems.messages += [f"{label.where}: has a part named {n!r}, which the others lack" for n in odd[:1]]
    names = tuple(sorted(counts, key=part_order) if named[0].file.suffix.lower() == ".xml" else counts)

    def ordered(label: Label) -> Label:
        places = [names.index(name) for name in label.names]
        points = np.full((len(names), 2), np.nan)
        points[places] = label.points
        return replace(label, points=points, names=names, edges=tuple((places[a], places[b]) for a, b in label.edges))

    return [ordered(label) if label.names else label for label in labels]


def _with_enough_points(path: Path, labels: list[Label]) -> list[Label]:
    """Without the objects that are too little labelled to place, such as an animal that is out of view."""
    few = [x for x in labels if labelled(x.points).sum() < FEWEST_LANDMARKS <= len(x.points)]
    if len(few) == len(labels):
        raise AamtrackError(f"{path}: no object has {FEWEST_LANDMARKS} labelled points")
    if few:
        message = "Passing over %d of %d objects, which have under %d labelled points. The first is %s."
        logging.getLogger("aamtrack").warning(message, len(few), len(labels), FEWEST_LANDMARKS, few[0].where)
    passed = set(few)
    return [label for label in labels if label not in passed]


def _note_several_sets(labels: list[Label]) -> None:
    """A folder may hold a training and a testing list: say that both are read."""
    sets = [file.name for file, count in Counter(label.file for label in labels).items() if count > 1]
    sets = [name for name in sets if not name.lower().endswith(".csv")]  # a DeepLabCut project has one for each video
    if 1 < len(sets) <= 5:
        logging.getLogger("aamtrack").warning("Reading %s together; name one to read it alone.", " and ".join(sets))
