"""The CSV writers, the reader and the plot, on made-up faces."""

import gzip
import re
from functools import partial
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from clips import run
from hypothesis import given
from hypothesis import strategies as st

from aamtrack import AamtrackError
from aamtrack.geometry.scheme import FACE68, Scheme
from aamtrack.outputs.csv_reader import read_tracks
from aamtrack.outputs.csv_writer import PhotoRows, TracksWriter
from aamtrack.outputs.deeplabcut import MOST_IDS, DeepLabCutWriter
from aamtrack.outputs.plot import tracks_figure

FACE_MODEL = SimpleNamespace(n_landmarks=68, is_face=True, head=object(), scheme=FACE68)
OTHER_MODEL = SimpleNamespace(n_landmarks=2, is_face=False, head=None, has_reading=False, scheme=Scheme())
OPENINGS_WRITER = partial(TracksWriter, columns="pose,openings")
POSE = ["pose_Tx", "pose_Ty", "pose_Tz", "pose_Rx", "pose_Ry", "pose_Rz"]


def face(face_id, points=68, eyes=(0.3, 0.2)):
    return SimpleNamespace(
        id=face_id,
        confidence=0.875,
        landmarks=np.arange(2.0 * points).reshape(-1, 2) + 1000.25 * face_id - 0.5,
        pose=(-10.0, 20.0, 1500.5, 0.1, -0.2, 0.3),
        eye_opening=eyes,
        mouth_opening=0.125,
        visibility=np.ones(points),
    )


def written(path, frames, writer=OPENINGS_WRITER, model=FACE_MODEL, first=1):
    with writer(path, model) as table:
        for number, faces in enumerate(frames, first):
            table.write(number, (number - 1) / 30, faces)
    return path


@pytest.fixture
def tracks(tmp_path):
    return written(tmp_path / "a.csv", [[face(0)], [], [face(0), face(1)], [face(1)]], first=999)


def test_pandas_reads_the_names_that_openface_readers_select(tracks):
    table = pd.read_csv(tracks)
    landmarks = [f"{axis}_{point}" for axis in "xy" for point in range(68)]
    openings = ["eye_opening_right", "eye_opening_left", "mouth_opening"]
    assert list(table) == ["frame", "face_id", "timestamp", "confidence", "success", *landmarks, *POSE, *openings]
    assert [name for name in table if table[name].dtype != float] == ["frame", "face_id", "success"]
    assert table.iloc[1, :5].tolist() == [1000, -1, 33.3, 0, 0] and table.iloc[1, 5:].isna().all()
    assert table.iloc[3][["x_1", "y_1", "pose_Ry", *openings]].tolist() == [1001.75, 1002.75, -0.2, 0.3, 0.2, 0.125]


def test_other_objects_get_only_their_landmarks(tmp_path):
    assert written(tmp_path / "a.csv", [[face(0, 2)], []], model=OTHER_MODEL).read_bytes() == (
        b"frame,face_id,timestamp,confidence,success,x_0,x_1,y_0,y_1\n"
        b"1,0,0.000000,0.875,1,-0.50,1.50,0.50,2.50\n"
        b"2,-1,0.033333,0,0,NaN,NaN,NaN,NaN\n"
    )


@given(st.text('=+-@ \t\n\r,;"é中1.', min_size=1))
def test_a_photos_name_stays_its_name_and_is_no_formula(tmp_path_factory, name):
    photo, path = Path(f"{name}.jpg"), tmp_path_factory.mktemp("fit") / "a.csv"
    rows = PhotoRows(OTHER_MODEL)
    path.write_bytes((rows.header + rows.of(photo, [face(0, 2)])).encode())
    [row] = pd.read_csv(path).itertuples()
    assert Path(row.image) == photo and row.image[0] not in "=+-@ \t\r\n" and row.y_1 == 2.5


def test_deeplabcut_has_one_row_a_frame_and_a_block_for_each_id(tmp_path):
    path = written(tmp_path / "a.csv", [[], [face(3, 2)], [face(3, 2), face(0, 2)]], DeepLabCutWriter, OTHER_MODEL)
    table = pd.read_csv(path, header=[0, 1, 2, 3], index_col=0)
    assert table.columns.names == ["scorer", "individuals", "bodyparts", "coords"] and list(table.index) == [0, 1, 2]
    assert table["aamtrack", "face_0", "point_1", "y"].tolist() == pytest.approx([np.nan, np.nan, 2.5], nan_ok=True)
    assert table.loc[1, ("aamtrack", "face_3", "point_0", slice(None))].tolist() == [3000.25, 3001.25, 0.875]


