from pathlib import Path

import cv2
import numpy as np
import pytest
from clips import number_in, numbered
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageOps

from aamtrack import AamtrackError
from aamtrack.files import natural_key
from aamtrack.sources.photos import find_photos, read_photo
from aamtrack.sources.recordings import find_recordings


def save(path, image):
    path.parent.mkdir(exist_ok=True)
    path.write_bytes(cv2.imencode(path.suffix, image)[1])
    return path


@pytest.mark.parametrize("suffix", [".jpg", ".png", ".tiff", ".webp"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_exif_orientation_agrees_with_pillow(tmp_path, orientation, suffix):
    exif, path = Image.Exif(), tmp_path / f"é 中{suffix}"
    exif[0x0112] = orientation
    Image.fromarray(numbered(5)).save(path, exif=exif)
    with open(path, "rb") as file:
        shown = ImageOps.exif_transpose(Image.open(file))
    assert np.abs(read_photo(path)[..., ::-1] - np.array(shown, float)).mean() < 3
    assert np.abs(read_photo(path, grey=True) - np.array(shown.convert("L"), float)).mean() < 3


@pytest.mark.parametrize(
    "name, convert",
    [
        ("16.png", lambda image: image.astype(np.uint16) * 257),
        ("12.tiff", lambda image: (image * (4095 / 255)).astype(np.uint16)),
        ("float.tiff", lambda image: (image / 255).astype(np.float32)),
        ("alpha.png", lambda image: cv2.cvtColor(image, cv2.COLOR_BGR2BGRA)),
        ("grey.png", lambda image: cv2.cvtColor(image, cv2.COLOR_BGR2GRAY)),
        ("grey16.tiff", lambda image: cv2.cvtColor(image, cv2.COLOR_BGR2GRAY).astype(np.uint16) * 257),
    ],
)
def test_every_depth_gives_the_same_8_bit_pixels(tmp_path, name, convert):
    grey = cv2.cvtColor(numbered(5), cv2.COLOR_BGR2GRAY)
    path = save(tmp_path / name, convert(cv2.cvtColor(grey, cv2.COLOR_GRAY2BGR)))
    for image, shape in ((read_photo(path), (96, 160, 3)), (read_photo(path, grey=True), (96, 160))):
        assert image.dtype == np.uint8 and image.shape == shape
        assert np.abs(np.atleast_3d(image) - grey[..., None].astype(int)).max() <= 1


@pytest.mark.parametrize("suffix", [".jpg", ".png", ".tiff", ".webp", ".bmp"])
def test_a_truncated_photo_is_refused(tmp_path, suffix):
    path = save(tmp_path / f"a{suffix}", numbered(5))
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    with pytest.raises(AamtrackError, match="damaged"):
        read_photo(path)


def test_folders_are_searched_for_photos_only(tmp_path):
    for name in ("b10.JPG", "b9.png", "sub/a.jpg", "._b9.png", ".cache/c.jpg", "notes.txt", "a.mp4"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()
    found = find_photos([tmp_path, tmp_path / "b9.png"])
    assert found == [tmp_path / name for name in ("b9.png", "b10.JPG", "sub/a.jpg")]


@given(st.lists(st.integers(0, 10**9), unique=True), st.text("aZ_- .é"))
def test_natural_order_is_numeric_order(numbers, prefix):
    names = [f"{prefix}{number}.png" for number in numbers]
    assert sorted(names, key=natural_key) == [f"{prefix}{number}.png" for number in sorted(numbers)]


@pytest.mark.parametrize("form", ["folder", "glob", "counter", "list"])
def test_an_image_sequence_is_in_natural_order(tmp_path, form):
    folder = tmp_path / "take.1"
    files = sorted(save(folder / f"f{number}.png", numbered(number)) for number in range(1, 13))
    names = {"folder": [folder], "glob": [folder / "f*.png"], "counter": [folder / "f%d.png"], "list": files}
    [recording] = find_recordings(names[form])
    pictures = [(p.number, p.timestamp, number_in(p.grey), number_in(p.bgr)) for p in recording.open(0.8, 1.1, fps=10)]
    assert pictures == [(9, 0.8, 9, 9), (10, 0.9, 10, 10), (11, 1.0, 11, 11)]
    assert recording.stem == "take.1"


def test_a_sequence_keeps_one_size(tmp_path):
    save(tmp_path / "1.png", numbered(1))
    save(tmp_path / "2.png", numbered(2, (100, 50)))
    with pytest.raises(AamtrackError, match=r"2\.png: it is 100x50, but the sequence began at 160x96"):
        list(find_recordings([tmp_path])[0].open(0, None, 30))


def test_a_folder_means_its_videos(tmp_path):
    for name in ("b.MOV", "a.mp4", "a.csv", "a.overlay.mp4", "._a.mp4", "poster.jpg"):
        (tmp_path / name).touch()
    found = find_recordings([tmp_path, tmp_path / "a.mp4"])
    assert [recording.path.relative_to(tmp_path) for recording in found] == [Path("a.mp4"), Path("b.MOV")]
