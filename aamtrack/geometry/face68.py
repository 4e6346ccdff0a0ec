"""What the 68 points of the iBUG face scheme are. Left and right are the person's own."""

from aamtrack.arrays import Shape

# Each part is a line through landmarks; one that ends where it began is closed.
FACE_PARTS = {
    "jaw": [*range(17)],
    "right brow": [*range(17, 22)],
    "left brow": [*range(22, 27)],
    "nose bridge": [*range(27, 31)],
    "nose base": [*range(31, 36)],
    "right eye": [*range(36, 42), 36],
    "left eye": [*range(42, 48), 42],
    "outer lips": [*range(48, 60), 48],
    "inner lips": [*range(60, 68), 60],
}
OUTER_EYE_CORNERS = (36, 45)
# Each landmark's twin in a mirrored face.
MIRRORED = [
    *range(16, -1, -1), *range(26, 16, -1), *range(27, 31), *range(35, 30, -1),
    *(45, 44, 43, 42, 47, 46), *(39, 38, 37, 36, 41, 40),
    *range(54, 47, -1), *range(59, 54, -1), *range(64, 59, -1), *(67, 66, 65),
]  # fmt: skip
RIGHT_EYE, LEFT_EYE, INNER_LIPS = slice(36, 42), slice(42, 48), slice(60, 68)


def turn_of(shape: Shape) -> float:
    """How far the nose is from midway between the ears: 0.6 at about 30 degrees to the picture's left, 1 at 60."""
    (left, top), (right, bottom), (x, y) = shape[1].tolist(), shape[15].tolist(), shape[28].tolist()
    across = complex(right - left, bottom - top)
    return 1 - 2 * (complex(x - left, y - top) / across).real if across else 0.0
