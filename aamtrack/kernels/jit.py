"""The one way that kernels are compiled."""

import logging
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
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


def cache_folder(compiled: Any) -> Path | None:
    """Where a kernel's code is kept; None if no folder is writable."""
    return compiled.stats.cache_path and Path(compiled.stats.cache_path)


@cache
def _announce(is_kept: bool) -> None:
    outlook = "Later runs start faster." if is_kept else "To keep the result, set NUMBA_CACHE_DIR to a writable folder."
    logging.getLogger("aamtrack").warning("Compiling for this computer. %s", outlook)


class _Announcer(event.Listener):
    def on_start(self, started: Any) -> None:
        compiled = started.data["dispatcher"]
        if compiled.py_func.__module__.startswith("aamtrack.") and compiled.targetoptions.get("nogil"):
            _announce(cache_folder(compiled) is not None)

    def on_end(self, ended: Any) -> None:
        """The wait is over: nothing to say."""


event.register("numba:compile", _Announcer())
