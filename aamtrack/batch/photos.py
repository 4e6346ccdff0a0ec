"""Fitting many photos at once. Threads do, since decoding and detection take nearly all the time and free the GIL."""

import threading
from collections import deque
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from typing import Any

from aamtrack.errors import AamtrackError
from aamtrack.results import Face
from aamtrack.sources.photos import read_photo
from aamtrack.tracking.photos import fit_photo

_AHEAD = 16  # photos a thread; so that one large photo does not idle the other threads
_PIXELS_AT_ONCE = 100_000_000  # the detector needs about 15 bytes for each


class _Room:
    """Keeps large photos from all being searched at once. One alone may be any size."""

    def __init__(self) -> None:
        self._used, self._changed = 0, threading.Condition()

    @contextmanager
    def taken(self, pixels: int) -> Iterator[None]:
        with self._changed:
            self._changed.wait_for(lambda: not self._used or self._used + pixels <= _PIXELS_AT_ONCE)
            self._used += pixels
        try:
            yield
        finally:
            with self._changed:
                self._used -= pixels
                self._changed.notify_all()


def fit_photos(
    photos: Sequence[Path], threads: int, keywords: dict[str, Any]
) -> Iterator[tuple[Path, list[Face] | AamtrackError]]:
    """Each photo, in order, with its faces or with the reason that it cannot be read."""

    def fit_one(photo: Path) -> tuple[Path, list[Face] | AamtrackError]:
        try:
            image = read_photo(photo, grey=True)
        except AamtrackError as error:
            return photo, error
        with room.taken(image.size):
            return photo, fit_photo(image, **keywords)

    pool, room = ThreadPoolExecutor(threads), _Room()
    try:
        calls = (pool.submit(fit_one, photo) for photo in photos)
        pending = deque(islice(calls, threads * _AHEAD))
        while pending:
            yield pending.popleft().result()
            pending.extend(islice(calls, 1))
    finally:
        pool.shutdown(wait=False, cancel_futures=True)
