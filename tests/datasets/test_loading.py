import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from aamtrack import AamtrackError
from aamtrack.datasets import crop_sample, load_dataset
from aamtrack.datasets.tracked_video import MAX_FRAMES, _varied
from aamtrack.outputs.video_writer import VideoWriter

SHAPE = np.array([[20.0, 10], [70, 25], [60, 50], [25, 45]])


def label(folder, stem, shape=SHAPE, image=".png"):
    folder.mkdir(exist_ok=True)
    np.savetxt(folder / f"{stem}.pts", shape + 1, header="{", footer="}", comments="")
    if image:
        cv2.imwrite(str(folder / f"{stem}{image}"), np.zeros((64, 96, 3), np.uint8))


@given(zoom=st.floats(1, 12), aspect=st.sampled_from([1.0, 1.5]))
def test_a_crop_is_small_and_keeps_landmarks_on_their_pixels(zoom, aspect):
    shape = np.round(SHAPE * zoom + 200)
    image = np.zeros((1000, 1200), np.float32)
    image[int(shape[0, 1]), int(shape[0, 0])] = 1
    image = cv2.normalize(cv2.GaussianBlur(image, None, 2 * zoom), None, 0, 255, cv2.NORM_MINMAX, cv2.CV_8U)
    sample = crop_sample("a", image, shape, diagonal=80, pixel_aspect=aspect)
    moments = cv2.moments(sample.image)
    assert max(sample.image.shape) < 165
    np.testing.assert_allclose(np.array([moments["m10"], moments["m01"]]) / moments["m00"], sample.shape[0], atol=0.1)
    np.testing.assert_allclose(sample.to_source(sample.shape), shape)
    assert sample.scale[1] / sample.scale[0] == pytest.approx(aspect, rel=0.02)


def test_a_folder_is_read_in_depth_whatever_the_case_of_suffixes(tmp_path):
    label(tmp_path, "a.1", image=".JPG")
    label(tmp_path / "more", "b")
    (tmp_path / "._a.pts").write_bytes(b"\0\5")
    (tmp_path / "notes.xml").write_text("<notes/>")
    assert [sample.name.replace("\\", "/") for sample in load_dataset(tmp_path)] == ["a.1.JPG", "more/b.png"]


def test_every_faulty_file_is_named_in_one_line(tmp_path):
    label(tmp_path, "good")
    label(tmp_path, "alone", image=None)
    label(tmp_path, "short", SHAPE[:3])
    label(tmp_path, "flat", SHAPE * 0.01)
    label(tmp_path, "away", SHAPE + 500)
    label(tmp_path, "broken")
    (tmp_path / "broken.png").write_bytes(b"not a picture")
    with pytest.raises(AamtrackError) as caught:
        load_dataset(tmp_path)
    message = str(caught.value)
    for cause in ("alone.pts: its image", "short.pts: has 3 points", "flat.pts: the shape is degenerate", "away.pts"):
        assert cause in message
    assert "broken.png" in message and "good" not in message and "\n" not in message


def test_an_image_path_from_another_computer_is_found_beside_the_labels(tmp_path):
    cv2.imwrite(str(tmp_path / "wing.png"), np.zeros((64, 96), np.uint8))
    (tmp_path / "all.TPS").write_text("LM=3\n10 10\n50 10\n30 40\nIMAGE=C:\\Users\\me\\Wing.PNG\n")
    assert load_dataset(tmp_path)[0].name == "wing.png"


def test_only_some_photos_keep_their_colour(tmp_path):
    for stem in "abcde":
        label(tmp_path, stem)
    assert [sample.image.ndim for sample in load_dataset(tmp_path, grey=True, but_colour=2)] == [3, 2, 2, 3, 2]


def test_arrays_are_checked():
    image = np.zeros((64, 96), np.uint8)
    with pytest.raises(AamtrackError, match=r"item 1.*uint8"):
        load_dataset([(image, SHAPE), (image / 2, SHAPE)])
    with pytest.raises(AamtrackError, match="item 2: has 3 points"):
        load_dataset([(image, SHAPE), (image, SHAPE), (image, SHAPE[:3])])


def test_a_video_with_its_tracks(tmp_path):
    with VideoWriter(tmp_path / "clip.mp4") as video:
        for index in range(4):
            video.write(np.full((64, 96, 3), 50 * index, np.uint8), index / 30)
    header = "frame,face_id,timestamp,confidence,success,x_0,x_1,x_2,x_3,y_0,y_1,y_2,y_3\n"
    points = ",".join(map(str, SHAPE.T.ravel()))
    rows = f"1,-1,0,0,0{',NaN' * 8}\n2,0,0,1,1,{points}\n4,0,0,1,1,{points}\n4,1,0,1,1,{points}\n9,2,0,1,1,{points}\n"
    (tmp_path / "clip.csv").write_text(header + rows)
    samples = load_dataset(tmp_path / "clip.mp4", face_ids=[0])
    assert [sample.image.mean() for sample in samples] == pytest.approx([50, 150], abs=5)
    for ids, cause in (((), "ids 0, 1, 2"), ([0, 1], "two of the chosen"), ([2], "frame 9"), ([5], "no id 5")):
        with pytest.raises(AamtrackError, match=cause):
            load_dataset(tmp_path / "clip.mp4", face_ids=ids)


def test_a_long_video_keeps_its_rare_shapes():
    shapes = SHAPE + np.random.default_rng(0).normal(0, 0.1, (3000, 4, 2))
    shapes[1234, 0] += 10
    chosen = _varied(shapes)
    assert 1234 in chosen and len(set(chosen)) == MAX_FRAMES
