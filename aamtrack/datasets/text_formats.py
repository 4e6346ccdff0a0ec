"""Readers of the plain-text landmark formats: iBUG .pts, IMM .asf and .tps."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from aamtrack.datasets.label import Label, marked_missing
from aamtrack.datasets.text import number, read_text
from aamtrack.errors import AamtrackError
from aamtrack.files import naming_errors


def read_pts(path: Path, group: str | None) -> list[Label]:
    """A header, then 1-based `x y` lines in braces."""
    declared, points, opened, closed = None, [], False, False
    for where, line in _lines(path):
        if header := re.match(r"n_points\W*(\d{1,9})", line, re.IGNORECASE):
            declared = int(header[1])
        elif line == "{" and not opened:
            opened = True
        elif line == "}" and opened:
            closed = True
        elif closed:
            raise AamtrackError(f"{where}: text after the closing brace; a .pts file holds one shape")
        elif opened:
            points.append(_point(line, where))
    if not opened:
        raise AamtrackError(f"{path}: not a .pts file: it has no points between braces")
    _check_count(str(path), declared, len(points))
    if not closed:
        raise AamtrackError(f"{path}: the file is cut short: the closing brace is missing")
    return [Label(path, marked_missing(np.reshape(points, (-1, 2)) - 1))]


def read_asf(path: Path, group: str | None) -> list[Label]:
    """A count, then `path type x y point from to` lines in fractions of the image, then the image's name."""
    declared, rows, image = None, [], None
    for where, line in _lines(path):
        if declared is None:
            declared = int(line) if re.fullmatch(r"\d{1,9}", line) else None
        elif re.search(r"\.[a-z]\w{1,3}$", line, re.IGNORECASE):
            image = line
        elif len(row := _numbers(line, where)) >= 7:
            rows.append(row[:7])
        else:
            raise AamtrackError(f"{where}: a point needs 7 columns, not {len(row)}")
    if declared is None:
        raise AamtrackError(f"{path}: not an .asf file: the number of points is missing")
    _check_count(str(path), declared, len(rows))
    table = np.reshape(rows, (-1, 7))
    edges = tuple((i, int(to)) for i, to in enumerate(table[:, 6]) if to != i and 0 <= to < len(rows))
    return [Label(path, marked_missing(table[:, 2:4]), "fractions", image, edges=edges)]


@dataclass
class _Specimen:
    where: str
    declared: int
    curves_declared: int = 0
    on_curves: bool = False
    landmarks: list[list[float]] = field(default_factory=list)
    curves: list[list[float]] = field(default_factory=list)
    image: str | None = None
    id: str | None = None


def read_tps(path: Path, group: str | None) -> list[Label]:
    """Specimens that each start with `LM=count`; y counts up from the bottom. SCALE does not apply to pixels."""
    if group not in (None, "landmarks", "curves", "all"):
        raise AamtrackError(f"{path}: no group {group!r}; a .tps file has landmarks, curves and all")
    specimens = _tps_specimens(path)
    if not specimens:
        raise AamtrackError(f"{path}: not a .tps file: it has no LM= line")
    labels = []
    for count, specimen in enumerate(specimens, 1):
        _check_count(specimen.where, specimen.declared, len(specimen.landmarks))
        _check_count(specimen.where, specimen.curves_declared, len(specimen.curves))
        chosen = {
            None: specimen.landmarks or specimen.curves,
            "landmarks": specimen.landmarks,
            "curves": specimen.curves,
            "all": specimen.landmarks + specimen.curves,
        }[group]
        # geomorph names the image in ID=. A lone specimen's ID may be a mere number, beside an image of the same stem.
        image = specimen.image or (specimen.id if len(specimens) > 1 or not (specimen.id or "").isdecimal() else None)
        if not image and len(specimens) > 1:
            raise AamtrackError(f"{specimen.where}: specimen {count} has no IMAGE= or ID= line to name its image")
        entry = f"specimen {count}" + (f", {image}" if image else "")
        labels.append(Label(path, marked_missing(np.reshape(chosen, (-1, 2))), "bottom-up", image or None, entry))
    return labels


def _tps_specimens(path: Path) -> list[_Specimen]:
    specimens: list[_Specimen] = []
    for where, line in _lines(path):
        key, is_setting, value = (part.strip() for part in line.partition("="))
        key = key.upper()
        if key == "LM3":
            raise AamtrackError(f"{where}: the landmarks are 3D; only 2D ones can be read")
        if key in ("LM", "POINTS") and not re.fullmatch(r"\d{1,9}", value):
            raise AamtrackError(f"{where}: {key}= needs a count, not {value[:40]!r}")
        if key == "LM":
            specimens.append(_Specimen(where, int(value)))
        elif not specimens:
            continue  # a title
        elif key == "POINTS":
            specimens[-1].on_curves = True
            specimens[-1].curves_declared += int(value)
        elif key == "IMAGE":
            specimens[-1].image = value
        elif key == "ID":
            specimens[-1].id = value
        elif not is_setting:
            last = specimens[-1]
            (last.curves if last.on_curves else last.landmarks).append(_point(line, where))
    return specimens


def _lines(path: Path) -> Iterator[tuple[str, str]]:
    """Each line that is neither empty nor a comment, with its place for messages."""
    for count, line in enumerate(read_text(path).split("\n"), 1):
        line = line.replace('"', "").strip().strip(",;\x1a").strip()
        if line and not line.startswith("#"):
            yield f"{path}, line {count}", line


def _numbers(line: str, where: str) -> list[float]:
    """Numbers apart by spaces or semicolons, which may have decimal commas; or else apart by commas."""
    words = re.split(r"\s*,\s+|\s+,\s*|[\s;]+", line)
    if len(words) == 1:
        words = line.split(",")
    try:
        return [number(word) for word in words]
    except ValueError:
        raise AamtrackError(f"{where}: expected numbers, not {line[:40]!r}") from None


def _point(line: str, where: str) -> list[float]:
    point = _numbers(line, where)
    if len(point) != 2:
        raise AamtrackError(f"{where}: expected x and y, not {line[:40]!r}")
    return point


def _check_count(where: str, declared: int | None, found: int) -> None:
    if declared not in (None, found):
        raise AamtrackError(f"{where}: declares {declared} points but holds {found}")


def read_triangles(path: Path) -> list[list[int]]:
    """Three landmark indices a line, under any titles."""
    triangles: list[list[int]] = []
    with naming_errors(path, "read it"):
        for where, line in _lines(path):
            if not triangles and len(re.findall(r"(?<![\w-])\d+(?![\w-])", line)) < 2:
                continue  # a title or a header
            corners = _numbers(line, where)
            if len(corners) != 3 or not all(corner.is_integer() for corner in corners):
                raise AamtrackError(f"{where}: expected three whole numbers, not {line[:40]!r}")
            triangles.append([int(corner) for corner in corners])
    if not triangles:
        raise AamtrackError(f"{path}: holds no triangles")
    return triangles
