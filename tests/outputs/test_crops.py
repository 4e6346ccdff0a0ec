import cv2
import numpy as np
import pytest
from synthetic_faces import frame_of, posed_face
from typer.testing import CliRunner

from aamtrack import AamtrackError, track
from aamtrack.bundle import DEMO_VIDEOS
from aamtrack.cli import app
from aamtrack.outputs import crops
from aamtrack.outputs.crops import CropsWriter
from aamtrack.outputs.csv_reader import read_tracks
from aamtrack.sources.video import VideoFile


def write(writer, ids_of_frames):
    """Frame n is grey level 4 n. Faces turn to the camera in frame 10."""
    for number, ids in enumerate(ids_of_frames):
        faces = [posed_face(i, degrees=(0, 0 if number == 10 else 30, 0)) for i in ids]
        writer.write(frame_of(faces, number + 1, number / 25, np.full((480, 640, 3), 4 * number, np.uint8)))


def frames_in(path):
    return [round(picture.bgr.mean() / 4 + 0.25) for picture in VideoFile(path)]


def names(folder):
    return sorted(path.name for path in folder.iterdir() if path.name != ".aamtrack")


def test_each_id_gets_its_own_frames_in_order_and_its_best_view(tmp_path, monkeypatch):
    monkeypatch.setattr(crops, "_MOST_WAITING", 20)
    monkeypatch.setattr(crops, "_LONGEST_SEGMENT", 12)
    cast = [[0, *([1] if n < 12 or n > 40 else []), *([7] if n == 30 else [])] for n in range(50)]
    with CropsWriter(tmp_path / "new" / "a[1]", 25, size=32) as writer:
        write(writer, cast)
        assert writer._count <= 20
    assert names(tmp_path / "new") == [f"a[1].face_{i}.{suffix}" for i in (0, 1, 7) for suffix in ("jpg", "mp4")]
    for i, best in {0: 10, 1: 10, 7: 30}.items():
        assert frames_in(tmp_path / f"new/a[1].face_{i}.mp4") == [n for n, ids in enumerate(cast) if i in ids]
        assert cv2.imread(str(tmp_path / f"new/a[1].face_{i}.jpg")).mean() == pytest.approx(4 * best, abs=1)
    times = [picture.timestamp for picture in VideoFile(tmp_path / "new/a[1].face_1.mp4")]
    assert times == pytest.approx(np.arange(21) / 25)


@pytest.mark.slow
def test_the_command_writes_crops_without_the_overlay_and_resumes_only_if_they_are_there(tmp_path):
    command = ["track", str(DEMO_VIDEOS / "two_faces.mp4"), "--end", "0.3", "--overlay", "--axes", "--resume"]
    command += ["--out-dir", str(tmp_path), "--crops", str(tmp_path / "crops")]
    first = next(track(DEMO_VIDEOS / "two_faces.mp4", end=0.3))
    assert first.faces
    for _ in range(2):
        assert CliRunner().invoke(app, command, catch_exceptions=False).exit_code == 0
        ids = read_tracks(tmp_path / "two_faces.csv").face_id
        for face in first.faces:
            pictures = list(VideoFile(tmp_path / f"crops/two_faces.face_{face.id}.mp4"))
            assert len(pictures) == (ids == face.id).sum()
            assert np.percentile(cv2.absdiff(pictures[0].bgr, face.crop(first.image)), 99) < 20
        (tmp_path / "crops/two_faces.face_0.mp4").unlink()


def test_a_rerun_replaces_only_its_own_unchanged_crops(tmp_path):
    def run(cast, **options):
        with CropsWriter(tmp_path / "a", size=32, **options) as writer:
            write(writer, cast)

    run([[0, 1, 2]] * 2)
    (tmp_path / "a.face_2.jpg").write_text("retouched")
    with pytest.raises(AamtrackError, match=r"a\.face_2\.jpg: it has been changed"):
        CropsWriter(tmp_path / "a")
    run([[0]] * 3, overwrite=True)
    assert names(tmp_path) == ["a.face_0.jpg", "a.face_0.mp4", "a.face_2.jpg"]
    assert frames_in(tmp_path / "a.face_0.mp4") == [0, 1, 2]


def test_a_stopped_run_keeps_the_earlier_crops_and_a_second_run_is_refused(tmp_path):
    with CropsWriter(tmp_path / "a", size=32) as writer:
        write(writer, [[0, 1]] * 5)
    with pytest.raises(KeyboardInterrupt), CropsWriter(tmp_path / "a", size=32) as writer:
        write(writer, [[0]] * 2)
        with pytest.raises(AamtrackError, match="another run"):
            CropsWriter(tmp_path / "a")
        raise KeyboardInterrupt
    assert [len(frames_in(tmp_path / f"a.face_{name}.mp4")) for name in ("0", "1", "0.partial")] == [5, 5, 2]


def test_each_name_has_only_its_own_crops(tmp_path):
    for name in (
        "a.face_0.mp4",
        "a.face_10.jpg",
        "a.face_1.face_2.jpg",
        "a.face_x.mp4",
        "a.face_0.mp4.old",
        "ab.face_0.jpg",
    ):
        (tmp_path / name).touch()
    found = crops.crop_files_of(tmp_path / name for name in ("a", "a.face_1", "b", "missing/a"))
    names = [[file.name for file in files] for files in found.values()]
    assert names == [["a.face_0.mp4", "a.face_10.jpg"], ["a.face_1.face_2.jpg"], [], []]
