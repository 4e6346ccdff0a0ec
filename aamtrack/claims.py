"""The rule for every command's outputs: aamtrack never destroys what it cannot make again.

A file may be replaced only if aamtrack wrote it and nobody has changed it since, or if `--csv` or `-o` names it and it
is of that kind, or with `--overwrite`. A stamp in the hidden folder beside an output holds its size and checksum.
"""

import os
import sys
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from io import FileIO
from pathlib import Path
from typing import NamedTuple

from aamtrack.errors import AamtrackError

FOLDER = ".aamtrack"


class BusyError(AamtrackError):
    """Another run is writing the file."""


class Checksum(NamedTuple):
    size: int = 0
    crc: int = 0

    def extended(self, content: bytes) -> "Checksum":
        return Checksum(self.size + len(content), zlib.crc32(content, self.crc))

    def __bytes__(self) -> bytes:
        return b"%016x%08x\n" % self


def checksum(path: Path, limit: int = sys.maxsize) -> Checksum:
    """Of the file's first `limit` bytes."""
    total = Checksum()
    with open(path, "rb") as file:
        while block := file.read(min(2**20, limit - total.size)):
            total = total.extended(block)
    return total


def size_and_time(path: Path) -> list[int] | None:
    with suppress(OSError):
        status = path.stat()
        return [status.st_size, status.st_mtime_ns]
    return None


def short_name(path: Path) -> str:
    """A name may have 255 bytes, so in the names of its drafts, lock and stamp a long one is a checksum."""
    name = os.fsencode(path.name)
    return path.name if len(name) < 200 else str(zlib.crc32(name))


def _is_model(path: Path) -> bool:
    with suppress(zipfile.BadZipFile), zipfile.ZipFile(path) as archive:
        return "settings.npy" in archive.namelist()
    return False


def _is_csv(path: Path) -> bool:
    return path.suffix.lower() == ".csv"


def _is_summary(path: Path) -> bool:
    """`summary --csv *.csv`, with the table's name forgotten, must not destroy the first tracks."""
    with open(path, "rb") as file:
        return _is_csv(path) and b"success" not in (head := file.readline(1000)) and not head.startswith(b"scorer")


KINDS: dict[str, Callable[[Path], bool]] = {
    "csv": _is_csv,
    "summary": _is_summary,
    "figure": lambda path: path.suffix.lower() in (".png", ".svg", ".pdf"),
    "model": _is_model,
}


class Claim:
    """One run's right to write one file, which `target` names without links."""

    def __init__(self, target: Path, overwrite: bool = False) -> None:
        self.target, self.overwrite = target, overwrite
        self.diverted_to: Path | None = None  # where the new content went, if the earlier file had to stay
        self.follows_a_death = False  # whether a run that died had left its lock
        self._seen = size_and_time(target)
        self._stamp_path = target.parent / FOLDER / f"{short_name(target)}.written"
        self._stamp: FileIO | None = None

    def objection(self, kind: str | None) -> str | None:
        """Why the file may not be replaced. `kind` is a key of KINDS, if `--csv` or `-o` names it."""
        if self.overwrite or not self._seen or not self._seen[0] or (kind and KINDS[kind](self.target)):
            return None
        if kind == "summary" and _is_csv(self.target):
            return "it holds tracks, not a summary"
        if not self.is_stamped:
            return "aamtrack did not write this file"
        is_unchanged = bytes(checksum(self.target)) in self._stamp_path.read_bytes()
        return None if is_unchanged else "it has been changed since aamtrack wrote it"

    @property
    def is_stamped(self) -> bool:
        return self._stamp_path.is_file()

    @property
    def is_overtaken(self) -> bool:
        """Whether somebody else has saved the file during this run."""
        return not self.overwrite and size_and_time(self.target) not in (None, self._seen)

    def stamp(self, *contents: Checksum) -> None:
        """Note that the file is aamtrack's own while it has one of these contents."""
        with suppress(OSError):  # without a stamp the file is safe
            if not self._stamp:
                self._stamp_path.parent.mkdir(exist_ok=True)
                self._stamp = FileIO(self._stamp_path, "w")
            self._stamp.seek(0)
            self._stamp.write(b"".join(map(bytes, contents)))

    def adopt(self) -> None:
        """Stamp the file as it is now."""
        self._seen = size_and_time(self.target)
        self.stamp(checksum(self.target))

    def close(self) -> None:
        if self._stamp:
            self._stamp.close()


_held: dict[Path, Claim] = {}


def claim_on(path: str | Path) -> Claim | None:
    """This process's claim. A program that calls the writers itself has none, and leaves no stamps."""
    return _held.get(Path(os.path.realpath(path)))


@contextmanager
def holding(path: Path, kind: str | None, overwrite: bool) -> Iterator[Claim]:
    """Claim `path` for the block, or refuse it."""
    target = Path(os.path.realpath(path))
    with ExitStack() as stack:
        lock = target.with_name(f".{short_name(target)}.lock")
        was_left = lock.exists()
        try:
            stack.enter_context(_locked(lock))
        except BlockingIOError:
            raise BusyError(f"{path}: another run of aamtrack is writing this file") from None
        claim = Claim(target, overwrite)
        claim.follows_a_death = was_left
        if objection := claim.objection(kind):
            raise AamtrackError(f"{path}: {objection}; move it, name another output, or add --overwrite")
        _held[target] = claim
        stack.callback(_held.pop, target)
        stack.callback(claim.close)
        yield claim


@contextmanager
def _locked(path: Path) -> Iterator[None]:
    """The system lifts the lock when its process dies, however it dies."""
    while True:
        with FileIO(path, "a") as file:
            _lock(file.fileno())
            if not (path.exists() and os.path.samestat(path.stat(), os.fstat(file.fileno()))):
                continue  # its last holder has just deleted it
            try:
                yield
            finally:
                if sys.platform == "win32":  # which deletes no open file
                    file.close()
                with suppress(OSError):
                    path.unlink()
            return


def _lock(descriptor: int) -> None:
    if sys.platform == "win32":
        import msvcrt

        try:
            msvcrt.locking(descriptor, msvcrt.LK_NBLCK, 1)
        except PermissionError:
            raise BlockingIOError from None
    else:
        import fcntl

        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise
        except OSError:
            pass  # some network file systems have no locks
