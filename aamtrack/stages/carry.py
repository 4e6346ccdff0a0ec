"""Lucas-Kanade from the key frame to this one, which spares the other stages the frames that change little."""

import numpy as np

from aamtrack.geometry.scheme import Scheme
from aamtrack.kernels.alignment import align_patches
from aamtrack.stages.lucas_kanade import LucasKanade
from aamtrack.stages.protocol import Change, Estimate, FitState
from aamtrack.stages.view import View

_GROUPS = ("right eye", "left eye", "lips", "jaw", "brow", "nose")  # of the scheme's parts, by the end of their names
_SURE = 0.99  # only a confidence above this is kept
_LIFE = (30, 30, 15)  # of a key frame, in frames at most, for each effort
# For each effort, the mean squared differences of patches that count as a change: of an eye, the lips, another part
# and the whole. The last is for their sum over the frames, so that a key frame lasts longer the less differs.
_LIMITS = ((0.2, 0.25, 0.4, 0.8, 0.9), (0.2, 0.25, 0.4, 0.8, 0.9), (0.1, 0.12, 0.3, 0.8, 0.45))


class Carry:
    """Aligns the patches with the key frame's. What still differs decides which of the other stages run."""

    def __init__(self, solver: LucasKanade, scheme: Scheme) -> None:
        self.ref_frame, self.features = solver.ref_frame, solver.features
        self.offsets, self._basis = solver.level.warp.offsets, solver.basis
        self.groups = np.zeros(len(self.ref_frame.reference), np.int64)
        for name, landmarks in scheme.parts:
            self.groups[list(landmarks)] = next(i for i, group in enumerate(_GROUPS) if group in name)

    def refine(self, view: View, estimate: Estimate, state: FitState) -> Estimate:
        key, shape, state.change = state.key, estimate.shape, Change.WHOLE
        if key is None:
            state.carried = shape
            return estimate
        state.carried, differences = align_patches(
            view.features, view.stride, shape, self.offsets, *key[:3], self._basis, self.groups
        )
        right, left, lips, *others = parts = differences.tolist()
        eye, lip, other, whole, wear = _LIMITS[state.effort]
        state.age, state.wear = state.age + 1, state.wear + sum(parts) / len(parts)
        is_fresh = state.age < _LIFE[state.effort] and state.wear < wear
        if is_fresh and key.confidence > _SURE and max(parts) < whole:
            state.change = _CHANGES[max(right, left) > eye][lips > lip or max(others) > other]
        return Estimate(state.carried, key.visibility, key.confidence)


_CHANGES = ((Change.NONE, Change.SHAPE), (Change.LIDS, Change.WHOLE))


class RenewChanged:
    """Keeps the moves of the landmarks that have changed, the eyes' or the others', and renews their key patches."""

    def __init__(self, carry: Carry) -> None:
        self.ref_frame, self.features, self._offsets = carry.ref_frame, carry.features, carry.offsets
        self._sites = {Change.LIDS: np.flatnonzero(carry.groups < 2), Change.SHAPE: np.flatnonzero(carry.groups >= 2)}

    def refine(self, view: View, estimate: Estimate, state: FitState) -> Estimate:
        assert state.key is not None
        sites, shape = self._sites[state.change], state.carried.copy()
        moved = estimate.shape.take(sites, 0)
        shape[sites], state.key.patches[sites] = moved, view.patches(moved, self._offsets)
        return Estimate(shape, estimate.visibility, estimate.confidence)
