"""The small loops of the measures."""

from aamtrack.arrays import Floats, Shape
from aamtrack.kernels.jit import kernel
from aamtrack.kernels.pose import toward, turned


@kernel
def within_frame(landmarks: Shape, width: int, height: int, visibility: Floats) -> None:
    """Zero the visibility of each landmark that is outside the frame."""
    for p in range(min(len(landmarks), len(visibility))):
        if not (-0.5 <= landmarks[p, 0] <= width - 0.5 and -0.5 <= landmarks[p, 1] <= height - 0.5):
            visibility[p] = 0.0


@kernel
def aim_eyes(landmarks: Shape, pinhole: Floats, gaze: Floats) -> None:
    """Turn (2, 3) vectors from the axes of the line of sight to the eyes into the camera's."""
    a, b = toward((landmarks[39, 0] + landmarks[42, 0]) / 2, (landmarks[39, 1] + landmarks[42, 1]) / 2, pinhole)
    for eye in range(2):
        gaze[eye, 0], gaze[eye, 1], gaze[eye, 2] = turned(gaze[eye, 0], gaze[eye, 1], gaze[eye, 2], a, b, 0.0)
