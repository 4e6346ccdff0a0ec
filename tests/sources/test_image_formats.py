import pickle
import struct
import zlib
from pathlib import Path

import cv2
import numpy as np
import pillow_heif
import pytest
from clips import number_in, numbered
from PIL import Image, ImageOps, PngImagePlugin

from aamtrack import AamtrackError
from aamtrack.arrays import MAX_PHOTO_PIXELS, check_size
from aamtrack.sources.image_formats import open_image
from aamtrack.sources.photos import find_photos, read_photo
from aamtrack.sources.recordings import find_recordings
from aamtrack.sources.sequence import PagedImage

pillow_heif.register_heif_opener()
SMOOTH = cv2.GaussianBlur(numbered(5, (90, 66)), None, 2)
OPTIONS = {".heic": {"enc_params": {"preset": "ultrafast"}, "quality": 90}, ".avif": {"speed": 10}}


def pictures_of(*paths, start=0, end=None):
    [recording] = find_recordings(paths)
    return list(recording.open(start, end, fps=10))


def save_pages(path, pages, **options):
    first, *rest = map(Image.fromarray, pages)
    first.save(path, save_all=True, append_images=rest, **options)
    return path


@pytest.mark.parametrize("suffix", [".jpg", ".png", ".tiff", ".webp", ".avif", ".heic"])
def test_a_photo_is_upright_or_as_stored(tmp_path, suffix):
    for orientation in range(1, 9):
        stored, path = Image.fromarray(SMOOTH[..., ::-1]), tmp_path / f"a{suffix}"
        stored.getexif()[0x0112] = orientation
        stored.save(path, exif=stored.getexif().tobytes(), **OPTIONS.get(suffix, {}))
        shown = ImageOps.exif_transpose(stored)
        assert np.abs(read_photo(path)[..., ::-1] - np.array(shown, float)).mean() < 4
        assert np.abs(read_photo(path, grey=True) - np.array(shown.convert("L"), float)).mean() < 4
        assert np.abs(read_photo(path, upright=False) - SMOOTH.astype(float)).mean() < 4


