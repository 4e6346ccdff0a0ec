"""The faces that the face preset learns from. Each has all 68 landmarks, whatever its source labelled."""

import csv
import gzip
import zlib
from collections.abc import Iterator, Sequence
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
from scipy.spatial.transform import Rotation

from aamtrack.arrays import Floats, Image, Shape
from aamtrack.datasets import read_shape
from aamtrack.datasets.samples import crop_sample
from aamtrack.geometry.face68 import MIRRORED, turn_of
from aamtrack.geometry.scheme import FACE68
from aamtrack.geometry.shape import align, size
from aamtrack.kernels.geometry import distance
from aamtrack.model.blendshapes import NAMES
from aamtrack.sources.video import VideoFile
from aamtrack.training.face.completion import Solid, yaw_of
from aamtrack.training.face.teacher import IRISES, MeshMap, model_labels
from aamtrack.training.shape import procrustes

# 300-W, MERL-RAV and CFP's profiles are labelled by people. The rest are model-labelled.
SETS = ("train", "turned", "profiles", "fitted", "clips", "fairface", "lfw", "cfp", "shut")
_POINTS = len(MIRRORED)
FILLED_IN = 0.25  # the weight of a point that was completed
_JAW = np.arange(_POINTS) < 17
_ASTRAY, _APART = 0.07, 0.08  # in face sizes: a teacher this far from the labels, or from another teacher, has missed
_TEACHERS_REACH = 55  # degrees of yaw


class Taught(NamedTuple):
    """What the teachers made of a face."""

    shape: Shape
    irises: Shape
    gaze: Floats  # (3,)
    blendshapes: Floats  # (51,)

    @staticmethod
    def of(shape: Shape) -> "Taught":
        """With NaN for all else."""
        return Taught(shape, np.full((2, 2), np.nan), np.full(3, np.nan), np.full(len(NAMES), np.nan))


class Item(NamedTuple):
    set: str
    path: str  # under the data folder
    source: str  # the photo, clip or person; faces from one source stay on one side of a split
    image: Image  # grey
    shape: Shape
    yaw: float  # degrees; positive faces the picture's left
    weights: Floats  # how far to trust each point, from 0 to 1
    visible: Floats | None  # 1 or 0 for each point, where people labelled that
    taught: Taught | None


def load_faces(data: Path, sets: Sequence[str] = SETS) -> list[Item]:
    """`data` is laid out as models/README.md says."""
    reader = _Reader(data)
    special = {"train": reader.train, "turned": reader.turned, "profiles": reader.profiles}
    special |= {"fitted": reader.fitted, "clips": reader.clips, "poor": reader.poor}
    return [item for name in sets for item in (special[name]() if name in special else reader.taught(name))]


def split(items: list[Item], share: float) -> tuple[list[Item], list[Item]]:
    """The items to train on, and about `share` of the sources to validate on."""
    held = [zlib.crc32(item.source.encode()) % 1000 < 1000 * share for item in items]
    return [i for i, h in zip(items, held, strict=True) if not h], [i for i, h in zip(items, held, strict=True) if h]


