"""Stopping at a safe moment."""

import signal
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

INTERRUPTED = 130  # the exit code
_SIGNALS = [getattr(signal, name) for name in ("SIGINT", "SIGTERM", "SIGHUP", "SIGBREAK") if hasattr(signal, name)]


def stop_as_on_ctrl_c() -> None:
    """Let `kill`, and closing the terminal, close the outputs as Ctrl-C does. `nohup` keeps its effect."""
    for number in _SIGNALS:
        if signal.getsignal(number) is signal.SIG_DFL:
            signal.signal(number, signal.default_int_handler)


def is_interrupt(error: BaseException | None) -> bool:
    """Ctrl-C that lands while a kernel returns its arrays comes out as the cause of a SystemError."""
    while isinstance(error, SystemError):
        error = error.__cause__
    return isinstance(error, KeyboardInterrupt)


@contextmanager
def deferred_interrupts() -> Iterator[Callable[..., None]]:
    """Hold back Ctrl-C and `kill` until the yielded function is called, so that neither lands inside a write.

    That function takes the seconds for which a signal may still wait.
    A second Ctrl-C acts at once. Only signals that would raise KeyboardInterrupt are held.
    """
    received: dict[int, float] = {}

    def hold(number: int, _: object) -> None:
        if number == signal.SIGINT and number in received:
            raise KeyboardInterrupt
        received.setdefault(number, time.monotonic())

    def check(grace: float = 0.0) -> None:
        if received and time.monotonic() >= min(received.copy().values()) + grace:
            raise KeyboardInterrupt

    in_main = threading.current_thread() is threading.main_thread()
    held = [n for n in _SIGNALS if in_main and signal.getsignal(n) is signal.default_int_handler]
    for number in held:
        signal.signal(number, hold)
    try:
        yield check
    finally:
        for number in held:
            signal.signal(number, signal.default_int_handler)
    check()
