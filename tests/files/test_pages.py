"""The examples in the manual's pages on files."""

import shutil

import cv2
import pytest
from clips import ONE_FACE, TWO_FACES
from doc_examples import run_page

from aamtrack.sources.video import VideoFile

OUTPUTS = {
    "video-files.md": ["talk.csv", "out.csv", "out.mp4", "part.csv", "piped.csv", "frames.csv", "faces.csv"],
    "many-files.md": ["tracks/astronaut.csv", "tracks/two_faces.csv"],
    "csv.md": ["talk_dlc.csv", "talk.plot.png", "face0.pdf"],
    "python.md": ["mine.csv", "mine.mp4"],
}


@pytest.mark.slow
@pytest.mark.parametrize("page", OUTPUTS)
def test_the_examples_run(tmp_path, page):
    for folder in ("videos", "frames", "photos"):
        (tmp_path / folder).mkdir()
    shutil.copy(ONE_FACE, tmp_path / "talk.mp4")
    for clip in (ONE_FACE, TWO_FACES):
        shutil.copy(clip, tmp_path / "videos")
    for picture in VideoFile(ONE_FACE, end=0.1):
        cv2.imwrite(str(tmp_path / "frames" / f"{picture.number}.jpg"), picture.bgr)
    shutil.copy(tmp_path / "frames" / "1.jpg", tmp_path / "photos" / "portrait.jpg")
    run_page(page, tmp_path)
    assert all((tmp_path / name).stat().st_size > 1500 for name in OUTPUTS[page])
