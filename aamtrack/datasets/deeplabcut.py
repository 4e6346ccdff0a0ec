"""The reader of a DeepLabCut project's CollectedData*.csv."""

import csv
import re
from pathlib import Path, PureWindowsPath

import numpy as np

from aamtrack.datasets.label import Edges, Label, marked_missing, valid_edges
from aamtrack.datasets.text import number, read_text
from aamtrack.errors import AamtrackError

_SCENERY = "single"  # the "individual" that holds a multi-animal project's unique parts


def is_collected_data(path: Path) -> bool:
    """Whether a project's CSV holds its labels. Those under training-datasets are copies, which may be stale."""
    return path.name.lower().startswith("collecteddata") and "training-datasets" not in path.parts[-4:]


def read_deeplabcut(path: Path, group: str | None) -> list[Label]:
    """Header rows that name each column's individual, part and axis, then an image a row, in 0-based pixels.

    `group` keeps one individual.
    """
    headers, rows = _table(path)
    first = next((column for column, axis in enumerate(headers["coords"]) if axis.lower() in ("x", "y")), 0)
    columns: dict[str, dict[str, dict[str, int]]] = {}
    individuals = headers.get("individuals", [""] * len(headers["coords"]))
    for column, (individual, part, axis) in enumerate(
        zip(individuals, headers["bodyparts"], headers["coords"], strict=True)
    ):
        if column >= first and axis:
            axes = columns.setdefault(individual, {}).setdefault(part, {})
            if axes.setdefault(axis.lower(), column) != column:
                raise AamtrackError(f"{path}: two columns hold {axis} of {part!r}")
    if not first or any(set(axes) != {"x", "y"} for parts in columns.values() for axes in parts.values()):
        raise AamtrackError(f"{path}: each body part needs one column of x and one of y, after the image's name")
    if group is not None and group not in columns:
        raise AamtrackError(f"{path}: no individual {group!r}; it has {', '.join(filter(None, columns)) or 'none'}")

    labels = []
    for individual in [group] if group is not None else [name for name in columns if name != _SCENERY]:
        names = tuple(columns[individual])
        edges = _skeleton(path, names)
        for line, row in rows:
            image = "/".join(row[:first])
            try:
                points = np.array([[number(row[axes[axis]]) for axis in "xy"] for axes in columns[individual].values()])
            except ValueError as error:
                raise AamtrackError(f"{path}, line {line}: expected numbers: {error}") from None
            beside = (path.parent / PureWindowsPath(image).name).exists() or not (path.parent / image).exists()
            image, entry = PureWindowsPath(image).name if beside else image, f"{image} {individual}".strip()
            labels.append(Label(path, marked_missing(points), image=image, entry=entry, edges=edges, names=names))
    return labels


def _table(path: Path) -> tuple[dict[str, list[str]], list[tuple[int, list[str]]]]:
    """The header rows by their first cell, and the other rows with their line numbers."""
    text = read_text(path)
    separator = re.search(r'^[ "]*coords[ "]*([,;\t|])', text, re.IGNORECASE | re.MULTILINE)
    headers: dict[str, list[str]] = {}
    rows = []
    try:
        reader = csv.reader(text.split("\n"), delimiter=separator[1] if separator else ",", skipinitialspace=True)
        for row in ([cell.strip() for cell in row] for row in reader):
            if any(row) and "coords" not in headers:
                headers[row[0].lower()] = row
            elif any(row):
                rows.append((reader.line_num, row))
    except csv.Error as error:
        raise AamtrackError(f"{path}: not a CSV file: {error}") from None
    if not {"bodyparts", "coords"} <= set(headers):
        raise AamtrackError(f"{path}: not DeepLabCut's labels: the header rows bodyparts and coords are missing")
    width = max(column for column, cell in enumerate(headers["coords"], 1) if cell)
    for line, row in rows:
        if len(row) < width or any(row[width:]):
            raise AamtrackError(f"{path}, line {line}: has {len(row)} cells, but the header has {width}")
    return {name: (row + [""] * width)[:width] for name, row in headers.items()}, rows


def _skeleton(path: Path, names: tuple[str, ...]) -> Edges:
    """The connections in the project's config.yaml, which lies above labeled-data."""
    import yaml

    config = path.absolute().parent.parent.parent / "config.yaml"
    if not config.is_file():
        return ()
    try:
        pairs = yaml.load(read_text(config), yaml.BaseLoader).get("skeleton") or ()
        return valid_edges([(names.index(a), names.index(b)) for a, b in pairs if {a, b} <= set(names)], len(names))
    except (yaml.YAMLError, AttributeError, TypeError, ValueError, RecursionError):
        raise AamtrackError(f"{config}: not valid YAML, or its skeleton is not a list of pairs of body parts") from None
