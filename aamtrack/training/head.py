"""Learning a 3D face: a rigid one from 2D shapes alone, or the face preset's deformable one."""

import csv
from dataclasses import replace
from pathlib import Path

import numpy as np

from aamtrack.arrays import Floats
from aamtrack.datasets import read_shape
from aamtrack.errors import AamtrackError
from aamtrack.geometry.camera import Intrinsics, Pose
from aamtrack.geometry.face68 import MIRRORED, OUTER_EYE_CORNERS
from aamtrack.model.head import EYE_SPAN, RIGID, HeadModel

_INNER = slice(17, 68)  # the jaw's points slide along the silhouette as a head turns, so they do not place cameras
_NOSE_TIP = 30
_START_DEPTH = 0.35  # of the nose tip before the eye corners, in eye spans
_ROUNDS = 60
_MOST_SHAPES = 2500
_FEWEST_SHAPES = 200
_LEAST_TURN = np.radians(8)  # the least spread of yaw that shows depth through the differences between people

_IDENTITIES, _EXPRESSIONS = 14, 8  # modes
_SPREAD = 0.65  # of the kit's modes: held-out poses are best with a prior this much tighter
_KNOTS = np.linspace(-np.pi / 2, np.pi / 2, 13)  # of yaw
_ACTIVE = 0.2  # the chance that each of the kit's expressions shows in a face
_JAW_STIFFNESS, _INNER_STIFFNESS = 3.0, 60.0  # in labels: how far a slide is held to that at the next knot
_UNLABELLED_ERROR = 8.0  # mm
_FAR = Intrinsics(1, 1, focal=1e5)  # nearly orthographic, as the labels' rotations are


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


def train_face_head(data: Path) -> HeadModel:
    """The deformable head, from the face preset's data folder.

    Its modes come from ICT FaceKit's landmarks (Li et al. 2020), in `teachers/ict_face68.npz`. Its mean, and how the
    landmarks slide as it turns, come from `faces/turned_train`. Zero pitch is the average of `faces/train`.
    """
    with open(data / "faces/turned_train/labels.csv", newline="", encoding="utf-8") as file:
        rows = [row for row in csv.DictReader(file) if row["x_30"]]
    shapes = np.array([[[float(row[f"{axis}_{i}"] or "nan") for axis in "xy"] for i in range(68)] for row in rows])
    rotations = np.array([Pose(0, 0, 0, *(float(row[f"pose_R{axis}"]) for axis in "xyz")).rotation for row in rows])
    frontal = [read_shape(path) for path in sorted((data / "faces/train").rglob("*.pts"))]
    with np.load(data / "teachers/ict_face68.npz") as kit:
        head = kit_head(kit["neutral"], kit["identity"], kit["expression"], list(kit["expression_names"]))
    return _in_convention(adapted_head(head, shapes, rotations), frontal)


def kit_head(neutral: Floats, identities: Floats, expressions: Floats, names: list[str]) -> HeadModel:
    """The principal modes of a morphable model, less what a change of pose or size would do."""
    scale = EYE_SPAN / _eye_span(neutral.T)
    points = (neutral - neutral.mean(axis=0)) * scale
    identities = identities * scale
    identities -= points * np.diff(identities[:, OUTER_EYE_CORNERS, 0])[:, None] / EYE_SPAN
    # The skull's turn is taken out, and its shift is left to the pose: the origin stays the centroid.
    motions = np.array([*(np.cross(axis, points) for axis in np.eye(3)), *np.eye(3)[:, None] + 0 * points])
    amounts = np.linalg.lstsq(motions[:, RIGID].reshape(6, -1).T, identities[:, RIGID].reshape(len(identities), -1).T)
    identities -= np.tensordot(amounts[0].T, motions, 1)
    identities -= identities.mean(axis=1, keepdims=True)

    random, stems = np.random.default_rng(0), np.unique([name.split("_")[0] for name in names], return_inverse=True)[1]
    strengths = (random.random((4000, len(names))) < _ACTIVE) * random.random((4000, len(names)))
    strengths = strengths[:, stems] * random.uniform(0.6, 1, strengths.shape)  # the two sides mostly move together
    faces = np.tensordot(strengths, expressions * scale, 1) / np.sqrt(len(strengths))
    return HeadModel(points, _principal(faces, _EXPRESSIONS), _principal(identities, _IDENTITIES))


