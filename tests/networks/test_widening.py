import numba
import numpy as np
import pytest

from aamtrack.kernels import simd_int
from aamtrack.kernels.simd import load, store
from aamtrack.kernels.simd_int import add_pairs, no_sums


@pytest.mark.parametrize("widening", [False, True])
def test_the_forms_for_x86_and_arm_give_the_same_sums(monkeypatch, widening):
    monkeypatch.setattr(simd_int, "WIDENING", widening)
    weights, values = np.random.default_rng(0).integers(-128, 128, (2, 32)).astype(np.int16)
    sums = np.empty(16, np.float32)
    numba.njit(lambda out, w, v: store(out, 0, add_pairs(no_sums(), load(w, 0, 32, np.int16), v, 4)))(
        sums, weights, values
    )
    assert np.array_equal(sums, weights.reshape(16, 2).astype(int) @ values[4:6])
