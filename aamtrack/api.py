"""One call for each common job."""

import os
from collections.abc import Generator, Iterable, Sequence
from contextlib import closing
from pathlib import Path
from typing import Any

from aamtrack.arrays import Image, checked_image
from aamtrack.errors import AamtrackError
from aamtrack.results import Face, Frame, Picture
from aamtrack.sources.camera import is_live, open_camera
from aamtrack.sources.photos import read_photo
from aamtrack.sources.recordings import find_recordings
from aamtrack.tracking.offline import track_pictures
from aamtrack.tracking.photos import fit_photo
from aamtrack.tracking.tracker import Tracker


def track(
    source: int | str | Path | Sequence[str | Path],
    *,
    start: float = 0.0,
    end: float | None = None,
    fps: float = 30.0,
    **options: Any,
) -> Generator[Frame, None, None]:
    """Track a recording or a camera lazily, one Frame at a time.

    `source` is a video file, an image sequence (a folder, a pattern or a list of files, at `fps` frames a second), a
    camera index or a URL. `start` and `end` are seconds from a recording's first frame. `options` are `Tracker`'s.

    A bad file or option raises AamtrackError at once. Damage raises it after the last frame that can be decoded.
    """
    if isinstance(source, int | str) and is_live(source):
        if start or end is not None:
            raise AamtrackError("start and end are for files, not for a camera or a stream")
        return _track_camera(source, options)
    names: list[Any] = list(source) if isinstance(source, list | tuple) else [source]
    if not names or not all(isinstance(name, str | os.PathLike) for name in names):
        raise AamtrackError("track takes a file, a camera index or a URL; for arrays, use Tracker.update")
    recording, *others = find_recordings(names)
    if others:
        raise AamtrackError(f"{names[0]}: this names {len(others) + 1} recordings; track one at a time")
    pictures = recording.open(start, end, fps)
    options.setdefault("pixel_aspect", pictures.pixel_aspect)
    return _track_recording(pictures, Tracker(**options))


def _track_recording(pictures: Iterable[Picture], tracker: Tracker) -> Generator[Frame, None, None]:
    with closing(tracker):
        yield from track_pictures(pictures, tracker)


def _track_camera(source: int | str, options: dict[str, Any]) -> Generator[Frame, None, None]:
    """The camera is opened for the first frame, and released when the loop ends."""
    with open_camera(source) as camera:
        options.setdefault("pixel_aspect", camera.pixel_aspect)
        options.setdefault("background_scans", not camera.is_recording)
        with closing(Tracker(**options)) as tracker:
            if camera.is_recording:
                yield from track_pictures(camera, tracker)
            else:
                for picture in camera:
                    yield Frame(picture, tracker.update(picture.grey, picture.timestamp))


def fit(image: Image | str | Path, **options: Any) -> list[Face]:
    """The faces in one photo: a file, or grey or BGR uint8 pixels.

    `options` are `model`, `fitter`, `direction`, `cascade`, `effort`, `max_faces`, `min_face`, `focal` and `init`,
    as for `Tracker`.
    """
    pixels = read_photo(image, grey=True) if isinstance(image, str | os.PathLike) else checked_image(image)
    return fit_photo(pixels, **options)
