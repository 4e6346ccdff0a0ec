from fractions import Fraction

import av
import numpy as np
import pytest
from clips import make_clip, number_in, numbered
from hypothesis import given
from hypothesis import strategies as st

from aamtrack import AamtrackError
from aamtrack.sources.timing import Clock
from aamtrack.sources.video import VideoFile

KINDS = {
    "h264.mp4": {"options": {"g": "12", "bf": "3"}},
    "open_gop.mp4": {"options": {"x264-params": "open-gop=1:keyint=12:bframes=3:b-adapt=0:scenecut=0"}},
    "h264.mkv": {"options": {"g": "12"}},
    "h264.avi": {"options": {"g": "12", "bf": "2", "b_strategy": "0"}},
    "h264.ts": {},
    "raw.h264": {},
    "ten_bit.mkv": {"pix_fmt": "yuv420p10le"},
    "hevc.mov": {"codec": "libx265", "options": {"x265-params": "keyint=12:log-level=none", "preset": "ultrafast"}},
    "vp9.webm": {"codec": "libvpx-vp9", "options": {"g": "12", "deadline": "realtime"}},
    "mpeg4.avi": {"codec": "mpeg4", "options": {"bf": "2"}},
    "mjpeg.avi": {"codec": "mjpeg", "pix_fmt": "yuvj422p"},
    "bgr.avi": {"codec": "rawvideo", "pix_fmt": "bgr24"},
    "wmv2.wmv": {"codec": "wmv2"},
    "palette.gif": {"codec": "gif", "pix_fmt": "rgb8"},
}


@pytest.fixture(scope="module", params=KINDS)
def clip(request, tmp_path_factory):
    return make_clip(tmp_path_factory.mktemp("clip") / request.param, **KINDS[request.param])


def read(video):
    """(number, timestamp, the number that the pixels show) of each frame, and the error that ended them."""
    frames = []
    try:
        frames.extend((picture.number, picture.timestamp, number_in(picture.grey)) for picture in video)
    except AamtrackError as error:
        return frames, str(error)
    return frames, None


def expected(first, last):
    return [(number, pytest.approx((number - 1) / 25), number) for number in range(first, last + 1)]


@pytest.mark.parametrize("threads", [1, 4])
def test_each_frame_has_its_number_and_time(clip, threads):
    assert read(VideoFile(clip, threads=threads)) == (expected(1, 50), None)


def test_colours_are_bgr(clip):
    blue, green, red = next(iter(VideoFile(clip))).bgr[-10, 10]
    assert red > 230 and blue < 25 and green < 25


@pytest.mark.parametrize("threads", [1, 4])
def test_a_range_keeps_the_files_own_numbers_and_times(clip, threads):
    for first in (2, 12, 13, 14, 24, 37, 49, 50):
        video = VideoFile(clip, (first - 1) / 25, (first + 7) / 25, threads=threads)
        assert read(video) == (expected(first, min(first + 7, 50)), None)


def test_a_start_past_the_end_is_an_error(clip):
    frames, error = read(VideoFile(clip, start=9))
    assert not frames and "after the last frame (1.960 s)" in error


@pytest.mark.parametrize("threads", [1, 4])
@pytest.mark.parametrize("share", [0.7, 0.93])
def test_truncation_keeps_the_frames_before_it_and_says_so(clip, tmp_path, share, threads):
    if clip.suffix == ".h264":
        pytest.skip("a bare stream does not say how long it is")
    content, cut = clip.read_bytes(), tmp_path / clip.name
    cut.write_bytes(content[: int(len(content) * share)])
    with av.open(str(cut)) as container:
        whole = sum(packet.size > 0 and not packet.is_corrupt for packet in container.demux())
    frames, error = read(VideoFile(cut, threads=threads))
    assert str(cut) in error and "truncated" in error
    assert len(frames) >= whole - 1
    assert frames[: whole - 4] == expected(1, whole - 4)  # the last may lack the B-frames between them


@pytest.mark.parametrize("threads", [1, 4])
@pytest.mark.parametrize("spoilt", [20, 48, 49])
def test_damage_is_reported_and_later_frames_still_come(tmp_path, spoilt, threads):
    clip = make_clip(tmp_path / "a.mp4", options={"g": "12", "bf": "0"})
    with av.open(str(clip)) as container:
        packet = list(container.demux())[spoilt]
    content = bytearray(clip.read_bytes())
    content[packet.pos : packet.pos + packet.size] = b"\xff" * packet.size
    clip.write_bytes(content)
    frames, error = read(VideoFile(clip, threads=threads))
    assert "damaged" in error
    assert frames[:spoilt] == expected(1, spoilt)
    assert frames[-1][1] > 1.85


