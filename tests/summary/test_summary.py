import io
import shutil

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation
from synthetic_faces import posed_face, reading_of
from typer.testing import CliRunner

import aamtrack
from aamtrack import AamtrackError, summarize
from aamtrack.claims import Claim
from aamtrack.cli import app
from aamtrack.outputs.csv_reader import read_tracks
from aamtrack.outputs.csv_writer import OpenFaceWriter, TracksWriter
from aamtrack.outputs.plot import tracks_figure

BLINKS = [1.0, 3.0, 3.5, 9.0, 17.0]
EYES = ["eye_opening_right", "eye_opening_left"]
ANGLES = ["pose_Rx", "pose_Ry", "pose_Rz"]


def bump(times, centre, seconds):
    return np.where(np.abs(times - centre) < seconds / 2, np.cos(np.pi * (times - centre) / seconds) ** 2, 0)


def during(times, start, end):
    return (times >= start) & (times < end)


def acted(rate=30.0, open_eye=0.3, face=0):
    """Twenty seconds of blinks, a wink, a look down, a doze, a smile, speech, a yawn, a nod, a shake and a turn."""
    t = np.arange(round(20 * rate)) / rate
    noise = np.random.default_rng(0).normal(size=(6, len(t)))
    lids = 1 - 0.9 * sum(bump(t, at, 0.35) for at in BLINKS) - 0.4 * during(t, 5, 7) - 0.9 * during(t, 12, 16)
    table = {"frame": np.arange(len(t)) + 1, "face_id": face, "timestamp": t, "confidence": 0.9, "success": 1}
    table |= {"pose_Tx": 0.0, "pose_Ty": 35.0, "pose_Tz": 600.0, "pose_Rz": 0.002 * noise[0]}
    table["pose_Rx"] = 0.15 * bump(t, 2, 0.7) + 0.002 * noise[1]
    table["pose_Ry"] = 0.15 * np.sin(4 * np.pi * t) * during(t, 8, 9.5) + 0.5 * np.clip(t - 15, 0, 1) + 0.002 * noise[2]
    table["eye_opening_right"] = open_eye * (lids - 0.9 * bump(t, 11, 0.4)) + 0.004 * noise[3]
    table["eye_opening_left"] = open_eye * lids + 0.004 * noise[4]
    speech = 0.15 * np.sin(3 * np.pi * t) ** 2 * during(t, 10, 15)
    table["mouth_opening"] = speech + 0.7 * bump(t, 18, 2.5) + 0.002 * np.abs(noise[5])
    for eye in "01":
        aside = np.where(t < 5, 0.05, 0.4)
        table |= {f"gaze_{eye}_x": np.sin(aside), f"gaze_{eye}_y": 0.0, f"gaze_{eye}_z": -np.cos(aside)}
    return pd.DataFrame(table | {"AU12_r": 0.2 + 2.8 * during(t, 4, 8), "AU45_r": 3 * (1 - lids)})


@pytest.fixture
def summary_of(tmp_path):
    def summary_of(table, **options):
        table.to_csv(tmp_path / "a.csv", index=False, **options)
        return summarize(tmp_path / "a.csv")

    return summary_of


@pytest.mark.parametrize(("rate", "open_eye"), [(10, 0.3), (15, 0.46), (29.97, 0.2), (60, 0.25), (240, 0.46)])
def test_what_was_acted_is_found_at_any_rate_for_any_eyes(summary_of, rate, open_eye):
    [person], events, _ = summary_of(acted(rate, open_eye))
    assert (person.blinks, person.smiles, person.nods, person.shakes) == (5, 1, 1, 1)
    assert (person.seconds_in_view, person.blinks_per_minute) == pytest.approx((20, 15), abs=0.05)
    shares = person.share_smiling, person.share_speaking, person.share_looking_at_lens
    assert shares == pytest.approx((0.2, 0.25, 0.25), abs=0.02)
    assert person.head_degrees_per_second == pytest.approx(7.4, rel=0.2)
    assert [event.event for event in events if event.event != "blink"] == ["nod", "smile", "shake"]
    middles = [(event.start + event.end) / 2 for event in events]
    assert middles == pytest.approx(sorted([*BLINKS, 2, 6, 8.75]), abs=0.1)


