"""Time one tracker on videos or photos, in whichever environment has it, and print the result as JSON.

This file imports nothing of aamtrack's unless asked to run it, so that the peers' environments can run it too.
"""

import gzip
import importlib.util
import json
import sys
import time
from itertools import count, islice, takewhile
from pathlib import Path

import cv2
import numpy as np

# The corners of the eyes and mouth: the points that the 68 landmarks and MediaPipe's mesh have in common.
CORNERS, MESH_CORNERS = [36, 39, 42, 45, 48, 54], [33, 133, 362, 263, 61, 291]
MEASURES = "pose eye_opening mouth_opening visibility gaze irises blendshapes action_units landmarks_3d".split()  # noqa: SIM905


def aamtrack_engine(faces, **options):
    import aamtrack

    tracker = aamtrack.Tracker(max_faces=faces, **options)
    return tracker.update, lambda found, image: [face.landmarks[CORNERS] for face in found]


def measures_engine(faces):
    """Reads every measure of each face."""
    track, corners = aamtrack_engine(faces)

    def read(image, timestamp):
        found = track(image, timestamp)
        for face in found:
            for name in MEASURES:
                getattr(face, name)
        return found

    return read, corners


def overlay_engine(faces):
    """Times the drawing alone."""
    from aamtrack.outputs.overlay import draw_overlay

    track, corners = aamtrack_engine(faces)

    def draw(image, found):
        draw_overlay(image, found)
        return found

    return draw, corners, track


def mediapipe_engine(faces, still=False):
    import mediapipe

    mesh = mediapipe.solutions.face_mesh.FaceMesh(still, faces or 3)

    def corners(found, image):
        points = [[(face.landmark[i].x, face.landmark[i].y) for i in MESH_CORNERS] for face in found or []]
        return [np.array(face) * image.shape[1::-1] - 0.5 for face in points]

    return lambda image, _: mesh.process(cv2.cvtColor(image, cv2.COLOR_BGR2RGB)).multi_face_landmarks, corners


def landmarker_engine(faces, task):
    import mediapipe
    from mediapipe.tasks.python import BaseOptions, vision

    options = vision.FaceLandmarkerOptions(BaseOptions(task), vision.RunningMode.VIDEO, faces or 3)
    options.output_face_blendshapes = options.output_facial_transformation_matrixes = True
    landmarker, frames = vision.FaceLandmarker.create_from_options(options), count()

    def detect(image, _):
        rgb = mediapipe.Image(mediapipe.ImageFormat.SRGB, cv2.cvtColor(image, cv2.COLOR_BGR2RGB))
        return landmarker.detect_for_video(rgb, 33 * next(frames)).face_landmarks

    def corners(found, image):
        return [np.array([(face[i].x, face[i].y) for i in MESH_CORNERS]) * image.shape[1::-1] - 0.5 for face in found]

    return detect, corners


def dlib_engine(faces):
    """Times the predictor alone, on grey pixels and boxes that are ready."""
    import dlib

    models = Path(importlib.util.find_spec("face_recognition_models").origin).parent / "models"
    detect = dlib.get_frontal_face_detector()
    predict = dlib.shape_predictor(str(models / "shape_predictor_68_face_landmarks.dat"))

    def prepare(image, _):
        grey = cv2.cvtColor(image, cv2.COLOR_BGR2GRAY)
        return grey, list(detect(grey))[:faces]

    def corners(found, image):
        return [np.array([(shape.part(i).x, shape.part(i).y) for i in CORNERS]) for shape in found]

    return lambda _, ready: [predict(ready[0], box) for box in ready[1]], corners, prepare


ENGINES = {name.removesuffix("_engine"): engine for name, engine in globals().items() if name.endswith("_engine")}


def to_4k(image, how):
    """The frame in the middle of a 4K one, as it is or magnified to fill the height; and the zoom and offset."""
    zoom = 2160 / len(image) if how == "scaled" else 1
    image = cv2.resize(image, None, fx=zoom, fy=zoom)
    x, y = (3840 - image.shape[1]) // 2, (2160 - len(image)) // 2
    return cv2.copyMakeBorder(image, y, y, x, x, cv2.BORDER_REPLICATE), zoom, np.array([x, y]) + (zoom - 1) / 2


def read_references(video):
    """Each frame's reference shapes, if the video has them."""
    references, path = {}, video.with_suffix(".csv.gz")
    if path.exists():
        with gzip.open(path, "rt") as file:
            for row in np.loadtxt(file, delimiter=",", skiprows=1):
                references.setdefault(int(row[0]), []).append(row[-136:].reshape(2, 68).T)
    return references


def frames_of(capture, four_k, ready):
    """Each frame's number, pixels, zoom and offset. With `ready`, a hundred are made first and played to and fro."""
    decoded = takewhile(lambda image: image is not None, (capture.read()[1] for _ in count()))
    frames = ((number, *(to_4k(image, four_k) if four_k else (image, 1, 0))) for number, image in enumerate(decoded, 1))
    if not ready:
        return frames
    made = list(islice(frames, 100))
    return (made + made[::-1]) * 4


def run(engine, video, faces=1, four_k=None, ready=False, score=True, **options):
    """The mean ms a frame, the % of reference faces found, and their corners' mean error in % of face size."""
    timed, corners, *prepare = ENGINES[engine](faces, **options)
    capture, references = cv2.VideoCapture(video), read_references(Path(video)) if score else {}
    rate, frames, spent, errors = capture.get(cv2.CAP_PROP_FPS), 0, 0.0, []
    for number, image, zoom, offset in frames_of(capture, four_k, ready):
        argument = prepare[0](image, frames / rate) if prepare else frames / rate
        start = time.perf_counter()
        found = timed(image, argument)
        spent += time.perf_counter() - start
        frames += 1
        for truth in references.get(number, []):
            gaps = [np.linalg.norm((c - offset) / zoom - truth[CORNERS], axis=1).mean() for c in corners(found, image)]
            errors.append(100 * min(gaps, default=np.inf) / np.sqrt(np.ptp(truth, axis=0).prod()))
    near = [error for error in errors if error < 15]
    found = {"found": 100 * len(near) / len(errors), "error": float(np.mean(near))} if near else {}
    return {"ms": 1000 * spent / frames, **found}


def main(engine, paths, by_turns=False, **settings):
    """Each video gets a new tracker. Photos share one, and give the number of faces."""
    if paths[0].endswith(".jpg"):
        find = ENGINES[engine](**settings, still=True)[0]
        print(json.dumps({"faces": sum(len(find(cv2.imread(path), 0) or []) for path in paths)}))
        return
    print(len(paths), flush=True)
    for path in paths:
        if by_turns:
            input()
        print(json.dumps(run(engine, path, **settings)), flush=True)


if __name__ == "__main__":
    main(**json.loads(sys.argv[1]), by_turns="--by-turns" in sys.argv)
