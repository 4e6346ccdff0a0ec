"""Running tasks in worker processes.

The standard pools will not do: when one worker dies, as a decoder may on a bad file, they fail or hang on all tasks.
"""

import gc
import multiprocessing
import signal
import sys
import time
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from multiprocessing.connection import Connection, wait
from typing import Any, NamedTuple, TypeVar

from aamtrack.batch.interrupts import deferred_interrupts

Task = TypeVar("Task")
Result = TypeVar("Result")

_REPORT_SECONDS = 0.2
# A forked worker starts with the model and the kernels loaded. Only Linux forks safely.
FORKS = sys.platform == "linux"


class Death(NamedTuple):
    """Stands for the result of a task whose worker died."""

    cause: str | None  # None if it was interrupted


def run_in_processes(
    work: Callable[[Task, Any], Result],
    tasks: Sequence[Task],
    processes: int,
    on_progress: Callable[[Task, float], None] = lambda task, done: None,
    share: Callable[[Task], float] = lambda task: 0.0,
) -> Iterator[tuple[Task, Result | Death]]:
    """Yield each task as it ends, with what `work(task, watch)` gave. `run.Watch` says what `watch` is.

    `on_progress` gets the part of a task that is done. A task waits while its `share` and those of the running ones
    add up to more than 1. After Ctrl-C the running tasks are interrupted and yielded, and KeyboardInterrupt is raised.
    """
    waiting, idle, busy = deque(tasks), list[_Worker](), dict[object, _Worker]()

    def hand_out() -> None:
        while waiting and len(busy) < processes:
            needed = share(waiting[0])
            if busy and needed + sum(worker.share for worker in busy.values()) > 1:
                return
            worker = idle.pop() if idle else _Worker(work, [other.pipe for other in busy.values()])
            busy[worker.pipe] = worker
            worker.give(waiting.popleft(), needed)

    with deferred_interrupts() as check_interrupt:
        try:
            hand_out()
            while busy:
                ended = []
                for pipe in wait([worker.pipe for worker in busy.values()], _REPORT_SECONDS):
                    worker = busy[pipe]
                    if isinstance(news := worker.receive(), float):
                        on_progress(worker.task, news)
                        continue
                    ended.append((busy.pop(pipe).task, news))
                    if isinstance(news, Death):
                        worker.dismiss()
                    else:
                        idle.append(worker)
                try:
                    check_interrupt()
                except KeyboardInterrupt:
                    waiting.clear()
                    for worker in busy.values():
                        worker.interrupt()
                hand_out()
                yield from ended
        finally:
            for worker in (*busy.values(), *idle):
                worker.process.kill()
            for worker in (*busy.values(), *idle):
                worker.dismiss()


class _Worker:
    task: Any
    share: float

    def __init__(self, work: Callable[[Any, Any], Any], other_pipes: list[Connection]) -> None:
        context = multiprocessing.get_context("fork") if FORKS else multiprocessing.get_context("spawn")
        self.pipe, its_end = context.Pipe()
        self.process = context.Process(target=_serve, args=(work, its_end, [self.pipe, *other_pipes] if FORKS else []))
        gc.freeze()  # a forked worker that freed this process's garbage could wait for threads that it does not have
        self.process.start()
        its_end.close()
        self._interrupted = False

    def give(self, task: Any, share: float) -> None:
        self.task, self.share = task, share
        with suppress(OSError):  # `receive` will report its death
            self.pipe.send(task)

    def receive(self) -> Any:
        """The task's result, or the part of it that is done."""
        try:
            return self.pipe.recv()
        except (EOFError, OSError):
            self.process.join()
            code = self.process.exitcode or 0
            return Death(None if self._interrupted else signal.strsignal(-code) if code < 0 else f"exit code {code}")

    def interrupt(self) -> None:
        if sys.platform != "win32":  # on Windows this would kill it; there it hears Ctrl-C itself
            self.process.terminate()
        self._interrupted = True

    def dismiss(self) -> None:
        self.pipe.close()
        self.process.join()


def _serve(work: Callable[[Any, Any], Any], pipe: Connection, inherited: list[Connection]) -> None:
    """A worker's life. It ends when its pipe closes, so it never outlives a parent that was killed."""
    for other in inherited:
        other.close()
    if sys.platform != "win32":
        for number in signal.SIGINT, signal.SIGHUP:  # the parent passes them on, as SIGTERM
            signal.signal(number, signal.SIG_IGN)
        signal.signal(signal.SIGTERM, signal.default_int_handler)

    @contextmanager
    def watch(total: int | None) -> Iterator[Callable[[], None]]:
        done, due = 0, 0.0

        def advance() -> None:
            nonlocal done, due
            done += 1
            if (now := time.monotonic()) >= due:
                due = now + _REPORT_SECONDS
                pipe.send(min(done / total, 1.0) if total else 0.0)

        yield advance

    with suppress(EOFError, OSError, KeyboardInterrupt):
        while True:
            pipe.send(work(pipe.recv(), watch))
