"""How landmarks join up: into contours, an outline and a mesh."""

import re
from collections.abc import Sequence
from itertools import pairwise

import cv2
import numpy as np

from aamtrack.arrays import Floats, Shape
from aamtrack.datasets.label import Edges
from aamtrack.errors import AamtrackError
from aamtrack.geometry.face68 import FACE_PARTS, MIRRORED, OUTER_EYE_CORNERS
from aamtrack.geometry.mesh import Triangles, triangulate
from aamtrack.geometry.shape import align, size

_BREAK = 4.0  # a gap this many times the usual one ends a contour
_LONGEST_EDGE = 0.08  # of the object's size: a longer edge of the outline gets extra points


def is_face(mean: Shape) -> bool:
    """Whether 68 points are iBUG's: the eye corners are far apart, and swapping twins gives the mirror image."""
    if len(mean) != len(MIRRORED):
        return False
    asymmetry = np.linalg.norm(align(mean[MIRRORED] * (-1, 1), mean) - mean, axis=1).mean()
    eyes = np.linalg.norm(np.diff(mean[list(OUTER_EYE_CORNERS)], axis=0))
    return bool(asymmetry < 0.2 * size(mean) and eyes > 0.35 * size(mean))


def twins(names: Sequence[str], mean: Shape) -> tuple[int, ...]:
    """Each landmark's twin, if the names say left and right and swapping those gives the mirror image."""
    sides = {"left": "right", "right": "left", "l": "r", "r": "l"}
    plain = [name.lower() for name in names]
    swapped = [re.sub(r"left|right|(?<![a-z])[lr](?![a-z])", lambda side: sides[side[0]], name) for name in plain]
    order = [plain.index(name) if name in plain else index for index, name in enumerate(swapped)]
    if swapped == plain or sorted(order) != list(range(len(mean))):
        return ()
    asymmetry = np.linalg.norm(align(mean[order] * (-1, 1), mean) - mean, axis=1).mean()
    return tuple(order) if order != sorted(order) and asymmetry < 0.1 * size(mean) else ()


def contour_edges(mean: Shape, stated: Edges) -> Edges:
    """The landmark files' own edges, or a face's, or else each landmark joined to the next unless that is far."""
    if stated:
        return stated
    if is_face(mean):
        return tuple(edge for part in FACE_PARTS.values() for edge in pairwise(part))
    gaps = np.linalg.norm(np.roll(mean, -1, axis=0) - mean, axis=1)
    return tuple((i, (i + 1) % len(mean)) for i in range(len(mean)) if gaps[i] <= _BREAK * np.median(gaps))


def neighbours(mean: Shape, edges: Edges) -> Floats:
    """Each landmark's two neighbours along its contour. An end has itself for one; a lone point, the nearest."""
    joined: list[list[int]] = [[] for _ in mean]
    for a, b in dict.fromkeys(tuple(sorted(edge)) for edge in edges):
        joined[a].append(b)
        joined[b].append(a)
    nearest = np.linalg.norm(mean[:, None] - mean, axis=2).argsort(axis=1)[:, 1]
    return np.array([[*(others or [nearest[i]]), i][:2] for i, others in enumerate(joined)], np.int32)


def outline_of(shape: Shape) -> list[int]:
    """All the landmarks in order, if they run round the object without crossing; else those of the convex hull."""
    points = shape.astype(np.float32)
    hull = cv2.convexHull(points, returnPoints=False).ravel().astype(int)
    solid = cv2.contourArea(points) > 0.3 * cv2.contourArea(points[hull])
    return list(range(len(shape))) if solid and not _crosses_itself(shape) else hull.tolist()


def _crosses_itself(polygon: Shape) -> bool:
    starts = polygon @ [1, 1j]
    ends = np.roll(starts, -1)
    along = (ends - starts).conj()[:, None]
    straddles = (along * (starts - starts[:, None])).imag * (along * (ends - starts[:, None])).imag < -1e-12
    return bool((straddles & straddles.T).any())


def outlined_mesh(shape: Shape, outline: Sequence[int]) -> tuple[Floats, Triangles]:
    """The vertices (as weights on the landmarks) and the triangles of a mesh that stays inside an outline.

    Long edges get extra points, which makes Delaunay's triangles follow them.
    """
    own = np.eye(len(shape))
    extra = []
    for a, b in pairwise([*outline, outline[0]]):
        pieces = int(np.ceil(np.linalg.norm(shape[b] - shape[a]) / (_LONGEST_EDGE * size(shape))))
        extra += [own[a] + (own[b] - own[a]) * piece / pieces for piece in range(1, pieces)]
    vertices = np.vstack([own, *extra])
    return vertices, inner_triangles(vertices @ shape, outline)


def inner_triangles(points: Shape, outline: Sequence[int]) -> Triangles:
    """The Delaunay triangles whose centres lie inside the outline."""
    triangles, polygon = triangulate(points), points[list(outline)].astype(np.float32)
    depths = [cv2.pointPolygonTest(polygon, centre.tolist(), True) for centre in points[triangles].mean(axis=1)]
    inside = np.array(depths) > 1e-4 * size(points)  # three points along one edge make no triangle
    if not inside.any():
        raise AamtrackError("the outline encloses no area: list its landmarks in order round the object")
    return triangles[inside]
