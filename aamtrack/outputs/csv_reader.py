"""Reading a tracks CSV, as aamtrack wrote it or as a spreadsheet saved it again."""

import csv
import gzip
import re
import zlib
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from itertools import chain, count, islice, takewhile
from operator import itemgetter
from pathlib import Path
from typing import Any, TextIO

import numpy as np
from numpy.typing import NDArray

from aamtrack.arrays import Floats
from aamtrack.errors import AamtrackError
from aamtrack.files import check_input, naming_errors
from aamtrack.geometry.face68 import INNER_LIPS, LEFT_EYE, RIGHT_EYE

_LEADING = ("frame", "face_id", "timestamp", "confidence", "success")
_MEASURE = re.compile(
    r"pose_[tr][xyz]|eye_opening_(right|left)|mouth_opening|gaze_(0|1|angle)_[xyz]|au\d\d_r|mouthsmile(right|left)"
)
# OpenFace's layout has no openings: they come from these landmarks, where the action unit is not hidden.
_OPENINGS = {
    "eye_opening_right": (range(68)[RIGHT_EYE], "au45_r"),
    "eye_opening_left": (range(68)[LEFT_EYE], "au45_r"),
    "mouth_opening": (range(68)[INNER_LIPS], "au25_r"),
}
_HEADER_WITHIN = 100  # lines
_LONGEST_LINE = 1_000_000
_ROWS_AT_ONCE = 2000
_WORDS = {"true": 1.0, "false": 0.0} | dict.fromkeys(("", "na", "n/a", "#n/a", "#num!", "null", "none"), np.nan)
_GROUPED = {  # numbers with thousands separators, for each decimal mark
    mark: re.compile(rf"-?[1-9]\d{{0,2}}([{other}\s'\u2019]\d{{3}})+([{mark}]\d*)?")
    for mark, other in ((".", ","), (",", "."))
}
_DECIMAL_COMMA = re.compile(r"\s*(-?0,\d+|-?\d+,(\d{1,2}|\d{4,}))\s*")  # no thousands separator looks like this


class NotTracksError(AamtrackError):
    """The file is another kind of table."""


@dataclass(frozen=True)
class Tracks:
    """One entry for each row, in order of frame and id. Rows without `success` hold no measurements."""

    frame: NDArray[np.int64]
    face_id: NDArray[np.int64]
    timestamp: NDArray[np.float64]
    confidence: NDArray[np.float64]
    success: NDArray[np.bool_]
    landmarks: NDArray[np.float64]  # (rows, landmarks, 2)
    columns: dict[str, NDArray[np.float64]]  # the series over time, by lower-case name

    def mean(self, *names: str) -> NDArray[np.float64]:
        """Each row's mean of those of the columns that it has a value for, or NaN."""
        values = np.array([self.columns[name] for name in names if name in self.columns]).reshape(-1, len(self.frame))
        return np.ma.masked_invalid(values).mean(axis=0).filled(np.nan)

    def rows_by_face(self) -> dict[int, NDArray[np.intp]]:
        """The rows at which each face is tracked, in order of id."""
        found = np.flatnonzero(self.success)
        found = found[np.argsort(self.face_id[found], kind="stable")]
        faces, starts = np.unique(self.face_id[found], return_index=True)
        return dict(zip(faces.tolist(), np.split(found, starts[1:]), strict=False))


def read_tracks(path: str | Path, *, landmarks: bool = True) -> Tracks:
    """Read a .csv or .csv.gz, for its landmarks or, with `landmarks=False`, only for the series over time.

    Other tools' landmark files may lack `timestamp` and `confidence`, which then read as 0 and as `success`.
    """
    with _opened(path) as file:
        return _Parser(path, file, landmarks).tracks()


def is_tracks(path: Path) -> bool:
    """Whether the file has the header of a tracks CSV."""
    with suppress(AamtrackError), _opened(path) as file:
        return bool(_Parser(path, file, with_landmarks=False))
    return False


@contextmanager
def _opened(path: str | Path) -> Iterator[TextIO]:
    check_input(path)
    opener: Any = gzip.open if Path(path).suffix.lower() == ".gz" else open
    with naming_errors(path, "read it"), opener(path, "rt", encoding="utf-8-sig", errors="replace", newline="") as file:
        try:
            yield file
        except (csv.Error, EOFError, zlib.error) as error:
            raise AamtrackError(f"{path}: the file is damaged: {error}") from None


