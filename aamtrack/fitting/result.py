"""What fitting one image returns."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property

from aamtrack.arrays import Floats, Image, Shape
from aamtrack.kernels.geometry import distance
from aamtrack.model.aam import Model
from aamtrack.model.confidence import SUCCESS
from aamtrack.stages.reading import Reading


@dataclass(frozen=True, eq=False)
class State:
    """A fit at its start, or after one iteration."""

    scale: int  # counts from the coarsest
    shape: Shape = field(repr=False)  # in the image
    shape_parameters: Floats = field(repr=False)  # the weight of each mode, for a mean shape of size 1
    appearance_parameters: Floats = field(repr=False)  # those that best explain the image under the shape
    cost: float  # comparable within one scale
    error: float | None  # None without a truth


@dataclass(eq=False)
class Fit:
    model: Model = field(repr=False)
    image: Image = field(repr=False)
    initial_shape: Shape = field(repr=False)
    shape: Shape = field(repr=False)
    truth: Shape | None = field(repr=False)
    history: list[State] = field(repr=False)  # empty unless it was asked for
    rate: Callable[[], float] = field(repr=False)
    visibility: Floats | None = field(default=None, repr=False)  # of each landmark, if the model can tell
    reading: Reading | None = field(default=None, repr=False)  # for the measures of a face

    @cached_property
    def confidence(self) -> float:
        """From 0 to 1. It is worked out when first read, so read it before drawing on the image."""
        return self.rate()

    @property
    def success(self) -> bool:
        return self.confidence >= SUCCESS

    @property
    def initial_error(self) -> float | None:
        return self.error_of(self.initial_shape)

    @property
    def final_error(self) -> float | None:
        return self.error_of(self.shape)

    def error_of(self, shape: Shape) -> float | None:
        truth = self.truth
        return None if truth is None else distance(shape, truth) / max(self.model.scheme.error_unit(truth), 1e-9)

    def __repr__(self) -> str:
        errors = "" if self.truth is None else f", error {self.initial_error:.4f} to {self.final_error:.4f}"
        return f"<Fit of {len(self.shape)} landmarks, confidence {self.confidence:.2f}{errors}>"

    def _repr_png_(self) -> bytes:
        from aamtrack.pictures import draw_fit, png

        return png(draw_fit(self))
