import numpy as np
import pytest
from grids import pixel_grid
from hypothesis import given
from hypothesis import strategies as st

from aamtrack import AamtrackError
from aamtrack.geometry.mesh import covers, mesh_weights, triangulate

seeds = st.integers(0, 2**32 - 1)


@given(seeds)
def test_weights_reproduce_any_affine_map_inside_and_outside(seed):
    random = np.random.default_rng(seed)
    vertices, points = random.uniform(0, 50, (12, 2)), random.uniform(-10, 60, (40, 2))
    matrix, shift = random.normal(size=(2, 2)), random.normal(size=2)
    weights = mesh_weights(points, vertices, triangulate(vertices))
    np.testing.assert_allclose(weights @ (vertices @ matrix + shift), points @ matrix + shift, atol=0.02)


@given(seeds)
def test_a_vertex_moves_with_its_own_landmark_alone(seed):
    vertices = np.random.default_rng(seed).uniform(0, 50, (9, 2))
    np.testing.assert_allclose(mesh_weights(vertices, vertices, triangulate(vertices)), np.eye(9), atol=1e-6)


def test_a_mesh_covers_its_edges_and_nothing_beyond():
    box = np.array([[1, 2], [4, 2], [4, 3], [1, 3]], float)
    expected = np.zeros((5, 7), bool)
    expected[2:4, 1:5] = True
    assert (covers(pixel_grid(5, 7), box, triangulate(box)).reshape(5, 7) == expected).all()


def test_landmarks_on_a_line_are_refused():
    with pytest.raises(AamtrackError, match="no area"):
        triangulate(np.array([[0, 0], [1, 1], [2, 2.0]]))
