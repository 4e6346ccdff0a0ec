"""Label faces with MediaPipe's mesh, for `aamtrack.training.face.teacher`. It runs in MediaPipe's own environment.

Standard input brings square grey pictures, each after its side in two bytes. Each is answered on standard output
with 478 x 3 float32 coordinates in pixels, which are NaN if there is no face.
"""

import os
import sys

if hasattr(os, "sched_setaffinity"):  # given more cores, MediaPipe's threads spin on them all
    os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})

import cv2
import mediapipe
import numpy as np

POINTS = 478
SKIN = (np.arange(256)[:, None, None] * [1.21, 0.93, 0.8]).clip(0, 255).astype(np.uint8)  # it expects colour


def main() -> None:
    # As in a video, each face is sought where the last one was. The faces are centred, so that spares the detector.
    model = mediapipe.solutions.face_mesh.FaceMesh(refine_landmarks=True)
    while side := int.from_bytes(sys.stdin.buffer.read(2), "little"):
        grey = np.frombuffer(sys.stdin.buffer.read(side * side), np.uint8).reshape(side, side)
        faces = model.process(cv2.LUT(cv2.cvtColor(grey, cv2.COLOR_GRAY2RGB), SKIN)).multi_face_landmarks
        mesh = np.array([(p.x, p.y, p.z) for p in faces[0].landmark]) if faces else np.full((POINTS, 3), np.nan)
        sys.stdout.buffer.write((mesh * side - [0.5, 0.5, 0]).astype(np.float32).tobytes())
        sys.stdout.buffer.flush()


if __name__ == "__main__":
    main()
