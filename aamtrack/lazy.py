"""An attribute that is computed when first read."""

from collections.abc import Callable
from typing import Any, Generic, TypeVar

Value = TypeVar("Value")


class lazy(Generic[Value]):
    """As `functools.cached_property`, which in Python 3.11 takes one lock for all of a class's objects."""

    def __init__(self, compute: Callable[[Any], Value]) -> None:
        self._compute, self._name, self.__doc__ = compute, compute.__name__, compute.__doc__

    def __get__(self, holder: Any, kind: type | None = None) -> Value:
        if holder is None:
            return self  # type: ignore[return-value]
        value = holder.__dict__[self._name] = self._compute(holder)
        return value
