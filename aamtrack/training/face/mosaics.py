"""The detector's training pictures: faces pasted on scenery, in square tiles. Points are complex numbers here."""

import cmath
import math
import random
from collections.abc import Sequence
from itertools import accumulate
from typing import NamedTuple

import cv2
import numpy as np

from aamtrack.arrays import Floats, Image, Shape
from aamtrack.geometry.shape import as_complex, as_points
from aamtrack.training.face.degrade import Random, relight

_STORED, _REACH = 44, 1.2  # a portrait's face size in pixels, and how many face sizes it keeps round the centre
_FEATHER = 0.08  # face sizes over which a portrait fades into the scenery
_LEVELS = np.linspace(0, 1, 256)
_TONES = [
    (255 * (lift + (gain - lift) * _LEVELS**gamma)).astype(np.uint8)
    for gamma in (0.6, 0.8, 1, 1, 1, 1.3, 1.7)
    for lift, gain in ((0, 1), (0, 1), (0, 1), (0, 1), (0, 0.7), (0.2, 0.8), (0, 0.4))
]
_JAW, _EYES = range(2, 15), (slice(36, 42), slice(42, 48))


class Portrait(NamedTuple):
    levels: tuple[Image, Image]  # grey and opacity, at full and at half size
    centre: complex
    turn: complex
    upright: Floats  # complex landmarks, without the centre and the turn
    trust: float  # in the landmarks, from 0 to 1


class Place(NamedTuple):
    """A window on a piece of scenery."""

    piece: int
    centre: complex
    step: complex  # from one of the window's pixels to the next


def portrait(grey: Image, shape: Shape, turn_reader: Floats, trust: float, rng: Random) -> Portrait:
    points = as_complex(shape)
    centre, turn = complex(points.mean()), complex(points @ turn_reader)
    left, top = (max(int(v - _REACH * abs(turn)), 0) for v in (centre.real, centre.imag))
    grey = grey[top : int(centre.imag + _REACH * abs(turn)), left : int(centre.real + _REACH * abs(turn))]
    zoom = _STORED / abs(turn)
    grey = cv2.resize(grey, None, fx=zoom, fy=zoom, interpolation=cv2.INTER_AREA if zoom < 1 else cv2.INTER_LINEAR)
    middle = (centre - complex(left, top) + 0.5 + 0.5j) * zoom - 0.5 - 0.5j
    ys, xs = (np.arange(side, dtype=np.float32) for side in grey.shape)
    inside = np.minimum(np.minimum(ys, ys[::-1])[:, None], np.minimum(xs, xs[::-1]))
    round_ = _STORED * rng.uniform(0.8, 1.5) - np.hypot(xs - middle.real, ys[:, None] - middle.imag)
    opacity = (255 * (np.minimum(inside, round_) / (_FEATHER * _STORED)).clip(0, 1)).astype(np.uint8)
    both = np.dstack([grey, opacity])
    upright = ((points - centre) / turn).astype(np.complex64)
    return Portrait((both, _halved(both)), middle, turn * zoom, upright, trust)


