"""The CSV files of `track` and `fit`, in OpenFace's column names."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Self

from aamtrack.outputs.rows import RowFile
from aamtrack.results import Face

if TYPE_CHECKING:
    from aamtrack.model.aam import Model

POSE_COLUMNS = ("pose_Tx", "pose_Ty", "pose_Tz", "pose_Rx", "pose_Ry", "pose_Rz")
OPENING_COLUMNS = ("eye_opening_right", "eye_opening_left", "mouth_opening")


class _FaceTable:
    """Rows of some leading cells, the face's id, more leading cells, and then what was measured."""

    def __init__(self, path: str | Path, model: "Model", leading_columns: str) -> None:
        self._has_pose, self._has_openings = model.head is not None, model.is_face
        columns = {f"{axis}_{point}": "%.2f" for axis in "xy" for point in range(model.n_landmarks)}
        if self._has_pose:
            columns |= {name: "%.1f" if "_T" in name else "%.4f" for name in POSE_COLUMNS}
        if self._has_openings:
            columns |= dict.fromkeys(OPENING_COLUMNS, "%.4f")
        # One format operation for a whole row is several times faster than one for each number.
        self._found = f"%.3f,1,{','.join(columns.values())}\n"
        self._nothing = f"0,0{',NaN' * len(columns)}\n"
        self._file = RowFile(path, f"{leading_columns},confidence,success,{','.join(columns)}\n")

    def _write(self, before_id: str, after_id: str, faces: Sequence[Face]) -> None:
        rows = [f"{before_id},{face.id},{after_id}{self._measurements(face)}" for face in faces]
        self._file.write("".join(rows) or f"{before_id},-1,{after_id}{self._nothing}")

    def _measurements(self, face: Face) -> str:
        values = [face.confidence, *face.landmarks.ravel("F").tolist()]
        if self._has_pose:
            values += face.pose or ()
        if self._has_openings:
            values += *(face.eye_opening or ()), face.mouth_opening
        return (self._found % tuple(values)).replace("nan", "NaN")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self._file.__exit__(*error)


class TracksWriter(_FaceTable):
    """Streams a video's faces to a file, or to standard output for "-". Use it in a `with` block."""

    def __init__(self, path: str | Path, model: "Model") -> None:
        super().__init__(path, model, "frame,face_id,timestamp")

    def write(self, number: int, timestamp: float, faces: Sequence[Face]) -> None:
        self._write(str(number), f"{timestamp:.6f},", faces)


class PhotosWriter(_FaceTable):
    """Streams the faces of photos."""

    def __init__(self, path: str | Path, model: "Model") -> None:
        super().__init__(path, model, "image,face_id")

    def write(self, photo: Path, faces: Sequence[Face]) -> None:
        self._write(_path_cell(photo), "", faces)


def _path_cell(path: Path) -> str:
    text = str(path)
    if text.lstrip().startswith(("=", "+", "-", "@")) or text[0].isspace():
        text = f"./{text}"  # the same file, but no spreadsheet takes it for a formula
    # Semicolons and tabs split cells in some spreadsheets.
    return '"' + text.replace('"', '""') + '"' if any(mark in text for mark in ',;\t"\r\n') else text
