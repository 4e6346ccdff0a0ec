"""Model-made labels for augmented faces, from a face mesh that another program gives."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from io import BufferedReader, RawIOBase
from subprocess import PIPE, Popen
from tempfile import TemporaryFile
from typing import cast

import numpy as np

from aamtrack.arrays import Floats, Image, Shape
from aamtrack.errors import AamtrackError
from aamtrack.geometry.shape import size
from aamtrack.kernels.geometry import distance, similarity, transform
from aamtrack.training.face.faces import Example
from aamtrack.training.face.lids import Lesson
from aamtrack.training.ridge import ridge

Mesher = Callable[[Image], Floats | None]  # a square picture's (points, 3) mesh, if it has a face
_ANSWER = 478 * 3 * 4  # bytes
_RIDGE = 0.01
_ASTRAY = 0.06  # in face sizes: a label this far from the true shape has missed the face
_PATIENCE = 1000  # faces in a row
_BLIND = "the teacher finds none of the faces"


@contextmanager
def mesher(command: Sequence[str]) -> Iterator[Mesher]:
    """Run a program that answers as `scripts/mediapipe_teacher.py` does."""
    with TemporaryFile() as log, Popen(command, bufsize=0, stdin=PIPE, stdout=PIPE, stderr=log) as process:
        assert process.stdin is not None
        questions, answers = process.stdin, BufferedReader(cast(RawIOBase, process.stdout))

        def mesh_of(image: Image) -> Floats | None:
            with suppress(BrokenPipeError):
                questions.write(len(image).to_bytes(2, "little") + image.tobytes())
            if len(answer := answers.read(_ANSWER)) < _ANSWER:
                log.seek(0)
                reason = log.read().decode(errors="replace").strip().rpartition("\n")[2]
                raise AamtrackError(f"{command[0]}: the teacher stopped: {reason}")
            mesh = np.frombuffer(answer, np.float32).reshape(-1, 3).astype(float)
            return mesh if np.isfinite(mesh).all() else None

        yield mesh_of


def check_teacher(command: Sequence[str]) -> None:
    """Fail now, not after minutes of training, if the program cannot answer."""
    with mesher(command) as mesh_of:
        mesh_of(np.zeros((64, 64), np.uint8))


class Teacher:
    """Maps the mesh to the landmarks, by a ridge regression fitted on labelled faces."""

    def __init__(self, mesh_of: Mesher, examples: Iterable[Example]) -> None:
        self._mesh_of = mesh_of
        pairs = [(mesh, shape) for image, shape in examples if (mesh := mesh_of(image)) is not None]
        if not pairs:
            raise AamtrackError(_BLIND)
        self._reference = pairs[0][0][:, :2].copy()
        features, shapes = [], []
        for mesh, shape in pairs:
            upright, turn, shift = self._upright(mesh)
            features.append(upright)
            shapes.append(transform(shape, turn, shift).ravel())
        self._mesh_mean, self._shape_mean = np.mean(features, axis=0), np.mean(shapes, axis=0)
        self._matrix = ridge(features - self._mesh_mean, shapes - self._shape_mean, _RIDGE)

    def _upright(self, mesh: Floats) -> tuple[Floats, complex, complex]:
        flat = mesh[:, :2].copy()
        turn, shift = similarity(flat, self._reference)
        return np.append(transform(flat, turn, shift), abs(turn) * mesh[:, 2]), turn, shift

    def label(self, image: Image) -> Shape | None:
        if (mesh := self._mesh_of(image)) is None:
            return None
        upright, turn, shift = self._upright(mesh)
        shape = self._matrix @ (upright - self._mesh_mean) + self._shape_mean
        return transform(shape.reshape(-1, 2), 1 / turn, -shift / turn)

    def relabel(self, draw: Callable[[], Example]) -> Lesson:
        """The next drawn face that the teacher finds."""
        for _ in range(_PATIENCE):
            image, truth = draw()
            if (shape := self.label(image)) is not None and distance(shape, truth) < _ASTRAY * size(truth):
                return Lesson(image, truth, shape)
        raise AamtrackError(_BLIND)