def _principal(modes: Floats, count: int) -> Floats:
    """The `count` modes whose covariance is nearest to that of all, tightened."""
    _, spreads, directions = np.linalg.svd(modes.reshape(len(modes), -1), full_matrices=False)
    return (_SPREAD * spreads[:count, None] * directions[:count]).reshape(-1, 68, 3)


def adapted_head(head: HeadModel, shapes: Floats, rotations: Floats) -> HeadModel:
    """`head` with the mean, slides and errors that best explain (N, 68, 2) shapes seen at known rotations.

    Points without a label are NaN. Each face's place, size and modes are fitted in turn with what all faces share.
    """
    flip = np.array([-1, 1, 1])
    shapes = np.concatenate([shapes, shapes[:, MIRRORED] * flip[:2]])
    rotations = np.concatenate([rotations, rotations * flip * flip[:, None]])
    known, cameras = np.isfinite(shapes[:, :, 0]), rotations[:, :2]
    shapes = np.nan_to_num(shapes - np.nanmean(shapes, axis=1, keepdims=True))
    yaws = np.arctan2(-rotations[:, 2, 0], rotations[:, 2, 2])
    shares = np.array([np.interp(yaws, _KNOTS, knot) for knot in np.eye(len(_KNOTS))]).T
    modes = np.einsum("nij,kpj->nkpi", cameras, head.modes)
    shifts = np.broadcast_to(np.eye(2)[:, None], (len(shapes), 2, 68, 2))
    design = np.concatenate([shapes[:, None], shifts, -modes], axis=1).reshape(len(shapes), -1, 136)
    prior = np.diag([0, 0, 0, *[1] * len(head.modes)])
    steps = np.diff(np.eye(len(_KNOTS)), axis=0)

    views, errors = np.tile(head.points, (len(_KNOTS), 1, 1)), np.full((len(_KNOTS), 68), 3.0)
    trust = known * 1.0
    for _ in range(8):
        expected = np.einsum("nij,npj->npi", cameras, np.tensordot(shares, views, 1))
        weights = trust * (shares @ errors**-2)
        weighted = design * np.repeat(weights, 2, axis=1)[:, None]
        inverse = np.linalg.inv(weighted @ design.transpose(0, 2, 1) + prior)
        fitted = ((inverse @ (weighted @ expected.reshape(-1, 136, 1))) * design).sum(axis=1).reshape(-1, 68, 2)
        squares = ((fitted - expected) ** 2).sum(axis=2)
        trust = known / (1 + squares * (shares @ errors**-2) / 9)
        doubt = ((inverse @ design) * design).sum(axis=1).reshape(-1, 68, 2).sum(axis=2)
        variances = shares.T @ (trust * (squares + doubt)) / 2 + _UNLABELLED_ERROR**2
        errors = np.sqrt(variances / (shares.T @ trust + 1))
        rows = np.einsum("nk,nij->nikj", shares, cameras).reshape(2 * len(shapes), -1)
        for point in range(68):
            stiffness = _JAW_STIFFNESS if point < _INNER.start else _INNER_STIFFNESS
            pull, weighted_rows = 0.1, rows.T * np.repeat(trust[:, point], 2)
            normal = weighted_rows @ rows + np.kron(stiffness * steps.T @ steps + pull * np.eye(len(_KNOTS)), np.eye(3))
            target = weighted_rows @ fitted[:, point].ravel() + pull * np.tile(head.points[point], len(_KNOTS))
            views[:, point] = np.linalg.solve(normal, target).reshape(-1, 3)
        front = views[len(_KNOTS) // 2]
        views = (views - front.mean(axis=0)) * EYE_SPAN / _eye_span(front.T)
    points = views[len(_KNOTS) // 2]
    return replace(head, points=points, slides=views - points, errors=errors)


def _in_convention(head: HeadModel, shapes: list[Floats]) -> HeadModel:
    """`head`, nodded so that the average of these shapes has no pitch."""
    pitch = float(np.mean([head.pose(shape - shape.mean(axis=0), _FAR).Rx for shape in shapes]))
    nod = Pose(0, 0, 0, pitch, 0, 0).rotation.T
    arrays = {name: getattr(head, name) @ nod for name in ("points", "expressions", "identities", "slides")}
    return HeadModel(
        **{name: np.asarray(array, np.float32) for name, array in (arrays | {"errors": head.errors}).items()}
    )
