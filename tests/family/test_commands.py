import json

import cv2
import numpy as np
import pytest
from family.tiles import OUTLINE, trained, write

import aamtrack
from aamtrack import cli
from aamtrack.bundle import DEMO_VIDEOS
from aamtrack.errors import AamtrackError
from aamtrack.geometry.mesh import triangulate

pytestmark = pytest.mark.slow


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    """Runs a command in a folder that holds tiles/ and their model, and returns what it prints."""
    monkeypatch.chdir(tmp_path)
    write(tmp_path / "tiles")
    aamtrack.save_model(trained(kind="patch"), "tile.npz")

    def run(line, *more):
        cli.app([*line.split(), *map(str, more)], standalone_mode=False)
        return capsys.readouterr().out

    return run


def test_train_passes_on_its_options(run, tmp_path):
    rows = "".join(f"{a},{b},{c}\r\n" for a, b, c in triangulate(OUTLINE))
    (tmp_path / "mesh.csv").write_text("a,b,c\r\n" + rows)
    options = "--kind MASKED --features igo --scales 0.5,1 --diagonal 70 --patch-shape 7,9x5 --n-shape 1,90%"
    run(f"train tiles -o m.npz {options} --triangles mesh.csv --reference tiles/3.pts")
    summary = json.loads(run("inspect m.npz --json"))
    expected = {"kind": "masked", "features": "igo", "patch_shape": [[7, 7], [9, 5]], "n_shape": [1, 0.9], "images": 10}
    assert summary["recipe"].items() >= expected.items()
    assert summary["recipe"]["triangles"] == triangulate(OUTLINE).tolist()
    assert summary["landmarks"] == 11 and not list(tmp_path.glob("*.png"))


def test_evaluate_is_seeded_and_prints_one_object(run):
    first, again, other = (json.loads(run(f"evaluate tile.npz tiles --json --seed {seed}")) for seed in (1, 1, 2))
    assert first["final_error"] < 0.01 < first["initial_error"] and first["auc"] > 0.9 and first["failure_rate"] == 0
    assert first["initial_error"] == again["initial_error"] != other["initial_error"]
    idle = json.loads(run("evaluate tile.npz tiles --json --iterations 0 --repeats 2"))
    assert idle["final_error"] == pytest.approx(idle["initial_error"]) and idle["fits"] == 20


def test_reports_and_figures(run):
    assert "failure rate   0.0%" in run("evaluate tile.npz tiles --fit-plot fit.png --image 3.png")
    assert "wiberg, project-out" in run("inspect tile.npz")
    for figure in ("tile.errors.png", "fit.png", "tile.modes.png"):
        assert cv2.imread(figure).std() > 10


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("train tiles -o tiles/0.png", "add --overwrite"),
        ("train tiles -o tiles/0.pts", "add --overwrite"),
        ("train tiles -o tiles/0.png --overwrite", "also an input"),
        ("train tiles/0.pts -o tile.npz", "at least two"),
        ("train nowhere -o tile.npz", "nowhere: no such file"),
        ("train tiles -o tile.npz --scales big", "expected numbers"),
        ("train tiles -o tile.npz --kind combined --outline 0-11", "landmarks 0 to 10"),
        ("evaluate tile.npz tiles --plot tiles/0.png", "add --overwrite"),
        ("evaluate tile.npz tiles --folds 11", "from 2 to 10"),
        ("train tiles -o tile.npz --preset face68 --kind asm", "leave out kind"),
        ("train tiles -o tile.npz --cache parts", "go together"),
        ("evaluate default tiles", "has 11 points, but the model has 68"),
        ("inspect tiles/0.png", "not an aamtrack model"),
    ],
)
def test_bad_input_changes_no_file(run, tmp_path, line, cause):
    def contents():
        return {path: path.read_bytes() for path in tmp_path.rglob("*.*")}

    before = contents()
    with pytest.raises(AamtrackError, match=cause):
        run(line)
    assert contents() == before


def test_a_model_of_one_person_from_a_video_and_its_tracks(run):
    clip = DEMO_VIDEOS / "astronaut.mp4"
    run("track", clip)
    run("train -o person.npz --diagonal 120", clip)
    general, personal = ([frame.faces for frame in aamtrack.track(clip, model=model)] for model in (None, "person.npz"))
    pairs = [(a[0], b[0]) for a, b in zip(general, personal, strict=True) if a and b]
    assert len(pairs) > 0.95 * len(general)
    assert np.mean([np.abs(a.landmarks - b.landmarks) for a, b in pairs]) < 1
    assert pairs[0][1].pose is not None
    for options in ("person.npz --starts detector", "default", "default --no-cascade"):
        summary = json.loads(run(f"evaluate --json {options}", clip))
        assert summary["final_error"] < 0.6 * summary["initial_error"] and summary["missed"] < 0.1 * len(general)
