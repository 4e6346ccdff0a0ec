import av
import numpy as np
import pytest
from clips import frame_times, make_clip, number_in, numbered

from aamtrack import AamtrackError
from aamtrack.outputs.video_writer import VideoWriter
from aamtrack.sources.video import VideoFile


@pytest.mark.parametrize("suffix", [".mp4", ".mov", ".mkv"])
def test_frames_keep_their_times_colours_and_shape(tmp_path, suffix):
    times, path = [0.0, 0.005, 0.04, 1.61, 1.65], tmp_path / f"é:中{suffix}"
    with VideoWriter(path, 25, pixel_aspect=1.5) as writer:
        for number, time in enumerate(times, 1):
            writer.write(numbered(number, (161, 97)), 7 + time, duration=0.5)
    video = VideoFile(path)
    pictures = list(video)
    assert [picture.timestamp for picture in pictures] == pytest.approx(times, abs=1e-3)
    assert [number_in(picture.bgr) for picture in pictures] == [1, 2, 3, 4, 5]
    assert pictures[0].bgr.shape == (98, 162, 3) and video.pixel_aspect == 1.5
    assert pictures[0].bgr[-10, 10] == pytest.approx([0, 0, 255], abs=6)
    with av.open(f"file:{path}") as container:
        assert container.duration / av.time_base == pytest.approx(2.15, abs=2e-3)


def test_it_is_what_browsers_play(tmp_path):
    with VideoWriter(path := tmp_path / "a.mp4") as writer:
        writer.write(numbered(1), 0)
    with av.open(str(path)) as container:
        codec = container.streams.video[0].codec_context
        assert (codec.name, codec.pix_fmt, codec.profile) == ("h264", "yuv420p", "High")
    assert path.read_bytes().index(b"moov") < path.read_bytes().index(b"mdat")


@pytest.mark.parametrize(
    "name, start, more",
    [
        ("aac.mp4", 0.0, {}),
        ("aac.mp4", 1.2, {}),
        ("late.mp4", 0.4, {"times": [10 + index / 25 for index in range(50)]}),
        ("pcm.avi", 0.4, {"codec": "mpeg4", "sound_codec": "pcm_s16le"}),
        ("flac.mkv", 0.0, {"sound_codec": "flac"}),
    ],
)
def test_the_sound_stays_in_step(tmp_path, name, start, more):
    video = VideoFile(make_clip(tmp_path / name, beep_at=1.5, **more), start, 1.8)
    with VideoWriter(path := tmp_path / "out.mp4", video.rate, sound=video.sound) as writer:
        for picture in video:
            writer.write(picture.bgr, picture.timestamp)
    with av.open(str(path)) as container:
        sound = container.streams.audio[0]
        assert sound.codec_context.name == "aac"
        assert float(sound.duration * sound.time_base) == pytest.approx(1.8 - start, abs=0.025)
        blocks = list(container.decode(sound))
    loud = np.abs(np.concatenate([block.to_ndarray()[0] for block in blocks])) > 0.2
    assert blocks[0].time + loud.argmax() / blocks[0].sample_rate == pytest.approx(1.5 - start, abs=0.005)


@pytest.mark.parametrize("frames", [0, 3])
def test_an_interrupted_video_plays_or_leaves_the_earlier_one(tmp_path, frames):
    (path := tmp_path / "a.mp4").write_text("earlier")
    with pytest.raises(KeyboardInterrupt), VideoWriter(path) as writer:
        for _ in range(frames):
            writer.write(numbered(1), 0.0)  # even with one timestamp for all
        raise KeyboardInterrupt
    assert path.read_text() == "earlier"
    assert [len(frame_times(part)) for part in tmp_path.glob("a.partial.mp4")] == [frames] * bool(frames)


def test_a_change_of_size_is_scaled_to_the_first(tmp_path):
    with VideoWriter(path := tmp_path / "a.mp4") as writer:
        writer.write(numbered(1), 0)
        writer.write(numbered(2, (320, 200)), 1)
    assert [(picture.grey.shape, number_in(picture.grey)) for picture in VideoFile(path)][1] == ((96, 160), 2)


def test_other_containers_are_refused():
    with pytest.raises(AamtrackError, match=r"must end in \.mp4"):
        VideoWriter("a.webm")
