"""The live window: the newest frame with its overlay, a status line, and the keys."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TypeVar, get_args

import cv2
import numpy as np

from aamtrack.arrays import Image
from aamtrack.live import screen
from aamtrack.live.screen import pygame
from aamtrack.live.session import Session
from aamtrack.outputs.overlay import Appearance, colour_of, draw_overlay
from aamtrack.results import Frame, Intrinsics
from aamtrack.stages.protocol import Effort

KEYS = {
    "V": "view", "L": "landmarks", "F": "fitter", "M": "mirror", "Space": "pause", "R": "re-detect", "Q": "quit",
}  # fmt: skip
_ABOVE, _BELOW = 2 * screen.LINE_HEIGHT, screen.LINE_HEIGHT  # the bars round the picture
_NARROWEST = 640  # the text needs this much
_IDLE = 0.03  # seconds between looks at the keyboard when no frame comes

_Choice = TypeVar("_Choice")


def _after(current: _Choice, choices: Sequence[_Choice]) -> _Choice:
    return choices[(choices.index(current) + 1) % len(choices)]


@dataclass
class View:
    """How the window shows a frame. None of it reaches a recording."""

    appearance: Appearance = "inset"
    landmarks: bool = True
    mirror: bool = False

    def render(self, frame: Frame, width: int, height: int) -> Image:
        """The frame at this size, and then the overlay, which so stays sharp and is never mirror writing."""
        source = frame.image
        zoom = np.array([width / source.shape[1], height / source.shape[0]])
        image = cv2.resize(source, (width, height), interpolation=cv2.INTER_AREA if zoom[0] < 0.4 else cv2.INTER_LINEAR)
        shift = zoom / 2 - 0.5
        if self.mirror:
            image = cv2.flip(image, 1)
            zoom[0], shift[0] = -zoom[0], width - 1 - shift[0]
        lens = Intrinsics(width, height)
        faces = [replace(face, landmarks=face.landmarks * zoom + shift, intrinsics=lens) for face in frame.faces]
        draw_overlay(image, faces, appearance=self.appearance, landmarks=self.landmarks)
        return image


class Window:
    """Make and run it on the main thread, inside `screen.display`."""

    def __init__(self, session: Session, view: View, recording: bool) -> None:
        self._session, self._loop, self._camera = session, session.loop, session.loop.camera
        self._view, self._recording = view, recording
        height, width = self._camera.first.grey.shape
        wide = width * self._camera.pixel_aspect
        zoom = max(1.0, _NARROWEST / wide)
        screen.open_window(f"aamtrack: {self._camera.name}", wide * zoom, height * zoom, _ABOVE + _BELOW, _NARROWEST)

    def run(self) -> None:
        """Show the session until it ends or the user quits."""
        shown = None
        while self._session.running:
            self._session.wait(_IDLE)
            events = [event for event in pygame.event.get() if event.type != pygame.MOUSEMOTION]
            for event in events:
                if screen.is_quit(event):
                    return
                if event.type == pygame.KEYDOWN:
                    self._press(event.key)
            if (frame := self._session.newest) and (events or frame is not shown):
                self._draw(frame)
                shown = frame

    def _press(self, key: int) -> None:
        if key == pygame.K_v:
            self._view.appearance = _after(self._view.appearance, get_args(Appearance))
        elif key == pygame.K_l:
            self._view.landmarks = not self._view.landmarks
        elif key == pygame.K_f:
            self._loop.fitter = _after(self._loop.fitter, self._loop.fitters)
        elif key == pygame.K_m:
            self._view.mirror = not self._view.mirror
        elif key == pygame.K_SPACE:
            self._camera.paused = not self._camera.paused
        elif key == pygame.K_r:
            self._loop.redetect()

    def _draw(self, frame: Frame) -> None:
        window = screen.surface()
        window.fill(screen.BACKGROUND)
        room_x, room_y = window.get_width(), window.get_height() - _ABOVE - _BELOW
        aspect = self._camera.pixel_aspect * frame.image.shape[1] / frame.image.shape[0]
        width, height = max(min(room_x, round(room_y * aspect)), 1), max(min(room_y, round(room_x / aspect)), 1)
        image = self._view.render(frame, width, height)
        screen.show_image(image, (room_x - width) // 2, _ABOVE + (room_y - height) // 2)
        self._write_status()
        self._write_confidences(frame)
        screen.write_keys(KEYS, window.get_height() - _BELOW)
        pygame.display.flip()

    def _write_status(self) -> None:
        statistics, fitter = self._loop.statistics, self._loop.fitter
        fields = [
            (f"{statistics.fps:.0f} fps", 0),
            (f"fit {1000 * statistics.fit_time:.1f} ms", 65),
            (f"{statistics.dropped} dropped", 160),
            (fitter if self._loop.budget.effort == Effort.FULL else f"{fitter}, trimmed", 280),
        ]
        for text, column in fields:  # fixed columns, so that changing figures do not shake the line
            screen.write(text, screen.MARGIN + column, 0)
        state = "PAUSED" if self._camera.paused else "RECORDING" if self._recording else ""
        screen.write(state, screen.surface().get_width() - 105, 0, screen.ALERT)

    def _write_confidences(self, frame: Frame) -> None:
        left = screen.write(
            "confidence" if frame.faces else "searching", screen.MARGIN, screen.LINE_HEIGHT, screen.FAINT
        )
        for face in frame.faces:
            blue, green, red = colour_of(face.id)
            left = screen.write(f"   {face.id}: {face.confidence:.2f}", left, screen.LINE_HEIGHT, (red, green, blue))
