import pytest

import aamtrack
from aamtrack.bundle import DEMO_VIDEOS
from aamtrack.sources.video import VideoFile


@pytest.fixture(scope="session")
def portrait():
    image = next(iter(VideoFile(DEMO_VIDEOS / "astronaut.mp4"))).grey.copy()
    return image, aamtrack.fit(image)[0].landmarks
