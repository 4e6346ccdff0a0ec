import cv2
import numpy as np
import pytest

import aamtrack
from aamtrack.bundle import DEMO_VIDEOS
from aamtrack.model.descriptor import Descriptor
from aamtrack.networks.conv import ConvNetwork
from aamtrack.sources.video import VideoFile


@pytest.fixture(scope="module")
def portrait():
    image = next(iter(VideoFile(DEMO_VIDEOS / "astronaut.mp4"))).grey.copy()
    return image, aamtrack.fit(image, max_faces=1)[0].landmarks


@pytest.mark.parametrize(("roll", "zoom", "gain"), [(90, 1, 1), (180, 0.7, 1), (20, 1.5, 0.3)])
def test_roll_size_and_light_hardly_change_a_descriptor(portrait, roll, zoom, gain):
    (image, shape), descriptor = portrait, aamtrack.load_model().descriptor
    centre = shape.mean(axis=0)
    matrix = cv2.getRotationMatrix2D(tuple(centre), roll, zoom)
    matrix[:, 2] += 400 - centre
    moved = cv2.convertScaleAbs(cv2.warpAffine(image, matrix, (800, 800)), alpha=gain)
    before = descriptor(image, shape)
    assert before @ descriptor(moved, shape @ matrix[:, :2].T + matrix[:, 2]) > 0.93
    assert before @ descriptor(np.ascontiguousarray(image[::-1]), shape) < 0.6


def test_a_network_for_another_crop_is_refused():
    with pytest.raises(ValueError, match="does not fit its crop"):
        Descriptor(ConvNetwork(aamtrack.load_model().descriptor.network.layers[:2], 2))
