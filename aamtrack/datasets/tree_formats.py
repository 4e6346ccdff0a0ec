"""Readers of the nested landmark formats: dlib's imglab XML, menpo's .ljson and COCO's keypoints."""

import json
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import numpy as np

from aamtrack.datasets.label import Label, marked_missing, valid_edges
from aamtrack.datasets.text import read_text
from aamtrack.errors import AamtrackError


def read_imglab(path: Path, group: str | None) -> list[Label]:
    """Boxes with 0-based named parts. `group` keeps the boxes with that label. Other XML gives no labels."""
    try:
        root = ElementTree.fromstring(read_text(path).lstrip())  # imglab declares Latin-1, whatever it writes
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
    names = tuple(sorted(points, key=part_order))
    return Label(
        path, marked_missing(np.array([points[name] for name in names])), image=image, entry=entry, names=names
    )


def part_order(name: str) -> tuple[float, str]:
    """Numbers in numeric order, then names."""
    return len(name) if name.isdecimal() else np.inf, name


def _part_name(name: str) -> str:
    """Part 07 is part 7."""
    name = name.strip()
    return name.lstrip("0") or "0" if name.isdecimal() else name


def read_ljson(path: Path, group: str | None) -> list[Label]:
    """Groups of 0-based points, y before x. Versions 1 to 3."""
    document = _json(path, read_text(path))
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
    return [Label(path, marked_missing(points[:, ::-1]), edges=valid_edges(edges, len(points)))]


def _ljson_groups(document: Any) -> dict[str, Any]:
    if "groups" not in document:  # version 2
        return {"LJSON": document["landmarks"]}
    if isinstance(document["groups"], list):  # version 1, whose groups are the parts of one shape
        return {"LJSON": {"points": [mark["point"] for part in document["groups"] for mark in part["landmarks"]]}}
    return {name: group["landmarks"] for name, group in document["groups"].items()}


def read_coco(path: Path, group: str | None) -> list[Label]:
    """Annotations with 0-based `x, y, visibility` triples. `group` is a category. Other JSON gives no labels."""
    text = read_text(path)
    if '"keypoints"' not in text or '"annotations"' not in text:
        return []
    document = _json(path, text)
    try:
        images = {image["id"]: image for image in document["images"]}
        categories = {category["id"]: category for category in document["categories"]}
        marked = [a for a in document["annotations"] if a.get("keypoints") and not a.get("iscrowd")]
        groups = list(dict.fromkeys(str(categories[a["category_id"]]["name"]) for a in marked))
        if group is None and len(groups) > 1:
            raise AamtrackError(f"{path}: has several categories ({', '.join(groups)}); choose one with --group")
        if group is not None and group not in groups:
            raise AamtrackError(f"{path}: no category {group!r} has keypoints; it has {', '.join(groups)}")
        return [
            _coco_label(path, annotation, images[annotation["image_id"]], categories[annotation["category_id"]])
            for annotation in marked
            if group in (None, str(categories[annotation["category_id"]]["name"]))
        ]
    except AamtrackError:
        raise
    except (LookupError, TypeError, ValueError, AttributeError, OverflowError):
        raise AamtrackError(
            f"{path}: not COCO keypoints: each annotation needs a listed image and category, and x, y, v for each point"
        ) from None


def _coco_label(path: Path, annotation: Any, image: Any, category: Any) -> Label:
    triples = np.array(annotation["keypoints"], float).reshape(-1, 3)
    names, name = tuple(map(str, category.get("keypoints") or ())), str(image["file_name"]).strip()
    entry = f"{name}, annotation {annotation.get('id', '')}".strip()
    if names and (len(names) != len(triples) or len(set(names)) < len(names)):
        raise AamtrackError(f"{path} ({entry}): has {len(triples)} points, but {len(set(names))} different names")
    pairs = [(int(a), int(b)) for a, b in category.get("skeleton") or ()]
    base = int(all(min(pair) > 0 for pair in pairs))  # the format counts from 1, and some tools from 0
    subset = path.stem.split("keypoints_")[-1]  # person_keypoints_train.json goes with images/train
    return Label(
        path,
        marked_missing(np.where(triples[:, 2:] > 0, triples[:, :2], np.nan)),
        image=name,
        entry=entry,
        edges=valid_edges([(a - base, b - base) for a, b in pairs], len(triples)),
        names=names,
        folders=tuple(f"{up}/{down}" for up in (".", "..") for down in (f"images/{subset}", subset, "", "images")),
        image_size=(int(image["width"]), int(image["height"])) if image.get("width") and image.get("height") else None,
    )


def _json(path: Path, text: str) -> Any:
    try:
        return json.loads(text)
    except (ValueError, RecursionError) as error:
        raise AamtrackError(f"{path}: not valid JSON: {error}") from None
