"""Warps with a site for each pixel of a reference frame: piecewise-affine, thin-plate and linear."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from aamtrack.arrays import Floats, Shape
from aamtrack.geometry.mesh import Triangles, mesh_weights
from aamtrack.geometry.shape import size
from aamtrack.tags import stored_as

_NEIGHBOURHOOD = 0.05  # of the object's size: composition averages the warp's slopes this far round a landmark
_SLACK = 1e-6  # lets a thin plate pass through landmarks that nearly coincide


class _DenseWarp:
    """The pixels of a reference frame follow the landmarks. A subclass says with what weights."""

    reference: Shape  # the landmarks in the reference frame, which lies in the reference frame
    pixels: Shape  # the sites in the reference frame
    offsets = np.zeros((1, 2))
    additive = False

    def weights_at(self, points: Shape) -> Floats:
        """The (points, landmarks) matrix W for which `W @ shape` is where the warp to `shape` takes the points."""
        raise NotImplementedError

    def sites(self, shape: Shape) -> Shape:
        return _weighted(self._weights, shape)

    def tangents(self, shape: Shape) -> Floats:
        return _weighted(self._site_slopes, shape).reshape(2, -1, 2)

    def compose(self, shape: Shape, change: Shape) -> Shape:
        along_x, along_y = _weighted(self._landmark_slopes, shape).reshape(2, -1, 2)
        return shape + along_x * change[:, :1] + along_y * change[:, 1:]

    @cached_property
    def _weights(self) -> Floats:
        return _packed(self.weights_at(self.pixels))

    @cached_property
    def _site_slopes(self) -> Floats:
        return self._slopes(self.pixels, 0.5)

    @cached_property
    def _landmark_slopes(self) -> Floats:
        return self._slopes(self.reference, _NEIGHBOURHOOD * size(self.reference))

    def _slopes(self, points: Shape, reach: float) -> Floats:
        slopes = [self.weights_at(points + step) - self.weights_at(points - step) for step in reach * np.eye(2)]
        return _packed(np.vstack(slopes) / (2 * reach))


def _packed(weights: Floats) -> Floats:
    """A row for each landmark, in which order the product with a shape is several times quicker."""
    return np.ascontiguousarray(weights.T, np.float32)


def _weighted(packed: Floats, shape: Shape) -> Shape:
    return np.ascontiguousarray((shape.T.astype(np.float32) @ packed).T, float)


@stored_as("MeshWarp")
@dataclass(frozen=True, eq=False)
class MeshWarp(_DenseWarp):
    """Piecewise-affine. A point outside the mesh keeps its offset from the rim, which turns with the whole shape."""

    reference: Shape
    pixels: Shape
    triangles: Triangles
    vertices: Floats  # (vertices, landmarks): each vertex of the mesh as a weighted sum of the landmarks

    def weights_at(self, points: Shape) -> Floats:
        corners = self.vertices @ self.reference
        on_corners = mesh_weights(points, corners, self.triangles)
        weights, outside = on_corners @ self.vertices, on_corners.min(axis=1) < 0
        on_rim = _nearest_on_edges(points[outside], corners, _rim(self.triangles)) @ self.vertices
        centred = self.reference - self.reference.mean(axis=0)
        weights[outside] = on_rim + (points[outside] - on_rim @ self.reference) @ np.linalg.pinv(centred)
        return weights


def _rim(triangles: Triangles) -> Triangles:
    """The edges that belong to one triangle alone."""
    edges, counts = np.unique(np.sort(triangles[:, [0, 1, 1, 2, 2, 0]].reshape(-1, 2)), axis=0, return_counts=True)
    return edges[counts == 1] if (counts == 1).any() else edges


def _nearest_on_edges(points: Shape, corners: Shape, edges: Triangles) -> Floats:
    """The weights on the corners of each point's nearest place on an edge."""
    start, along = corners[edges[:, 0]], corners[edges[:, 1]] - corners[edges[:, 0]]
    offsets = points[:, None] - start
    shares = np.clip((offsets * along).sum(axis=2) / np.maximum((along**2).sum(axis=1), 1e-12), 0, 1)
    nearest = ((offsets - shares[:, :, None] * along) ** 2).sum(axis=2).argmin(axis=1)
    rows = np.arange(len(points))
    weights = np.zeros((len(points), len(corners)))
    weights[rows, edges[nearest, 0]] = 1 - shares[rows, nearest]
    weights[rows, edges[nearest, 1]] += shares[rows, nearest]
    return weights


@stored_as("ThinPlateWarp")
@dataclass(frozen=True, eq=False)
class ThinPlateWarp(_DenseWarp):
    """The smoothest map that takes the reference's landmarks to a shape's."""

    reference: Shape
    pixels: Shape

    def weights_at(self, points: Shape) -> Floats:
        return self._terms(points) @ self._coefficients

    def _terms(self, points: Shape) -> Floats:
        """Each landmark's radial function r^2 log r^2, then 1, x and y."""
        centre, unit = self.reference.mean(axis=0), size(self.reference)
        points, landmarks = (points - centre) / unit, (self.reference - centre) / unit
        squares = (points[:, :1] - landmarks[:, 0]) ** 2 + (points[:, 1:] - landmarks[:, 1]) ** 2
        return np.c_[squares * np.log(squares + 1e-30), np.ones(len(points)), points]

    @cached_property
    def _coefficients(self) -> Floats:
        count = len(self.reference)
        terms = self._terms(self.reference) + _SLACK * np.eye(count, count + 3)
        system = np.vstack([terms, np.c_[terms[:, count:].T, np.zeros((3, 3))]])
        return np.linalg.solve(system, np.eye(count + 3, count))


@stored_as("LinearWarp")
@dataclass(frozen=True, eq=False)
class LinearWarp(ThinPlateWarp):
    """The pixels are points of a dense shape model, so steps add instead of composing."""

    additive = True

    def tangents(self, shape: Shape) -> Floats:
        return np.eye(2)[:, None]

    def compose(self, shape: Shape, change: Shape) -> Shape:
        return shape + change
