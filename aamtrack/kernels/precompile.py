"""Compiling a command's kernels on several cores, before its first run. One process can compile only one at a time.

`usual.txt` lists the kernels and who uses them; `scripts/list_usual_kernels.py` writes it. A kernel that it lacks is
compiled on first use, as in any program.
"""

import gc
import hashlib
import logging
import multiprocessing
import os
import signal
import sys
import threading
from collections.abc import Collection
from concurrent.futures import ProcessPoolExecutor, as_completed
from contextlib import suppress
from importlib import import_module
from pathlib import Path
from typing import Any

from numba import types

from aamtrack.cores import usable_cores
from aamtrack.kernels.cache import KernelCache, announce
from aamtrack.progress import Progress

LIST = Path(__file__).with_name("usual.txt")
_MOST_PROCESSES = 4  # each loads the compiler, and compiles Numba's own routines again
_TYPES = vars(types) | {"bool": types.boolean, "Tuple": lambda *members: types.Tuple(members)}


def precompile(uses: Collection[str], progress: Progress) -> None:
    """Fill the cache for these uses of the bundled model: "track", "fit" or "overlay"."""
    files: dict[str, Path] = {}
    for users, entry in (line.split(" ", 1) for line in LIST.read_text().splitlines()):
        if any(user in uses for user in users.split(",")):
            with suppress(ImportError, AttributeError):  # the list is out of date
                kernel, signature = parsed(entry)
                if isinstance(kernel._cache, KernelCache):
                    files[entry] = kernel._cache.path(signature, kernel.targetctx.codegen())
    missing = [entry for entry, file in files.items() if not file.exists()]
    if len(missing) < 2 or _mark([files[entry] for entry in missing]).exists():
        return
    announce(True)
    context = multiprocessing.get_context("fork" if sys.platform == "linux" else "spawn")
    with suppress(OSError, NotImplementedError):  # where processes cannot be made
        pool = ProcessPoolExecutor(min(usable_cores(), _MOST_PROCESSES), context, _start_worker)
        try:
            compiling = [pool.submit(_compile, entry) for entry in missing]
            with progress("Compiling", len(missing), "kernels") as advance:
                for _ in as_completed(compiling):  # whatever failed is compiled, or reported, on first use
                    advance()
            pool.shutdown()
            if failed := [files[entry] for entry in missing if not files[entry].exists()]:
                _mark(failed).touch()
        finally:
            for worker in multiprocessing.active_children():
                worker.kill()


def parsed(entry: str) -> tuple[Any, tuple[Any, ...]]:
    """The kernel and the signature in "module.name (type, ...)"."""
    name, signature = entry.split(" ", 1)
    module, name = name.rsplit(".", 1)
    return getattr(import_module(f"aamtrack.{module}"), name), eval(signature, _TYPES)


def _mark(files: list[Path]) -> Path:
    """Says that these cannot be compiled or kept, so that not every run tries."""
    return files[0].with_name(f"tried.{hashlib.sha256(repr(files).encode()).hexdigest()[:12]}")


def _start_worker() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    logging.disable()
    gc.disable()  # the compiler's garbage is small, and slow to search
    threading.Thread(target=_end_with_parent, daemon=True).start()


def _end_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)


def _compile(entry: str) -> None:
    kernel, signature = parsed(entry)
    kernel.compile(signature)
