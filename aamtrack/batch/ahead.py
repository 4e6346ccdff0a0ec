"""Running an iterator on a thread of its own."""

import threading
from collections import deque
from collections.abc import Callable, Generator, Iterator
from typing import TypeVar

Item = TypeVar("Item")

_POLL_SECONDS = 0.05


def ahead(items: Iterator[Item], depth: int, check: Callable[[], None]) -> Generator[Item, None, None]:
    """Yield `items`, which another thread makes up to `depth` ahead, and then raise what ended them.

    The two threads take turns, a burst at a time: running at once, they would spend longer on handing the GIL to and
    fro than on their work. While items come slowly, they are yielded as they come, and `check` is still called often.
    If it raises, the other thread is left to end by itself.
    """
    ready: deque[Item] = deque()
    failures: list[BaseException] = []
    filled, emptied, ended, abandoned = (threading.Event() for _ in range(4))

    def make() -> None:
        try:
            for item in items:
                ready.append(item)
                if len(ready) >= depth:
                    emptied.clear()
                    filled.set()
                    while ready and not abandoned.is_set():
                        emptied.wait(_POLL_SECONDS)
                if abandoned.is_set():
                    break
        except BaseException as error:
            failures.append(error)
        finally:
            ended.set()
            filled.set()

    threading.Thread(target=make, name="aamtrack-tracker", daemon=True).start()
    try:
        while not ended.is_set() or ready:
            check()
            if ready:
                yield ready.popleft()
            else:
                emptied.set()
                filled.wait(_POLL_SECONDS)
                filled.clear()
    finally:
        abandoned.set()
        emptied.set()
    if failures:
        raise failures[0]