@pytest.mark.parametrize("faces", [[], [face(0, 2)]])
def test_deeplabcut_with_one_id_is_the_single_animal_layout(tmp_path, faces):
    table = pd.read_csv(
        written(tmp_path / "a.csv", [faces], DeepLabCutWriter, OTHER_MODEL), header=[0, 1, 2], index_col=0
    )
    assert table.columns.names == ["scorer", "bodyparts", "coords"] and table.shape[1] == 6


def test_deeplabcut_stops_at_its_limit_and_keeps_the_rows(tmp_path):
    with pytest.raises(AamtrackError, match=f"limited to {MOST_IDS} ids"):
        written(tmp_path / "a.csv", [[face(i, 2)] for i in range(MOST_IDS + 1)], DeepLabCutWriter, OTHER_MODEL)
    assert len((tmp_path / "a.csv").read_text().splitlines()) == 4 + MOST_IDS


def each_line(change):
    return lambda text: "".join(change(line) + "\n" for line in text.splitlines())


def grouped(text):
    return re.sub(r"(?<![\d.])(\d)(\d{3}(\.\d+)?)(?!\d)", r'"\1,\2"', text)


SAVED_AGAIN = {
    "as written": lambda text: text,
    "Excel's UTF-8": lambda text: "\ufeff" + text.replace("\n", "\r\n"),
    "old Mac line ends": lambda text: text.replace("\n", "\r"),
    "German": lambda text: text.translate(str.maketrans(",.", ";,")),
    "German with thousands": lambda text: grouped(text.replace(",", ";")).translate(str.maketrans(",.", ".,")),
    "thousands": grouped,
    "tabs": lambda text: text.replace(",", "\t"),
    "OpenFace's spaces": lambda text: text.replace(",", ", "),
    "quoted": each_line(lambda line: '"' + line.replace(",", '","') + '"'),
    "title and empty rows": lambda text: "sep=,\nMy tracks,,\n\n" + text.replace("\n", "\n,,,\n"),
    "capitals": str.upper,
    "empty cells": lambda text: text.replace("NaN", ""),
    "dropped cells": lambda text: text.replace(",NaN", ""),
    "Excel's errors": lambda text: text.replace("NaN", "#N/A"),
    "row numbers and notes": each_line(lambda line: f"7,{line},a note,"),
    "sorted": lambda text: "\n".join(sorted(text.splitlines(), reverse=True)),
    "booleans": lambda text: text.replace("0.875,1,", "0.875,TRUE,").replace(",0,0,NaN", ",0,FALSE,NaN"),
}


@pytest.mark.parametrize("form", SAVED_AGAIN)
def test_a_file_saved_again_reads_the_same(tracks, form):
    tracks.write_bytes(SAVED_AGAIN[form](tracks.read_text()).encode())
    result = read_tracks(tracks)
    assert result.frame.tolist() == [999, 1000, 1001, 1001, 1002] and result.face_id.tolist() == [0, -1, 0, 1, 1]
    assert result.success.tolist() == [True, False, True, True, True]
    assert result.timestamp == pytest.approx((result.frame - 1) / 30, abs=1e-6)
    assert (result.landmarks[3] == face(1).landmarks).all() and np.isnan(result.landmarks[1]).all()
    assert [result.columns[name.lower()][0] for name in POSE] == list(face(0).pose)


def test_a_file_that_is_plain_only_at_first_keeps_its_rows_and_line_numbers(tracks, monkeypatch):
    monkeypatch.setattr("aamtrack.outputs.csv_reader._ROWS_AT_ONCE", 2)
    whole, lines = read_tracks(tracks), tracks.read_text().splitlines(keepends=True)
    tracks.write_text(text := "".join([*lines[:4], "#" + lines[4], *lines[4:]]))
    np.testing.assert_array_equal(read_tracks(tracks).landmarks, whole.landmarks)
    tracks.write_text(text.replace("1002,", "1002.5,"))
    with pytest.raises(AamtrackError, match="line 7: frame"):
        read_tracks(tracks)


