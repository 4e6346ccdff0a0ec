from dataclasses import replace
from pathlib import Path

import numpy as np
from family.tiles import tile

import aamtrack
from aamtrack.geometry.scheme import FACE68, Scheme

OLD = Path(__file__).with_name("format3.npz")  # aamtrack 0.3.0 trained it on the tiles


def test_a_model_of_format_3_fits_as_it_did_and_is_saved_whole(tmp_path):
    aamtrack.save_model(aamtrack.load_model(OLD), tmp_path / "new.npz")
    image, truth = tile(100)
    for path in (OLD, tmp_path / "new.npz"):
        fit = aamtrack.Fitter(aamtrack.load_model(path)).fit(image, truth + 3)
        np.testing.assert_allclose(fit.shape[::5], [[45.841, 47.606], [121.775, 91.381], [39.82, 78.924]], atol=0.02)
        assert fit.confidence > 0.999


def test_a_scheme_is_stored_with_its_model(tmp_path):
    scheme = Scheme(tuple("abcdefghijé"), ((0, 1), (1, 10)), tuple(range(11))[::-1], (("notch", (1, 2, 3)),), (0, 4))
    aamtrack.save_model(replace(aamtrack.load_model(OLD), scheme=scheme), tmp_path / "named.npz")
    assert aamtrack.load_model(tmp_path / "named.npz").scheme == scheme
    assert aamtrack.load_model().scheme == FACE68