class _Reader:
    def __init__(self, data: Path) -> None:
        self.data = data

    def train(self) -> Iterator[Item]:
        for row, shape in self._photos:
            stem = Path(row["path"]).relative_to("faces/train").with_suffix("").as_posix()
            source = stem[:-2] if stem[-2] == "_" else stem  # `name_1` and `name_2` are two faces in one photo
            guess = Rotation.from_matrix(row["rotation"]) if self._agrees(row, shape) else Rotation.identity()
            yield self._item("train", row, shape, self._solid.complete(shape, guess)[1], source=source)

    def turned(self) -> Iterator[Item]:
        for row, labels, shape, yaw in self._merl:
            visible = _columns(labels, "visibility")[:, 0]
            weights = np.where(np.isnan(_columns(labels, "x")[:, 0]), FILLED_IN, 0.6 + 0.4 * visible)
            yield self._item("turned", row, shape, yaw, weights=weights, visible=visible)

    def fitted(self) -> Iterator[Item]:
        """AFLW2000's other faces have only a fitted model's points, which are mapped to MERL-RAV's."""
        known = [(labels, shape, yaw) for _, labels, shape, yaw in self._merl]
        for labels in self._aflw:
            if not labels["x_30"]:
                fitted, yaw = _columns(labels, "fitted_x", "fitted_y"), yaw_of(_rotation(labels).as_matrix())
                alike = sorted(known, key=lambda face: abs(face[2] - yaw))[:40]
                offset = np.mean([_relative(s, _columns(k, "fitted_x", "fitted_y")) for k, s, _ in alike], axis=0)
                row, weights = {"path": f"faces/turned_train/{labels['image']}"}, np.full(_POINTS, 0.4)
                yield self._item("fitted", row, _absolute(offset, fitted), yaw, weights=weights)

    def profiles(self) -> Iterator[Item]:
        """CFP's points lie a little off MERL-RAV's, so the mean difference is taken away."""
        table, faces = self._table("profiles_train"), []
        for points in (_columns(labels, "x", "y") for labels in table):
            guess = Rotation.from_euler("y", 78 if np.isnan(points[0, 0]) else -78, degrees=True)
            faces.append((points, *self._solid.complete(points, guess)))
        given = procrustes(np.array([_facing_left(shape, yaw) for _, shape, yaw in faces]))[0]
        wanted = procrustes(np.array([_facing_left(s, yaw) for *_, s, yaw in self._merl if 55 < abs(yaw) < 85]))[0]
        offset = _relative(align(wanted, given), given)
        for labels, (points, shape, yaw) in zip(table, faces, strict=True):
            shape = _facing_left(_absolute(offset, _facing_left(shape, yaw)), yaw)
            weights = np.where(np.isnan(points[:, 0]), FILLED_IN, np.where(_JAW, 0.4, 0.9))
            row = {"path": f"faces/profiles_train/{labels['image']}"}
            yield self._item("profiles", row, shape, yaw, source=labels["image"].split("_")[0], weights=weights)

    def clips(self) -> Iterator[Item]:
        """The frames that the teachers saw, with the landmarks of the `.csv.gz` beside the clip."""
        taught = {(row["path"], row["frame"]): row for row in self._rows("clips")}
        for name in sorted({name for name, _ in taught}):
            path = self.data / name
            with gzip.open(path.with_suffix(".csv.gz"), "rt", newline="", encoding="utf-8") as file:
                frames = {int(labels["frame"]): labels for labels in csv.DictReader(file) if labels["success"] == "1"}
            for picture in VideoFile(path):
                if (row := taught.get((name, picture.number))) and picture.number in frames:
                    shape, yaw = _columns(frames[picture.number], "x", "y"), yaw_of(row["rotation"])
                    yield self._item("clips", row, shape, yaw, source=path.stem, image=picture.grey)

    def poor(self) -> Iterator[Item]:
        """Spoiled copies of other faces. Each has its original's shape, and what a teacher made of the copy."""
        rows, photos = self._rows("poor"), {row["path"]: shape for row, shape in self._photos}
        clean = [(row, cv2.transform(photos[row["source"]][None], row["matrix"])[0]) for row in rows if row["clean"]]
        clean = [(row, shape) for row, shape in clean if self._agrees(row, shape)]
        mesh_map = MeshMap([row["mesh"] for row, _ in clean], [shape for _, shape in clean])
        for row in rows:
            if self._agrees(row, shape := self._mesh_map(row["sharp"])):
                image = np.asarray(cv2.imread(str(self.data / row["path"]), cv2.IMREAD_GRAYSCALE))
                yaw, taught = 52 * turn_of(shape), Taught.of(mesh_map(row["mesh"]))  # near enough to choose a view
                yield Item("poor", row["path"], row["source"], image, shape, yaw, np.ones(_POINTS), None, taught)

    def taught(self, name: str) -> Iterator[Item]:
        """The faces on whose nose and mouth two teachers agree."""
        for row in self._rows(name):
            if abs(yaw := yaw_of(row["rotation"])) < _TEACHERS_REACH:
                shape, five = self._mesh_map(row["mesh"]), row["boxes"][0, 4:14].reshape(5, 2)
                if np.linalg.norm(shape[[30, 48, 54]] - five[2:], axis=1).mean() < _APART * size(shape):
                    person = {"lfw": Path(row["path"]).parent, "cfp": Path(row["path"]).parent.parent}.get(name)
                    yield self._item(name, row, shape, yaw, source=person.name if person else None, is_mapped=True)

    def _item(
        self,
        name: str,
        row: dict,
        shape: Shape,
        yaw: float,
        *,
        source: str | None = None,
        image: Image | None = None,
        weights: Floats | None = None,
        visible: Floats | None = None,
        is_mapped: bool = False,  # whether `shape` is the teacher's own
    ) -> Item:
        pixels = cv2.imread(str(self.data / row["path"]), cv2.IMREAD_GRAYSCALE) if image is None else image
        sample = crop_sample(name, np.asarray(pixels), shape, margin=0.6, diagonal=255 if name == "train" else 190)
        taught = None
        if self._agrees(row, shape):
            points = (shape if is_mapped else self._mesh_map(row["mesh"]), row["mesh"][IRISES, :2])
            mapped, irises = ((part - sample.origin) / sample.scale for part in points)
            taught = Taught(mapped, irises, row["gaze"].copy(), row["blendshapes"].copy())
        weights = np.ones(_POINTS) if weights is None else weights
        path = str(row["path"])
        return Item(name, path, source or path, sample.image, sample.shape, yaw, weights, visible, taught)

    def _agrees(self, row: dict, shape: Shape) -> bool:
        """Whether the teacher's mesh is on this face: its outer eye corners, nose tip and mouth corners."""
        if "mesh" not in row:
            return False
        mesh = row["mesh"][[33, 263, 4, 61, 291], :2].astype(float)
        return bool(distance(mesh, shape[[36, 45, 30, 48, 54]]) < _ASTRAY * size(shape))

    def _rows(self, name: str) -> list[dict]:
        labels = model_labels(self.data, name)
        return [dict(zip(labels, row, strict=True)) for row in zip(*labels.values(), strict=True)]

    def _table(self, name: str) -> list[dict[str, str]]:
        with open(self.data / "faces" / name / "labels.csv", newline="", encoding="utf-8") as file:
            return list(csv.DictReader(file))

    @cached_property
    def _aflw(self) -> list[dict[str, str]]:
        return self._table("turned_train")

    @cached_property
    def _photos(self) -> list[tuple[dict, Shape]]:
        return [(row, read_shape((self.data / row["path"]).with_suffix(".pts"))) for row in self._rows("train")]

    @cached_property
    def _merl(self) -> list[tuple[dict, dict[str, str], Shape, float]]:
        rows = {Path(row["path"]).name: row for row in self._rows("turned")}
        return [
            (rows[labels["image"]], labels, *self._solid.complete(_columns(labels, "x", "y"), _rotation(labels)))
            for labels in self._aflw
            if labels["x_30"]
        ]

    @cached_property
    def _solid(self) -> Solid:
        shapes = np.array([_columns(labels, "fitted_x", "fitted_y", "fitted_z") for labels in self._aflw])
        return Solid(shapes, Rotation.concatenate([_rotation(labels) for labels in self._aflw]))

    @cached_property
    def _mesh_map(self) -> MeshMap:
        turned = [(row, shape) for row, _, shape, yaw in self._merl if 25 < abs(yaw) < _TEACHERS_REACH + 10]
        pairs = [(row["mesh"], shape) for row, shape in self._photos + 2 * turned if self._agrees(row, shape)]
        return MeshMap(*map(list, zip(*pairs, strict=True)))


def _columns(labels: dict[str, str], *names: str) -> Floats:
    return np.array([[labels.get(f"{name}_{point}") or "nan" for name in names] for point in range(_POINTS)], float)


def _rotation(labels: dict[str, str]) -> Rotation:
    return Rotation.from_euler("XYZ", [float(labels[f"pose_R{axis}"]) for axis in "xyz"])


def _facing_left(shape: Shape, yaw: float) -> Shape:
    return shape if yaw > 0 else FACE68.mirrored(shape)


def _axis(shape: Shape) -> complex:
    """From the top of the nose to the chin, which keeps its length as the head turns."""
    return complex(*(shape[8] - shape[27]))


def _relative(shape: Shape, base: Shape) -> Floats:
    return (shape - base) @ [1, 1j] / _axis(base)


def _absolute(offset: Floats, base: Shape) -> Shape:
    return base + (offset * _axis(base)).view(float).reshape(-1, 2)
