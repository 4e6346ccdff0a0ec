"""Progress on standard error: a bar on a terminal, and an occasional line in a log."""

import logging
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress

_QUIET_SECONDS = 0.5  # quicker work shows no bar, and does not wait for rich to load
_BAR_SECONDS = 0.2


@contextmanager
def progress(
    label: str, total: int | None = None, unit: str = "frames", log_seconds: float = 10.0
) -> Iterator[Callable[..., None]]:
    """Yield `advance(steps=1)`, which is cheap enough to call for each frame. `total` may be an estimate."""
    on_terminal = sys.stderr.isatty()
    due = time.monotonic() + (_QUIET_SECONDS if on_terminal else log_seconds)
    done = 0.0
    show: Callable[[int], None] | None = None

    def log_line(done: int) -> None:
        logging.getLogger("aamtrack").info("%s: %d%s %s", label, done, f" of {max(total, done)}" if total else "", unit)

    def advance(steps: float = 1) -> None:
        nonlocal done, due, show
        done += steps
        if (now := time.monotonic()) >= due:
            due = now + (_BAR_SECONDS if on_terminal else log_seconds)
            with suppress(OSError):  # the terminal has been closed
                show = show or (stack.enter_context(_bar(label, total, unit)) if on_terminal else log_line)
                show(int(done))

    stack = ExitStack()
    try:
        yield advance
    finally:
        with suppress(OSError):
            stack.close()


@contextmanager
def _bar(label: str, total: int | None, unit: str) -> Iterator[Callable[[int], None]]:
    from rich.console import Console
    from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeRemainingColumn

    columns = TextColumn("{task.description}", markup=False), BarColumn(), MofNCompleteColumn(), TextColumn(unit)
    console = Console(stderr=True, soft_wrap=True)
    # No refresh thread: it would compete with the tracker for the GIL.
    with Progress(
        *columns, TimeRemainingColumn(), console=console, transient=True, auto_refresh=False, redirect_stdout=False
    ) as bar:
        task = bar.add_task(label, total=total)
        yield lambda done: bar.update(task, completed=done, total=total and max(total, done), refresh=True)


def counted(number: int, noun: str) -> str:
    return f"{number} {noun}{'' if number == 1 else 's'}"
