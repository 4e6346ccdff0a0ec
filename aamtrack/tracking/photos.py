"""Finding and fitting the faces in one photo."""

from functools import lru_cache
from pathlib import Path

from aamtrack.arrays import Image, Shape, checked_image
from aamtrack.detection.face_detector import VERIFIED_ODDS, FaceDetector
from aamtrack.fitting.driver import SURE
from aamtrack.fitting.fitter import Fitter
from aamtrack.fitting.result import Fit
from aamtrack.fitting.settings import effort_named
from aamtrack.geometry.shape import Box
from aamtrack.model.aam import Model
from aamtrack.model.confidence import SUCCESS
from aamtrack.model.storage import as_model, detector_of
from aamtrack.results import Face, Intrinsics
from aamtrack.tracking.options import USUAL_FACE, check_options, first_shape
from aamtrack.tracking.track import overlap

_CERTAIN = 0.98  # the confidence that makes a face of a doubtful start
_ON_FACE = 0.6  # in face sizes: a fit this near a larger one is doubtful too
_THUMBNAIL = 400  # pixels. By default, a thumbnail without a face is searched again at half the size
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
    min_face: float | None = None,
    focal: float | None = None,
    init: Shape | Box | None = None,
) -> list[Face]:
    """The faces, largest first; with `init`, the one object that starts there."""
    image, model = checked_image(image), as_model(model)
    smallest = USUAL_FACE if min_face is None else min_face
    check_options(max_faces, smallest, focal)
    solver, intrinsics = (
        _fitter(model, fitter, direction, cascade=cascade),
        Intrinsics(image.shape[1], image.shape[0], focal=focal),
    )
    settings = max_faces, effort_named(effort), first_shape(model, init, 1.0)
    fits = find_fits(solver, image, smallest, *settings)
    if not fits and min_face is None and init is None and model.is_face and min(image.shape[:2]) < _THUMBNAIL:
        fits = [fit for fit in find_fits(solver, image, smallest / 2, *settings) if fit.confidence >= SURE]
    return [
        Face(id, fit.shape, fit.confidence, model, intrinsics, fit.visibility, fit.reading)
        for id, fit in enumerate(fits)
    ]


def find_fits(
    fitter: Fitter, image: Image, min_size: float, most: int | None = None, effort: int = 2, first: Shape | None = None
) -> list[Fit]:
    """The successful fits from the detector's starts, or from `first` alone."""
    fits = list[Fit]()
    for start, needed in _starts(fitter.model, image, min_size) if first is None else [(first, SUCCESS)]:
        fit = fitter.fit(image, start, effort=effort)
        if fitter.model.is_face and any(overlap(fit.shape, other.shape, _ON_FACE) for other in fits):
            needed = _CERTAIN
        if fit.confidence >= needed and not any(overlap(fit.shape, other.shape) for other in fits):
            fits.append(fit)
        if len(fits) == most:
            break
    return fits


def _starts(model: Model, image: Image, min_size: float) -> list[tuple[Shape, float]]:
    """Each start, and the confidence that its fit needs. A photo has no next frame, so doubtful faces are tried too."""
    detector = detector_of(model)
    if not isinstance(detector, FaceDetector):
        return [(start, SUCCESS) for start in detector.starts(image, 1.0, min_size)] if detector else []
    faces = detector.find(image, 1.0, min_size, least=0.0)
    return [(face.shape, SUCCESS if face.score > VERIFIED_ODDS else _CERTAIN) for face in faces]
