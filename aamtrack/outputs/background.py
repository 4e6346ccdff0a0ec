"""Running a slow output beside the tracker."""

from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any


@contextmanager
def in_background(function: Callable[..., object], depth: int = 4) -> Iterator[Callable[..., None]]:
    """Yield `submit(*args)`, which calls `function` on another thread, in order.

    It waits while `depth` calls are pending, and raises what an earlier call raised. Leaving the block finishes them.
    """
    pending: deque[Future[object]] = deque()

    def submit(*args: Any) -> None:
        while pending and (len(pending) >= depth or pending[0].done()):
            pending.popleft().result()
        pending.append(thread.submit(function, *args))

    with ThreadPoolExecutor(1, "aamtrack-output") as thread:
        try:
            yield submit
        finally:
            for call in pending:
                call.result()
