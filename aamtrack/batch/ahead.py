"""Running an iterator on a thread of its own."""

import threading
from collections import deque
from collections.abc import Callable, Generator, Iterator
from typing import TypeVar

Item = TypeVar("Item")

_POLL_SECONDS = 0.05


def ahead(items: Iterator[Item], depth: int, check: Callable[[], None]) -> Generator[Item, None, None]:
    """Yield `items`, which another thread makes up to `depth` ahead, and then raise what ended them.

    They are handed over in bursts, because waking a thread for each costs as much as fitting a face. `check` is called
    often, even while an item takes long. If it raises, the other thread is left to end by itself.
    """
    ready: deque[Item] = deque()
    failures: list[BaseException] = []
    filled, emptied, ended, abandoned = (threading.Event() for _ in range(4))

    def make() -> None:
        try:
            for item in items:
                ready.append(item)
                if len(ready) >= depth // 2:
                    filled.set()
                while len(ready) >= depth and not abandoned.is_set():
                    emptied.wait()
                    emptied.clear()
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
                if len(ready) <= depth // 2:
                    emptied.set()
            else:
                filled.wait(_POLL_SECONDS)
                filled.clear()
    finally:
        abandoned.set()
        emptied.set()
    if failures:
        raise failures[0]
