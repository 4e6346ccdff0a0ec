"""A decoded video frame as a Picture. Pixels are converted only when, and as far as, they are asked for."""

import logging
import threading
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import av
import cv2
import numpy as np
from av.video.reformatter import VideoReformatter

from aamtrack.arrays import Image, check_size
from aamtrack.sources.orientation import Orientation
from aamtrack.sources.pixels import ArrayPicture, WhiteLevel

# Formats whose first plane is 8-bit luma, which is the grey picture as it stands.
_LUMA_FIRST = {"gray", "nv12", "nv21", "nv16", "nv24"} | {
    f"{family}{sampling}p" for family in ("yuv", "yuvj", "yuva") for sampling in (410, 411, 420, 422, 440, 444)
}
# Matrix coefficients, as H.273 numbers them. FFmpeg's scaler refuses all but the linear ones.
_RGB, _BT709, _BT601, _YCGCO, _BT2020 = 0, 1, 6, 8, 9
_LINEAR = {_RGB, _BT709, 2, 4, 5, _BT601, 7, _BT2020}
_USUAL_MATRICES = {_BT709: _BT709, 2: _BT601, 5: _BT601, _BT601: _BT601}  # 2 is unspecified
_FULL_RANGE = 2
_YCGCO_TO_BGR = np.array([[1, -1, -1, 256], [1, 1, 0, -128], [1, -1, 1, 0]], np.float32)


class _Converters(threading.local):
    """A converter is slow to set up and not safe to share, so each thread keeps one for each format."""

    def __init__(self) -> None:
        self._to_format = defaultdict[str, VideoReformatter](VideoReformatter)

    def convert(self, frame: av.VideoFrame, name: str) -> av.VideoFrame:
        return self._to_format[name].reformat(
            frame, format=name, src_color_range=frame.color_range, dst_color_range="JPEG", threads=1
        )


_converters = _Converters()


@dataclass(eq=False)
class DecodedPicture:
    frame: av.VideoFrame
    number: int
    timestamp: float
    orientation: Orientation = field(default_factory=Orientation)
    duration: float | None = None  # the seconds for which it is shown, if the file says

    @cached_property
    def grey(self) -> Image:
        """Usually a view of the decoder's own luma plane: do not write to it."""
        frame = self.frame if self.frame.format.name in _LUMA_FIRST else _converters.convert(self.frame, "gray")
        plane = frame.planes[0]
        if plane.line_size < 0:  # stored bottom row first
            return cv2.cvtColor(self.bgr, cv2.COLOR_BGR2GRAY)
        return self._upright(plane)

    @property
    def yuv420(self) -> tuple[list[Image], int] | None:
        """The decoder's own planes and their matrix, if they are limited-range 4:2:0 with even sides."""
        frame = self.frame
        if frame.format.name != "yuv420p" or frame.color_range == _FULL_RANGE or frame.width % 2 or frame.height % 2:
            return None
        (luma, *chroma), matrix = frame.planes, _USUAL_MATRICES.get(frame.colorspace)
        return ([self.grey, *map(self._upright, chroma)], matrix) if matrix and luma.line_size > 0 else None

    def _upright(self, plane: Any) -> Image:
        pixels = np.ndarray((plane.height, plane.width), np.uint8, plane, strides=(plane.line_size, 1))
        return self.orientation.apply(pixels)

    @cached_property
    def bgr(self) -> Image:
        frame = _converters.convert(self.frame, "bgr24")
        pixels = frame.to_ndarray()
        # Callers draw on these pixels, so they must not be the decoder's own.
        return np.ascontiguousarray(self.orientation.apply(pixels.copy() if frame is self.frame else pixels))

    def __reduce__(self) -> tuple[Callable[..., Any], tuple[object, ...]]:
        """The decoder's planes are half the size of BGR pixels. Those go only if someone may have drawn on them."""
        frame = self.frame
        is_packable = frame.format.name in ("yuv420p", "yuvj420p") and not (frame.width % 2 or frame.height % 2)
        if "bgr" in vars(self) or not is_packable:
            return ArrayPicture, (self.number, self.timestamp, self.bgr)
        stored = frame.to_ndarray(), frame.format.name, frame.colorspace, frame.color_range
        return _unpickled, (*stored, self.number, self.timestamp, self.orientation, self.duration)


