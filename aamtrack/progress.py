"""How long jobs report their progress without knowing of terminals."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager

# Called with a title, a number of steps and their unit. Its context gives the function that marks one step done.
Progress = Callable[[str, int, str], AbstractContextManager[Callable[[], None]]]


@contextmanager
def silent(title: str, total: int, unit: str) -> Iterator[Callable[[], None]]:
    yield lambda: None
