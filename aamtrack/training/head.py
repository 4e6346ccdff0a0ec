"""Recovering the 3D mean face from 2D shapes, by factorisation."""

import numpy as np

from aamtrack.arrays import Floats
from aamtrack.errors import AamtrackError
from aamtrack.geometry.face68 import MIRRORED, OUTER_EYE_CORNERS
from aamtrack.model.head import EYE_SPAN, HeadModel

_INNER = slice(17, 68)  # the jaw's points slide along the silhouette as a head turns, so they do not place cameras
_NOSE_TIP = 30
_START_DEPTH = 0.35  # of the nose tip before the eye corners, in eye spans
_ROUNDS = 60
_MOST_SHAPES = 2500
_FEWEST_SHAPES = 200
_LEAST_TURN = np.radians(8)  # the least spread of yaw that shows depth through the differences between people


def train_head(shapes: Floats) -> HeadModel:
    """Factorise (N, 68, 2) shapes into one symmetric 3D shape and a scaled orthographic camera each.

    The pitch of the average shape becomes zero. Shapes that are too few or too frontal to show depth are refused.
    """
    views = _levelled(np.asarray(shapes, float)[:: -(-len(shapes) // _MOST_SHAPES)])
    mean = views.mean(axis=0)
    # A turn moves a landmark and its twin the same way, by their depth; a wider face moves them apart.
    sideways = (views[:, 0] + views[:, 0, MIRRORED]) / 2
    depth = np.linalg.eigh(sideways.T @ sideways)[1][:, -1]
    nose = depth[OUTER_EYE_CORNERS[0]] - depth[_NOSE_TIP]
    turn = (sideways @ depth).std() * abs(nose) / (_START_DEPTH * _eye_span(mean))
    if len(shapes) < _FEWEST_SHAPES or not turn >= _LEAST_TURN:
        raise AamtrackError(f"a 3D face takes at least {_FEWEST_SHAPES} shapes, turned to both sides")

    points = np.vstack([mean, depth * _START_DEPTH * _eye_span(mean) / nose])
    inner = views[:, :, _INNER]
    rotations, scales = _first_cameras(inner, points[:, _INNER])
    for _ in range(_ROUNDS):
        for _ in range(3):
            rotations, scales = _better_cameras(inner, points[:, _INNER], rotations, scales)
        cameras = (scales * rotations[:, :2]).reshape(-1, 3)
        points = np.linalg.solve(cameras.T @ cameras, cameras.T @ views.reshape(-1, 68))

    points = _nearest_rotation(rotations.mean(axis=0)) @ points
    points -= points.mean(axis=1, keepdims=True)
    return HeadModel(np.ascontiguousarray(points.T * EYE_SPAN / _eye_span(points), np.float32))


def _levelled(shapes: Floats) -> Floats:
    """The shapes and their mirror images as (2N, 2, 68): centred, of one size, with the eyes level."""
    points = shapes @ [1, 1j]
    points -= points[:, _INNER].mean(axis=1, keepdims=True)
    eyes = np.diff(points[:, OUTER_EYE_CORNERS])
    points *= np.exp(-1j * np.angle(eyes)) / np.linalg.norm(points[:, _INNER], axis=1, keepdims=True)
    points = np.vstack([points, -points[:, MIRRORED].conj()])
    return np.stack([points.real, points.imag], axis=1)


def _first_cameras(views: Floats, points: Floats) -> tuple[Floats, Floats]:
    """The rotation and scale nearest to each view's least-squares affine camera."""
    left, stretches, right = np.linalg.svd(views @ np.linalg.pinv(points), full_matrices=False)
    rows = left @ right
    forward = np.cross(rows[:, 0], rows[:, 1])
    return np.concatenate([rows, forward[:, None]], axis=1), stretches.mean(axis=1)[:, None, None]


def _better_cameras(views: Floats, points: Floats, rotations: Floats, scales: Floats) -> tuple[Floats, Floats]:
    """Give each view the depth that its camera predicts, and align the points to it in 3D."""
    lifted = np.concatenate([views / scales, rotations[:, 2:] @ points], axis=1)
    rotations = _nearest_rotation(lifted @ points.T)
    seen = rotations[:, :2] @ points
    return rotations, (seen * views).sum(axis=(1, 2), keepdims=True) / (seen**2).sum(axis=(1, 2), keepdims=True)


def _nearest_rotation(matrices: Floats) -> Floats:
    left, _, right = np.linalg.svd(matrices)
    return left @ right


def _eye_span(points: Floats) -> float:
    return float(np.ptp(points[0, OUTER_EYE_CORNERS]))
