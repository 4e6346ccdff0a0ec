"""One person's head, eyes and expression, measured from their neutral face, as an avatar needs them."""

import math
from typing import NamedTuple

import cv2
import numpy as np

from aamtrack.arrays import Floats
from aamtrack.measures import blendshapes
from aamtrack.results import Face, Frame, Pose

_HOLD, _RELAXING = 0.5, 0.3  # seconds for which an unknown value stays, and in which it then falls to a third
_LEAST_RANGE = 0.3  # what is left of a blendshape's range above a neutral that is already high
_TURN, _SHIFT, _EYES, _SHAPES = slice(0, 3), slice(3, 6), slice(6, 10), slice(10, None)


class Rig(NamedTuple):
    """In Unity's axes: x to the avatar's right, y up and z forward. No value is NaN."""

    is_tracked: bool
    turn: Floats  # the head's rotation vector, in radians
    shift: Floats  # its offset, in metres
    eyes: Floats  # (2, 2) radians down and to the right in the head: the right eye, then the left
    shapes: dict[str, float]  # by ARKit's names


class _Neutral(NamedTuple):
    rotation: Floats
    position: Floats
    eyes: Floats
    shapes: Floats


def followed(faces: list[Face], face_id: int | None) -> Face | None:
    """The face with this id for as long as it is tracked, or else the nearest one."""
    heads = [((face.id != face_id, face.pose.Tz), face) for face in faces if face.pose]
    return min(heads, key=lambda head: head[0])[1] if heads else None


class Avatar:
    """Follows one person. Until `take_neutral`, neutral is facing the lens from where they were first seen."""

    def __init__(self) -> None:
        self._values = np.zeros(_SHAPES.start + len(blendshapes.NAMES))
        self._known_at = np.zeros_like(self._values)
        self._held = self._values.copy()
        self._neutral: _Neutral | None = None
        self._face: Face | None = None  # the last one seen
        self._is_neutral_taken = False
        self.rig = self._rig(False)

    def take_neutral(self) -> None:
        """Take the present pose, look and expression as neutral. Any thread may call it."""
        if self.rig.is_tracked and (face := self._face) and (pose := face.pose):
            rest = np.nan_to_num(_eyes(face, pose)), np.nan_to_num(_shapes(face))
            self._neutral, self._is_neutral_taken = _Neutral(pose.rotation, np.array(pose[:3]), *rest), True

    def update(self, frame: Frame) -> None:
        """Set `rig`. What cannot be seen keeps its last value for a moment, and then relaxes."""
        seen = np.full_like(self._values, np.nan)
        face = followed(frame.faces, self._face.id if self._face else None)
        if face and (pose := face.pose):
            if not self._neutral or not (self._is_neutral_taken or (self._face and face.id == self._face.id)):
                facing = Pose(0, 0, 0, -math.atan2(pose.Ty, pose.Tz), math.atan2(pose.Tx, math.hypot(*pose[1:3])), 0)
                self._neutral = _Neutral(facing.rotation, np.array(pose[:3]), np.zeros(4), np.zeros(1))
            rotation, position, eyes, shapes = self._neutral
            # Unity's axes are the head's own, all three reversed. That leaves a rotation as it is.
            seen[_TURN] = cv2.Rodrigues(rotation.T @ pose.rotation)[0].ravel()
            seen[_SHIFT] = (position - pose[:3]) @ rotation / 1000
            seen[_EYES] = _eyes(face, pose) - eyes
            seen[_SHAPES] = np.clip((_shapes(face) - shapes) / np.maximum(1 - shapes, _LEAST_RANGE), 0, 1)
            self._face = face
        known = np.isfinite(seen)
        self._held[known], self._known_at[known] = seen[known], frame.timestamp
        self._values = self._held * np.exp(np.minimum(_HOLD + self._known_at - frame.timestamp, 0) / _RELAXING)
        self.rig = self._rig(face is not None)

    def _rig(self, is_tracked: bool) -> Rig:
        values = self._values
        shapes = dict(zip(blendshapes.NAMES, values[_SHAPES].tolist(), strict=True))
        return Rig(is_tracked, values[_TURN], values[_SHIFT], values[_EYES].reshape(2, 2), shapes)


def _eyes(face: Face, pose: Pose) -> Floats:
    if face.gaze is None:
        return np.full(4, np.nan)
    right, up, forward = -(face.gaze @ pose.rotation).T
    angles = np.column_stack([np.arctan2(-up, np.hypot(right, forward)), np.arctan2(right, forward)])
    return np.where(np.isnan(angles), angles[::-1], angles).ravel()  # a hidden eye follows the other


def _shapes(face: Face) -> Floats:
    """A model without blendshapes still blinks and speaks, by its openings."""
    shapes = face.blendshapes
    if shapes is None and face.eye_opening and face.mouth_opening is not None:
        right, left = ((0.22 - opening) / 0.14 for opening in face.eye_opening)
        shapes = {"eyeBlinkRight": right, "eyeBlinkLeft": left, "jawOpen": 1.5 * face.mouth_opening}
    return np.clip([(shapes or {}).get(name, 0.0) for name in blendshapes.NAMES], 0, 1)
