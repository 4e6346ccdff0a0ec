"""Standard streams that are closed, full or gone."""

import logging
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager

from aamtrack.errors import AamtrackError


def fill_closed() -> None:
    """Take the numbers of closed streams, or an output file would get one, and with it a library's messages.

    Writing to a closed standard output still fails, since its content is the result.
    """
    for name, access, mode in ("stdin", os.O_RDONLY, "r"), ("stdout", os.O_RDONLY, "w"), ("stderr", os.O_WRONLY, "w"):
        if getattr(sys, name) is None:
            setattr(sys, name, os.fdopen(os.open(os.devnull, access), mode, errors="backslashreplace"))


def discard(descriptor: int) -> None:
    """Send the rest of a stream, and what is in its buffer, nowhere."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), descriptor)


@contextmanager
def flushing_stdout() -> Iterator[None]:
    try:
        yield
    finally:
        try:
            sys.stdout.flush()
        except OSError as error:
            discard(sys.stdout.fileno())
            if not isinstance(error, BrokenPipeError):
                raise AamtrackError(f"standard output: cannot write it: {error.strerror}") from error


class ToStderr(logging.Handler):
    """Looks up `sys.stderr` for each message, so that messages appear above a progress bar."""

    def emit(self, record: logging.LogRecord) -> None:
        try:
            print(("error: " if record.levelno >= logging.ERROR else "") + record.getMessage(), file=sys.stderr)
        except OSError:  # the work goes on without its messages
            discard(2)
