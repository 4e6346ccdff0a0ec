"""Matplotlib figures of models, fits and evaluations."""

from aamtrack.pictures.drawing import png
from aamtrack.pictures.errors import draw_cumulative_error
from aamtrack.pictures.fits import draw_fit
from aamtrack.pictures.modes import draw_model

__all__ = ["draw_cumulative_error", "draw_fit", "draw_model", "png"]
