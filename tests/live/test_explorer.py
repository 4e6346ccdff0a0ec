import dataclasses
from dataclasses import replace

import pytest

from aamtrack import load_model
from aamtrack.geometry.scheme import Scheme
from aamtrack.live import screen
from aamtrack.live.explorer import Explorer, explore
from aamtrack.live.screen import pygame


def key(code):
    return pygame.Event(pygame.KEYDOWN, key=code)


def test_dragging_moves_one_slider_as_far_as_its_end():
    explorer = Explorer(load_model())
    explorer.handle(pygame.Event(pygame.MOUSEBUTTONDOWN, button=1, pos=explorer.place(2, -1.5)))
    assert explorer.sliders[2].value == pytest.approx(-1.5)
    explorer.handle(pygame.Event(pygame.MOUSEMOTION, pos=explorer.place(5, 9)))
    explorer.handle(pygame.Event(pygame.MOUSEBUTTONUP, button=1, pos=(0, 0)))
    explorer.handle(pygame.Event(pygame.MOUSEMOTION, pos=explorer.place(2, 0)))
    assert {slider.label: slider.value for slider in explorer.sliders if slider.value} == {"shape 3": 3}


def outline(explorer):
    """The pixels that the landmarks' lines change."""
    explorer.landmarks, explorer.model, model = True, replace(explorer.model, texture=None), explorer.model
    picture, explorer.landmarks, explorer.model = explorer.picture(120), False, model
    return (picture != screen.BACKGROUND).any(axis=2)


def test_shape_sliders_move_the_outline_and_the_others_only_recolour_it():
    explorer = Explorer(load_model())
    mean, rest = explorer.picture(120), outline(explorer)
    for slider in explorer.sliders:
        explorer.handle(key(pygame.K_r))
        assert (explorer.picture(120) == mean).all()
        for code in [pygame.K_RIGHT] * 8 + [pygame.K_DOWN]:
            explorer.handle(key(code))
        picture = explorer.picture(120)
        assert slider.value == 2 and (picture != mean).any()
        assert (outline(explorer) != rest).any() == slider.of_shape


def test_a_model_without_colours_shows_its_landmarks():
    explorer = Explorer(dataclasses.replace(load_model(), texture=None, scheme=Scheme()))
    explorer.handle(key(pygame.K_l))
    assert all(slider.of_shape for slider in explorer.sliders)
    assert (explorer.picture(200) != screen.BACKGROUND).any()


def test_the_window_redraws_after_input_and_closes(monkeypatch):
    monkeypatch.setenv("SDL_VIDEODRIVER", "dummy")
    script, shown = iter([key(pygame.K_n), key(pygame.K_ESCAPE)]), []
    monkeypatch.setattr(pygame.event, "wait", lambda _: next(script))
    monkeypatch.setattr(pygame.display, "flip", lambda: shown.append(pygame.surfarray.array3d(screen.surface())))
    explore(load_model())
    assert len(shown) == 2 and (shown[0][400:] != shown[1][400:]).any()
    assert not pygame.display.get_init()
