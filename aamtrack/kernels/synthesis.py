"""The loops behind the synthesized appearance: a triangle warp, and products with an int8 basis."""

import math

import numpy as np

from aamtrack.arrays import Floats, Image
from aamtrack.kernels.jit import kernel

_SLACK = 1e-4  # pixels; a pixel centre on an edge belongs to both triangles, so no seam shows
_FAR = 1e7  # pixels; a triangle that reaches past this, or is not finite, is left out


@kernel
def warp_triangles(
    source: Image, origin: Floats, target: Image, shape: Floats, triangles: Floats, opacity: Image
) -> None:
    """Paint the mesh at `origin` in the BGR `source` over the mesh at `shape` in the BGR `target`.

    Sampling is bilinear, and the source's border repeats. Both images are contiguous. `opacity` has a byte for
    each of the source's pixels, or is empty.
    """
    height, width = source.shape[0], source.shape[1]
    pixels, out, alphas = source.ravel(), target.ravel(), opacity.ravel()
    blends = len(alphas) == height * width
    three, right, below = np.uint64(3), np.uint64(width > 1), np.uint64(width if height > 1 else 0)
    # Source positions are in 1/256 pixels, short of the last row and column so that both neighbours exist.
    last_u, last_v = max(256 * (width - 1) - 1, 0), max(256 * (height - 1) - 1, 0)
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
        for y in range(max(math.ceil(ay), 0), min(math.floor(ay + cy) + 1, target.shape[0])):
            down = y - ay
            long_edge = cx * down / cy
            short_edge = bx * down / by if down < by else bx + (cx - bx) * (down - by) / max(cy - by, 1e-12)
            first = max(math.ceil(ax + min(long_edge, short_edge) - _SLACK), 0)
            stop = min(math.floor(ax + max(long_edge, short_edge) + _SLACK) + 1, target.shape[1])
            row_u = 256.0 * (origin[a, 0] + u_y * down - u_x * ax) + 0.5
            row_v = 256.0 * (origin[a, 1] + v_y * down - v_x * ax) + 0.5
            for x in range(first, stop):
                u = min(max(int(row_u + 256.0 * u_x * x), 0), last_u)
                v = min(max(int(row_v + 256.0 * v_x * x), 0), last_v)
                pixel = np.uint64((v >> 8) * width + (u >> 8))
                read = three * pixel
                write = np.uint64(3 * (y * target.shape[1] + x))
                u, v = u & 255, v & 255
                alpha = _bilinear(alphas, pixel, right, below, u, v) if blends else 255
                for channel in range(3):
                    at = write + np.uint64(channel)
                    value = _bilinear(pixels, read + np.uint64(channel), three * right, three * below, u, v)
                    out[at] = value if alpha == 255 else (alpha * value + (255 - alpha) * out[at] + 127) // 255


@kernel
def _bilinear(pixels: Image, at: np.uint64, right: np.uint64, below: np.uint64, u: int, v: int) -> int:
    upper = (256 - u) * pixels[at] + u * pixels[at + right]
    lower = (256 - u) * pixels[at + below] + u * pixels[at + below + right]
    return ((256 - v) * upper + v * lower + 32768) >> 16


@kernel
def dot_rows(rows: Floats, vector: Floats, out: Floats) -> None:
    """out = rows @ vector, for int8 rows."""
    for row in range(rows.shape[0]):
        total = np.float32(0)
        for i in range(rows.shape[1]):
            total += np.float32(rows[row, i]) * vector[i]
        out[row] = total


@kernel
def add_rows(rows: Floats, weights: Floats, out: Floats) -> None:
    """out += weights @ rows, for int8 rows."""
    for row in range(rows.shape[0]):
        weight = weights[row]
        for i in range(rows.shape[1]):
            out[i] += weight * np.float32(rows[row, i])
