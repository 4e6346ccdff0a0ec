"""The live window: the newest frame with its overlay, a status line, and the keys."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TypeVar, get_args

import cv2
import numpy as np

from aamtrack.arrays import Image
from aamtrack.live import bars, screen
from aamtrack.live.screen import pygame
from aamtrack.live.session import Session
from aamtrack.outputs.avatar import Avatar
from aamtrack.outputs.overlay import Appearance, Overlay, colour_of
from aamtrack.outputs.udp import UdpSender
from aamtrack.results import Frame
from aamtrack.stages.protocol import Effort

VIEW_KEYS = {"V": "view", "L": "landmarks", "A": "axes", "H": "hide camera", "M": "mirror"}
RUN_KEYS = {"N": "neutral", "F": "fitter", "R": "re-detect", "Space": "pause", "Q": "quit"}
_ABOVE = _KEYS = 2 * screen.LINE_HEIGHT  # the lines of text round the picture
_NARROWEST = 640  # the text needs this much
_IDLE = 0.03  # seconds between looks at the keyboard when no frame comes

_Choice = TypeVar("_Choice")


def _after(current: _Choice, choices: Sequence[_Choice]) -> _Choice:
    return choices[(choices.index(current) + 1) % len(choices)]


@dataclass
class View(Overlay):
    """How the window shows a frame. None of it reaches a recording."""

    mirror: bool = False
    hide_camera: bool = False

    def render(self, frame: Frame, width: int, height: int) -> Image:
        """The frame at this size, and then the overlay, which so stays sharp and is never mirror writing."""
        source = frame.image
        if self.hide_camera:  # and the synthesized face, which is a likeness
            blank = np.full((height, width, 3), screen.BACKGROUND[0], np.uint8)
            Overlay("none", self.landmarks, self.axes).draw(blank, frame.faces, source, self.mirror)
            return blank
        method = cv2.INTER_AREA if width < 0.4 * source.shape[1] else cv2.INTER_LINEAR
        image = cv2.resize(source, (width, height), interpolation=method)
        if self.mirror:
            image = cv2.flip(image, 1)
        self.draw(image, frame.faces, source, self.mirror)
        return image


class Window:
    """Make and run it on the main thread, inside `screen.display`. One of the session's sinks updates `avatar`."""

    def __init__(
        self,
        session: Session,
        view: View,
        recording: bool,
        senders: Sequence[UdpSender] = (),
        avatar: Avatar | None = None,
    ) -> None:
        self._session, self._loop, self._camera = session, session.loop, session.loop.camera
        self._view, self._recording, self._senders, self._avatar = view, recording, senders, avatar
        self._below = _KEYS + (bars.LINES * screen.LINE_HEIGHT if avatar else 0)
        height, width = self._camera.first.grey.shape
        wide = width * self._camera.pixel_aspect
        zoom = max(1.0, _NARROWEST / wide)
        screen.open_window(
            f"aamtrack: {self._camera.name}", wide * zoom, height * zoom, _ABOVE + self._below, _NARROWEST
        )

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
        elif key == pygame.K_a:
            self._view.axes = not self._view.axes
        elif key == pygame.K_h:
            self._view.hide_camera = not self._view.hide_camera
        elif key == pygame.K_n and self._avatar:
            self._avatar.take_neutral()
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
        room_x, room_y = window.get_width(), window.get_height() - _ABOVE - self._below
        aspect = self._camera.pixel_aspect * frame.image.shape[1] / frame.image.shape[0]
        width, height = max(min(room_x, round(room_y * aspect)), 1), max(min(room_y, round(room_x / aspect)), 1)
        image = self._view.render(frame, width, height)
        screen.show_image(image, (room_x - width) // 2, _ABOVE + (room_y - height) // 2)
        self._write_status()
        self._write_confidences(frame)
        self._write_sending()
        if self._avatar:
            bars.draw_bars(self._avatar.rig, window.get_height() - self._below, self._view.mirror)
        screen.write_keys(VIEW_KEYS, window.get_height() - _KEYS)
        screen.write_keys(RUN_KEYS, window.get_height() - screen.LINE_HEIGHT)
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

    def _write_sending(self) -> None:
        if self._senders and not self._camera.paused:
            failing = [sender.protocol for sender in self._senders if sender.is_failing]
            names = ", ".join(failing or [sender.protocol for sender in self._senders])
            text, colour = (f" CANNOT SEND {names}", screen.ALERT) if failing else (f" SENDING {names}", screen.ACCENT)
            screen.write_right(text, screen.LINE_HEIGHT, colour)

    def _write_confidences(self, frame: Frame) -> None:
        left = screen.write(
            "confidence" if frame.faces else "searching", screen.MARGIN, screen.LINE_HEIGHT, screen.FAINT
        )
        for face in frame.faces:
            blue, green, red = colour_of(face.id)
            left = screen.write(f"   {face.id}: {face.confidence:.2f}", left, screen.LINE_HEIGHT, (red, green, blue))
