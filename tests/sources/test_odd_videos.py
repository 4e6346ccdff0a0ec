import pickle
import subprocess
import sys

import av
import cv2
import numpy as np
import pytest
from clips import make_clip, number_in, numbered

from aamtrack import AamtrackError
from aamtrack.sources.recordings import find_recordings
from aamtrack.sources.video import VideoFile


def encode(path, frames, codec, *, muxer=None, **settings):
    """Write frames in their own pixel format."""
    with av.open(str(path), "w", container_options=muxer or {}) as container:
        first = frames[0]
        stream = container.add_stream(codec, 25, width=first.width, height=first.height, pix_fmt=first.format.name)
        for name, value in settings.items():
            setattr(stream.codec_context, name, value)
        for frame in [*frames, None]:
            container.mux(stream.encode(frame))
    return path


def segment(path, first, count, size=(160, 96), **muxer):
    images = (numbered(number, size) for number in range(first, first + count))
    frames = [av.VideoFrame.from_ndarray(image, "bgr24").reformat(format="yuv420p") for image in images]
    return encode(path, frames, "libx264", muxer=muxer).read_bytes()


@pytest.mark.parametrize("threads", [1, 4])
def test_joined_transport_streams_lose_nothing(tmp_path, threads):
    path = tmp_path / "a.ts"
    path.write_bytes(segment(path, 1, 15) + segment(path, 16, 15) + segment(path, 31, 15))
    pictures = list(VideoFile(path, threads=threads))
    assert [number_in(picture.grey) for picture in pictures] == list(range(1, 46))
    assert [picture.timestamp for picture in pictures] == pytest.approx(np.arange(45) / 25)


def test_a_segment_with_another_stream_number_is_read_and_the_frame_lost_at_its_join_is_reported(tmp_path):
    path, numbers = tmp_path / "a.ts", []
    path.write_bytes(segment(path, 1, 15) + segment(path, 16, 15, mpegts_start_pid="300"))
    with pytest.raises(AamtrackError, match="damaged"):
        numbers.extend(number_in(picture.grey) for picture in VideoFile(path))
    assert len(numbers) == 29 and numbers[-15:] == list(range(16, 31))


def test_lost_transport_packets_are_still_damage(tmp_path):
    content = segment(path := tmp_path / "a.ts", 1, 40)
    middle = len(content) // 188 * 2 // 3 * 188
    path.write_bytes(content[:middle] + content[middle + 5 * 188 :])
    with pytest.raises(AamtrackError, match="damaged"):
        list(VideoFile(path))


def test_frames_keep_the_first_size_and_one_message_says_so(tmp_path, caplog):
    path = tmp_path / "a.ts"
    path.write_bytes(segment(path, 1, 10) + segment(path, 11, 10, (320, 192)) + segment(path, 21, 10, (80, 64)))
    pictures = list(VideoFile(path))
    assert [number_in(picture.grey) for picture in pictures] == list(range(1, 31))
    assert {(picture.grey.shape, picture.bgr.shape) for picture in pictures} == {((96, 160), (96, 160, 3))}
    [message] = caplog.messages
    assert "320x192 at frame 11" in message and "160x96" in message


