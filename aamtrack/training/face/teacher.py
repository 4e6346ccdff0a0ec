"""The teachers' labels, which `scripts/label_faces.py` writes, and the map from their mesh to the 68 landmarks."""

from pathlib import Path

import numpy as np

from aamtrack.arrays import Floats, Shape
from aamtrack.errors import AamtrackError
from aamtrack.kernels.geometry import similarity, transform
from aamtrack.training.ridge import ridge

IRISES = [468, 473]  # in the mesh: eye 0, then eye 1
_RIDGE = 0.01


def model_labels(data: Path, name: str) -> dict[str, Floats]:
    """One set's arrays, with a row for each picture. The script's help describes them."""
    path = data / "labels" / f"{name}.npz"
    if not path.is_file():
        raise AamtrackError(f"{path}: no such file; scripts/label_faces.py makes it")
    with np.load(path) as file:
        return dict(file)


class MeshMap:
    """A ridge regression from (478, 3) meshes to the landmarks, fitted on labelled faces."""

    def __init__(self, meshes: list[Floats], shapes: list[Shape]) -> None:
        self._reference = meshes[0][:, :2].astype(float)
        upright = [self._upright(mesh) for mesh in meshes]
        features = np.array([mesh for mesh, _, _ in upright])
        targets = np.array([transform(shape, *pose).ravel() for shape, (_, *pose) in zip(shapes, upright, strict=True)])
        self._mesh_mean, self._shape_mean = features.mean(axis=0), targets.mean(axis=0)
        self._matrix = ridge(features - self._mesh_mean, targets - self._shape_mean, _RIDGE)

    def __call__(self, mesh: Floats) -> Shape:
        upright, turn, shift = self._upright(mesh)
        shape = self._matrix @ (upright - self._mesh_mean) + self._shape_mean
        return transform(shape.reshape(-1, 2), 1 / turn, -shift / turn)

    def _upright(self, mesh: Floats) -> tuple[Floats, complex, complex]:
        flat = mesh[:, :2].astype(float)
        turn, shift = similarity(flat, self._reference)
        return np.append(transform(flat, turn, shift), abs(turn) * mesh[:, 2]), turn, shift
