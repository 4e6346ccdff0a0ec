"""Running a live loop on a thread of its own, so that a slow or dragged window never holds the tracking up."""

import threading
import time
from collections.abc import Sequence
from typing import Self

from aamtrack.live.loop import LiveLoop
from aamtrack.live.recording import Sink
from aamtrack.results import Frame


class Session:
    """Hands each tracked frame to the sinks. Leaving it stops the run, and raises what went wrong in it."""

    def __init__(self, loop: LiveLoop, sinks: Sequence[Sink]) -> None:
        self.loop = loop
        self.newest: Frame | None = None
        self.running = True
        self._sinks = sinks
        self._news = threading.Event()
        self._error: Exception | None = None
        self._thread = threading.Thread(target=self._run, name="aamtrack-tracking")

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.loop.camera.close()
        self._thread.join()
        if self._error:
            raise self._error

    def wait(self, seconds: float) -> None:
        """Sleep until there is a new frame or the run ends, but no longer than this."""
        self._news.wait(seconds)
        self._news.clear()

    def finish(self) -> None:
        """Sleep until the run ends, in naps, since Windows delivers Ctrl-C only between them."""
        while self.running:
            time.sleep(0.05)

    def _run(self) -> None:
        try:
            for frame in self.loop:
                for sink in self._sinks:
                    sink(frame)
                self.newest = frame
                self._news.set()
        except Exception as error:
            self._error = error
        finally:
            self.running = False
            self._news.set()
