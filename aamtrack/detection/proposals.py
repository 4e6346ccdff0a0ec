"""The proposal detector: one small convolutional network over an octave pyramid.

For each window it gives the log-odds of a face, its x and y in strides, log2 of its size over SMALLEST, and the cosine
and sine of its roll.
"""

from collections.abc import Iterator
from typing import NamedTuple

import cv2
import numpy as np

from aamtrack.arrays import Floats, Image
from aamtrack.geometry.shape import Box
from aamtrack.kernels.convolution import ONE
from aamtrack.kernels.crop import crop
from aamtrack.networks.conv import ConvNetwork

FIELD, STRIDE = 40, 8  # pixels: the window that one output sees, and the step between windows
SMALLEST = 15  # pixels: at each level it finds faces from this size to twice it
PADDING = (FIELD - STRIDE) // 2
_NEIGHBOURHOOD = (15, 15)  # pixels over which brightness and contrast are evened out
_NOISE = 1.5  # grey levels: less contrast than this is not amplified
_STRIP = 40 * STRIDE  # rows that the network reads at once, which bounds its memory
_LEAST_SIDE = 11  # pixels, of the coarsest level: a face may overflow its picture
_AROUND = np.ones((3, 3), np.uint8)


class Proposal(NamedTuple):
    score: float  # log-odds
    centre: complex
    turn: complex  # its length is the face's size, and its angle the roll


def propose(
    network: ConvNetwork, image: Image, pixel_aspect: float, min_size: float, region: Box, least: float
) -> list[Proposal]:
    """The places in `region` that score over `least`, best first. x is in units of pixel height."""
    left, top, right, bottom = region
    scale, corner = min_size / SMALLEST, complex(left - 0.5, top - 0.5)
    width, height = round((right - left) / scale), round((bottom - top) / scale)
    if min(width, height) < _LEAST_SIDE:
        return []
    level = crop(image, complex(scale), corner + scale * (0.5 + 0.5j), width, height, pixel_aspect)
    proposals = []
    while True:
        proposals += [Proposal(s, corner + scale * at, scale * turn) for s, at, turn in _peaks(network, level, least)]
        width, height, scale = width // 2, height // 2, 2 * scale
        if min(width, height) < _LEAST_SIDE:
            return sorted(proposals, key=lambda proposal: -proposal.score)
        level = cv2.resize(level[: 2 * height, : 2 * width], (width, height), interpolation=cv2.INTER_AREA)


def normalised(grey: Floats) -> Floats:
    """The proposer's int16 input: local contrast, padded with zeros to one window for each STRIDE pixels."""
    detail = grey - cv2.blur(grey, _NEIGHBOURHOOD)
    contrast = cv2.divide(detail, cv2.blur(np.abs(detail), _NEIGHBOURHOOD) + _NOISE, scale=ONE, dtype=cv2.CV_32F)
    height, width = grey.shape
    padded = np.zeros([side + -side % STRIDE + 2 * PADDING for side in grey.shape], np.int16)
    padded[PADDING : PADDING + height, PADDING : PADDING + width] = contrast.clip(-8 * ONE, 8 * ONE, out=contrast)
    return padded


def _peaks(network: ConvNetwork, level: Floats, least: float) -> Iterator[tuple[float, complex, complex]]:
    """The score, centre and turn at each local maximum. The level's top-left corner is at 0."""
    maps = normalised(level)[None, :, :, None]
    strips = [network(maps[:, top : top + _STRIP + 2 * PADDING])[0] for top in range(0, len(level), _STRIP)]
    outputs = np.concatenate(strips)
    scores = np.ascontiguousarray(outputs[:, :, 0])
    rows, columns = np.nonzero((scores > least) & (scores == cv2.dilate(scores, _AROUND)))
    for row, column, values in zip(rows.tolist(), columns.tolist(), outputs[rows, columns, :6].tolist(), strict=True):
        score, x, y, octave, cos, sin = values
        roll = complex(cos, sin) or 1
        size = SMALLEST * 2 ** min(max(octave, -0.5), 1.5)
        yield score, STRIDE * complex(column + 0.5 + x, row + 0.5 + y), size * roll / abs(roll)
