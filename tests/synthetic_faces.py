"""Faces made from the bundled model, for tests that need no tracker."""

from types import SimpleNamespace

import numpy as np

from aamtrack import Face, Frame, load_model
from aamtrack.measures import blendshapes
from aamtrack.results import Intrinsics, Pose
from aamtrack.sources.photos import ArrayPicture

LENS = Intrinsics(640, 480)


def posed_face(face_id=0, position=(0, 0, 400), degrees=(0, 0, 0), lens=LENS, **more):
    """The bundled model's 3D face, as the camera sees it in this pose."""
    model = load_model()
    landmarks = model.head.project(Pose(*position, *np.radians(degrees)), lens)
    return Face(face_id, landmarks.astype(np.float32), 0.875, model, lens, **more)


def reading_of(face, gaze=(0, 0, -1), **shapes):
    """What a network might read from the face: a look along `gaze`, and these blendshapes."""
    irises = face.landmarks[36:48].reshape(2, 6, 2).mean(axis=1)
    values = np.array([shapes.get(name, 0.0) for name in blendshapes.READ])
    return SimpleNamespace(irises=irises, gaze=np.array([gaze, gaze]) / np.linalg.norm(gaze), blendshapes=values)


def frame_of(faces, number=1, timestamp=0.0, image=None):
    image = np.full((LENS.height, LENS.width, 3), 128, np.uint8) if image is None else image
    return Frame(ArrayPicture(number, timestamp, image), faces)