class _Parser:
    def __init__(self, path: str | Path, file: TextIO, with_landmarks: bool) -> None:
        self._path, self._file = path, file
        self._header_line, self._delimiter, self._header = self._find_header(file)
        self._scalars = [name for name in _LEADING if name in self._header]
        self._scalars += filter(_MEASURE.fullmatch, self._header)
        self._rings = {
            name: ring
            for name, (points, unit) in _OPENINGS.items()
            if name not in self._header
            and {unit, *(ring := [f"{axis}_{point}" for point in points for axis in "xy"])} <= {*self._header}
        }
        self._scalars += chain(*self._rings.values())
        self._points = len(list(takewhile(lambda i: f"x_{i}" in self._header, count()))) if with_landmarks else 0
        self._names = self._scalars + [f"{axis}_{point}" for point in range(self._points) for axis in "xy"]
        for name in ("frame", "success", *(["x_0"] if with_landmarks else ["timestamp", "confidence"]), *self._names):
            if name not in self._header:
                raise self._error(self._header_line, f"there is no column {name}")
            if self._header.count(name) > 1:
                raise self._error(self._header_line, f"there are two columns {name}")
        self._places = [self._header.index(name) for name in self._names]
        self._decimal = ""

    def _find_header(self, file: TextIO) -> tuple[int, str, list[str]]:
        for number in range(1, _HEADER_WITHIN):
            line = file.readline(_LONGEST_LINE)
            if "\0" in line:
                raise AamtrackError(f"{self._path}: not UTF-8 text; in a spreadsheet, save it as CSV UTF-8")
            for delimiter in ",;\t|":
                cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])
                if len({*_LEADING, "x_0"}.intersection(_names(cells))) >= 3 and "image" not in cells[:1]:
                    return number, delimiter, _names(cells)
        raise NotTracksError(f"{self._path}: not a tracks CSV: it has no header with {', '.join(_LEADING)}")

    def _blocks(self) -> Iterator[tuple[Sequence[int], NDArray[np.float64]]]:
        """The line numbers and the wanted numbers of some rows at a time."""
        done = self._header_line
        while (lines := list(islice(self._file, _ROWS_AT_ONCE))) and (numbers := self._plain(lines)) is not None:
            yield range(done + 1, done + 1 + len(lines)), numbers
            done, self._decimal = done + len(lines), "."
        rows = self._rows(chain(lines, self._file), done)
        while block := list(islice(rows, _ROWS_AT_ONCE)):
            line_numbers, cells = zip(*block, strict=True)
            yield line_numbers, self._numbers(line_numbers, cells)

    def _plain(self, lines: list[str]) -> NDArray[np.float64] | None:
        """The wanted numbers, if each line is a whole row that NumPy's faster parser can read."""
        delimiters = len(self._header) - 1
        if all(line.count(self._delimiter) == delimiters and '"' not in line and "#" not in line for line in lines):
            with suppress(ValueError):
                return np.loadtxt(lines, delimiter=self._delimiter, comments=None, usecols=self._places, ndmin=2)
        return None

    def _rows(self, lines: Iterable[str], lines_before: int) -> Iterator[tuple[int, Sequence[str]]]:
        """The line number and the wanted cells of each row."""
        reader, pick = csv.reader(lines, delimiter=self._delimiter, skipinitialspace=True), itemgetter(*self._places)
        width = max(index for index, name in enumerate(self._header) if name) + 1
        frame, success = self._header.index("frame"), self._header.index("success")
        for row in reader:
            line = lines_before + reader.line_num
            if not (len(row) == width and row[frame][:1].isdigit()):
                if not "".join(row).strip() or row[0].startswith("#") or _names(row)[:width] == self._header[:width]:
                    continue
                # A spreadsheet may drop the empty cells that end a row without a face.
                no_face = len(row) > success and row[success].strip().lower() in ("0", "false")
                if "".join(row[len(self._header) :]).strip() or (len(row) < width and not no_face):
                    raise self._error(line, f"the row has {len(row)} cells, but the header has {width}")
                row += [""] * (width - len(row))
            yield line, pick(row)

    def _numbers(self, lines: Sequence[int], rows: Sequence[Sequence[str]]) -> NDArray[np.float64]:
        if not self._decimal:
            has_commas = any(_DECIMAL_COMMA.fullmatch(cell) for row in rows for cell in row if "," in cell)
            self._decimal = "," if has_commas else "."
        if self._decimal == ".":
            with suppress(ValueError):
                return np.array(rows, np.float64)
        return np.array(
            [
                [self._number(cell, line, name) for cell, name in zip(row, self._names, strict=True)]
                for line, row in zip(lines, rows, strict=True)
            ]
        )

    def _number(self, cell: str, line: int, name: str) -> float:
        text = cell.strip().replace("\N{MINUS SIGN}", "-")
        with suppress(ValueError):
            if _GROUPED[self._decimal].fullmatch(text):
                return float(re.sub(rf"[^-\d{self._decimal}]", "", text).replace(",", "."))
            if ("." if self._decimal == "," else ",") not in text:
                return float(text.replace(",", "."))
        if text.lower() in _WORDS:
            return _WORDS[text.lower()]
        raise self._error(
            line, f"{name} is {cell[:40]!r}, which is not a number with the decimal mark {self._decimal!r}"
        )

    def tracks(self) -> Tracks:
        if not (blocks := list(self._blocks())):
            raise AamtrackError(f"{self._path}: there are no rows under the header")
        line_numbers, table = map(np.concatenate, zip(*blocks, strict=True))
        del blocks
        ids = table[:, self._names.index("face_id")] if "face_id" in self._names else np.zeros(len(table))
        order = np.lexsort((ids, table[:, 0]))  # a spreadsheet may have sorted the rows
        table, ids, lines = table[order], ids[order], line_numbers[order]
        columns = dict(zip(self._scalars, table.T, strict=False))
        for name, ring in self._rings.items():
            points = np.column_stack([columns.pop(column) for column in ring]).reshape(len(table), -1, 2)
            columns[name] = np.where(np.isnan(columns[_OPENINGS[name][1]]), np.nan, _openings(points))
        frame, success = columns["frame"], columns["success"]
        timestamp, confidence = columns.get("timestamp", np.zeros(len(table))), columns.get("confidence", success)
        landmarks = table[:, len(self._scalars) :].reshape(len(table), self._points, 2)
        found = success == 1
        ids = np.where(~found & np.isnan(ids), -1, ids)
        for is_wrong, cause in (
            (~_is_whole(frame), "frame is not a whole number"),
            (~_is_whole(ids), "face_id is not a whole number"),
            (~(np.abs(timestamp) < 1e12), "timestamp is not a number of seconds"),
            (~found & (success != 0), "success is neither 0 nor 1"),
            (found & ~((confidence >= 0) & (confidence <= 1)), "confidence is not between 0 and 1"),
            (found & ~np.isfinite(landmarks).all(axis=(1, 2)), "success is 1, but a landmark is missing"),
            (
                found & (np.diff(frame, prepend=np.nan) == 0) & (np.diff(ids, prepend=np.nan) == 0),
                "an earlier row has the same frame and face_id; keep each recording in a file of its own",
            ),
            (
                (np.diff(timestamp, prepend=-np.inf) < 0),
                "timestamp is before an earlier frame's; two recordings are mixed, or a spreadsheet has changed it",
            ),
        ):
            if is_wrong.any():
                raise self._error(lines[is_wrong].min(), cause)
        return Tracks(frame.astype(np.int64), ids.astype(np.int64), timestamp, confidence, found, landmarks, columns)

    def _error(self, line: int, cause: str) -> AamtrackError:
        return AamtrackError(f"{self._path}, line {line}: {cause}")


def _names(cells: Sequence[str]) -> list[str]:
    names = [re.sub(r"[\s-]+", "_", cell.strip()) for cell in cells]
    # Only its case tells a 3D landmark, X_0, from a 2D one.
    has_both = {"x_0", "X_0"} <= {*names}
    return [name if has_both and re.fullmatch(r"[XY]_\d+", name) else name.lower() for name in names]


def _is_whole(values: NDArray[np.float64]) -> NDArray[np.bool_]:
    return np.asarray((np.abs(values) < 2**53) & (values == np.round(values)))


def _openings(rings: Floats) -> list[float]:
    from aamtrack.kernels.measures import opening  # Numba loads only for a layout that needs it

    return [opening(ring, 1.0) for ring in np.array(rings, float, order="C")]
