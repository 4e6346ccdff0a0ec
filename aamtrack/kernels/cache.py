"""Compiled kernels on disk.

Numba's own cache looks only at a function's own file, so it misses a change to a kernel that the function calls. Here
the key is the source of the kernel's module and of all that it imports, the libraries' versions, and the processor.
"""

import hashlib
import io
import logging
import os
import pickle
import re
import sys
import zlib
from collections.abc import Iterator
from contextlib import suppress
from functools import cache, partial
from pathlib import Path
from typing import Any

import llvmlite.binding
import numba
import numpy as np
from numba.core import caching, event, serialize
from numba.core.runtime import _nrt_python

_LAYOUT = 2  # of a cached file
_ROOT = Path(__file__).parents[2]
_IMPORT = re.compile(r"^(?:from|import) (aamtrack[\w.]*)(?: import (\([^)]*\)|.*))?", re.MULTILINE)


class KernelCache(caching.FunctionCache):
    """One file for each signature, with no index that processes could race for. A bad file costs a compile."""

    def __init__(self, function: Any) -> None:
        super().__init__(function)
        self._name = f"{function.__module__}.{function.__qualname__}.{sys.implementation.cache_tag}"
        self._version = _version(Path(function.__code__.co_filename))

    def load_overload(self, signature: Any, context: Any) -> Any:
        try:
            content = self.path(signature, context.codegen()).read_bytes()
        except OSError:
            return None
        if content[:4] != _checksum(content[4:]):
            return None
        _link_runtime()
        symbols, ((name, kind, (code, bitcode)), *rest) = _Unpickler(io.BytesIO(content[4:])).load()
        # Reading the bitcode would take most of the time, and only compiling a caller of this kernel needs it.
        context.codegen()._engine._defined_symbols |= symbols
        compiled = self._impl.rebuild(context, ((name, kind, (code, _no_bitcode())), *rest))
        compiled.library._get_module_for_linking = cache(partial(llvmlite.binding.parse_bitcode, bitcode))
        return compiled

    def save_overload(self, signature: Any, compiled: Any) -> None:
        if not self._impl.check_cachable(compiled):
            return
        module = compiled.library._get_module_for_linking()
        symbols = {value.name for value in (*module.functions, *module.global_variables) if not value.is_declaration}
        path, content = self.path(signature, compiled.codegen), serialize.dumps((symbols, self._impl.reduce(compiled)))
        draft = path.with_suffix(f".{os.urandom(4).hex()}")
        with suppress(OSError):
            path.parent.mkdir(parents=True, exist_ok=True)
            try:
                draft.write_bytes(_checksum(content) + content)
                draft.replace(path)
            finally:
                draft.unlink(missing_ok=True)
            for other in path.parent.glob(f"{self._name}.*"):
                if self._version not in other.name:
                    other.unlink()

    def path(self, signature: Any, codegen: Any) -> Path:
        variant = _digest([signature, codegen.magic_tuple(), numba.config.BOUNDSCHECK])
        return Path(self.cache_path, f"{self._name}.{self._version}.{variant}.nbc")


class _Unpickler(pickle.Unpickler):
    """Compiled code names the Numba modules that it came from. It never reads them, and they are slow to import."""

    def find_class(self, module: str, name: str) -> Any:
        found = super().find_class(module, name)
        if name == "_rebuild_env":
            return lambda home, *rest: found(home if home in sys.modules else __name__, *rest)
        return found


@cache
def _no_bitcode() -> bytes:
    return llvmlite.binding.parse_assembly("").as_bitcode()


@cache
def _link_runtime() -> None:
    """Numba's allocator is all that compiled code needs. Numba's own loader starts the compiler, and imports SciPy."""
    for name, address in _nrt_python.c_helpers.items():
        llvmlite.binding.add_symbol(name if name.startswith("_") else f"NRT_{name}", address)


@cache
def _version(module: Path) -> str:
    modules, waiting = {module}, [module]
    while waiting:
        found = set(_imports(waiting.pop())) - modules - {Path(__file__)}  # this module holds no compiled code
        modules |= found
        waiting += found
    return _digest([_LAYOUT, sorted(map(_source, modules)), numba.__version__, llvmlite.__version__, np.__version__])


def _imports(module: Path) -> Iterator[Path]:
    """The package's modules that `module` imports at its top level, where a kernel finds its globals."""
    for package, names in _IMPORT.findall(_source(module)):
        base = _ROOT.joinpath(*package.split("."))
        files = [base / f"{name}.py" for name in ("__init__", *re.findall(r"\w+", names))] if base.is_dir() else []
        yield from filter(Path.is_file, files or [base.with_suffix(".py")])


@cache
def _source(module: Path) -> str:
    return module.read_text(encoding="utf-8")


def _digest(value: object) -> str:
    return hashlib.sha256(repr(value).encode()).hexdigest()[:12]


def _checksum(content: bytes) -> bytes:
    return zlib.crc32(content).to_bytes(4)


@cache
def announce(is_kept: bool) -> None:
    outlook = "Later runs start faster." if is_kept else "To keep the result, set NUMBA_CACHE_DIR to a writable folder."
    logging.getLogger("aamtrack").warning("Compiling for this computer. %s", outlook)


class _Announcer(event.Listener):
    def on_start(self, started: Any) -> None:
        compiled = started.data["dispatcher"]
        if compiled.py_func.__module__.startswith("aamtrack.") and compiled.targetoptions.get("nogil"):
            announce(compiled.stats.cache_path is not None)

    def on_end(self, ended: Any) -> None:
        """The wait is over: nothing to say."""


event.register("numba:compile", _Announcer())
