from itertools import islice

import pytest
from composites import cut_out

from aamtrack.bundle import DEMO_VIDEOS
from aamtrack.sources.video import VideoFile


@pytest.fixture(scope="session")
def astronaut():
    """A head that keeps still."""
    return cut_out([next(iter(VideoFile(DEMO_VIDEOS / "astronaut.mp4"))).grey])


@pytest.fixture(scope="session")
def studio(data):
    """Nine talking heads, filmed in one studio."""
    paths = sorted((data / "train_clips").glob("grid_*.mpg"))
    return [cut_out([picture.grey.copy() for picture in islice(VideoFile(path), 5, 75)]) for path in paths]


@pytest.fixture(scope="session")
def people(studio):
    return studio[:4]
