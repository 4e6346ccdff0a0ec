"""Fitting many photos at once, each to its rows of the CSV."""

from collections.abc import Generator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from aamtrack.batch.interrupts import deferred_interrupts
from aamtrack.batch.pool import FORKS, Death, run_in_processes
from aamtrack.errors import AamtrackError
from aamtrack.model.storage import load_model
from aamtrack.outputs.csv_writer import PhotoRows
from aamtrack.sources.image_formats import open_image
from aamtrack.sources.photos import read_photo
from aamtrack.tracking.photos import fit_photo

_PIXELS_AT_ONCE = 100_000_000  # the detector needs up to 15 bytes for each. One photo alone may be any size
_FEWEST_SHARED = 2 if FORKS else 50  # photos; a worker that is not forked takes as long to start as 200 small ones


class Fitted(NamedTuple):
    rows: str
    faces: int


@dataclass(frozen=True, eq=False)
class PhotoWork:
    keywords: dict[str, Any]  # of `fit_photo`
    columns: tuple[str, ...] | None

    def __call__(self, photo: Path, *_: object) -> Fitted | AamtrackError:
        """The photo's rows, or the reason that it cannot be read."""
        try:
            with deferred_interrupts():
                faces = fit_photo(read_photo(photo, grey=True), **self.keywords)
                return Fitted(_rows_of(self).of(photo, faces), len(faces))
        except AamtrackError as error:
            return error
        except MemoryError:
            return AamtrackError(f"{photo}: out of memory")


@lru_cache(maxsize=1)
def _rows_of(work: PhotoWork) -> PhotoRows:
    return PhotoRows(load_model(work.keywords["model"]), work.columns)


def fit_photos(
    photos: Sequence[Path], processes: int, work: PhotoWork
) -> Generator[Fitted | AamtrackError, None, None]:
    """Each photo's result, in order."""
    fit_photo(np.zeros((64, 64), np.uint8), **work.keywords)  # a bad model or option fails here, once
    if processes == 1 or len(photos) < _FEWEST_SHARED:
        yield from map(work, photos)
        return
    early, due = dict[Path, Fitted | AamtrackError](), 0
    for photo, result in run_in_processes(work, photos, processes, share=_share_of_memory):
        if not isinstance(result, Death):
            early[photo] = result
        elif result.cause:
            early[photo] = AamtrackError(f"{photo}: the process that fitted it died ({result.cause})")
        while due < len(photos) and photos[due] in early:
            yield early.pop(photos[due])
            due += 1


def _share_of_memory(photo: Path) -> float:
    if photo.is_file():  # a pipe can be read only once
        with suppress(AamtrackError), open_image(photo) as image:
            return image.size[0] * image.size[1] / _PIXELS_AT_ONCE
    return 0.0
