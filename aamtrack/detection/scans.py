"""Where the detector looks. On a whole frame it costs as much as a hundred fits, so each pixel counts."""

from collections.abc import Iterator, Sequence
from itertools import islice

from aamtrack.arrays import Image, Shape
from aamtrack.detection.faces import find_faces
from aamtrack.detection.spotting import centres, pyramid
from aamtrack.geometry.shape import Box
from aamtrack.kernels.geometry import bounds
from aamtrack.model.spotter import Spotter

_SURE, _POSSIBLE = 2.0, -2.0  # log-odds: a spot that is checked at once, and one that may be if checks are left
_FEWEST_CHECKS, _AREA_A_CHECK = 3, 40  # of possible spots in a scan; the area is in smallest faces
_REFUSALS = 4  # scans' worth of refused spots that are remembered, so that later scans check others

Spot = tuple[float, float, float]  # the x and y of a face's centre, and its size


def thorough(image: Image, min_face: float, pixel_aspect: float) -> Iterator[Box]:
    """The detector on every pixel. The largest faces come first."""
    yield from sorted(find_faces(image, min_face, pixel_aspect), key=lambda box: box[0] - box[2])


def largest_first(image: Image, min_face: float) -> Iterator[Box]:
    """As `thorough`, but a caller who needs only the large faces has them early and cheaply."""
    face = min(image.shape[:2]) / 4
    while face > 1.4 * min_face:
        yield from thorough(image, face, 1.0)
        face /= 2
    yield from thorough(image, min_face, 1.0)


def around(image: Image, shape: Shape, pixel_aspect: float) -> Iterator[Box]:
    """The detector round a face that was at `shape` a moment ago."""

    yield from _near(image, _spot(bounds(shape)), 1.3, pixel_aspect)


class QuickScanner:
    """The detector only where the spotter suspects a face. One serves one video."""

    def __init__(self, spotter: Spotter, min_face: float, pixel_aspect: float) -> None:
        self._spotter, self._min_face, self._aspect = spotter, min_face, pixel_aspect
        self._refused: list[Spot] = []

    def scan(self, image: Image, known: Sequence[Shape]) -> Iterator[Box]:
        """Faces other than the `known` ones: large ones first, and lazily, so that a caller may stop early."""
        taken, possible = [_spot(bounds(shape)) for shape in known], []
        for face, features in pyramid(image, self._min_face, self._aspect):
            corners, odds = self._spotter.rate(features)
            likely = odds > _POSSIBLE
            spots = zip(odds[likely].tolist(), centres(corners[likely], face).tolist(), strict=True)
            for score, (x, y) in sorted(spots, reverse=True):
                if score < _SURE:
                    possible.append((score, (x, y, face)))
                elif not _among((x, y, face), taken):
                    yield from self._check(image, (x, y, face), taken)
        untried = (s for _, s in sorted(possible, reverse=True) if not (_among(s, taken) or _among(s, self._refused)))
        checks = max(int(image.shape[0] * image.shape[1] / self._min_face**2 / _AREA_A_CHECK), _FEWEST_CHECKS)
        for spot in islice(untried, checks):
            yield from self._check(image, spot, taken)
        self._refused = self._refused[1:][-_REFUSALS * checks :]  # the oldest gets another chance

    def _check(self, image: Image, spot: Spot, taken: list[Spot]) -> list[Box]:
        boxes = _near(image, spot, 0.75, self._aspect)[:1]
        taken += map(_spot, boxes)
        self._refused += [] if boxes else [spot]
        return boxes


def _near(image: Image, spot: Spot, reach: float, pixel_aspect: float) -> list[Box]:
    x, y, face = spot
    half = reach * face
    return find_faces(image, 0.85 * face, pixel_aspect, (x - half, y - half, x + half, y + half))


def _spot(box: Box) -> Spot:
    left, top, right, bottom = box
    return (left + right) / 2, (top + bottom) / 2, ((right - left) * (bottom - top)) ** 0.5


def _among(spot: Spot, others: list[Spot]) -> bool:
    x, y, face = spot
    return any(max(abs(x - u), abs(y - v)) < 0.35 * other and face < 1.7 * other for u, v, other in others)
