"""Finding and fitting the faces in one photo."""

from collections.abc import Iterable, Iterator
from functools import lru_cache
from pathlib import Path

from aamtrack.arrays import Image, Shape, checked_image
from aamtrack.detection.faces import shape_in
from aamtrack.detection.scans import largest_first, thorough
from aamtrack.fitting.fitter import Fitter
from aamtrack.fitting.result import Fit
from aamtrack.fitting.settings import effort_named
from aamtrack.geometry.shape import Box
from aamtrack.model.aam import Model
from aamtrack.model.confidence import SUCCESS
from aamtrack.model.storage import as_model
from aamtrack.results import Face, Intrinsics
from aamtrack.tracking.options import check_options, first_shape
from aamtrack.tracking.track import overlap

_RESCANS = (1.5, 2.0)  # dlib can miss a face between two of its scales, and find it at others
_fitter = lru_cache(maxsize=2)(Fitter)


def fit_photo(
    image: Image,
    model: Model | str | Path | None = None,
    *,
    fitter: str | None = None,
    direction: str = "inverse",
    cascade: bool = True,
    effort: str = "full",
    max_faces: int | None = None,
    min_face: float = 50,
    focal: float | None = None,
    init: Shape | Box | None = None,
) -> list[Face]:
    """The faces, largest first; with `init`, the one object that starts there."""
    image, model = checked_image(image), as_model(model)
    check_options(max_faces, min_face, focal, 1.0)
    solver, intrinsics = (
        _fitter(model, fitter, direction, cascade=cascade),
        Intrinsics(image.shape[1], image.shape[0], focal=focal),
    )
    fits = find_fits(solver, image, min_face, max_faces, effort_named(effort), first_shape(model, init, 1.0))
    return [
        Face(id, fit.shape, fit.confidence, model, intrinsics, fit.visibility, fit.reading)
        for id, fit in enumerate(fits)
    ]


def find_fits(
    fitter: Fitter, image: Image, min_size: float, most: int | None = None, effort: int = 2, first: Shape | None = None
) -> list[Fit]:
    """The successful fits from the detector's starts, or from `first` alone."""
    model, fits = fitter.model, list[Fit]()

    def boxes() -> Iterator[Box]:
        yield from largest_first(image, min_size) if most else thorough(image, min_size, 1.0)
        for larger in _RESCANS:
            if not fits:
                yield from thorough(image, larger * min_size, 1.0)

    def starts() -> Iterable[Shape]:
        return model.detector.starts(image, 1.0, min_size) if model.detector else (shape_in(model, b) for b in boxes())

    for start in starts() if first is None else [first]:
        fit = fitter.fit(image, start, effort=effort)
        if fit.confidence >= SUCCESS and not any(overlap(fit.shape, other.shape) for other in fits):
            fits.append(fit)
        if len(fits) == most:
            break
    return fits
