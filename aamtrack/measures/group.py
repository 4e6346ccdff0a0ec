"""A group of CSV columns."""

from collections.abc import Callable
from typing import Any, NamedTuple

from aamtrack.model.aam import Model


class Group(NamedTuple):
    name: str  # as `--columns` takes it
    columns: Callable[[Model], dict[str, int]]  # each name's decimals; none if the model cannot give the measure
    values: Callable[[Any], Any]  # a Face's numbers, in the order of the columns
    is_default: bool = True
