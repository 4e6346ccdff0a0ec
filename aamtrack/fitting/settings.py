"""Checks of the settings that training and fitting share."""

from collections.abc import Callable, Collection
from numbers import Integral, Real
from typing import Any, TypeVar

import numpy as np

from aamtrack.arrays import MAX_PIXEL_ASPECT
from aamtrack.errors import AamtrackError, SettingError
from aamtrack.stages.protocol import Effort

T = TypeVar("T")


def one_of(name: str, value: Any, choices: Collection[str]) -> str:
    if not isinstance(value, str) or value.lower() not in choices:
        raise AamtrackError(f"no {name} is called {value!r}: choose from {', '.join(choices)}")
    return value.lower()


def effort_named(name: str) -> Effort:
    return Effort[one_of("effort", name, ("quick", "full")).upper()]


def per_scale(name: str, value: Any, scales: int, check: Callable[[str, Any], T]) -> list[T]:
    """One checked value for each scale, from one for all or a sequence."""
    values = list(value) if isinstance(value, list | tuple | np.ndarray) else [value]
    if len(values) not in (1, scales):
        raise SettingError(f"{name} has {len(values)} values, but there are {scales} scales: give one, or one each")
    return [check(name, item) for item in values] * (scales // len(values))


def whole(low: int, high: int) -> Callable[[str, Any], int]:
    def check(name: str, value: Any) -> int:
        if not (isinstance(value, Integral) and low <= int(value) <= high):
            raise SettingError(f"{name} must be a whole number from {low} to {high}, not {value!r}")
        return int(value)

    return check


def number(name: str, value: Any, low: float, high: float) -> float:
    if not (isinstance(value, Real) and low <= float(value) <= high):
        raise SettingError(f"{name} must be a number from {low:g} to {high:.9g}, not {value!r}")
    return float(value)


def checked_aspect(value: Any) -> float:
    return number("pixel_aspect", value, 1 / MAX_PIXEL_ASPECT, MAX_PIXEL_ASPECT)


def count_or_share(name: str, value: Any) -> int | float:
    if isinstance(value, Integral) and int(value) >= 0:
        return int(value)
    if isinstance(value, Real) and 0 < float(value) <= 1:
        return float(value)
    raise SettingError(f"{name} must be a whole number of modes, or a share of the variance up to 1.0, not {value!r}")


iteration_count = whole(0, 1000)