def test_eyes_held_shut_for_a_moment_are_one_long_blink(summary_of):
    table = acted()
    table.loc[during(table.timestamp, 18, 19.5), EYES] *= 0.1
    assert summary_of(table).events[-1][2:] == pytest.approx(("blink", 18, 19.5), abs=0.05)


def test_jitter_is_no_event(summary_of):
    table, random = acted(), np.random.default_rng(1)
    table[EYES], table[ANGLES] = random.normal(0.3, 0.025, (600, 2)), random.normal(0, 0.025, (600, 3))
    [person] = summary_of(table).people
    assert (person.blinks, person.nods, person.shakes) == (0, 0, 0)


def test_a_nod_is_a_nod_with_the_camera_on_its_side(summary_of):
    table = acted()
    turned = Rotation.from_euler("z", 90, degrees=True) * Rotation.from_euler("XYZ", table[ANGLES].to_numpy(copy=True))
    table[ANGLES] = turned.as_euler("XYZ")
    gestures = [(event.event, round(event.start)) for event in summary_of(table).events]
    assert [gesture for gesture in gestures if gesture[0] in ("nod", "shake")] == [("nod", 2), ("shake", 8)]


def test_hidden_time_is_unknown(summary_of):
    table = acted()
    table.loc[table.timestamp >= 10, [*EYES, "AU12_r"]] = np.nan
    table.loc[table.timestamp < 2, "eye_opening_left"] = table["mouth_opening"] = np.nan
    [person] = summary_of(table).people
    assert (person.seconds_in_view, person.seconds_eyes_seen, person.seconds_mouth_seen) == pytest.approx((20, 10, 0))
    assert (person.blinks, person.blinks_per_minute, person.share_smiling) == pytest.approx((4, 24, 0.4))
    assert person.share_speaking is None


def test_each_person_has_their_own_time_and_thresholds(summary_of):
    wide, narrow = acted(open_eye=0.46), acted(open_eye=0.2, face=3)
    table = pd.concat([wide, narrow[~during(narrow.timestamp, 2, 12)]])
    people = summary_of(table[table.frame % 9 != 0]).people  # as when a live run drops frames
    assert [(person.face_id, person.blinks, round(person.seconds_in_view)) for person in people] == [
        (0, 5, 18),
        (3, 2, 9),
    ]


def test_a_time_lapse_cannot_show_quick_events(summary_of):
    [person] = summary_of(acted(rate=1)).people
    assert (person.blinks, person.nods, person.share_speaking) == (None, None, None)
    assert (person.seconds_in_view, person.share_smiling) == pytest.approx((20, 0.2))


def test_a_spreadsheets_copy_gives_the_same_tables(summary_of):
    table = acted().round(4)
    assert summary_of(table.sample(frac=1, random_state=0), sep=";", decimal=",") == summary_of(table)


def test_openfaces_layout_gives_the_same_blinks_from_its_landmarks_or_its_action_unit(summary_of):
    table, points = acted(), {}
    for first, name in zip((36, 42), EYES, strict=True):
        for point, (x, y) in enumerate([(0, 0), (10, -15), (20, -15), (30, 0), (20, 15), (10, 15)], first):
            points |= {f" x_{point}": x + 0 * table[name], f" y_{point}": y * table[name]}
    plain = table.drop(columns=EYES)
    [ours], [theirs] = summary_of(table).people, summary_of(plain.assign(**points)).people
    assert theirs == pytest.approx(ours) and summary_of(plain).people[0].blinks == 5


