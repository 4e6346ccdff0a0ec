"""Whether a loaded model's arrays fit together. The kernels check no bounds, so a mismatch must stop here."""

import math
from numbers import Integral
from typing import Any

import numpy as np

from aamtrack.detection.face_detector import FaceDetector
from aamtrack.detection.objects import ObjectDetector
from aamtrack.geometry.dense_warps import MeshWarp
from aamtrack.geometry.reference_frame import ReferenceFrame
from aamtrack.geometry.scheme import Scheme
from aamtrack.geometry.shape import SIMILARITY, size
from aamtrack.geometry.warp import PatchWarp
from aamtrack.kernels.eyes import IRISES, LIGHTING, OUTPUTS
from aamtrack.kernels.network import BLOCK
from aamtrack.model.aam import Level, Model
from aamtrack.model.blendshapes import NAMES
from aamtrack.model.combined import POSE
from aamtrack.model.features import CHANNELS
from aamtrack.model.lids import LidNetwork
from aamtrack.model.texture import LIGHTING as LIGHTS
from aamtrack.model.window import WindowFilter
from aamtrack.networks.layers import Layer
from aamtrack.networks.patch import PatchNetwork

MAX_REFERENCE_SIDE = 8192


def check_model(model: Model) -> None:
    """Raise ValueError, LookupError or AttributeError unless the parts agree."""
    points, modes = model.n_landmarks, len(model.shape.variances)
    _has(model.shape.mean, points, 2)
    _has(model.shape.components, modes, 2 * points)
    _require(bool(model.scales) and (model.shape.variances > 0).all())
    _has(model.shape.variances, modes)
    _require(0.5 < size(model.shape.mean) < 2 and 0 <= model.prior <= 1e9 and isinstance(model.recipe, dict))
    _require(np.allclose(np.linalg.norm(model.shape.components, axis=1), 1, atol=0.01))
    _require(points == 68 or not model.is_face)
    _check_scheme(model.scheme, points)
    for scale in model.scales:
        _counts(scale.iterations, 1000)
    for level in model.levels:
        _check_level(level, points, modes)
    for level, stages in zip(model.levels, model.descent, strict=True) if model.descent else ():
        for stage in stages:
            _has(stage.matrix, SIMILARITY + level.n_shape, level.appearance.mean.size)
            _has(stage.bias, SIMILARITY + level.n_shape)
    for joint in model.combined:
        count, values = len(joint.variances), int(np.prod(_layout(joint, points)))
        _has(joint.mean, values)
        _has(joint.variances, count)
        _require((joint.variances > 0).all() and 0 < joint.shape_weight < 1e9)
        _has(joint.texture_modes, count, values)
        _has(joint.shape_modes, count, 2 * points)
        _has(joint.regression, POSE + count, values)
    for profile in model.profiles:
        _check_ref_frame(profile.ref_frame, points)
        _has(profile.means, points, profile.means.shape[1])
        _has(profile.neighbours, points, 2, kind="i")
        _counts(profile.n_shape, modes)
        _counts(profile.reach, MAX_REFERENCE_SIDE)
        _has(profile.whitening, points, profile.means.shape[1], profile.means.shape[1])
        _indexes(profile.neighbours, points)
    if confidence := model.confidence:
        _check_ref_frame(confidence.ref_frame, points)
        _has(confidence.offsets, len(confidence.offsets), 2)
        _has(confidence.mean, points, CHANNELS["dsift"] * len(confidence.offsets))
        _has(confidence.basis, len(confidence.basis), confidence.mean.size)
        _has(confidence.weights, 5 + (confidence.window is not None) + (confidence.classifier is not None))
        _require(confidence.classifier is None or confidence.classifier.shape == (confidence.mean.size + 1,))
        if confidence.window:
            _check_window(confidence.window, points)
    if isinstance(detector := model.detector, ObjectDetector):
        _check_window(detector.filter, points)
        _has(detector.turns, len(detector.turns))
        _require(detector.zooms[0] > 0.02)
        for sizes in (detector.zooms, detector.shares):
            _has(sizes, 2)
            _require(len(detector.turns) <= 360 and 1e-6 < sizes[0] <= sizes[1] < 1e6)
    if cascade := model.cascade:
        _require(len(model.levels) == len(cascade.stages))
        _require(model.is_face and math.isfinite(sum(cascade.calibration)) and len(cascade.calibration) == 2)
        for level in model.levels:
            _require(isinstance(level.warp, PatchWarp) and level.features == "dsift")
        for network in cascade.stages:
            _check_network(network, points, 2 * points)
            _require(network.modes <= modes)
        _check_network(cascade.confidence, points, 1)
        _require(cascade.confidence.modes <= modes)
        if cascade.lids:
            _check_lids(cascade.lids, model.levels[1].ref_frame, IRISES)
    if turned := model.turned:
        _require(model.is_face and turned.is_face and model.cascade and turned.cascade and not turned.turned)
        check_model(turned)
    if expressions := model.expressions:
        _require(model.cascade and expressions.modes <= modes)
        _check_network(expressions, points, len(NAMES))
    if model.eyes:
        for view in filter(None, (model, turned)):
            _check_lids(model.eyes, view.levels[1].ref_frame, OUTPUTS)
    _require(model.is_face or not isinstance(model.detector, FaceDetector))
    if texture := model.texture:
        _has(texture.reference, points, 2)
        _has(texture.components, len(texture.steps), texture.mean.size, kind="i")
        _has(texture.mean, *texture.inside.shape, 3)
        _has(texture.inside, *texture.mean.shape[:2], kind="b")
        for per_mode in (texture.steps, texture.variances):
            _has(per_mode, len(texture.components))
        _require(texture.inside.any() and len(texture.steps) >= len(LIGHTS))
        _has(texture.triangles, len(texture.triangles), 3, kind="i")
        if texture.extension is not None:
            _has(texture.extension, len(texture.extension), points)
        _indexes(texture.triangles, len(texture.vertices(texture.reference)))


