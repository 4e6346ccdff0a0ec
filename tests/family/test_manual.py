import re

import numpy as np
import pytest
from doc_examples import run_page
from family.tiles import write

from aamtrack.outputs.csv_reader import read_tracks
from aamtrack.sources.video import VideoFile

pytestmark = pytest.mark.slow


def test_the_tutorial_tracks_its_fish_and_says_when_it_is_gone(tmp_path):
    printed = run_page("tutorial.md", tmp_path)
    assert float(re.search(r"final error +([\d.]+)%", printed)[1]) < 1
    assert float(re.search(r"mean error ([\d.]+) px; lost in frames 41 to 5[0-3]", printed)[1]) < 1
    tracks = read_tracks(tmp_path / "fish.csv")
    assert tracks.frame.tolist() == list(range(1, 91)) and tracks.landmarks.shape[1] == 16
    assert tracks.success[:40].all() and not tracks.success[40:50].any() and tracks.success[53:].all()
    assert np.isnan(tracks.landmarks[40:50]).all()
    assert sum(1 for _ in VideoFile(tmp_path / "tracked.mp4")) == 90


def test_the_training_page(tmp_path):
    write(tmp_path / "train")
    write(tmp_path / "test", 2)
    printed = run_page("training.md", tmp_path)
    assert '"fitter": "alternating"' in printed and "<Evaluation of 2 fits" in printed
    assert (tmp_path / "fit.png").exists()
