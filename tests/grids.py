"""Points to sample at."""

import numpy as np


def pixel_grid(height, width):
    """The (x, y) of every pixel of an image, row by row."""
    return np.indices((height, width), np.float32)[::-1].reshape(2, -1).T