def test_another_tools_landmarks_need_no_times(tmp_path):
    (path := tmp_path / "a.csv").write_text("frame,success,x_0,x_1,y_0,y_1\n4,1,1,2,3,4\n")
    assert read_tracks(path).landmarks.tolist() == [[[1, 3], [2, 4]]]
    with pytest.raises(AamtrackError, match="no column timestamp"):
        read_tracks(path, landmarks=False)


def test_a_compressed_file(tracks):
    (packed := tracks.with_suffix(".csv.gz")).write_bytes(gzip.compress(tracks.read_bytes()))
    assert read_tracks(packed).landmarks.shape == (5, 68, 2)


@pytest.mark.parametrize(
    "change, cause",
    [
        (lambda text: text[:-200], "line 6: the row has"),
        (lambda text: text.replace("33.300000", "33.300.000"), "line 3: timestamp is '33.300.000'"),
        (lambda text: text.replace("33.300000", "33300000"), "line 4: timestamp is before"),
        (lambda text: text.replace("0.875", "87.5"), "line 2: confidence"),
        (lambda text: text.replace("-0.50", ""), "line 2: success is 1, but a landmark is missing"),
        (lambda text: text.replace("success", "ok"), "no column success"),
        (lambda text: text.replace("pose_Tx", "frame"), "two columns frame"),
        (lambda text: text.splitlines()[0], "no rows"),
        (lambda text: "name,age\nA,3\n", "not a tracks CSV"),
        (lambda text: text.encode("utf-16").decode("latin-1"), "not UTF-8"),
    ],
)
def test_a_doubtful_file_names_the_cause(tracks, change, cause):
    tracks.write_bytes(change(tracks.read_text()).encode("latin-1"))
    with pytest.raises(AamtrackError, match=rf"a\.csv.*{cause}"):
        read_tracks(tracks)


@given(st.integers(0, 130), st.integers(0, 9), st.binary(max_size=5) | st.text('0,;."\n-e', max_size=5).map(str.encode))
def test_no_damage_crashes_the_reader(tmp_path_factory, at, length, junk):
    path = written(tmp_path_factory.mktemp("fuzz") / "a.csv", [[face(0, 2)], []], model=OTHER_MODEL)
    content = path.read_bytes()
    path.write_bytes(content[:at] + junk + content[at + length :])
    try:
        assert np.isfinite(read_tracks(path).timestamp).all()
    except AamtrackError as error:
        assert "\n" not in str(error)


def panel(figure, label):
    return next(axes for axes in figure.axes if axes.get_ylabel().startswith(label))


def test_the_plot_has_a_broken_line_for_each_face(tracks):
    figure = tracks_figure(read_tracks(tracks), "a")
    first, second = (line.get_ydata() for line in panel(figure, "Yaw").lines)
    assert first == pytest.approx(np.degrees([-0.2, np.nan, -0.2, np.nan]), nan_ok=True)
    assert np.isfinite(second).tolist() == [False, False, True, True]
    assert len(panel(figure, "Present").collections[0].get_paths()) == 3
    assert len(panel(tracks_figure(read_tracks(tracks), "a", [1]), "Mouth").lines) == 1
    with pytest.raises(AamtrackError, match="no id 7"):
        tracks_figure(read_tracks(tracks), "a", [7])


def test_a_blink_shows_in_a_long_plot(tmp_path):
    frames = [[face(0)]] * 5000 + [[face(0, eyes=(0.0, 0.0))]] + [[face(0)]] * 999
    figure = tracks_figure(read_tracks(written(tmp_path / "a.csv", frames), landmarks=False), "a")
    [line] = panel(figure, "Eye").lines
    assert len(line.get_xdata()) < 6000 and line.get_xdata()[line.get_ydata().argmin()] == pytest.approx(166.6, abs=0.2)


@pytest.mark.parametrize("frames", [[[]], [[face(i, 2)] for i in range(40)]], ids=["nobody", "a crowd"])
def test_the_plot_command(tmp_path, frames):
    done = run("plot", written(tmp_path / "中 $_$.csv", frames, model=OTHER_MODEL), cwd=tmp_path)
    assert done.returncode == 0 and "Warning" not in done.stderr
    assert (tmp_path / "中 $_$.plot.png").read_bytes().startswith(b"\x89PNG")
