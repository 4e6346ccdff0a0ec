"""A window and the text in it: what the live view and the explorer share."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache

import numpy as np

from aamtrack.arrays import Image
from aamtrack.errors import AamtrackError

os.environ.setdefault("PYGAME_HIDE_SUPPORT_PROMPT", "1")  # it would land in a CSV on standard output

import pygame

__all__ = ["pygame"]  # importing it from here keeps it quiet

Rgb = tuple[int, int, int]
BACKGROUND, TEXT, FAINT, ACCENT, ALERT = (24, 24, 24), (235, 235, 235), (150, 150, 150), (60, 240, 160), (255, 110, 100)
LINE_HEIGHT = 24
MARGIN = 10
_FONT_SIZE = 21
_UNSEEN_DRIVERS = ("offscreen", "dummy", "evdev")  # what SDL falls back on when there is no display
_MOST_OF_DESKTOP = 0.85


@contextmanager
def display(advice: str) -> Iterator[None]:
    """Connect to the desktop, or say that there is none and give the `advice`."""
    if sys.platform == "linux" and "WAYLAND_DISPLAY" not in os.environ:
        os.environ.setdefault("SDL_VIDEODRIVER", "x11,kmsdrm")  # trying Wayland would print an error of its own
    try:
        pygame.display.init()
        if pygame.display.get_driver() in _UNSEEN_DRIVERS and not os.environ.get("SDL_VIDEODRIVER"):
            raise pygame.error
    except pygame.error:
        pygame.display.quit()
        raise AamtrackError(f"there is no display to open a window on; {advice}") from None
    pygame.font.init()
    try:
        yield
    finally:
        _font.cache_clear()
        _rendered.cache_clear()
        pygame.display.quit()


def open_window(title: str, width: float, height: float, extra_height: int = 0, narrowest: int = 1) -> None:
    """Open a resizable window, shrunk in proportion if the desktop is too small. `extra_height` is not shrunk."""
    room_x, room_y = (_MOST_OF_DESKTOP * side for side in pygame.display.get_desktop_sizes()[0])
    scale = min(1.0, room_x / width, (room_y - extra_height) / height)
    pygame.display.set_caption(title)
    try:
        pygame.display.set_mode(
            (max(round(width * scale), narrowest), round(height * scale) + extra_height), pygame.RESIZABLE
        )
    except pygame.error as error:
        raise AamtrackError(f"cannot open a window: {error}") from None


def surface() -> pygame.Surface:
    """What the open window shows, at its present size."""
    shown = pygame.display.get_surface()
    assert shown is not None
    return shown


def is_quit(event: pygame.event.Event) -> bool:
    return event.type == pygame.QUIT or (event.type == pygame.KEYDOWN and event.key in (pygame.K_q, pygame.K_ESCAPE))


def show_image(bgr: Image, left: int, top: int) -> None:
    surface().blit(pygame.image.frombuffer(np.ascontiguousarray(bgr).data, bgr.shape[1::-1], "BGR"), (left, top))


def write(text: str, left: int, top: int, colour: Rgb = TEXT) -> int:
    """Write on the line that starts at `top`, and return where the text ends."""
    rendered = _rendered(text, colour)
    surface().blit(rendered, (left, top + (LINE_HEIGHT - rendered.get_height()) // 2))
    return left + rendered.get_width()


def write_right(text: str, top: int, colour: Rgb) -> None:
    write(text, surface().get_width() - MARGIN - _rendered(text, colour).get_width(), top, colour)


def write_keys(keys: dict[str, str], top: int) -> None:
    """List the keys and what they do, on one line."""
    left = MARGIN
    for key, action in keys.items():
        left = write(f" {action}   ", write(key, left, top, ACCENT), top, FAINT)


@lru_cache(maxsize=256)
def _rendered(text: str, colour: Rgb) -> pygame.Surface:
    return _font().render(text, True, colour, BACKGROUND)


@lru_cache(maxsize=1)
def _font() -> pygame.font.Font:
    return pygame.font.Font(None, _FONT_SIZE)
