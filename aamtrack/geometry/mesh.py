"""Triangle meshes over landmarks: the geometry of the piecewise-affine warp."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from aamtrack.arrays import Floats, Shape
from aamtrack.errors import AamtrackError

Triangles = NDArray[Any]  # (triangles, 3) int32 indices of landmarks

_ON_EDGE = 1e-6  # a barycentric weight that is this far below zero still counts as inside


def triangulate(vertices: Shape) -> Triangles:
    """The Delaunay triangles of a shape. This needs SciPy, so models store the result."""
    from scipy.spatial import Delaunay, QhullError

    try:
        return np.ascontiguousarray(Delaunay(vertices).simplices, np.int32)
    except QhullError:
        raise AamtrackError("the landmarks enclose no area: a mesh needs three that are not on one line") from None


def locate(points: Floats, vertices: Shape, triangles: Triangles) -> tuple[NDArray[Any], Floats]:
    """Each of the (P, 2) points' triangle (P,) and its barycentric weights there (P, 3).

    A point outside the mesh gets the triangle that it misses by least, and a negative weight.
    """
    homogeneous = np.vstack([np.transpose(points), np.ones(len(points))])
    owner, weights = np.zeros(len(points), np.intp), np.zeros((3, len(points)))
    depth = np.full(len(points), -np.inf)
    for index, triangle in enumerate(triangles):
        corners = np.vstack([vertices[triangle].T, np.ones(3)])
        if abs(np.linalg.det(corners)) < 1e-12:
            continue
        candidate = np.linalg.inv(corners) @ homogeneous
        least = candidate.min(axis=0)
        deeper = np.flatnonzero(least > depth)
        owner[deeper], depth[deeper], weights[:, deeper] = index, least[deeper], candidate[:, deeper]
    return owner, weights.T


def covers(points: Floats, vertices: Shape, triangles: Triangles) -> NDArray[np.bool_]:
    """Which of the (P, 2) points lie in or on the mesh."""
    return locate(points, vertices, triangles)[1].min(axis=1) >= -_ON_EDGE


def mesh_weights(points: Floats, vertices: Shape, triangles: Triangles) -> Floats:
    """The (P, landmarks) matrix W for which `W @ shape` is where the warp to `shape` takes the points."""
    owner, weights = locate(points, vertices, triangles)
    matrix = np.zeros((len(points), len(vertices)), np.float32)
    np.put_along_axis(matrix, triangles[owner], weights, axis=1)
    return matrix
