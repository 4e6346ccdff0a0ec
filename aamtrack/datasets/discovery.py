"""Finding landmark files, and the images that they label."""

import os
import unicodedata
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path, PureWindowsPath

import numpy as np

from aamtrack.arrays import Shape
from aamtrack.datasets.deeplabcut import is_collected_data, read_deeplabcut
from aamtrack.datasets.label import Label, check_shape
from aamtrack.datasets.text_formats import read_asf, read_pts, read_tps
from aamtrack.datasets.tree_formats import read_coco, read_imglab, read_ljson
from aamtrack.errors import AamtrackError
from aamtrack.files import check_input, files_in, naming_errors
from aamtrack.sources.photos import PHOTO_SUFFIXES, read_photo

READERS: dict[str, Callable[[Path, str | None], list[Label]]] = {
    ".pts": read_pts,
    ".xml": read_imglab,
    ".ljson": read_ljson,
    ".asf": read_asf,
    ".tps": read_tps,
    ".json": read_coco,
    ".csv": read_deeplabcut,
}
FORMATS = ".pts, imglab .xml, .ljson, .asf, .tps, COCO .json, DeepLabCut .csv"
MAX_FILE_BYTES = 500_000_000
_NAMED_PROBLEMS = 5


class Problems:
    """Gathers what is wrong with several files, so that one run names them together."""

    def __init__(self) -> None:
        self.messages: list[str] = []

    @contextmanager
    def noting(self) -> Iterator[None]:
        try:
            yield
        except AamtrackError as error:
            self.messages.append(str(error))

    def raise_any(self) -> None:
        messages = list(dict.fromkeys(self.messages))
        if messages:
            rest = len(messages) - _NAMED_PROBLEMS
            raise AamtrackError("; ".join(messages[:_NAMED_PROBLEMS]) + (f"; and {rest} more" if rest > 0 else ""))


def label_files(folder: Path) -> list[Path]:
    """The files at any depth that may hold labels."""
    return [f for f in files_in(folder, READERS, deep=True) if f.suffix.lower() != ".csv" or is_collected_data(f)]


def read_labels(path: str | Path, group: str | None = None) -> list[Label]:
    """Every labelled object in one landmark file."""
    path = Path(path)
    if path.suffix.lower() not in READERS:
        raise AamtrackError(f"{path}: not a landmark file ({FORMATS})")
    check_input(path)
    with naming_errors(path, "read it"):
        if path.stat().st_size > MAX_FILE_BYTES:
            raise AamtrackError(f"{path}: a landmark file may be at most {MAX_FILE_BYTES // 10**6} MB")
        return READERS[path.suffix.lower()](path, group)


def read_shape(path: str | Path, group: str | None = None) -> Shape:
    """The one shape in a landmark file, in 0-based pixels. An .asf or .tps file needs its image, for the size."""
    labels = read_labels(path, group)
    if len(labels) != 1:
        raise AamtrackError(f"{path}: holds {len(labels)} shapes, but exactly one is needed")
    (label,) = labels
    shape = label.points if label.axes == "pixels" else label.shape(read_photo(ImageFinder().find(label), grey=True))
    check_shape(shape, str(path))
    return np.ascontiguousarray(shape)


def _folded(name: str) -> str:
    return unicodedata.normalize("NFC", name).casefold()


class ImageFinder:
    """Finds a label's image as the system that wrote the label would: in any letter case, with either slash."""

    def __init__(self) -> None:
        self._folders: dict[Path, dict[str, list[Path]]] = {}

    def find(self, label: Label) -> Path:
        folder = label.file.parent
        if label.image is None:
            return self._only(label, self._with_stem(folder, label.file.stem), f"{label.file.stem}.*")
        stated = [folder / place / label.image.replace("\\", "/") for place in label.folders]
        if exact := next(filter(os.path.isfile, stated), None):
            return Path(os.path.normpath(exact)) if os.path.exists(os.path.normpath(exact)) else exact
        name = PureWindowsPath(label.image)
        stem = name.stem if name.suffix.lower() in PHOTO_SUFFIXES else name.name
        elsewhere = [folder / place for place in label.folders if name.root or name.drive]  # another computer's path
        found = next(
            filter(None, (self._with_stem(place, stem) for place in [p.parent for p in stated] + elsewhere)), []
        )
        if label.axes == "fractions":  # an .asf file has one image, which may have been renamed or converted
            found = self._with_stem(folder, label.file.stem) or found
        same_kind = [path for path in found if path.suffix.lower() == name.suffix.lower()]
        return self._only(label, same_kind or found, label.image)

    def _with_stem(self, folder: Path, stem: str) -> list[Path]:
        if folder not in self._folders:
            self._folders[folder] = {}
            for path in files_in(folder, PHOTO_SUFFIXES) if os.path.isdir(folder) else ():
                self._folders[folder].setdefault(_folded(path.stem), []).append(path)
        paths = self._folders[folder].get(_folded(stem), [])
        return [path for path in paths if path.stem == stem] or paths

    @staticmethod
    def _only(label: Label, found: list[Path], wanted: str) -> Path:
        if not found:
            raise AamtrackError(f"{label.file}: its image {wanted} is missing")
        if len(found) > 1:
            raise AamtrackError(f"{label.file}: its image could be {found[0].name} or {found[1].name}; keep one")
        return found[0]
