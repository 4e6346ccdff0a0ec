"""Completing the labels of turned faces, whose far side has none, with a 3D shape model."""

import numpy as np
from scipy.spatial.transform import Rotation

from aamtrack.arrays import Floats, Shape
from aamtrack.geometry.face68 import MIRRORED
from aamtrack.training.pca import pca

_MODES = 24
_NOISE = np.r_[np.full(17, 0.12), np.full(51, 0.03)]  # of a label, in head radii: jaw points slide
_DOUBT = 0.12  # radians: how far the rotation may stray from its guess
_FRONTS = [27, 39, 31, 48, 48, 8, 8, 8]  # for each jaw point, one on the front of the face at its height
_REACH = 0.35  # in head radii: how far a label's offset from the model carries to its neighbours


class Solid:
    """A linear model of the landmarks in 3D. Its jaw is the bone's, where the labels' is the silhouette."""

    def __init__(self, shapes: Floats, rotations: Rotation) -> None:
        """(count, 68, 3) shapes in the camera's axes, and their heads' rotations."""
        upright = (shapes - shapes.mean(axis=1, keepdims=True)) @ rotations.as_matrix()
        upright /= np.sqrt((upright**2).sum(axis=2).mean(axis=1))[:, None, None]
        upright = np.concatenate([upright, upright[:, MIRRORED] * [-1, 1, 1]])
        mean, components, variances = pca(upright.reshape(len(upright), -1), _MODES)
        self.mean = mean.reshape(-1, 3)
        self.modes = (components * np.sqrt(variances)[:, None]).reshape(len(components), -1, 3)

    def complete(self, labels: Shape, rotation: Rotation) -> tuple[Shape, float]:
        """`labels` with each NaN filled in, and the yaw in degrees. `rotation` is a guess at the head's."""
        known = np.isfinite(labels[:, 0])
        points, turned, scale, shift = self._fit(labels, known, rotation)
        offsets = labels[known] - (scale * turned.apply(points)[known, :2] + shift)
        nearness = np.exp(-(((points[:, None] - points[known]) / _REACH) ** 2).sum(axis=2))
        carried = nearness @ offsets / (nearness.sum(axis=1, keepdims=True) + 0.3)
        filled = scale * turned.apply(points)[:, :2] + shift + carried
        return np.where(known[:, None], labels, filled), yaw_of(turned.as_matrix())

    def _fit(self, labels: Shape, known: Floats, guess: Rotation) -> tuple[Floats, Rotation, float, Floats]:
        """Gauss-Newton under a scaled orthographic projection: the points, rotation, scale and shift."""
        weights, rotation, seen = np.zeros(len(self.modes)), guess, labels[known]
        flat = guess.apply(self.mean)[known, :2]
        scale = float(np.sqrt(seen.var(axis=0).sum() / flat.var(axis=0).sum()))
        shift, trust = seen.mean(axis=0) - scale * flat.mean(axis=0), np.repeat(1 / _NOISE[known], 2)
        prior = np.r_[np.zeros(3), np.full(3, _DOUBT**-2), np.ones(len(weights))]
        for _ in range(5):
            points = with_silhouette(self.mean + np.tensordot(weights, self.modes, 1), yaw_of(rotation.as_matrix()))
            posed, ones = rotation.apply(points)[known], np.ones((len(seen), 1))
            slopes = [posed, ones * [1, 0, 0], ones * [0, 1, 0], *np.cross(np.eye(3)[:, None], posed)]
            slopes += list(self.modes[:, known] @ rotation.as_matrix().T)
            jacobian = np.array(slopes)[..., :2].reshape(len(slopes), -1) * trust
            errors = ((seen - shift) / scale - posed[:, :2]).ravel() * trust
            strayed = np.r_[np.zeros(3), (rotation * guess.inv()).as_rotvec(), weights]
            step = np.linalg.solve(jacobian @ jacobian.T + np.diag(prior), jacobian @ errors - prior * strayed)
            shift, scale = shift + scale * step[1:3], scale * (1 + step[0])
            rotation, weights = Rotation.from_rotvec(step[3:6]) * rotation, weights + step[6:]
        points = with_silhouette(self.mean + np.tensordot(weights, self.modes, 1), yaw_of(rotation.as_matrix()))
        return points, rotation, scale, shift


def yaw_of(rotation: Floats) -> float:
    """How far a head is turned from the camera about its own axis, in degrees. Positive faces the picture's left."""
    return float(np.degrees(np.arctan2(-rotation[2, 0], rotation[2, 2])))


def with_silhouette(points: Floats, yaw: float) -> Floats:
    """The far jaw, moved to the outline that the camera sees. Each level of the face is taken for half an ellipse."""
    far = np.arange(8) if yaw > 0 else np.arange(16, 8, -1)
    depth = np.maximum(points[far, 2] - points[_FRONTS if yaw > 0 else np.take(MIRRORED, _FRONTS), 2], 0)
    turn = np.radians(min(abs(yaw), 90))
    angle = np.arctan2(depth * np.sin(turn), abs(points[far, 0]) * np.cos(turn))
    moved = points.copy()
    moved[far, 0] *= np.cos(angle)
    moved[far, 2] -= depth * np.sin(angle)
    return moved
