"""Tracks in DeepLabCut's CSV: one row a frame, and x, y and likelihood for each landmark of each individual."""

import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Self

import numpy as np

from aamtrack.errors import AamtrackError
from aamtrack.files import STDOUT, is_special, naming_errors
from aamtrack.model.aam import Model
from aamtrack.outputs.cells import Cells
from aamtrack.outputs.rows import RowFile
from aamtrack.outputs.text_cells import looks_like_formula, quoted
from aamtrack.results import Face

MOST_IDS = 200  # each id widens every row
_COORDS = ("x", "y", "likelihood")


class DeepLabCutWriter:
    """The header names every id, so rows wait in a temporary file until the `with` block ends."""

    def __init__(self, path: str | Path, model: Model) -> None:
        self._path, self._points = Path(path), model.n_landmarks
        names = model.scheme.names or [f"point_{point}" for point in range(self._points)]
        self._names = [quoted(f"'{name}" if looks_like_formula(name) else name) for name in names]
        self._cells = Cells([2, 2, 3] * self._points)
        self._ids: set[int] = set()
        beside = None if self._path == STDOUT or is_special(self._path) else self._path.resolve().parent
        with naming_errors(path, "write it"):
            self._waiting = tempfile.TemporaryFile("w+", dir=beside)  # noqa: SIM115

    def write(self, number: int, timestamp: float, faces: Sequence[Face]) -> None:
        ids = self._ids.union(face.id for face in faces)
        if len(ids) > MOST_IDS:
            raise AamtrackError(
                f"{self._path}: stopped at frame {number}: DeepLabCut's format is limited to {MOST_IDS} ids; "
                "use the default format, or --start and --end"
            )
        self._ids = ids
        cells = [str(number - 1)]  # DeepLabCut counts frames from 0
        for face in faces:
            values = np.column_stack([face.landmarks, face.confidence * face.visibility])
            cells += str(face.id), self._cells(values.ravel())
        with naming_errors(self._path, "write it"):
            self._waiting.write(" ".join(cells) + "\n")

    def _header(self, ids: Sequence[int]) -> str:
        columns = [(face, point, name) for face in ids for point in self._names for name in _COORDS]
        levels = {
            "scorer": ["aamtrack"] * len(columns),
            "individuals": [f"face_{face}" for face, _, _ in columns],
            "bodyparts": [point for _, point, _ in columns],
            "coords": [name for _, _, name in columns],
        }
        if len(ids) == 1:  # the single-animal layout
            del levels["individuals"]
        return "".join(f"{level},{','.join(names)}\n" for level, names in levels.items())

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        ids = sorted(self._ids) or [0]
        absent = ",,,0" * self._points  # not all empty: pandas would take such a first row for part of the header
        with naming_errors(self._path, "write it"), self._waiting, RowFile(self._path, self._header(ids)) as file:
            self._waiting.seek(0)
            for line in self._waiting:
                index, *cells = line.split()
                present = dict(zip(map(int, cells[::2]), cells[1::2], strict=True))
                file.write(index + "".join(present.get(face, absent) for face in ids) + "\n")
            file.close(is_complete=error[0] is None)
