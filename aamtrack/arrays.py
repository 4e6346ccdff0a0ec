"""Array types, and the check on pictures that callers hand in."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from aamtrack.errors import AamtrackError

Floats = NDArray[Any]  # float32 on the hot path
Image = NDArray[Any]  # uint8, (height, width) grey or (height, width, 3) BGR
Shape = NDArray[Any]  # (landmarks, 2), x then y; the centre of the top-left pixel is (0, 0)

MAX_SIDE = 32_000
MAX_FRAME_PIXELS = 40_000_000  # 8K video has up to 35 million
MAX_PHOTO_PIXELS = 250_000_000  # phones take up to 200 million
MAX_PIXEL_ASPECT = 10  # anamorphic video has up to 2


def check_size(name: object, width: int, height: int, most: int = MAX_FRAME_PIXELS) -> None:
    """Refuse a frame, or with `MAX_PHOTO_PIXELS` a photo, that is too large."""
    if width * height > most or max(width, height) > MAX_SIDE:
        limit = f"{most // 10**6} megapixels, and {MAX_SIDE} pixels a side"
        raise AamtrackError(f"{name}: {width}x{height} is too large: the limit is {limit}")


def checked_image(image: object, name: str = "the image", most: int = MAX_PHOTO_PIXELS) -> Image:
    """Return `image` as grey or BGR pixels, or say what is wrong with it."""
    if not isinstance(image, np.ndarray):
        raise AamtrackError(f"the image must be a NumPy array, not {type(image).__name__}")
    if image.dtype.char != "B":
        raise AamtrackError(f"the image must be uint8 (0 to 255), not {image.dtype}")
    shape = image.shape
    if len(shape) < 2 or shape[2:] not in ((), (3,), (1,)):
        raise AamtrackError(f"the image must be grey (height, width) or BGR (height, width, 3), not {shape}")
    if not (0 < shape[0] <= MAX_SIDE and 0 < shape[1] <= MAX_SIDE):
        raise AamtrackError(f"the image must have 1 to {MAX_SIDE} pixels a side, not {shape[:2]}")
    check_size(name, shape[1], shape[0], most)
    pixels = image[:, :, 0] if shape[2:] == (1,) else image
    # A view such as rgb[:, :, ::-1] is copied once here, or else for every crop.
    return pixels if pixels.strides[1:] in ((1,), (3, 1)) else pixels.copy()


def aligned(array: Floats, dtype: np.dtype[Any]) -> Floats:
    """A copy that starts on a cache line. The kernels' widest loads take twice as long across two."""
    size = array.size * dtype.itemsize
    memory = np.empty(size + 64, np.uint8)
    copy = memory[-memory.ctypes.data % 64 :][:size].view(dtype).reshape(array.shape)
    copy[...] = array
    return copy
