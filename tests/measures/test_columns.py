"""The groups of columns, the layouts, and the digits."""

import dataclasses

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from synthetic_faces import posed_face

from aamtrack import AamtrackError, load_model
from aamtrack.geometry.scheme import Scheme
from aamtrack.outputs.cells import Cells
from aamtrack.outputs.csv_writer import OpenFaceWriter, TracksWriter
from aamtrack.outputs.deeplabcut import DeepLabCutWriter


def written(path, writer, *options, face=None):
    face = face or posed_face(degrees=(0, 20, 0))
    with writer(path / "a.csv", face.model, *options) as table:
        table.write(1, 0.0, [face])
        table.write(2, 0.04, [])
    return path / "a.csv"


@given(st.lists(st.tuples(st.floats(-(2.0**33), 2.0**33, width=32), st.integers(1, 4)), min_size=1), st.booleans())
def test_cells_have_pythons_digits(cells, spaced):
    values, decimals = zip(*cells, strict=True)
    expected = "".join(f",{' ' * spaced}{value + 0.0:.{places}f}" for value, places in cells)
    assert Cells(decimals, spaced)(np.array(values)) == expected


def test_cells_round_halves_to_even_and_have_one_word_for_no_number():
    values = np.array([0.125, 0.375, 9.999, np.nan, np.inf, -1e300])
    assert Cells([2] * 6)(values) == ",0.12,0.38,10.00,NaN,NaN,NaN"


@pytest.mark.parametrize(
    ("columns", "starts"),
    [
        (None, {141: "pose_Tx", 147: "eye_opening_right", 150: "visibility_0", 218: "gaze_0_x", 246: "AU45_r"}),
        ("all", {230: "AU01_r", 247: "browDownLeft", 295: "noseSneerRight", 296: "X_0", 499: "Z_67"}),
        ("3D, pose", {141: "pose_Tx", 147: "X_0", 350: "Z_67"}),
        ([], {140: "y_67"}),
    ],
)
def test_groups_come_in_one_order(tmp_path, columns, starts):
    table = pd.read_csv(written(tmp_path, TracksWriter, columns))
    assert {place: table.columns[place] for place in starts} == starts and table.shape == (2, max(starts) + 1)


def test_an_unknown_group_is_refused_with_the_choices(tmp_path):
    with pytest.raises(AamtrackError, match=r"'gazes'.*action-units"):
        TracksWriter(tmp_path / "a.csv", load_model(), "pose,gazes")


def test_openfaces_layout_can_be_sliced_by_position(tmp_path):
    path = written(tmp_path, OpenFaceWriter)
    table = pd.read_csv(path, na_values=" NaN")
    starts = {5: " gaze_0_x", 13: " eye_lmk_x_0", 293: " pose_Tx", 299: " x_0", 435: " X_0", 639: " p_scale"}
    starts |= {0: "frame", 679: " AU01_r", 696: " AU01_c", 712: " AU28_c", 713: " AU45_c"}
    assert {place: table.columns[place] for place in starts} == starts and table.shape == (2, 714)
    assert all(line.count(", ") == 713 for line in path.read_text().splitlines())
    assert table[" pose_Ry"][0] == pytest.approx(np.radians(20), abs=0.01)
    assert np.isnan(np.genfromtxt(path, delimiter=",", skip_header=1)[0, 13:293]).all()


def test_openfaces_layout_holds_a_real_files_columns_in_order(tmp_path, data):
    real = list(pd.read_csv(data / "openface/webcam_dim.csv"))
    ours = pd.read_csv(written(tmp_path, OpenFaceWriter), skipinitialspace=True)
    assert [name for name in ours if name in real] == real


def test_deeplabcut_has_the_schemes_names_and_confidence_times_visibility(tmp_path):
    face, names = posed_face(), ("=1+1", "ear, left", *map(str, range(66)))
    model = dataclasses.replace(face.model, scheme=Scheme(names), head=None)
    face = dataclasses.replace(face, model=model, confidence=0.8, visibility=np.r_[1, 0.25, np.ones(66)])
    row = pd.read_csv(written(tmp_path, DeepLabCutWriter, face=face), header=[0, 1, 2], index_col=0).iloc[0]["aamtrack"]
    assert (row["'=1+1", "likelihood"], row["ear, left", "likelihood"]) == (0.8, 0.2)