@given(st.lists(st.tuples(st.sampled_from([0, 1e-6, 0.03, 0.2, 1e6]), st.integers(0, 1), st.booleans()), min_size=1))
def test_any_timing_gives_shares_between_0_and_1(tmp_path_factory, rows):
    steps, faces, hidden = zip(*rows, strict=True)
    table = acted(rate=5).head(len(rows)).assign(timestamp=np.cumsum(steps), face_id=faces)
    table.loc[list(hidden), "pose_Rx":] = np.nan
    table.to_csv(path := tmp_path_factory.mktemp("timing") / "a.csv", index=False)
    for person in summarize(path).people:
        assert all(0 <= (value or 0) <= 1 for name, value in person._asdict().items() if name.startswith("share"))


def test_the_command_reads_folders_and_leaves_unknown_cells_empty(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "t" / "more").mkdir(parents=True)
    acted().to_csv("t/more/full.csv.gz", index=False)
    acted().iloc[:, :5].to_csv("=bare.csv", index=False)
    (tmp_path / "t" / "notes.csv").write_text("name,age\nA,3\n")
    command = ["summary", "t", "=bare.csv", "t/more/full.csv.gz", "--csv", "t/people.csv", "--events", "t/events.csv"]
    for _ in range(2):  # the second run finds its own tables in the folder
        assert CliRunner().invoke(app, command, catch_exceptions=False).exit_code == 0
    text = (tmp_path / "t" / "people.csv").read_text()
    assert text.splitlines()[2] == "./=bare.csv,0,0.000,19.967,20.000" + "," * 11
    assert pd.read_csv(io.StringIO(text)).blinks[0] == 5 and len(pd.read_csv("t/events.csv")) == 8
    Claim(tmp_path / "=bare.csv").adopt()  # as if `track` had written it
    before = (tmp_path / "t/more/full.csv.gz").read_bytes()
    for arguments, cause in [
        (["t", "--csv", "t/more/full.csv.gz"], "full.csv.gz"),
        (["--csv", "=bare.csv", "t"], "it holds tracks"),
        (["t", "--events", "t/notes.csv"], "did not write"),
        (["t/notes.csv"], "not a tracks CSV"),
        (["missing.csv"], "cannot read it"),
    ]:
        with pytest.raises(AamtrackError, match=cause):
            CliRunner().invoke(app, ["summary", *arguments], catch_exceptions=False)
    assert (tmp_path / "t/more/full.csv.gz").read_bytes() == before
    shutil.rmtree("t/more")
    with pytest.raises(AamtrackError, match="no tracks CSV in this folder"):
        summarize("t")


@pytest.mark.parametrize("writer", [TracksWriter, OpenFaceWriter])
def test_3d_landmarks_are_not_taken_for_2d_ones(tmp_path, writer):
    face = posed_face(reading=reading_of(posed_face()))
    with writer(tmp_path / "a.csv", face.model, "all") as table:
        table.write(1, 0.0, [face])
    tracks = read_tracks(tmp_path / "a.csv")
    np.testing.assert_allclose(tracks.landmarks[0], face.landmarks, atol=0.01)
    assert tracks.columns["eye_opening_left"] == pytest.approx([face.eye_opening[1]], abs=0.002)


def test_two_recordings_in_one_file_are_refused(summary_of):
    with pytest.raises(AamtrackError, match="line 602: an earlier row has the same frame"):
        summary_of(pd.concat([acted(), acted()]))


def test_the_plot_shows_action_units(tmp_path):
    acted().to_csv(tmp_path / "a.csv", index=False)
    figure = tracks_figure(read_tracks(tmp_path / "a.csv", landmarks=False), "a")
    [units] = (axes for axes in figure.axes if axes.get_ylabel().startswith("Action units"))
    assert [label.get_text() for label in units.get_yticklabels()] == ["AU12", "AU45"]
    assert units.collections[0].get_array()[0, [0, 150]].tolist() == pytest.approx([0.2, 3])


@pytest.mark.slow
def test_the_blinks_of_the_talking_face(data, tmp_path):
    with TracksWriter(tmp_path / "a.csv", aamtrack.load_model()) as table:
        for frame in aamtrack.track(data / "scenes/fgnet_talking_face.mp4", max_faces=1):
            table.write(frame.number, frame.timestamp, frame.faces)
    assert 58 <= summarize(tmp_path / "a.csv").people[0].blinks <= 63
