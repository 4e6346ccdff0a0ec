"""Where a shape puts a model's samples: at sites that are linear in the landmarks, plus fixed offsets."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np

from aamtrack.arrays import Floats, Shape
from aamtrack.tags import stored_as


class Warp(Protocol):
    @property
    def offsets(self) -> Shape:
        """(cells, 2): the samples round each site, in reference frame pixels."""

    @property
    def additive(self) -> bool:
        """Whether composing is adding, which never leaves the shape model."""

    def sites(self, shape: Shape) -> Shape:
        """(sites, 2). It is linear in `shape`, so applied to a change of shape it gives the Jacobian."""

    def tangents(self, shape: Shape) -> Floats:
        """(2, sites or 1, 2): how the sites move for one pixel along x, then y, of the reference frame."""

    def compose(self, shape: Shape, change: Shape) -> Shape:
        """`shape` after `change`, which moves the landmarks of the reference frame."""


def grid(columns: int, rows: int, spacing: float) -> Shape:
    """Offsets in a centred grid, row by row."""
    x, y = np.meshgrid(np.arange(columns) - (columns - 1) / 2, np.arange(rows) - (rows - 1) / 2)
    return np.c_[x.ravel(), y.ravel()] * spacing


@stored_as("PatchWarp")
@dataclass(frozen=True, eq=False)
class PatchWarp:
    """An upright patch rides on each landmark."""

    offsets: Shape

    additive = True

    def sites(self, shape: Shape) -> Shape:
        return shape

    def tangents(self, shape: Shape) -> Floats:
        return np.eye(2)[:, None]

    def compose(self, shape: Shape, change: Shape) -> Shape:
        return shape + change
