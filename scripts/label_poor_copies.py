"""Make small, dim and compressed copies of labelled faces, and model-label them with MediaPipe's Face Mesh.

The lid network learns from these. Run it after label_faces.py, in the same environment. It writes the copies to
DATA/poor, and DATA/labels/poor.npz with a row for each:
    path     the copy, under DATA
    source   the original, under DATA
    matrix   (2, 3) from the original's pixels to the copy's
    clean    whether it was left unspoiled
    sharp    (478, 3) the original's mesh, in the copy's pixels
    mesh     (478, 3) the copy's own
"""

import argparse
from collections.abc import Iterator
from pathlib import Path

import cv2
import mediapipe
import numpy as np
from label_faces import pictures

SETS = {
    "train": (4, None),
    "clips": (4, None),
    "shut": (3, None),
    "fairface": (1, 8000),
    "lfw": (1, 3000),
}  # copies, most
FACES = 32, 130  # pixels between the cheeks, at least and at most
MARGIN = 2.0  # a copy's side, in those widths
SEEN = 224  # the side at which the teacher sees every copy


def originals(data: Path, name: str, most: int | None) -> Iterator[tuple[str, np.ndarray, np.ndarray]]:
    with np.load(data / "labels" / f"{name}.npz") as labels:
        keys = zip(labels["path"][:most].tolist(), labels["frame"].tolist(), strict=False)
        meshes = {key: mesh for key, mesh in zip(keys, labels["mesh"], strict=False) if np.isfinite(mesh).all()}
    for path in dict.fromkeys(path for path, _ in meshes):
        yield from ((path, image, meshes[path, n]) for n, image in pictures(data / path) if (path, n) in meshes)


def upright(image: np.ndarray, mesh: np.ndarray, face: float, roll: float) -> tuple[np.ndarray, np.ndarray]:
    """The face in the middle of a square, and the matrix that put it there."""
    zoom, (x, y, _) = face / np.linalg.norm(mesh[454] - mesh[234]), mesh[263] - mesh[33]
    side, centre = round(MARGIN * face), (mesh[:, :2].min(axis=0) + mesh[:, :2].max(axis=0)) / 2
    matrix = cv2.getRotationMatrix2D(centre.tolist(), np.degrees(np.arctan2(y, x)) + roll, zoom)
    matrix[:, 2] += side / 2 - centre
    larger = cv2.warpAffine(image, 2 * matrix + [0, 0, 0.5], (2 * side,) * 2, borderMode=cv2.BORDER_REPLICATE)
    return cv2.resize(larger, (side, side), interpolation=cv2.INTER_AREA), matrix


def spoiled(image: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    if rng.random() < 0.5:
        image = cv2.GaussianBlur(image, (0, 0), rng.uniform(0.4, 1.1))
    gain = rng.uniform(0.2, 0.7) if rng.random() < 0.25 else rng.uniform(0.8, 1.3)
    image = cv2.LUT(image, (255 * gain * np.linspace(0, 1, 256) ** np.exp(rng.normal(0, 0.3))).astype(np.float32))
    noise = rng.exponential(1.5) * rng.standard_normal((*image.shape[:2], 1), np.float32)
    return (image + noise).clip(0, 255).astype(np.uint8)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    data, rng, rows = parser.parse_args().data, np.random.default_rng(0), []
    cv2.setNumThreads(1)
    # As in a video, each face is sought where the last one was. The faces are centred, so that spares the detector.
    teacher = mediapipe.solutions.face_mesh.FaceMesh(refine_landmarks=True)
    (data / "poor").mkdir(exist_ok=True)
    for name, (copies, most) in SETS.items():
        for source, image, sharp in originals(data, name, most):
            for clean in (name == "train" and copy == 0 for copy in range(copies)):
                face = FACES[1] if clean else np.exp(rng.uniform(*np.log(FACES)))
                (copy, matrix), path = upright(image, sharp, face, rng.normal(0, 4)), f"poor/{len(rows)}.jpg"
                quality = [cv2.IMWRITE_JPEG_QUALITY, 95 if clean else int(rng.integers(25, 95))]
                cv2.imwrite(str(data / path), copy if clean else spoiled(copy, rng), quality)
                seen = cv2.resize(cv2.imread(str(data / path)), (SEEN, SEEN))[:, :, ::-1].copy()
                if found := teacher.process(seen).multi_face_landmarks:
                    mesh = np.array([(p.x, p.y, p.z) for p in found[0].landmark]) * len(copy) - [0.5, 0.5, 0]
                    moved = np.c_[sharp[:, :2] @ matrix[:, :2].T + matrix[:, 2], sharp[:, 2] * np.hypot(*matrix[0, :2])]
                    rows.append((path, source, matrix, clean, moved.astype("f4"), mesh.astype("f4")))
    names = "path", "source", "matrix", "clean", "sharp", "mesh"
    np.savez(data / "labels" / "poor", **dict(zip(names, map(np.array, zip(*rows, strict=True)), strict=True)))
    print(f"poor: {len(rows)} copies")


if __name__ == "__main__":
    main()
