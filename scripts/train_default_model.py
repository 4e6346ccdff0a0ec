"""Train the default face model. models/README.md describes the recipe and the data."""

import argparse
import os
import time
from pathlib import Path

os.environ["OPENBLAS_NUM_THREADS"] = "1"  # training runs three processes of one thread each

import cv2

from aamtrack.bundle import DEFAULT_MODEL
from aamtrack.errors import AamtrackError
from aamtrack.files import check_outputs
from aamtrack.model.storage import save_model
from aamtrack.training.face.corpus import load_clips, load_photos
from aamtrack.training.face.recipe import train_face_model
from aamtrack.training.face.teacher import check_teacher


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds faces/train and train_clips")
    parser.add_argument("-o", "--output", type=Path, default=DEFAULT_MODEL)
    parser.add_argument("--mediapipe", metavar="PYTHON", help="a Python that has MediaPipe, to teach the lid network")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--held-out", type=float, default=0.08, help="the share of photos kept to validate")
    parser.add_argument("--length", type=float, default=1.0, help="scales the number of training steps")
    args = parser.parse_args()
    start = time.perf_counter()
    cv2.setNumThreads(1)
    teacher = [args.mediapipe, str(Path(__file__).with_name("mediapipe_teacher.py"))] if args.mediapipe else []
    try:
        check_outputs([args.output], inputs=[])
        if teacher:
            check_teacher(teacher)
        photos, clips = load_photos(args.data / "faces" / "train"), load_clips(args.data / "train_clips")
        model = train_face_model(
            photos, clips, seed=args.seed, held_out=args.held_out, length=args.length, teacher=teacher
        )
        save_model(model, args.output)
    except (AamtrackError, OSError) as error:
        parser.exit(1, f"{error}\n")
    print(f"{args.output}: {args.output.stat().st_size / 1e6:.1f} MB in {time.perf_counter() - start:.0f} s")
    print(*model.recipe["reliability"], sep="\n")


if __name__ == "__main__":
    main()
