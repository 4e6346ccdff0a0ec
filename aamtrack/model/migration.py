"""Bringing a model from a file of an older format up to date."""

from dataclasses import replace
from typing import Any, cast

import numpy as np

from aamtrack.geometry.scheme import FACE68, Scheme
from aamtrack.kernels.eyes import IRISES, LIGHTING
from aamtrack.model.aam import Model
from aamtrack.model.lids import LidNetwork
from aamtrack.networks.layers import Convolution, Layer
from aamtrack.networks.patch import PatchNetwork

RENAMED = {"canvas": "ref_frame", "judge": "confidence"}  # fields, as older files name them
_WINDOW, _PATCH, _STRIDE = 32, 8, 4  # pixels, of format 2's lid network


def migrated_fields(node: dict[str, Any]) -> dict[str, Any]:
    """The stored model, with today's fields. Before format 4, a flag and the recipe's edges stood for the scheme."""
    fields = dict(node["fields"])
    fields.pop("spotter", None)  # it pointed dlib at likely windows
    if "is_face" not in fields:
        return node | {"fields": fields}
    edges = fields["recipe"]["value"].get("edges", ())
    scheme = FACE68 if fields.pop("is_face")["value"] else Scheme(connections=tuple(map(tuple, edges)))
    return node | {"fields": fields | {"scheme": {"value": scheme}}}


def migrated(model: Model, version: int) -> Model:
    """Format 1 has no lid network, and needs no change. In format 2 it is a PatchNetwork that reads one eye."""
    if version == 2 and model.cascade and model.cascade.lids:
        lids = _as_convolutions(cast(PatchNetwork, model.cascade.lids))
        return replace(model, cascade=replace(model.cascade, lids=lids))
    return model


def _as_convolutions(old: PatchNetwork) -> LidNetwork:
    """The same function. Each patch had its own weights, and was read less its mean."""
    local = old.local.matrices()
    local -= local.mean(axis=1, keepdims=True)
    whole = np.zeros((_WINDOW, _WINDOW, len(local), local.shape[2]), np.float32)
    across = (_WINDOW - _PATCH) // _STRIDE + 1
    for patch, (top, left) in enumerate(_STRIDE * np.argwhere(np.ones((across, across)))):
        whole[top : top + _PATCH, left : left + _PATCH, patch] = local[patch].reshape(_PATCH, _PATCH, -1)
    first = Convolution(_WINDOW, 1, Layer.of(whole.reshape(_WINDOW**2, -1), old.local.biases))
    *hidden, last = old.dense
    apart = np.kron(np.eye(2), last.matrices()[0, :, : IRISES // 2])
    both = Layer.of(np.vstack([apart, np.zeros((LIGHTING, IRISES))]), np.tile(last.biases[: IRISES // 2], 2))
    no_context = np.zeros((0, old.ref_frame.reference.size))
    return LidNetwork(_WINDOW, (first, *(Convolution(1, 1, layer) for layer in hidden)), no_context, (both,))
