"""The tracking loop of a live run."""

import time
from collections.abc import Iterator

import numpy as np

from aamtrack.fitting.choice import fitter_names
from aamtrack.live.budget import SHARE_OF_A_FRAME, FrameBudget
from aamtrack.live.statistics import Statistics
from aamtrack.measures import Memory
from aamtrack.outputs.overlay import draw_overlay
from aamtrack.results import Face, Frame, Intrinsics
from aamtrack.sources.camera import Camera
from aamtrack.stages.protocol import Effort
from aamtrack.stages.view import View
from aamtrack.tracking.tracker import Tracker


class LiveLoop:
    """Iterate it to track an open camera's newest frames, each within `budget` seconds if trimming can do it.

    It ends with the source, or after `duration` seconds of it. While the source is lost, frames are black and
    have no faces. Other threads may set `fitter` and call `redetect`; both take effect between frames.
    """

    def __init__(
        self, camera: Camera, tracker: Tracker, *, budget: float | None = None, duration: float | None = None
    ) -> None:
        self.camera = camera
        self.budget = FrameBudget(SHARE_OF_A_FRAME / camera.rate if budget is None else budget)
        self.statistics = Statistics()
        self.fitter = tracker.fitter
        self.fitters = fitter_names(tracker.model)  # what `fitter` may be
        self._tracker = tracker
        self._duration = duration
        self._redetect = False

    def redetect(self) -> None:
        self._redetect = True

    def warm_up(self, *, drawing: bool) -> None:
        """Load or compile what the first frames would otherwise wait for."""
        model, image = self._tracker.model, np.zeros((64, 64, 3), np.uint8)
        shape, reading = 32 + 32 * model.shape.mean, None
        if model.expressions:
            view = View(image, shape, model.expressions.ref_frame, "dsift", 1.0)
            reading = self._tracker.manager.driver.reading(view, shape)
        for timestamp, memory in enumerate([Memory(model)] * 2):  # the second frame is filtered with the first
            face = Face(0, shape, 1.0, model, Intrinsics(64, 64), None, reading, timestamp / 30, memory)
            _ = face.pose, face.gaze, face.irises, face.blendshapes, face.action_units
        if drawing:
            draw_overlay(image, [face], appearance="face", axes=True)

    def __iter__(self) -> Iterator[Frame]:
        tracker = self._tracker
        for picture in self.camera.pictures(blanks=True):
            if self._duration is not None and picture.timestamp >= self._duration:
                return
            if picture.is_blank:
                self.statistics.dropped += len(picture.dropped) + 1
                yield Frame(picture, [])
                continue
            if tracker.fitter != self.fitter:
                tracker.fitter = self.fitter
            if self._redetect:
                self._redetect = False
                tracker.redetect()
            tracker.effort = self.budget.effort
            start = time.perf_counter()
            faces = tracker.update(picture.grey, picture.timestamp)
            end = time.perf_counter()
            self.statistics.add(
                end - start, end - picture.captured, len(picture.dropped), self.budget.effort < Effort.FULL
            )
            self.budget.spend(end - start)
            yield Frame(picture, faces)
