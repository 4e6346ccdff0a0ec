"""What a live run reads from: a camera, a stream, or a file that stands in for one."""

from collections.abc import Generator
from dataclasses import dataclass

from aamtrack.results import Picture

USUAL_RATE = 30.0
_FASTEST_RATE = 1000.0  # a higher figure is a time base, not a frame rate


@dataclass
class Feed:
    """The pictures of one connection, as they come. Their numbers are ignored, and timestamps may start anywhere."""

    pictures: Generator[Picture, None, None]
    rate: float  # frames a second, as the source claims
    pixel_aspect: float = 1.0
    is_recording: bool = False  # its frames can be read ahead of their time, and wait during a pause
    is_finite: bool = False  # it has an end, so it is never reconnected

    def __post_init__(self) -> None:
        self.rate = float(self.rate) if 0 < self.rate <= _FASTEST_RATE else USUAL_RATE
