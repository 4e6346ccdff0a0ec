"""Readers of the nested landmark formats: dlib's imglab XML and menpo's .ljson."""

import json
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import numpy as np

from aamtrack.datasets.label import Label
from aamtrack.errors import AamtrackError


def read_imglab(path: Path, group: str | None) -> list[Label]:
    """Boxes with 0-based named parts. `group` keeps the boxes with that label. Other XML gives no labels."""
    try:
        root = ElementTree.fromstring(path.read_bytes().lstrip(b" \t\r\n"))
    except (ElementTree.ParseError, LookupError, ValueError) as error:
        raise AamtrackError(f"{path}: not valid XML: {error}") from None
    labels = []
    for image in root.iterfind("{*}images/{*}image"):
        name = image.get("file", "").strip()
        for number, box in enumerate(image.iterfind("{*}box"), 1):
            parts = box.findall("{*}part")
            if parts and box.get("ignore") != "1" and group in (None, box.findtext("{*}label", "").strip()):
                labels.append(_imglab_label(path, name, f"{name}, box {number}", parts))
    return labels


def _imglab_label(path: Path, image: str, entry: str, parts: list[ElementTree.Element]) -> Label:
    try:
        points = {_part_name(part.attrib["name"]): (float(part.attrib["x"]), float(part.attrib["y"])) for part in parts}
    except (KeyError, ValueError):
        raise AamtrackError(f"{path} ({entry}): each part needs a name, and numbers for x and y") from None
    if len(points) < len(parts):
        raise AamtrackError(f"{path} ({entry}): two parts have the same name")
    names = sorted(points, key=lambda name: (len(name) if name.isdecimal() else np.inf, name))
    return Label(path, np.array([points[name] for name in names]), image=image, entry=entry, names=tuple(names))


def _part_name(name: str) -> str:
    """Part 07 is part 7."""
    name = name.strip()
    return name.lstrip("0") or "0" if name.isdecimal() else name


def read_ljson(path: Path, group: str | None) -> list[Label]:
    """Groups of 0-based points, y before x. Versions 1 to 3."""
    try:
        document = json.loads(path.read_bytes())
    except (ValueError, RecursionError) as error:
        raise AamtrackError(f"{path}: not valid JSON: {error}") from None
    try:
        groups = _ljson_groups(document)
        if group is None and len(groups) > 1:
            raise AamtrackError(f"{path}: has several groups ({', '.join(groups)}); choose one with --group")
        if group is not None and group not in groups:
            raise AamtrackError(f"{path}: no group {group!r}; it has {', '.join(groups)}")
        landmarks = groups[group] if group else next(iter(groups.values()))
        points = np.array([point or (None, None) for point in landmarks["points"]], float)  # null becomes NaN
        if points.shape[1] != 2:
            raise AamtrackError(f"{path}: the landmarks are {points.shape[1]}D; only 2D ones can be read")
        edges = [(int(a), int(b)) for a, b in landmarks.get("connectivity") or ()]
    except AamtrackError:
        raise
    except (LookupError, TypeError, ValueError, AttributeError, StopIteration, OverflowError):
        raise AamtrackError(f"{path}: not an .ljson file: it needs landmarks with a list of [y, x] points") from None
    valid = tuple((a, b) for a, b in edges if a != b and min(a, b) >= 0 and max(a, b) < len(points))
    return [Label(path, points[:, ::-1], edges=valid)]


def _ljson_groups(document: Any) -> dict[str, Any]:
    if "groups" not in document:  # version 2
        return {"LJSON": document["landmarks"]}
    if isinstance(document["groups"], list):  # version 1, whose groups are the parts of one shape
        return {"LJSON": {"points": [mark["point"] for part in document["groups"] for mark in part["landmarks"]]}}
    return {name: group["landmarks"] for name, group in document["groups"].items()}