@pytest.mark.parametrize("suffix", [".heic", ".avif", ".gif", ".jp2", ".ppm", ".bmp"])
@pytest.mark.parametrize("mode", ["L", "RGB"])
def test_a_format_is_known_by_its_content_and_damage_is_refused(tmp_path, suffix, mode):
    path = tmp_path / f"a{suffix}"
    Image.fromarray(numbered(5)).convert(mode).save(path, **OPTIONS.get(suffix, {}))
    path = path.rename(tmp_path / "misnamed.jpg")
    assert number_in(read_photo(path)) == 5 and read_photo(path).shape == (96, 160, 3)
    for share in (2, 50):
        path.write_bytes(path.read_bytes()[: max(path.stat().st_size // share, 20)])
        with pytest.raises(AamtrackError, match=r"misnamed\.jpg: .*damaged"):
            read_photo(path)


@pytest.mark.parametrize("depth", [np.uint8, np.uint16, ">u2", np.float32])
def test_the_pages_of_a_tiff_are_frames_on_one_scale(tmp_path, depth):
    white = {np.uint8: 255, np.float32: 1}.get(depth, 1023)
    pages = [numbered(number)[..., 0] / 255 * white for number in range(1, 7)]
    pages[3] /= 8
    path = save_pages(tmp_path / "stack.tif", [page.astype(depth) for page in pages])
    pictures = pictures_of(path, start=0.1, end=0.5)
    assert [p.number for p in pictures] == [2, 3, 4, 5]
    assert [p.timestamp for p in pictures] == pytest.approx([0.1, 0.2, 0.3, 0.4])
    assert [number_in(p.grey) for p in pictures] == [2, 3, 0, 5]
    assert [p.grey.max() for p in pictures] == pytest.approx([255, 255, 32, 255], abs=1)
    with pytest.raises(AamtrackError, match="6 frames"):
        read_photo(path)
    with pytest.raises(AamtrackError, match="after the last frame"):
        pictures_of(path, start=1)


def test_each_stack_in_a_folder_is_a_recording(tmp_path):
    paths = [save_pages(tmp_path / name, [numbered(1), numbered(2)]) for name in ("a.tif", "b.tif")]
    assert [recording.path for recording in find_recordings([tmp_path])] == paths


def test_a_tiffs_thumbnail_is_not_a_page(tmp_path):
    small = Image.fromarray(numbered(1, (40, 24)))
    small.encoderinfo = {"tiffinfo": {254: 1}}
    Image.fromarray(numbered(7)).save(path := tmp_path / "scan.tif", save_all=True, append_images=[small])
    assert number_in(read_photo(path)) == 7


@pytest.mark.parametrize("suffix", [".png", ".webp", ".avif"])
def test_an_animation_keeps_its_own_times(tmp_path, suffix):
    pages = [numbered(number) for number in (1, 2, 3)]
    path = save_pages(tmp_path / f"a{suffix}", pages, duration=[40, 200, 40], **OPTIONS.get(suffix, {}))
    pictures = pictures_of(path)
    assert [number_in(picture.bgr) for picture in pictures] == [1, 2, 3]
    assert [picture.timestamp for picture in pictures] == pytest.approx([0, 0.04, 0.24])


def test_a_dark_frame_of_a_deep_sequence_stays_dark(tmp_path):
    for number, level in enumerate([1000, 100]):
        cv2.imwrite(str(tmp_path / f"{number}.png"), np.full((8, 8), level, np.uint16))
    pictures = pickle.loads(pickle.dumps(pictures_of(tmp_path)))
    assert [(picture.grey.max(), picture.bgr.max()) for picture in pictures] == [(249, 249), (25, 25)]


def test_too_many_pixels_are_refused_from_the_header(tmp_path):
    def claiming(width, height):
        content = bytearray(cv2.imencode(".png", SMOOTH)[1])
        content[16:24] = struct.pack(">II", width, height)
        content[29:33] = struct.pack(">I", zlib.crc32(content[12:29]))
        (path := tmp_path / "huge.png").write_bytes(content)
        return path

    with pytest.raises(AamtrackError, match=r"huge\.png: 20000x15000 is too large: the limit is 250 megapixels"):
        read_photo(claiming(20000, 15000))
    with pytest.raises(AamtrackError, match="16000x9000 is too large: the limit is 40 megapixels"):
        pictures_of(claiming(16000, 9000))


def test_media_that_a_folder_passes_over_get_a_message(tmp_path, caplog):
    for name in ("a.HEIC", "b.CR2", "c.cr2", "d.mp4", "d.overlay.mp4", "notes.txt"):
        (tmp_path / name).touch()
    assert find_photos([tmp_path]) == [tmp_path / "a.HEIC"]
    assert [recording.path.name for recording in find_recordings([tmp_path])] == ["d.mp4"]
    assert caplog.messages == [
        f"{tmp_path}: not reading 4 files (2 .cr2, 2 .mp4), such as b.CR2",
        f"{tmp_path}: not reading 3 files (1 .heic, 2 .cr2), such as a.HEIC",
    ]
    with pytest.raises(AamtrackError, match="camera raw"):
        read_photo(tmp_path / "b.CR2")


def test_a_url_given_for_a_photo_keeps_its_secrets():
    with pytest.raises(AamtrackError, match=r"^http://127\.0\.0\.1: a photo must be a file"):
        find_photos([Path("http://me:secret@127.0.0.1/a.jpg")])


def test_a_png_with_a_very_long_comment(tmp_path):
    (text := PngImagePlugin.PngInfo()).add_text("comment", "a" * 2_000_000, zip=True)
    Image.fromarray(numbered(5)).save(path := tmp_path / "a.png", pnginfo=text)
    assert number_in(read_photo(path)) == 5


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("progressive", [False, True])
def test_a_jpeg_of_200_megapixels_is_within_the_limit(tmp_path, progressive):
    (exif := Image.Exif())[0x927C] = cv2.imencode(".jpg", SMOOTH)[1].tobytes()  # as a thumbnail would lie there
    Image.fromarray(numbered(5)).save(path := tmp_path / "a.jpg", exif=exif, progressive=progressive)
    path.write_bytes(path.read_bytes().replace(struct.pack(">BHH", 8, 96, 160), struct.pack(">BHH", 8, 12240, 16320)))
    with open_image(path) as image:
        assert image.size == (16320, 12240)
        check_size(path, *image.size, MAX_PHOTO_PIXELS)


@pytest.mark.parametrize("compression", ["tiff_lzw", "tiff_adobe_deflate", "packbits"])
def test_each_compressed_page_of_a_tiff_is_its_own(tmp_path, compression):
    first, *rest = (Image.fromarray(numbered(number)[:, :, ::-1]) for number in range(1, 6))
    first.save(path := tmp_path / "stack.tif", save_all=True, append_images=rest, compression=compression)
    assert all((picture.bgr == numbered(picture.number)).all() for picture in PagedImage(path, 30))
    assert [picture.number for picture in PagedImage(path, 1, start=3)] == [4, 5]