def _check_window(window: WindowFilter, points: int) -> None:
    frame = window.frame
    _check_ref_frame(frame, points)
    _has(window.weights, frame.height // 2, frame.width // 2, CHANNELS["dsift"])
    _require(frame.width % 4 == frame.height % 4 == 0 and window.weights.dtype == np.float32)
    _require(frame.width / 4 < np.ptp(frame.reference, axis=0).max() < frame.width < 200 and abs(window.bias) < 1e6)


def _check_scheme(scheme: Scheme, points: int) -> None:
    _require(len(scheme.names) in (0, points) and all(isinstance(name, str) for name in scheme.names))
    _require(len(scheme.mirror) in (0, points) and len(scheme.unit) in (0, 2))
    _require(all(len(pair) == 2 for pair in scheme.connections))
    for landmarks in (scheme.mirror, scheme.unit, *scheme.connections, *dict(scheme.parts).values()):
        _require(all(isinstance(landmark, int) and 0 <= landmark < points for landmark in landmarks))


def _check_network(network: PatchNetwork, points: int, outputs: int) -> None:
    _check_ref_frame(network.ref_frame, points)
    _has(network.offsets, len(network.offsets), 2)
    _counts(network.modes, 2 * points)
    inputs = _outputs(network.local, points, CHANNELS["dsift"] * len(network.offsets)) + network.modes
    for layer in network.dense:
        inputs = _outputs(layer, 1, inputs)
    _require(inputs >= outputs)


def _check_lids(network: LidNetwork, ref_frame: ReferenceFrame, outputs: int) -> None:
    _require(0 < network.window < min(ref_frame.width, ref_frame.height) and network.window % 8 == 0)
    _has(network.context, len(network.context), ref_frame.reference.size)
    side, channels = network.window, 1
    for step in network.convolutions:
        _require(0 < step.side <= side and step.stride > 0 and step.side * channels % 2 == 0)
        side, channels = (side - step.side) // step.stride + 1, _outputs(step.layer, 1, step.side**2 * channels)
    inputs = 2 * side**2 * channels + LIGHTING + len(network.context)
    for layer in network.dense:
        inputs = _outputs(layer, 1, inputs)
    _require(len(network.dense) > 0 and inputs >= outputs)


def _outputs(layer: Layer, groups: int, inputs: int) -> int:
    """How many outputs a layer has, if it takes these inputs."""
    blocks = layer.weights.shape[1]
    _has(layer.weights, groups, blocks, inputs, BLOCK, kind="i")
    _has(layer.scales, groups * blocks * BLOCK)
    _has(layer.biases, groups * blocks * BLOCK)
    _require(inputs % 2 == 0 and (layer.weights.dtype, layer.scales.dtype) == (np.int8, np.float32))
    return len(layer.scales)


def _check_level(level: Level, points: int, modes: int) -> None:
    model, layout = level.appearance, _layout(level, points)
    _counts(level.n_shape, modes)
    _has(model.variances, len(model.basis))
    _require(0 <= model.noise < 1e9)
    _has(model.mean, *layout)
    _has(model.mean_gradients, 2, *layout)
    _has(model.basis, len(model.variances), model.mean.size)
    _has(model.basis_gradients, len(model.variances), 2 * model.mean.size)


def _layout(level: Any, points: int) -> tuple[int, int]:
    """The sites, and the values at each, that a level samples."""
    warp, features = level.warp, level.features
    _check_ref_frame(level.ref_frame, points)
    _has(warp.offsets, len(warp.offsets), 2)
    if isinstance(warp, MeshWarp):
        _indexes(warp.triangles, len(warp.vertices))
        _has(warp.triangles, len(warp.triangles), 3, kind="i")
        _has(warp.vertices, len(warp.vertices), points)
    if not isinstance(warp, PatchWarp):
        _has(warp.reference, points, 2)
        _has(warp.pixels, len(warp.pixels), 2)
        _require(size(warp.reference) > 1 and len(warp.pixels) > 0)
    channels = CHANNELS[features] if isinstance(features, str) else features.channels
    return points if isinstance(warp, PatchWarp) else len(warp.pixels), channels * len(warp.offsets)


def _check_ref_frame(ref_frame: ReferenceFrame, points: int) -> None:
    _has(ref_frame.reference, points, 2)
    for side in (ref_frame.width, ref_frame.height):
        _counts(side, MAX_REFERENCE_SIDE, 4)
    _require(
        size(ref_frame.reference) > 1 and abs(ref_frame.reference).max() < 2 * max(ref_frame.width, ref_frame.height)
    )


def _counts(value: Any, most: int, least: int = 0) -> None:
    _require(isinstance(value, Integral) and least <= int(value) <= most)


def _indexes(array: Any, count: int) -> None:
    _require(array.dtype.kind == "i" and array.min() >= 0 and array.max() < count)


def _has(array: Any, *shape: int, kind: str = "f") -> None:
    _require(array.shape == shape and array.dtype.kind == kind)


def _require(condition: Any) -> None:
    if not condition:
        raise ValueError("the model's parts do not fit together")