def _unpickled(planes: Image, name: str, colorspace: int, color_range: int, *fields: Any) -> DecodedPicture:
    frame = av.VideoFrame.from_ndarray(planes, name)
    frame.colorspace, frame.color_range = colorspace, color_range
    return DecodedPicture(frame, *fields)


class Normaliser:
    """Makes pictures of a video's frames: upright, of the first one's size, and in a form that FFmpeg converts."""

    def __init__(self, name: str, first: av.VideoFrame) -> None:
        check_size(name, first.width, first.height)
        self.orientation = _orientation(first)
        self._name, self.size = name, (first.width, first.height)
        self._scaler: VideoReformatter | None = None
        self._level = WhiteLevel()

    def picture(
        self, frame: av.VideoFrame, number: int, timestamp: float, duration: float | None = None
    ) -> DecodedPicture:
        if frame.colorspace == _YCGCO:
            frame = _from_ycgco(frame)
        elif frame.colorspace not in _LINEAR:
            frame.colorspace = _BT2020  # the nearest that is: the rest are for wide gamuts
        if frame.format.name not in _LUMA_FIRST:
            frame = self._in_8_bits(frame)
        if (frame.width, frame.height) != self.size:
            frame = self._resized(frame, number)
        return DecodedPicture(frame, number, timestamp, self.orientation, duration)

    def _in_8_bits(self, frame: av.VideoFrame) -> av.VideoFrame:
        """Grey and RGB in 16 bits may use only the lower ones. YUV cannot, since its chroma is centred."""
        name = frame.format.name
        if name.startswith(("gray16", "ya16")):
            return av.VideoFrame.from_ndarray(
                self._level.to_8_bit(_converters.convert(frame, "gray16le").to_ndarray()), "gray"
            )
        if name.startswith(("rgb48", "bgr48", "rgba64", "bgra64", "gbrp16", "gbrap16")):
            return av.VideoFrame.from_ndarray(
                self._level.to_8_bit(_converters.convert(frame, "rgb48le").to_ndarray()), "rgb24"
            )
        return frame

    def _resized(self, frame: av.VideoFrame, number: int) -> av.VideoFrame:
        check_size(self._name, frame.width, frame.height)
        if self._scaler is None:
            self._scaler = VideoReformatter()
            order = -1 if self.orientation.transpose else 1
            new, old = ("{}x{}".format(*size[::order]) for size in ((frame.width, frame.height), self.size))
            logging.getLogger("aamtrack").warning(
                "%s: the frame size changes to %s at frame %d; coordinates stay in the first frame's %s pixels",
                *(self._name, new, number, old),
            )
        name = "bgr24" if frame.format.has_palette else None
        return self._scaler.reformat(frame, *self.size, name, interpolation="BICUBIC", threads=1)


def _orientation(frame: av.VideoFrame) -> Orientation:
    matrix = frame.side_data.get("DISPLAYMATRIX")
    if matrix is None:
        return Orientation()
    # A stored pixel (p, q) is shown at (a p + c q, b p + d q).
    a, b, _, c, d = np.frombuffer(bytes(matrix), np.int32)[:5].tolist()
    return Orientation(True, c < 0, b < 0) if abs(b) > abs(a) else Orientation(False, a < 0, d < 0)


def _from_ycgco(frame: av.VideoFrame) -> av.VideoFrame:
    frame.colorspace = _BT601  # so that the scaler only brings the planes to full size and range
    planes = _converters.convert(frame, "yuv444p").to_ndarray()
    bgr: Image = cv2.transform(cv2.merge(list(planes)), _YCGCO_TO_BGR)
    return av.VideoFrame.from_ndarray(bgr, "bgr24")
