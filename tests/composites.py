"""Scenes put together from heads, whose places are therefore known."""

import cv2
import numpy as np

import aamtrack
from aamtrack.geometry.shape import size
from aamtrack.sources.photos import ArrayPicture
from aamtrack.tracking.offline import track_pictures

RATE = 30


def cut_out(frames):
    """A head: its frames, and the centre and size of its face in the first."""
    shape = aamtrack.fit(frames[0], max_faces=1)[0].landmarks
    return frames, shape.mean(axis=0), size(shape)


def backdrop(seed=0):
    return cv2.resize(np.random.default_rng(seed).integers(40, 220, (9, 12), np.uint8), (480, 360))


def paste(scene, head, index, x, y, face=90):
    frames, centre, original = head
    zoom, turns = face / original, index % (2 * len(frames))
    move = np.c_[np.eye(2) * zoom, (x, y) - centre * zoom]
    moved = cv2.warpAffine(frames[min(turns, 2 * len(frames) - 1 - turns)], move, scene.shape[::-1], borderMode=1)
    mask = cv2.ellipse(np.zeros_like(scene), ((x, y - 0.15 * face), (1.3 * face, 1.7 * face), 0), 255, -1)
    return cv2.copyTo(moved, mask, scene.copy())


def as_file(scenes, **options):
    pictures = (ArrayPicture(index + 1, index / RATE, scene) for index, scene in enumerate(scenes))
    return [frame.faces for frame in track_pictures(pictures, aamtrack.Tracker(**options))]


def as_camera(scenes, **options):
    tracker = aamtrack.Tracker(**options)
    return [tracker.update(scene, index / RATE) for index, scene in enumerate(scenes)]


def ids(frames):
    return [[face.id for face in faces] for faces in frames]


def id_at(faces, x, y):
    return next((face.id for face in faces if np.hypot(*face.landmarks.mean(axis=0) - (x, y)) < 15), None)