class Painter:
    """Draws tiles. It uses `random`, whose single draws cost a tenth of NumPy's."""

    def __init__(
        self, portraits: Sequence[Portrait], odds: Floats, scenery: Sequence[Image], mirror: Floats, seed: int
    ) -> None:
        self.random, self.rng = random.Random(seed), np.random.default_rng(seed)
        self._portraits, self._odds, self._mirror = portraits, list(accumulate(odds.tolist())), mirror
        self.scenery = [(picture, _halved(picture)) for picture in scenery]
        self._grain = self.rng.normal(0, 1, (1024, 1024)).astype(np.float32)

    def place(self) -> Place:
        uniform, index = self.random.uniform, self.random.randrange(len(self.scenery))
        height, width = self.scenery[index][0].shape
        roll = uniform(0, 2 * math.pi) if uniform(0, 1) < 0.4 else 0
        return Place(index, complex(uniform(0, width), uniform(0, height)), cmath.rect(2 ** uniform(-0.5, 2), roll))

    def backdrop(self, side: int, place: Place | None = None) -> Image:
        index, centre, step = place or self.place()
        return _window(self.scenery[index], centre, step, 0, side, cv2.BORDER_REFLECT)

    def face(
        self, side: int, centre: complex, turn: complex, cut: bool = False, decoy: bool = False
    ) -> tuple[Image, Floats, float]:
        """A tile with a face at `centre` from its middle, the complex landmarks from there, and the trust in them.

        With `cut`, the face's picture ends close to it, and its edge is repeated as in `crop`. A `decoy` has
        scenery in place of the face, so that the marks of pasting are no sign of one.
        """
        draw, gauss = self.random.random, self.random.gauss
        face = self.random.choices(self._portraits, cum_weights=self._odds)[0]
        # The tile's point z shows the portrait's point origin + a z + b conj(z).
        skew = complex(gauss(0, 0.04), gauss(0, 0.025))
        a, b, upright = face.turn / turn, face.turn * skew / turn.conjugate(), face.upright
        if draw() < 0.5:
            a, b, upright = -face.turn * skew.conjugate() / turn, -face.turn / turn.conjugate(), self._mirrored(upright)
        points = centre + turn * (upright - skew * upright.conj()) / (1 - abs(skew) ** 2)
        levels, origin = face.levels, face.centre - a * centre - b * centre.conjugate()
        if cut:
            left, top, right, bottom = (_STORED / 2 * self.random.uniform(0.36, 1) for _ in range(4))
            x, y = face.centre.real / 2, face.centre.imag / 2
            left, top, right, bottom = max(int(x - left), 0), max(int(y - top), 0), int(x + right), int(y + bottom)
            levels = levels[0][2 * top : 2 * bottom, 2 * left : 2 * right], levels[1][top:bottom, left:right]
            origin -= 2 * complex(left, top)
        grey, opacity = cv2.split(_window(levels, origin, a, b, side, cv2.BORDER_REPLICATE))
        grey = self.backdrop(side) if decoy else grey
        self._cover(grey, points + (side - 1) / 2 * (1 + 1j), turn)
        tile = cv2.LUT(grey, self.random.choice(_TONES))
        if not cut:
            weights, behind = opacity * np.float32(1 / 255), self.backdrop(side)
            if draw() < 0.6:  # under the same light
                behind = cv2.convertScaleAbs(behind, alpha=(cv2.mean(tile)[0] + 10) / (cv2.mean(behind)[0] + 10))
            tile = cv2.blendLinear(tile, behind, weights, 1 - weights)
        return tile, points, face.trust

    def filmed(self, picture: Image) -> Floats:
        """As float32, under uneven light, and with a camera's blur, compression and noise."""
        draw, uniform = self.random.random, self.random.uniform
        if draw() < 0.6:
            picture = relight(picture, self.rng)
        if draw() < 0.25:
            picture = cv2.GaussianBlur(picture, (5, 5), uniform(0.2, 1.1), sigmaY=uniform(0.2, 1.1))
        if draw() < 0.1:
            packed = cv2.imencode(".jpg", picture, [cv2.IMWRITE_JPEG_QUALITY, self.random.randint(40, 90)])[1]
            picture = np.asarray(cv2.imdecode(packed, cv2.IMREAD_GRAYSCALE))
        top, left = self.random.randrange(512), self.random.randrange(512)
        grain = self._grain[top : top + picture.shape[0], left : left + picture.shape[1]]
        return picture + grain * np.sqrt(picture, dtype=np.float32) * np.float32(self.random.expovariate(8))

    def _mirrored(self, points: Floats) -> Floats:
        return -points[self._mirror].conj()

    def _cover(self, tile: Image, points: Floats, turn: complex) -> None:
        """Now and then add a mask, dark glasses or something in front."""
        draw, uniform = self.random.random(), self.random.uniform
        if draw > 0.3:
            return
        mask, shade = np.zeros_like(tile), self.random.randrange(256)
        if draw < 0.12:
            outline = as_points(points[[*_JAW, self.random.choice([28, 29, 29, 30])]])
            cv2.fillConvexPoly(mask, cv2.convexHull((16 * outline).astype(np.int32)), 255, shift=4)
        elif draw < 0.16:
            shade, axes = shade // 5, (abs(turn) * uniform(0.28, 0.4), abs(turn) * uniform(0.18, 0.3))
            for eye in (complex(points[part].mean()) for part in _EYES):
                cv2.ellipse(mask, ((eye.real, eye.imag), axes, math.degrees(cmath.phase(turn))), 255, -1)
        else:
            at = complex(points.mean()) + cmath.rect(abs(turn) * uniform(0.3, 0.7), uniform(0, 2 * math.pi))
            axes = abs(turn) * uniform(0.2, 0.7), abs(turn) * uniform(0.3, 1.1)
            cv2.ellipse(mask, ((at.real, at.imag), axes, uniform(0, 180)), 255, -1)
        texture = uniform(0, 1) ** (1 if draw > 0.16 else 3)
        fill = cv2.convertScaleAbs(self.backdrop(len(tile)), alpha=texture, beta=shade * (1 - texture))
        cv2.copyTo(fill, mask, tile)


def _halved(picture: Image) -> Image:
    return cv2.resize(picture, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)


def _window(levels: tuple[Image, Image], origin: complex, a: complex, b: complex, side: int, border: int) -> Image:
    """A square whose point z, from its middle, shows the point origin + a z + b conj(z) of the first level."""
    picture = levels[0]
    if max(abs(a), abs(b)) > 2.1:
        picture, origin, a, b = levels[1], (origin - 0.5 - 0.5j) / 2, a / 2, b / 2
    across, down = a + b, 1j * (a - b)
    corner = origin - (across + down) * (side - 1) / 2
    matrix = np.array([[across.real, down.real, corner.real], [across.imag, down.imag, corner.imag]])
    return cv2.warpAffine(picture, matrix, (side, side), None, cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP, border)


def tiled(tiles: Sequence[Image]) -> Image:
    """A square number of tiles as one picture."""
    count, side = math.isqrt(len(tiles)), len(tiles[0])
    return np.array(tiles).reshape(count, count, side, side).swapaxes(1, 2).reshape(count * side, -1)


def untiled(picture: Floats, side: int) -> Floats:
    count = len(picture) // side
    return picture.reshape(count, side, count, side).swapaxes(1, 2).reshape(-1, side, side)
