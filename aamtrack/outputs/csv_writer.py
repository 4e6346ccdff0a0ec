"""The CSV files of `track` and `fit`, in OpenFace's column names."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Self

import numpy as np

from aamtrack.errors import AamtrackError
from aamtrack.measures import action_units, chosen_groups, gaze, pose
from aamtrack.model.aam import Model
from aamtrack.outputs.cells import Cells
from aamtrack.outputs.rows import RowFile
from aamtrack.outputs.text_cells import path_cell
from aamtrack.results import Face

Columns = str | Iterable[str] | None  # the names of groups, as `measures.chosen_groups` takes them


class _FaceRows:
    """Rows of some leading cells, and then what was measured."""

    _separator = ","

    def __init__(self, model: Model, leading: Sequence[str], columns: Columns) -> None:
        decimals = {f"{axis}_{point}": 2 for axis in "xy" for point in range(model.n_landmarks)}
        self._readers = []
        for group in chosen_groups(columns):
            if own := group.columns(model):
                self._readers.append((slice(len(decimals), len(decimals) + len(own)), group.values))
                decimals |= own
        self._values = np.full(len(decimals) + 1, np.nan)  # the last is for columns that nothing measures
        self._landmarks = self._values[: 2 * model.n_landmarks].reshape(2, -1).T
        names, places = self._layout(list(decimals)), {name: place for place, name in enumerate(decimals)}
        self._order = np.array([places.get(name, len(places)) for name in names])
        self._cells = Cells([decimals.get(name, 1) for name in names], spaced=self._separator != ",")
        self._nothing = self._separator.join(["0", "0", *["NaN"] * len(names)]) + "\n"
        self.header = self._separator.join([*leading, "confidence", "success", *names]) + "\n"

    def _layout(self, measured: list[str]) -> list[str]:
        """The columns after `success`."""
        return measured

    def _rows(self, before_id: str, after_id: str, faces: Sequence[Face]) -> str:
        comma = self._separator
        rows = [
            f"{before_id}{comma}{face.id}{comma}{after_id}{face.confidence:.3f}{comma}1{self._measurements(face)}\n"
            for face in faces
        ]
        return "".join(rows) or f"{before_id}{comma}-1{comma}{after_id}{self._nothing}"

    def _measurements(self, face: Face) -> str:
        self._landmarks[:] = face.landmarks
        for place, read in self._readers:
            self._values[place] = read(face)
        return self._cells(self._values[self._order])


class TracksWriter(_FaceRows):
    """Streams a video's faces to a file, or to standard output for "-". Use it in a `with` block."""

    def __init__(self, path: str | Path, model: Model, columns: Columns = None) -> None:
        super().__init__(model, ("frame", "face_id", "timestamp"), columns)
        self._file = RowFile(path, self.header)

    def write(self, number: int, timestamp: float, faces: Sequence[Face]) -> None:
        self._file.write(self._rows(str(number), f"{timestamp:.6f}{self._separator}", faces))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self._file.__exit__(*error)


class OpenFaceWriter(TracksWriter):
    """The 714 columns of OpenFace 2.2's FeatureExtraction, in its order and with its separator."""

    _separator = ", "

    def __init__(self, path: str | Path, model: Model, columns: Columns = None) -> None:
        if not model.is_face:
            raise AamtrackError("OpenFace's layout is for models of the 68-point face")
        super().__init__(path, model, "pose,gaze,action-units,3d" if columns is None else columns)

    def _layout(self, measured: list[str]) -> list[str]:
        return [
            *(name for name in gaze.COLUMNS if name.startswith("gaze")),
            *(f"eye_lmk_{axis}_{point}" for axis in "xyXYZ" for point in range(56)),
            *pose.COLUMNS,
            *(f"{axis}_{point}" for axis in "xyXYZ" for point in range(68)),
            *(f"p_{name}" for name in ("scale", "rx", "ry", "rz", "tx", "ty", *range(34))),
            *action_units.NAMES,
            *sorted(["AU28_c", *(name.replace("_r", "_c") for name in action_units.NAMES)]),
        ]


class PhotoRows(_FaceRows):
    """The rows of photos, as text."""

    def __init__(self, model: Model, columns: Columns = None) -> None:
        super().__init__(model, ("image", "face_id"), columns)

    def of(self, photo: Path, faces: Sequence[Face]) -> str:
        return self._rows(path_cell(photo), "", faces)
