"""Sliders for a model's modes of shape and appearance."""

from dataclasses import dataclass

import numpy as np

from aamtrack.arrays import Image
from aamtrack.live import screen
from aamtrack.live.screen import pygame
from aamtrack.model.aam import Model
from aamtrack.model.texture import LIGHTING, framed
from aamtrack.outputs.canvas import Canvas
from aamtrack.outputs.overlay import draw_shape

KEYS = {"Drag or arrows": "move", "N": "new random", "R": "reset", "L": "landmarks", "Q": "quit"}
REACH = 3.0  # standard deviations to each side
_STEP = 0.25
_MODES = 10  # sliders of each kind
_PANEL, _LABEL, _TRACK = 400, 125, 200  # widths in pixels
_TOP = screen.MARGIN + screen.LINE_HEIGHT


@dataclass
class Slider:
    label: str
    of_shape: bool
    mode: int
    value: float = 0.0  # in standard deviations

    def move_to(self, value: float) -> None:
        self.value = min(max(value, -REACH), REACH)


class Explorer:
    """The sliders, the picture that they stand for, and what input does to them."""

    def __init__(self, model: Model) -> None:
        self.model = model
        self.sliders = [Slider(f"shape {i + 1}", True, i) for i in range(min(len(model.shape.variances), _MODES))]
        if model.texture:
            names = [*LIGHTING, *(f"appearance {i + 1}" for i in range(_MODES))][: len(model.texture.variances)]
            self.sliders += [Slider(name, False, mode) for mode, name in enumerate(names)]
        self.landmarks = model.texture is None
        self._chosen = 0
        self._dragging = False
        self._random = np.random.default_rng(0)

    def picture(self, size: int) -> Image:
        """The model's instance, framed as its mean is, so that a mode's changes of size and place show."""
        model, mean = self.model, self.model.shape.mean
        weights = np.array([slider.value for slider in self.sliders if slider.of_shape])
        parameters = np.array([slider.value for slider in self.sliders if not slider.of_shape])
        home = framed(mean, size, margin=0.18)
        moved = model.shape.instance(weights * np.sqrt(model.shape.variances[: len(weights)])) - mean
        shape = home + moved * np.linalg.norm(home.std(axis=0)) / np.linalg.norm(mean.std(axis=0))
        image = np.full((size, size, 3), screen.BACKGROUND, np.uint8)
        if model.texture:
            pixels = model.texture.texture(parameters * np.sqrt(model.texture.variances[: len(parameters)]))
            model.texture.paint(image, pixels, shape)
        if self.landmarks:
            draw_shape(Canvas(image), shape, model.scheme)
        return image

    def handle(self, event: pygame.event.Event) -> None:
        if event.type == pygame.KEYDOWN and self.sliders:
            self._press(event.key)
        elif event.type == pygame.MOUSEBUTTONDOWN and event.button == pygame.BUTTON_LEFT:
            row = (event.pos[1] - _TOP) // screen.LINE_HEIGHT
            if 0 <= row < len(self.sliders) and abs(self._value_at(event.pos[0])) < 1.1 * REACH:
                self._chosen, self._dragging = row, True
        elif event.type == pygame.MOUSEBUTTONUP:
            self._dragging = False
        if self._dragging and event.type in (pygame.MOUSEBUTTONDOWN, pygame.MOUSEMOTION):
            self.sliders[self._chosen].move_to(self._value_at(event.pos[0]))

    def draw(self) -> None:
        window = screen.surface()
        window.fill(screen.BACKGROUND)
        room_x, room_y = window.get_width() - _PANEL, window.get_height() - screen.LINE_HEIGHT
        size = max(min(room_x, room_y), 1)
        screen.show_image(self.picture(size), _PANEL + (room_x - size) // 2, (room_y - size) // 2)
        screen.write("Standard deviations from the mean", screen.MARGIN, screen.MARGIN // 2, screen.FAINT)
        for row, slider in enumerate(self.sliders):
            colour = screen.ACCENT if row == self._chosen else screen.TEXT
            left, middle = self.place(row, -REACH)
            top = middle - screen.LINE_HEIGHT // 2
            screen.write(slider.label, screen.MARGIN, top, colour)
            pygame.draw.line(window, screen.FAINT, (left, middle), (left + _TRACK, middle))
            pygame.draw.line(window, colour, self.place(row, 0), self.place(row, slider.value), 3)
            pygame.draw.aacircle(window, colour, self.place(row, slider.value), 6)
            screen.write(f"{slider.value:+.1f}", left + _TRACK + 18, top, colour)
        screen.write_keys(KEYS, room_y)
        pygame.display.flip()

    @staticmethod
    def place(row: int, value: float) -> tuple[int, int]:
        """Where in the window a slider's knob is at this value."""
        x = screen.MARGIN + _LABEL + _TRACK * (value + REACH) / (2 * REACH)
        return round(x), _TOP + row * screen.LINE_HEIGHT + screen.LINE_HEIGHT // 2

    @staticmethod
    def _value_at(x: int) -> float:
        return (x - screen.MARGIN - _LABEL) * 2 * REACH / _TRACK - REACH

    def _press(self, key: int) -> None:
        if key in (pygame.K_UP, pygame.K_DOWN):
            self._chosen = (self._chosen + (1 if key == pygame.K_DOWN else -1)) % len(self.sliders)
        elif key in (pygame.K_LEFT, pygame.K_RIGHT):
            slider = self.sliders[self._chosen]
            slider.move_to(slider.value + (_STEP if key == pygame.K_RIGHT else -_STEP))
        elif key in (pygame.K_n, pygame.K_r):
            for slider in self.sliders:
                slider.move_to(self._random.normal() if key == pygame.K_n else 0.0)
        elif key == pygame.K_l:
            self.landmarks = not self.landmarks or self.model.texture is None


def explore(model: Model) -> None:
    """Open the explorer's window, and return when it is closed."""
    explorer = Explorer(model)
    with screen.display("the modes can be drawn to a file instead"):
        height = _TOP + (2 * _MODES + len(LIGHTING) + 1) * screen.LINE_HEIGHT + screen.MARGIN
        screen.open_window("aamtrack: modes", _PANEL + height, height)
        pygame.key.set_repeat(300, 40)
        explorer.draw()
        while True:
            # The timeout lets Python see Ctrl-C.
            events = [event for event in [pygame.event.wait(100), *pygame.event.get()] if event.type != pygame.NOEVENT]
            for event in events:
                if screen.is_quit(event):
                    return
                explorer.handle(event)
            if events:
                explorer.draw()