def test_a_truncated_browser_recording(tmp_path):
    """Browsers leave the sizes of the segment and its clusters unknown."""
    path = make_clip(tmp_path / "a.webm", **KINDS["vp9.webm"])
    content = path.read_bytes()
    size_at = content.index(bytes.fromhex("18538067")) + 4
    content = content[:size_at] + b"\x01" + b"\xff" * 7 + content[size_at + 8 :]
    path.write_bytes(content)
    assert read(VideoFile(path)) == (expected(1, 50), None)
    path.write_bytes(content[: len(content) * 9 // 10])
    assert "truncated" in read(VideoFile(path))[1]


def test_variable_rate_and_a_late_first_frame(tmp_path):
    times = [10.0, 10.005, 10.1, 11.67, 11.7]
    frames, _ = read(VideoFile(make_clip(tmp_path / "a.mp4", 5, times=times)))
    assert [timestamp for _, timestamp, _ in frames] == pytest.approx([time - 10 for time in times])


def test_joined_streams_go_on_in_time(tmp_path):
    part = make_clip(tmp_path / "part.mpg", codec="mpeg2video").read_bytes()
    (tmp_path / "joined.mpg").write_bytes(part + part)
    frames, error = read(VideoFile(tmp_path / "joined.mpg"))
    assert error is None and len(frames) == 100
    assert np.diff([timestamp for _, timestamp, _ in frames]) == pytest.approx(0.04, abs=0.041)


@pytest.mark.parametrize("mirror", [False, True])
@pytest.mark.parametrize("quarters", range(4))
def test_rotation_and_mirror_flags(tmp_path, quarters, mirror):
    upright = numbered(5)
    stored = np.rot90(upright[:, ::-1] if mirror else upright, -quarters)

    def flag(stream):  # turn anticlockwise, then mirror
        stream.set_display_rotation(90 * quarters, hflip=mirror)
        stream.codec_context.sample_aspect_ratio = Fraction(2)

    video = VideoFile(make_clip(tmp_path / "a.mp4", [stored], setup=flag))
    [picture] = video
    assert number_in(picture.grey) == number_in(picture.bgr) == 5
    assert picture.grey.shape == (96, 160) and picture.bgr[-10, 10, 2] > 230
    assert video.pixel_aspect == (0.5 if quarters % 2 else 2)


@pytest.mark.parametrize("shape", ["20:1", "1:11"])
def test_an_absurd_pixel_shape_is_refused_by_the_files_name(tmp_path, shape):
    def flag(stream):
        stream.codec_context.sample_aspect_ratio = Fraction(shape.replace(":", "/"))

    with pytest.raises(AamtrackError, match=f"a.mp4: its pixels' shape is {shape},"):
        VideoFile(make_clip(tmp_path / "a.mp4", 2, setup=flag))


def test_grey_is_the_decoders_plane_uncopied(tmp_path):
    picture = next(iter(VideoFile(make_clip(tmp_path / "a.mp4", 2))))
    assert picture.grey.ctypes.data == picture.frame.planes[0].buffer_ptr


@pytest.mark.parametrize("name", ["é 中文 1.mp4", "a:b.mp4", "100%d.mp4", "-x.mp4"])
def test_awkward_names(tmp_path, monkeypatch, name):
    make_clip(tmp_path / "plain.mp4", 3).rename(tmp_path / name)
    monkeypatch.chdir(tmp_path)
    assert read(VideoFile(name)) == (expected(1, 3), None)


@pytest.mark.parametrize(
    "name, content, cause",
    [
        ("a.mp4", None, "No such file"),
        ("a.mp4", b"", "empty"),
        ("a.mp4", b"words\n" * 999, "not a video"),
        ("a.txt", b"words\n" * 999, "not a video"),
        ("a.h264", b"words\n" * 999, "not a video"),
        (
            "a.wav",
            b"RIFF$\1\0\0WAVEfmt \20\0\0\0\1\0\1\0@\37\0\0@\37\0\0\1\0\10\0data\0\1\0\0" + bytes(256),
            "not a video",
        ),
    ],
    ids=["missing", "empty", "text as mp4", "text", "text as h264", "sound"],
)
def test_what_is_not_a_video_is_refused_at_once(tmp_path, name, content, cause):
    if content is not None:
        (tmp_path / name).write_bytes(content)
    with pytest.raises(AamtrackError, match=f"{name}: .*{cause}"):
        VideoFile(tmp_path / name)


@given(st.lists(st.tuples(st.none() | st.integers(-(10**6), 10**6), st.integers(0, 100)), min_size=1))
def test_timestamps_start_at_zero_and_increase_whatever_the_file_says(stamps):
    clock = Clock(0.001, 0.04)
    times = [clock.stamp(pts, duration) for pts, duration in stamps]
    assert times[0] == 0 and (np.diff(times) > 0).all()


@pytest.mark.parametrize(
    "name, count, size, last",
    [
        ("rot90_phone_face.mov", 25, (640, 480), 0.998),
        ("rot90_4k60.mp4", 18, (3840, 2160), 0.283),
        ("hevc10_dolbyvision_rot90.mov", 4, (1280, 720), 0.1),
        ("av1_10bit_hdr.mp4", 127, (1280, 720), 4.204),
        ("vfr_screen_recording.mp4", 63, (1386, 3026), 7.156),
        ("anamorphic_starts_at_10s.mp4", 120, (640, 800), 3.967),
        ("vp9_odd_size.webm", 30, (121, 161), 0.968),
        ("vp9_no_duration.webm", 74, (720, 1280), 4.872),
        ("interlaced_raw.h264", 250, (240, 320), 9.96),
        ("cartoon.gif", 30, (273, 314), 2.9),
    ],
)
def test_real_containers(data, name, count, size, last):
    *_, picture = VideoFile(data / "containers" / name)
    assert (picture.number, picture.timestamp) == (count, pytest.approx(last, abs=1e-3))
    assert picture.grey.shape == picture.bgr.shape[:2] == size
