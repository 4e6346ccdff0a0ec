"""Head pose and 3D landmarks, and the person's own 3D shape that they rest on."""

from collections.abc import Sequence

import numpy as np

from aamtrack.arrays import Floats
from aamtrack.geometry.camera import Pose
from aamtrack.measures.group import Group

COLUMNS = {f"pose_{name}": 1 if name[0] == "T" else 4 for name in Pose._fields}
COLUMNS_3D = {f"{axis}_{point}": 1 for axis in "XYZ" for point in range(68)}
GROUP = Group("pose", lambda model: COLUMNS if model.head else {}, lambda face: face.pose)
GROUP_3D = Group("3d", lambda model: COLUMNS_3D if model.head else {}, lambda face: face.landmarks_3d.ravel("F"), False)

_INDEPENDENT_VIEWS = 4  # that any number of one person's frames are worth, since their errors repeat


def own_identity(evidence: Sequence[Floats]) -> Floats:
    """The most probable weights of the identity modes, given several views' `identity_evidence`."""
    total = np.add.reduce(evidence) * (_INDEPENDENT_VIEWS / (len(evidence) + _INDEPENDENT_VIEWS - 1))
    return np.linalg.solve(total[:-1] + np.eye(len(total) - 1), total[-1])


def identity_evidence(identity: Floats, precision: Floats) -> Floats:
    """One view's likelihood, without the prior: its information matrix, then its information vector as a last row."""
    evidence = np.vstack([precision - np.eye(len(identity)), precision @ identity])
    return evidence if np.isfinite(evidence.sum()) else np.zeros_like(evidence)
