"""Model-label who is in the face preset's photos, with dlib's ResNet descriptor. Run label_faces.py first.

Each set gives LABELS/NAME_identity.npy: 128 numbers for each row of LABELS/NAME.npz, or NaN.
The teacher's weights run in PyTorch, which is many times faster than dlib's wheel.
"""

import argparse
import re
from collections.abc import Iterator
from pathlib import Path

import cv2
import dlib
import numpy as np
import torch
from torch.nn import functional

SETS = ("fairface", "lfw", "cfp")
SIDE, BATCH = 150, 32
MEAN_COLOUR = (122.782, 117.001, 104.298)
CHIP_POINTS = [263, 362, 33, 133, 2]  # of the mesh: the eyes' corners and the base of the nose, in dlib's order
HALVING = (3, 7, 10, 13)  # the residual blocks that halve the maps


def read_tensors(data: bytes) -> Iterator[torch.Tensor]:
    """Each layer's parameters, flat. They follow its name and some integers, of which the last four are their sizes."""
    for name in re.finditer(rb"\x05con_4|\x07affine_|\x04fc_2", data):
        at, numbers = name.end(), []
        for _ in range(7 if b"fc" in name.group() else 5):
            numbers.append(int.from_bytes(data[at + 1 : at + 1 + data[at]], "little"))
            at += 1 + data[at]
        yield torch.from_numpy(np.frombuffer(data, "<f4", np.prod(numbers[-4:]), at).copy())


class Teacher:
    def __init__(self, path: Path) -> None:
        *tensors, last = read_tensors(path.read_bytes())
        self.dense, self.layers, inputs = last.view(-1, 128), [], 3
        for convolution, affine in zip(tensors[::2], tensors[1::2], strict=True):
            (gain, offset), side = affine.view(2, -1), 3 if self.layers else 7
            weights = convolution[: -len(gain)].view(len(gain), inputs, side, side) * gain[:, None, None, None]
            biases, inputs = convolution[-len(gain) :] * gain + offset, len(gain)
            self.layers.append((weights.to(torch.bfloat16, memory_format=torch.channels_last), biases.bfloat16()))

    def __call__(self, chips: np.ndarray) -> np.ndarray:
        maps = ((torch.from_numpy(chips) - torch.tensor(MEAN_COLOUR)) / 256).bfloat16().permute(0, 3, 1, 2)
        maps = functional.max_pool2d(functional.conv2d(maps, *self.layers[0], 2), 3, 2).relu_()
        for block, (first, second) in enumerate(zip(self.layers[1::2], self.layers[2::2], strict=True)):
            halving = block in HALVING
            change = functional.conv2d(maps, *first, 1 + halving, 1 - halving).relu_()
            change = functional.conv2d(change, *second, 1, 1)
            if halving:
                maps = functional.avg_pool2d(maps, 2)
                maps = functional.pad(maps, (0, 0, 0, 0, 0, change.shape[1] - maps.shape[1]))
                change = functional.pad(change, (0, maps.shape[2] - change.shape[2]) * 2)
            maps = change.add_(maps).relu_()
        return (maps.float().mean((2, 3)) @ self.dense).numpy()


def chip(path: Path, mesh: np.ndarray | None) -> np.ndarray:
    """The teacher's RGB input. FairFace's photos, which need no mesh, are cut that way already."""
    image = cv2.imread(str(path), cv2.IMREAD_COLOR_RGB)
    if mesh is None:
        return cv2.resize(image, (SIDE, SIDE))
    points = [dlib.point(*point) for point in mesh[CHIP_POINTS, :2].round().astype(int).tolist()]
    return dlib.get_face_chip(image, dlib.full_object_detection(dlib.rectangle(), points), SIDE)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("teacher", type=Path, help="dlib_face_recognition_resnet_model_v1.dat")
    parser.add_argument("sets", nargs="*", default=SETS, help="by default, all")
    args = parser.parse_args()
    teacher = Teacher(args.teacher)
    for name in args.sets:
        labels = np.load(args.data / "labels" / f"{name}.npz")
        paths, meshes = labels["path"], labels["mesh"]
        rows = np.flatnonzero(np.isfinite(meshes[:, 0, 0]) | (name == "fairface"))
        descriptors = np.full((len(paths), 128), np.nan, np.float32)
        for batch in np.split(rows, range(BATCH, len(rows), BATCH)):
            chips = [chip(args.data / paths[i], None if name == "fairface" else meshes[i]) for i in batch]
            descriptors[batch] = teacher(np.array(chips))
        np.save(args.data / "labels" / f"{name}_identity.npy", descriptors)
        print(f"{name}: {len(rows)} faces")


if __name__ == "__main__":
    main()
