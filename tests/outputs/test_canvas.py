import av
import cv2
import numpy as np
import pytest
from av.video.reformatter import VideoReformatter
from synthetic_faces import posed_face

from aamtrack.outputs.canvas import PlanarCanvas
from aamtrack.outputs.overlay import Overlay
from aamtrack.outputs.video_writer import VideoWriter
from aamtrack.sources.decoded import DecodedPicture
from aamtrack.sources.orientation import Orientation
from aamtrack.sources.video import VideoFile

BT709, BT601 = 1, 6


def scenery(width=640, height=480):
    colours = np.random.default_rng(0).integers(40, 200, (6, 8, 3), np.uint8)
    return cv2.resize(colours, (width, height), interpolation=cv2.INTER_CUBIC)


def decoded(bgr, matrix=BT601, name="yuv420p", colour_range="MPEG", **more):
    space = {BT709: "ITU709", BT601: "ITU601"}[matrix]
    frame = av.VideoFrame.from_ndarray(bgr, "bgr24")
    frame = VideoReformatter().reformat(frame, format=name, dst_colorspace=space, dst_color_range=colour_range)
    frame.colorspace = matrix
    return DecodedPicture(frame, 1, 0.0, **more)


@pytest.mark.parametrize("appearance", ["inset", "face", "none"])
@pytest.mark.parametrize("place", [(0, 0, 400), (-230, -170, 400), (250, 190, 400)])
def test_planes_get_the_drawing_that_bgr_pixels_get(appearance, place):
    picture, faces = decoded(scenery()), [posed_face(position=place)]
    canvas, bgr, before = PlanarCanvas(*picture.yuv420), picture.bgr.copy(), picture.grey.copy()
    Overlay(appearance, axes=True).draw_on(canvas, faces)
    Overlay(appearance, axes=True).draw(bgr, faces)
    drawn, plain = cv2.cvtColor(canvas.i420, cv2.COLOR_YUV2BGR_I420), picture.bgr
    errors, changes = (cv2.blur(image.astype(np.float32) - bgr, (5, 5)) for image in (drawn, plain))
    marked = np.abs(changes).max(axis=2) > 10
    assert marked.sum() > 500 and np.abs(errors[marked]).mean() < 0.2 * np.abs(changes[marked]).mean()
    assert (canvas.i420[:480] != before).mean() < 0.2 and (picture.grey == before).all()


def test_frames_keep_their_colours_whatever_their_matrix_size_and_turn(tmp_path):
    upright, turned = scenery(64, 48), Orientation(transpose=True, flip_x=True)
    pictures = [
        decoded(upright, BT709),
        decoded(np.ascontiguousarray(turned.inverse.apply(upright)), BT709, orientation=turned),
        decoded(upright, BT601),
        decoded(scenery(128, 96), BT709),
    ]
    with VideoWriter(path := tmp_path / "a.mp4", encoder={"crf": "1"}) as video:
        for number, picture in enumerate(pictures):
            canvas = PlanarCanvas(*picture.yuv420)
            video.write_i420(canvas.i420, canvas.matrix, number / 30)
    errors = [np.abs(picture.bgr.astype(float) - pictures[0].bgr).mean() for picture in VideoFile(path)]
    assert len(errors) == 4 and max(errors) < 2.5, errors


@pytest.mark.parametrize("settings", [{"name": "yuv444p"}, {"colour_range": "JPEG"}, {"name": "yuv420p10le"}])
def test_other_frames_offer_no_planes(settings):
    assert decoded(scenery(64, 48), **settings).yuv420 is None and decoded(scenery(63, 48)).yuv420 is None
