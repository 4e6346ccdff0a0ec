"""What the figures read of a model, a fit and an evaluation. Those classes import the figures, to show in notebooks."""

from collections.abc import Sequence
from typing import Any, Protocol

from aamtrack.arrays import Floats, Image, Shape
from aamtrack.geometry.scheme import Scheme
from aamtrack.geometry.shape import ShapeModel
from aamtrack.model.texture import TextureModel


class Model(Protocol):
    @property
    def shape(self) -> ShapeModel: ...
    @property
    def scheme(self) -> Scheme: ...
    @property
    def texture(self) -> TextureModel | None: ...
    @property
    def scales(self) -> Sequence[Any]: ...


class Fit(Protocol):
    image: Image
    initial_shape: Shape
    shape: Shape
    truth: Shape | None
    history: list[Any]

    @property
    def model(self) -> Model: ...
    def error_of(self, shape: Shape) -> float | None: ...


class Evaluation(Protocol):
    initial_errors: Floats
    errors: Floats
    missed: list[str]
    threshold: float

    @property
    def end_to_end(self) -> "Evaluation | None": ...
    def summary(self) -> dict[str, Any]: ...
