"""A decoded video frame as a Picture. Pixels are converted only when, and as far as, they are asked for."""

import threading
from dataclasses import dataclass
from functools import cached_property

import av
import cv2
import numpy as np
from av.video.reformatter import VideoReformatter

from aamtrack.arrays import Image

# Formats whose first plane is 8-bit luma, which is the grey picture as it stands.
_LUMA_FIRST = {"gray", "nv12", "nv21", "nv16", "nv24"} | {
    f"{family}{sampling}p" for family in ("yuv", "yuvj", "yuva") for sampling in (410, 411, 420, 422, 440, 444)
}


@dataclass(frozen=True)
class Orientation:
    """What a video's rotation and mirror flags ask for: a transposition, then flips."""

    transpose: bool = False
    flip_x: bool = False
    flip_y: bool = False

    @classmethod
    def of(cls, frame: av.VideoFrame) -> "Orientation":
        matrix = frame.side_data.get("DISPLAYMATRIX")
        if matrix is None:
            return cls()
        # A stored pixel (p, q) is shown at (a p + c q, b p + d q).
        a, b, _, c, d = np.frombuffer(bytes(matrix), np.int32)[:5].tolist()
        return cls(True, c < 0, b < 0) if abs(b) > abs(a) else cls(False, a < 0, d < 0)

    def apply(self, image: Image) -> Image:
        if self.transpose:
            image = cv2.transpose(image)
        if self.flip_x or self.flip_y:
            axis = -1 if self.flip_x and self.flip_y else int(self.flip_x)
            image = cv2.flip(image, axis, dst=image if self.transpose else None)
        return image


class _Converters(threading.local):
    """A converter is slow to set up and not safe to share, so each thread keeps one for each format."""

    def __init__(self) -> None:
        self.to_format = {"gray": VideoReformatter(), "bgr24": VideoReformatter()}


_converters = _Converters()


@dataclass(eq=False)
class DecodedPicture:
    frame: av.VideoFrame
    number: int
    timestamp: float
    orientation: Orientation = Orientation()

    @property
    def duration(self) -> float | None:
        """The seconds for which it is shown, if the file says."""
        ticks, tick = self.frame.duration, self.frame.time_base
        return float(ticks * tick) if ticks > 0 and tick else None

    @cached_property
    def grey(self) -> Image:
        """Usually a view of the decoder's own luma plane: do not write to it."""
        frame = self.frame if self.frame.format.name in _LUMA_FIRST else self._converted("gray")
        plane = frame.planes[0]
        if plane.line_size < 0:  # stored bottom row first
            return cv2.cvtColor(self.bgr, cv2.COLOR_BGR2GRAY)
        luma = np.ndarray((frame.height, frame.width), np.uint8, plane, strides=(plane.line_size, 1))  # type: ignore
        return self.orientation.apply(luma)

    @cached_property
    def bgr(self) -> Image:
        frame = self._converted("bgr24")
        pixels = frame.to_ndarray()
        # Callers draw on these pixels, so they must not be the decoder's own.
        return np.ascontiguousarray(self.orientation.apply(pixels.copy() if frame is self.frame else pixels))

    def _converted(self, name: str) -> av.VideoFrame:
        return _converters.to_format[name].reformat(
            self.frame, format=name, src_color_range=self.frame.color_range, dst_color_range="JPEG", threads=1
        )
