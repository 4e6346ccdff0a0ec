"""The piecewise affine warp of colour pictures."""

import math
from typing import Any

import numpy as np

from aamtrack.arrays import Floats, Image
from aamtrack.kernels.jit import kernel
from aamtrack.kernels.simd import LANES, cast, larger, load, smaller, store
from aamtrack.kernels.simd_gather import gather_bytes

_SLACK = 1e-4  # pixels; a pixel centre on an edge belongs to both triangles, so no seam shows
_FAR = 1e7  # pixels; a triangle that reaches past this, or is not finite, is left out
_BATCH = 512  # pixels that are listed before they are painted
_EVERY_OTHER = 0x00FF00FF  # of a lane's bytes: two channels, each with room for a product


@kernel
def warp_triangles(source: Image, origin: Floats, target: Image, shape: Floats, triangles: Floats) -> None:
    """Paint the mesh at `origin` in `source` over the mesh at `shape` in the BGR `target`.

    The source is BGR, BGR and opacity, or I420 planes in one channel, and its sides are at least 2. Sampling is
    bilinear, and its border repeats. Both images are contiguous.
    """
    room, count = _BATCH + target.shape[1] + 8, 0
    pixels, us, vs = np.zeros(room, np.int32), np.zeros(room, np.float32), np.zeros(room, np.float32)
    for t in range(triangles.shape[0]):
        a, b, c = triangles[t, 0], triangles[t, 1], triangles[t, 2]
        if shape[a, 1] > shape[b, 1]:
            a, b = b, a
        if shape[b, 1] > shape[c, 1]:
            b, c = c, b
        if shape[a, 1] > shape[b, 1]:
            a, b = b, a
        ax, ay = shape[a, 0], shape[a, 1]
        bx, by, cx, cy = shape[b, 0] - ax, shape[b, 1] - ay, shape[c, 0] - ax, shape[c, 1] - ay
        bu, bv = origin[b, 0] - origin[a, 0], origin[b, 1] - origin[a, 1]
        cu, cv = origin[c, 0] - origin[a, 0], origin[c, 1] - origin[a, 1]
        area = bx * cy - cx * by
        if not (abs(area) > 1e-6 and abs(ax) + abs(ay) + abs(bx) + abs(cx) + cy + abs(bu + bv + cu + cv) < _FAR):
            continue
        u_x, u_y = (bu * cy - cu * by) / area, (cu * bx - bu * cx) / area
        v_x, v_y = (bv * cy - cv * by) / area, (cv * bx - bv * cx) / area
        along, upper, lower = cx / cy, bx / max(by, 1e-12), (cx - bx) / max(cy - by, 1e-12)
        for y in range(max(math.ceil(ay), 0), min(math.floor(ay + cy) + 1, target.shape[0])):
            down = y - ay
            long_edge, short_edge = along * down, upper * down if down < by else bx + lower * (down - by)
            first = max(math.ceil(ax + min(long_edge, short_edge) - _SLACK), 0)
            stop = min(math.floor(ax + max(long_edge, short_edge) + _SLACK) + 1, target.shape[1])
            for x in range(first, stop, 8):
                steps = load(LANES, 0, 8)
                store(pixels, count, cast(steps, np.int32) + (y * target.shape[1] + x))
                store(us, count, steps * u_x + (origin[a, 0] + u_y * down + u_x * (x - ax)))
                store(vs, count, steps * v_x + (origin[a, 1] + v_y * down + v_x * (x - ax)))
                count += min(stop - x, 8)
            if count >= _BATCH:
                _paint(source, target, pixels, us, vs, count)
                count = 0
    _paint(source, target, pixels, us, vs, count)


@kernel
def _paint(source: Image, target: Image, pixels: Floats, us: Floats, vs: Floats, count: int) -> None:
    """Give the first `count` of the target's `pixels` the source's colour at (u, v)."""
    rows, width, channels = source.shape
    starts, colours, out = np.empty(8, np.int32), np.empty(count + 8, np.int32), target.reshape(-1)
    height, below = rows * 2 // 3 if channels == 1 else rows, width * channels
    right, spare = max(2 * channels - 4, 0), 8 * (channels < 4)
    for i in range(0, count, 8):
        u, v = smaller(larger(load(us, i, 8), 0), width - 1), smaller(larger(load(vs, i, 8), 0), height - 1)
        x, y = smaller(cast(u, np.int32), width - 2), smaller(cast(v, np.int32), height - 2)
        across = cast((u - cast(x, np.float32)) * 256 + 0.5, np.int32)
        store(starts, 0, (y * width + x) * channels)
        # The right neighbour is read among four bytes that stay inside the source.
        upper = _mixed(gather_bytes(source, 0, starts, 0), gather_bytes(source, right, starts, 0) >> spare, across)
        lower = gather_bytes(source, below + right, starts, 0) >> spare
        lower = _mixed(gather_bytes(source, below, starts, 0), lower, across)
        colour = _mixed(upper, lower, cast((v - cast(y, np.float32)) * 256 + 0.5, np.int32))
        if channels == 1:
            store(starts, 0, (cast(v + 0.5, np.int32) >> 1) * (width // 2) + (cast(u + 0.5, np.int32) >> 1))
            blue, red = height * width - 3, height * width * 5 // 4 - 3
            colour = _bgr(colour, gather_bytes(source, blue, starts, 0), gather_bytes(source, red, starts, 0))
        store(colours, i, colour)
    for i in range(count):
        alpha = (colours[i] >> 24) & 255 if channels == 4 else 255
        at, blue, green, red = 3 * pixels[i], colours[i] & 255, (colours[i] >> 8) & 255, (colours[i] >> 16) & 255
        first, second, third = np.uint64(at), np.uint64(at + 1), np.uint64(at + 2)
        if alpha < 255:
            blue = (alpha * blue + (255 - alpha) * out[first] + 127) // 255
            green = (alpha * green + (255 - alpha) * out[second] + 127) // 255
            red = (alpha * red + (255 - alpha) * out[third] + 127) // 255
        out[first], out[second], out[third] = blue, green, red


@kernel
def _bgr(luma: Any, blue: Any, red: Any) -> Any:
    """By limited-range BT.601, from each lane's lowest byte of luma and highest byte of chroma."""
    y, u, v = ((luma & 255) - 16) * 298 + 128, ((blue >> 24) & 255) - 128, ((red >> 24) & 255) - 128
    b, g, r = (y + u * 516) >> 8, (y - u * 100 - v * 208) >> 8, (y + v * 409) >> 8
    return smaller(larger(b, 0), 255) + (smaller(larger(g, 0), 255) << 8) + (smaller(larger(r, 0), 255) << 16)


@kernel
def _mixed(first: Any, second: Any, share: Any) -> Any:
    """Each byte, `share` 256ths of the way from the first's to the second's."""
    rest = share * -1 + 256
    even = (first & _EVERY_OTHER) * rest + (second & _EVERY_OTHER) * share + 0x00800080
    odd = ((first >> 8) & _EVERY_OTHER) * rest + ((second >> 8) & _EVERY_OTHER) * share + 0x00800080
    return ((even >> 8) & _EVERY_OTHER) + (odd & ~_EVERY_OTHER)