@pytest.mark.parametrize("bits", [10, 12, 16])
@pytest.mark.parametrize(("name", "codec"), [("gray16le", "ffv1"), ("gray16be", "png"), ("rgb48be", "png")])
def test_few_bits_in_sixteen(tmp_path, bits, name, codec):
    image = numbered(5) if name.startswith("rgb") else numbered(5)[..., 0]
    deep = np.rint(image / 255 * (2**bits - 1)).astype(np.uint16)
    frames = [av.VideoFrame.from_ndarray(pixels, name) for pixels in (deep, deep // 8)]
    lit, dark = VideoFile(encode(tmp_path / "a.avi", frames, codec))
    assert np.abs(lit.bgr[..., ::-1] - np.atleast_3d(image).astype(int)).max() <= 1
    assert number_in(lit.grey) == 5 and dark.grey.max() == 32


def test_ycgco_has_its_true_colours(tmp_path):
    blue, green, red = cv2.split(numbered(5).astype(float))
    planes = [red / 4 + green / 2 + blue / 4, 128 + green / 2 - red / 4 - blue / 4, 128 + red / 2 - blue / 2]
    frame = av.VideoFrame.from_ndarray(np.clip(np.rint(planes), 0, 255).astype(np.uint8), "yuv444p")
    [picture] = VideoFile(encode(tmp_path / "a.mkv", [frame], "ffv1", colorspace=8, color_range=2))
    assert np.abs(picture.bgr - numbered(5).astype(int)).max() <= 2 and number_in(picture.grey) == 5


@pytest.mark.parametrize("matrix", range(15))
def test_every_colour_matrix_converts(tmp_path, matrix):
    frame = av.VideoFrame.from_ndarray(numbered(5), "bgr24").reformat(format="yuv420p10le")
    [picture] = VideoFile(encode(tmp_path / "a.mkv", [frame], "ffv1", colorspace=matrix))
    assert number_in(picture.grey) == number_in(picture.bgr) == 5


def test_tags_that_are_not_utf8(tmp_path):
    path = make_clip(tmp_path / "a.mkv", 2, setup=lambda stream: stream.metadata.update(title="CAFEX"))
    path.write_bytes(path.read_bytes().replace(b"CAFEX", b"CAF\xe9\xff"))
    assert len(list(VideoFile(path))) == 2


def test_a_frame_beyond_8k_is_refused_from_the_header(tmp_path):
    (path := tmp_path / "a.y4m").write_bytes(b"YUV4MPEG2 W16000 H9000 F25:1 Ip C420jpeg\nFRAME\n")
    with pytest.raises(AamtrackError, match=r"a\.y4m: 16000x9000 is too large: the limit is 40 megapixels"):
        VideoFile(path)


@pytest.mark.parametrize("pix_fmt", ["yuv420p", "yuv444p"])
def test_a_picture_pickles_with_its_pixels_and_what_was_drawn_on_them(tmp_path, pix_fmt):
    path = make_clip(tmp_path / "a.mp4", 2, pix_fmt=pix_fmt, setup=lambda stream: stream.set_display_rotation(90))
    _, picture = VideoFile(path)
    copy = pickle.loads(stored := pickle.dumps(picture))
    assert len(stored) < 160 * 96 * (1.5 if pix_fmt == "yuv420p" else 3) + 1000
    assert (copy.number, copy.timestamp) == (2, 0.04) and np.array_equal(copy.bgr, picture.bgr)
    picture.bgr[0, 0] = 1, 2, 3
    assert pickle.loads(pickle.dumps(picture)).bgr[0, 0].tolist() == [1, 2, 3]


def test_standard_input(tmp_path):
    code = "from aamtrack.sources.video import VideoFile; print(len(list(VideoFile('-'))))"
    content = make_clip(tmp_path / "a.mkv", 7).read_bytes()
    assert subprocess.run([sys.executable, "-c", code], input=content, capture_output=True).stdout.strip() == b"7"


@pytest.mark.parametrize(
    ("name", "count"), [("joined.ts", 60), ("six_pages.tif", 6), ("ten_bits_in_sixteen.mkv", 10), ("iphone.HEIC", 1)]
)
def test_reported_files(data, name, count):
    [recording] = find_recordings([data / "reported" / name])
    pictures = list(recording.open(0, None, 30))
    assert len(pictures) == count and all(picture.grey.max() > 150 for picture in pictures)


@pytest.mark.slow
def test_ffmpeg_is_loaded_only_to_decode_or_encode_and_after_opencv():
    code = """
import sys, aamtrack.api, aamtrack.batch.run, aamtrack.live.recording, aamtrack.datasets.loading
assert "av" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", code], check=True)
    for module in ("sources.video", "sources.stream", "outputs.video_writer"):
        code = f"import sys, aamtrack.{module}; m = list(sys.modules); assert m.index('cv2') < m.index('av')"
        subprocess.run([sys.executable, "-c", code], check=True)
