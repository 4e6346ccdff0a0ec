"""The one way that kernels are compiled."""

import logging
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from typing import Any, TypeVar, cast

import numba
from numba.core import event

Function = TypeVar("Function", bound=Callable[..., Any])

# Everything that lets sums vectorise, but NaN and infinity keep their meaning.
_FAST_MATH = {"reassoc", "contract", "nsz", "arcp", "afn"}


def kernel(function: Function) -> Function:
    """Compile on first use, release the GIL, and keep the code on disk if a folder is writable."""
    compiled = numba.njit(nogil=True, fastmath=_FAST_MATH, error_model="numpy")(function)
    with suppress(RuntimeError):
        compiled.enable_caching()
    return cast(Function, compiled)


@cache
def _announce() -> None:
    logging.getLogger("aamtrack").warning("Compiling for this computer. Later runs start faster.")


class _Announcer(event.Listener):
    def on_start(self, started: Any) -> None:
        if started.data["dispatcher"].py_func.__module__.startswith("aamtrack."):
            _announce()

    def on_end(self, ended: Any) -> None:
        """The wait is over: nothing to say."""


event.register("numba:compile", _Announcer())
