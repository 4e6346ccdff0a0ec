"""Model-label the face preset's photos and clips. It runs in MediaPipe's environment; see models/README.md.

Each set gives LABELS/NAME.npz, with a row for each photo, or for each second frame of a clip:
    path, frame   the file under DATA, and the frame's number (0 for a photo)
    boxes         (8, 15) YuNet's faces, the most central first: box, five points and score
    mesh          (478, 3) the Face Landmarker's points on that face, in pixels
    blendshapes   (51,) its blendshapes, in alphabetical order
    rotation      (3, 3) from the head's axes to the camera's: x right, y down, z away
    gaze          (3,) Intel's gaze, of length 1, with z along the line from the camera to the eyes
What a teacher does not find is NaN.
"""

import argparse
from collections.abc import Iterator
from pathlib import Path

import cv2
import mediapipe
import numpy as np
import openvino
from mediapipe.tasks.python import BaseOptions, vision
from scipy.spatial.transform import Rotation

SETS = {  # the files, and the most to take
    "train": ("faces/train/**/*.jpg", None),
    "turned": ("faces/turned_train/*.jpg", None),
    "shut": ("faces/shut_train/*.jpg", None),
    "clips": ("train_clips/*", None),
    "cfp": ("cfp-dataset/Data/Images/*/*/frontal/*.jpg", None),
    "lfw": ("lfw/*/*.jpg", None),
    "fairface": ("fair_face/train/*.jpg", 24_000),
}
MOST_FACES = 8
BORDER = 0.2  # of a picture's side: neither detector finds a face that fills its picture
EYE_CORNERS = ((33, 133), (362, 263))
FLIP = np.diag([1.0, -1.0, -1.0])


class Teachers:
    def __init__(self, folder: Path) -> None:
        options = vision.FaceLandmarkerOptions(
            BaseOptions(str(folder / "face_landmarker.task")),
            min_face_detection_confidence=0.3,
            output_face_blendshapes=True,
            output_facial_transformation_matrixes=True,
        )
        self.landmarker = vision.FaceLandmarker.create_from_options(options)
        self.detector = cv2.FaceDetectorYN.create(str(folder / "yunet_n_640_640.onnx"), "", (320, 320), 0.4)
        self.gazer = openvino.Core().compile_model(
            folder / "gaze-estimation-adas-0002.xml", "CPU", {"INFERENCE_NUM_THREADS": 1}
        )

    def label(self, image: np.ndarray, side: int) -> dict[str, np.ndarray]:
        """`side` is the size at which YuNet sees the picture."""
        border = round(BORDER * min(image.shape[:2]))
        image = cv2.copyMakeBorder(image, *[border] * 4, cv2.BORDER_CONSTANT)
        shapes = {"boxes": (MOST_FACES, 15), "mesh": (478, 3), "blendshapes": 51, "rotation": (3, 3), "gaze": 3}
        row = {name: np.full(shape, np.nan, np.float32) for name, shape in shapes.items()}
        boxes = self._boxes(image, side)
        row["boxes"][: len(boxes)] = boxes
        if len(boxes):
            self._read_face(image, boxes[0], row)
        row["boxes"][:, [0, 1, *range(4, 14)]] -= border
        row["mesh"][:, :2] -= border
        return row

    def _boxes(self, image: np.ndarray, side: int) -> np.ndarray:
        zoom = side / max(image.shape[:2])
        small = cv2.resize(image, None, fx=zoom, fy=zoom, interpolation=cv2.INTER_AREA)
        self.detector.setInputSize(small.shape[1::-1])
        if (boxes := self.detector.detect(small)[1]) is None:
            return np.zeros((0, 15))
        boxes[:, :14] /= zoom
        away = np.hypot(*(boxes[:, :2] + boxes[:, 2:4] / 2 - np.divide(image.shape[1::-1], 2)).T) / boxes[:, 3]
        return boxes[np.argsort(away - 2 * boxes[:, 14])][:MOST_FACES]

    def _read_face(self, image: np.ndarray, box: np.ndarray, row: dict[str, np.ndarray]) -> None:
        half = int(0.9 * box[3]) + 1
        corner = (box[:2] + box[2:4] / 2 - half).round()
        crop = cv2.warpAffine(image, np.c_[np.eye(2), -corner], (2 * half,) * 2, flags=cv2.INTER_NEAREST)
        found = self.landmarker.detect(mediapipe.Image(mediapipe.ImageFormat.SRGB, crop[:, :, ::-1].copy()))
        if found.face_landmarks:
            row["mesh"][:] = np.array([(p.x, p.y, p.z) for p in found.face_landmarks[0]]) * 2 * half
            row["mesh"][:, :2] += corner - 0.5
            row["blendshapes"][:] = [category.score for category in found.face_blendshapes[0][1:]]
            row["rotation"][:] = FLIP @ found.facial_transformation_matrixes[0][:3, :3] @ FLIP
            row["gaze"][:] = self._gaze(image, row["mesh"], row["rotation"])

    def _gaze(self, image: np.ndarray, mesh: np.ndarray, rotation: np.ndarray) -> np.ndarray:
        corners = mesh[np.array(EYE_CORNERS), :2] @ [1, 1j]
        level = corners[1].mean() - corners[0].mean()
        level /= abs(level)
        eyes = []
        for first, second in corners:
            turn = level * 1.8 * abs(second - first) / 60
            shift = (first + second) / 2 - turn * 29.5 * (1 + 1j)
            matrix = np.array([[turn.real, -turn.imag, shift.real], [turn.imag, turn.real, shift.imag]])
            eye = cv2.warpAffine(image, matrix, (60, 60), flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP)
            eyes.append(eye.transpose(2, 0, 1)[None].astype(np.float32))
        roll = Rotation.from_euler("z", np.angle(level))
        pitch, yaw, _ = (roll.inv() * Rotation.from_matrix(rotation)).as_euler("XYZ", degrees=True)
        angles = np.array([[-yaw, pitch, 0]], np.float32)
        x, y, z = self.gazer({"left_eye_image": eyes[0], "right_eye_image": eyes[1], "head_pose_angles": angles})[0][0]
        return roll.apply([x, -y, -abs(z)]) / np.linalg.norm([x, y, z])


def pictures(path: Path) -> Iterator[tuple[int, np.ndarray]]:
    if path.suffix == ".jpg":
        yield 0, cv2.imread(str(path))
    elif path.suffix != ".gz":
        capture, number = cv2.VideoCapture(str(path)), 0
        while (image := capture.read()[1]) is not None:
            if (number := number + 1) % 2:
                yield number, image


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("teachers", type=Path, help="the folder that holds the three teachers' files")
    parser.add_argument("sets", nargs="*", default=list(SETS), help="by default, all")
    args = parser.parse_args()
    cv2.setNumThreads(1)
    teachers = Teachers(args.teachers)
    (args.data / "labels").mkdir(exist_ok=True)
    for name in args.sets:
        pattern, most = SETS[name]
        side = {"fairface": 96, "cfp": 96, "shut": 96, "lfw": 160}.get(name, 320)
        rows = [
            {"path": path.relative_to(args.data).as_posix(), "frame": number, **teachers.label(image, side)}
            for path in sorted(args.data.glob(pattern))[:most]
            for number, image in pictures(path)
        ]
        np.savez(args.data / "labels" / name, **{key: np.array([row[key] for row in rows]) for key in rows[0]})
        print(f"{name}: {len(rows)} pictures, {sum(np.isfinite(row['gaze'][0]) for row in rows)} with a mesh")


if __name__ == "__main__":
    main()
