"""The examples in the manual's pages on summaries, overlays and the two kinds of user."""

import shutil
import socket

import pandas as pd
import pytest
from clips import ONE_FACE, TWO_FACES
from doc_examples import run_page

from aamtrack import summarize

pytestmark = pytest.mark.slow


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "videos").mkdir()
    shutil.copy(TWO_FACES, tmp_path / "videos")
    shutil.copy(ONE_FACE, tmp_path / "talk.mp4")
    return tmp_path


def test_the_researchers_page(folder):
    run_page("from-openface.md", folder)
    people = pd.read_csv(folder / "people.csv")
    assert people.face_id.tolist() == [0, 1] and people.blinks.tolist() == [0, 0]  # the clip is a moving photo
    assert len(list((folder / "faces").glob("two_faces.face_*"))) == 4
    assert [person.blinks for person in summarize(folder / "like_openface.csv").people] == [0, 0]
    assert " pose_Rx" in pd.read_csv(folder / "like_openface.csv")


def test_the_avatar_page(folder):
    with socket.socket(type=socket.SOCK_DGRAM) as receiver:
        receiver.bind(("127.0.0.1", 0))
        receiver.settimeout(1)
        printed = run_page("avatar.md", folder, {"localhost:39539": f"127.0.0.1:{receiver.getsockname()[1]}"})
        assert b"/VMC/Ext/Bone/Pos" in receiver.recv(9999) and 0 <= float(printed) < 0.3


def test_the_summary_page(folder):
    assert "talk.csv" in run_page("summary.md", folder)
    assert pd.read_csv(folder / "events.csv").columns.tolist() == ["file", "face_id", "event", "start", "end"]


def test_the_overlay_page(folder):
    run_page("overlay.md", folder)
    names = "talk.overlay.mp4", "overlay.png", "synthesized.png", "faces/talk.face_0.jpg", "faces/small.face_0.mp4"
    assert all((folder / name).stat().st_size > 1500 for name in names)
