"""The one way that kernels are compiled."""

from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar, cast

import numba

from aamtrack.kernels.cache import KernelCache

Function = TypeVar("Function", bound=Callable[..., Any])

# Everything that lets sums vectorise, but NaN and infinity keep their meaning.
_FAST_MATH = {"reassoc", "contract", "nsz", "arcp", "afn"}


def kernel(function: Function) -> Function:
    """Compile on first use, release the GIL, and keep the code on disk if a folder is writable."""
    compiled = numba.njit(nogil=True, fastmath=_FAST_MATH, error_model="numpy", no_cfunc_wrapper=True)(function)
    with suppress(RuntimeError):  # no folder is writable
        compiled._cache = KernelCache(function)
    return cast(Function, compiled)


def cache_folder(compiled: Any) -> Path | None:
    """Where a kernel's code is kept; None if no folder is writable."""
    return compiled.stats.cache_path and Path(compiled.stats.cache_path)
