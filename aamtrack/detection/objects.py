"""Finding a user's own object: one window filter, slid over the image at each size and turn."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np

from aamtrack.arrays import Floats, Image, Shape
from aamtrack.kernels.crop import crop
from aamtrack.kernels.dsift import dsift
from aamtrack.kernels.geometry import transform
from aamtrack.kernels.spotting import correlate_sparsely, peaks
from aamtrack.model.window import WindowFilter
from aamtrack.tags import stored_as

SIZE_STEP, TURN_STEP = 1.2, math.radians(20)
LEAST_SCORE, _LIKELY = -2.0, 1.0  # log-odds: of a start, and of one that makes other sizes not worth a search
_SMALLER = 3.0  # how far below the labels' sizes it looks when it finds nothing at those
_USUAL_MIN_SIZE = 50  # pixels
_NEAR_PEAK = 1.5  # log-odds: how far the score may fall within a cell of a peak
_MOST_PEAKS = 20  # at one size and turn
_MOST_STARTS = 40
_RIVAL = 1.5  # log-odds: a start this close to the best at its place, but turned another way, is tried too


class Detection(NamedTuple):
    score: float
    turn: complex  # window point z lies at image point turn * z + shift
    shift: complex
    features: Floats

    def shape(self, window: WindowFilter) -> Shape:
        return transform(window.frame.reference, self.turn, self.shift)


@stored_as("ObjectDetector")
@dataclass(frozen=True, eq=False)
class ObjectDetector:
    """A zoom is the size of a window's pixel in the image's pixels."""

    filter: WindowFilter
    turns: Floats  # radians
    zooms: Floats  # the least and the most that the labels show
    shares: Floats  # the same, over the root of each image's area

    def starts(self, image: Image, pixel_aspect: float, min_size: float) -> Iterable[Shape]:
        """It searches the labels' sizes, in pixels and as shares of the image, and other sizes if those fail."""
        frame, (height, width) = self.filter.frame, image.shape[:2]
        length = float(np.ptp(frame.reference, axis=0).max())
        ranges = np.array([self.zooms, self.shares * math.sqrt(height * width * pixel_aspect)])
        # The usual least size is a face's. It shrinks in proportion for an object that was labelled smaller.
        min_size *= min(1.0, self.zooms[0] * length / (2 * _USUAL_MIN_SIZE))
        smallest = max(ranges.min() / _SMALLER, min_size / length)
        zooms = zoom_ladder(smallest, 1.2 * max(height, width * pixel_aspect) / length)
        usual = [zoom for zoom in zooms if any(low / SIZE_STEP < zoom < high * SIZE_STEP for low, high in ranges)]
        found = list(sweep(self.filter, image, pixel_aspect, usual, self.turns, LEAST_SCORE))
        if not any(detection.score > _LIKELY for detection in found):
            others = [zoom for zoom in zooms if zoom not in usual]
            found += sweep(self.filter, image, pixel_aspect, others, self.turns, LEAST_SCORE)
        return [best.shape(self.filter) for best in distinct(self.filter, found)]


def zoom_ladder(least: float, most: float) -> list[float]:
    first, last = (round(math.log(zoom, SIZE_STEP)) for zoom in (least, most))
    return [SIZE_STEP**power for power in range(first, last + 1)]


def sweep(
    window: WindowFilter, image: Image, pixel_aspect: float, zooms: Iterable[float], turns: Floats, least: float
) -> Iterator[Detection]:
    """The local maxima of the score that are above `least` and have their centre in the image."""
    frame, (rows, columns) = window.frame, window.weights.shape[:2]
    grey = image if image.ndim == 2 else cv2.cvtColor(image, cv2.COLOR_BGR2GRAY)
    height, width = image.shape[0], image.shape[1] * pixel_aspect
    middle = complex(frame.width - 1, frame.height - 1) / 2
    for zoom in sorted(zooms):
        # Each turn reads this shrunk copy, which is also the source of the next zoom's.
        factor = max(zoom / 1.2, 1.0)
        grey = cv2.resize(grey, (math.ceil(width / factor), math.ceil(height / factor)), interpolation=cv2.INTER_AREA)
        factor, aspect = height / len(grey), width / grey.shape[1] * len(grey) / height
        for angle in turns.tolist():
            turn = zoom * complex(math.cos(angle), math.sin(angle))
            across = (abs(turn.real) * width + abs(turn.imag) * height) / zoom**2
            down = (abs(turn.imag) * width + abs(turn.real) * height) / zoom**2
            size = (
                max(round(across) + frame.width // 2, frame.width),
                max(round(down) + frame.height // 2, frame.height),
            )
            shift = complex(width, height) / 2 - turn * complex(size[0] - 1, size[1] - 1) / 2
            features = dsift(crop(grey, turn / factor, shift / factor - complex(aspect, 1) / 2, *size, aspect))
            scores = correlate_sparsely(features, window.weights, least - window.bias - _NEAR_PEAK)
            cells = peaks(scores, least - window.bias)
            for row, column in cells[np.argsort(-scores[cells[:, 0], cells[:, 1]])[:_MOST_PEAKS]].tolist():
                corner = shift + turn * 2 * complex(column, row) - complex(pixel_aspect, 1) / 2
                centre = corner + turn * middle
                if 0 < centre.real < width and 0 < centre.imag < height:
                    seen = features[row : row + rows, column : column + columns].flatten()
                    yield Detection(float(scores[row, column]) + window.bias, turn, corner, seen)


def distinct(window: WindowFilter, detections: Iterable[Detection]) -> list[Detection]:
    """Non-maximum suppression, best first."""
    frame = window.frame
    middle = complex(frame.width - 1, frame.height - 1) / 2
    extent = np.ptp(frame.reference, axis=0)
    along, across = np.maximum(extent, extent.max() / 2) / 2

    def hides(better: Detection, other: Detection) -> bool:
        offset = (other.shift + other.turn * middle - better.shift) / better.turn - middle
        relative = other.turn / better.turn
        is_rival = other.score > better.score - _RIVAL and relative.real < 0.5 * abs(relative)
        return abs(offset.real) < along and abs(offset.imag) < across and not is_rival

    kept: list[Detection] = []
    for detection in sorted(detections, key=lambda detection: -detection.score):
        if len(kept) < _MOST_STARTS and not any(hides(better, detection) for better in kept):
            kept.append(detection)
    return kept
