"""Type tags, by which model files name their parts. A class may be renamed or moved, but its tag never changes."""

from collections.abc import Callable
from typing import Any, TypeVar

Part = TypeVar("Part", bound=type)

TYPES: dict[str, Any] = {}


def stored_as(tag: str) -> Callable[[Part], Part]:
    """Let model files hold this dataclass."""

    def register(part: Part) -> Part:
        TYPES[tag] = part
        return part

    return register


def tag_of(part: object) -> str:
    return next(tag for tag, kind in TYPES.items() if type(part) is kind)
