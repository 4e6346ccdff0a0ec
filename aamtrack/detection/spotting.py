"""Running the spotter over a frame, at every size."""

from collections.abc import Iterator

from aamtrack.arrays import Floats, Image
from aamtrack.kernels.crop import crop
from aamtrack.kernels.dsift import dsift
from aamtrack.model.spotter import CELLS, FACE

STEP = 1.25  # from one face size to the next
_BORDER = 4  # pixels beyond the frame, for faces at its edge


def pyramid(image: Image, min_face: float, pixel_aspect: float = 1.0) -> Iterator[tuple[float, Floats]]:
    """Each face size, from the largest, and the features in which such a face is FACE pixels."""
    height, width = image.shape[0], image.shape[1] * pixel_aspect
    sizes = [1.05 * min_face]
    while sizes[-1] < min(height, width):
        sizes.append(sizes[-1] * STEP)
    for face in sizes[-2::-1]:
        scale = face / FACE
        columns, rows = (round(side / scale) + 2 * _BORDER for side in (width, height))
        yield face, dsift(crop(image, complex(scale), -_BORDER * scale * (1 + 1j), columns, rows, pixel_aspect))


def centres(corners: Floats, face: float) -> Floats:
    """Where in the frame the windows with these top-left cells are, as (x, y)."""
    return (2 * corners[:, ::-1] + CELLS - 0.5 - _BORDER) * (face / FACE)
