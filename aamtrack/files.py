"""Safe handling of users' files: early checks, and writes that never leave half a file."""

import glob
import os
import re
import shutil
import tempfile
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from aamtrack.errors import AamtrackError

STDOUT = Path("-")
_TAG_BYTES = 4


@contextmanager
def naming_errors(path: str | Path, action: str) -> Iterator[None]:
    """Turn the system's errors into "PATH: cannot ACTION: cause"."""
    try:
        yield
    except BrokenPipeError:
        raise  # the reader has seen enough, as `head` does
    except OSError as error:
        raise AamtrackError(f"{path}: cannot {action}: {error.strerror or error}") from error


def is_special(path: Path) -> bool:
    """Whether `path` is a pipe or a device, which can be streamed but not replaced."""
    return path.exists() and not path.is_file() and not path.is_dir()


def check_input(path: str | Path) -> None:
    """Refuse a file that is missing, unreadable, empty or a folder."""
    with naming_errors(path, "read it"):
        if not is_special(Path(path)):
            with open(path, "rb") as file:
                if not file.read(1):
                    raise AamtrackError(f"{path}: the file is empty")


def check_outputs(outputs: Iterable[str | Path | None], inputs: Iterable[str | Path | None] = ()) -> None:
    """Refuse, before any work, an output that cannot be written or is an input or another output.

    None is passed over, and "-" is standard output.
    """
    taken = {_identity(Path(path)): "an input" for path in inputs if path is not None}
    for path in (Path(path) for path in outputs if path is not None):
        with naming_errors(path, "write it"):
            if path == STDOUT or is_special(path):
                continue
            if (identity := _identity(path)) in taken:
                raise AamtrackError(f"{path}: this output is also {taken[identity]}; name another file")
            taken[identity] = "another output"
            if path.is_dir():
                raise AamtrackError(f"{path}: cannot write it: it is a folder")
            if not path.parent.is_dir():
                raise AamtrackError(f"{path}: cannot write it: there is no folder {path.parent}")
            if path.exists() and not os.access(path, os.W_OK):
                raise AamtrackError(f"{path}: cannot write it: the file is read-only")
            tempfile.TemporaryFile(dir=os.path.dirname(os.path.realpath(path))).close()


def make_folder(path: Path) -> Path:
    with naming_errors(path, "make this folder"):
        path.mkdir(parents=True, exist_ok=True)
    return path


def _identity(path: Path) -> object:
    """Equal for every name of one file, links included."""
    with suppress(OSError):
        status = path.stat()
        if status.st_ino:
            return status.st_dev, status.st_ino
    return os.path.normcase(os.path.realpath(path))


@contextmanager
def replacing(path: str | Path) -> Iterator[Path]:
    """Yield a temporary path, with the same suffix, that takes the place of `path` if the block succeeds.

    If the block fails, an earlier file stays as it was, and an OSError becomes an AamtrackError.
    """
    with naming_errors(path, "write it"):
        if is_special(Path(path)):
            yield Path(path)
            return
        target = Path(os.path.realpath(path))
        draft = target.with_name(f"{_draft_prefix(target)}{os.urandom(_TAG_BYTES).hex()}.part{Path(path).suffix}")
        try:
            yield draft
            with open(draft, "rb+") as file:
                os.fsync(file.fileno())  # some file systems report a full disk only now
            with suppress(OSError):
                shutil.copymode(target, draft)
            os.replace(draft, target)
        finally:
            with suppress(OSError):
                draft.unlink()


def remove_drafts(path: Path) -> None:
    """Delete what killed processes left of their attempts to replace `path`."""
    for draft in path.parent.glob(f"{glob.escape(_draft_prefix(path))}{'[0-9a-f]' * 2 * _TAG_BYTES}.part{path.suffix}"):
        draft.unlink(missing_ok=True)


def _draft_prefix(path: Path) -> str:
    # A name may have 255 bytes, so a long one is stood in for by its checksum.
    name = os.fsencode(path.name)
    return f".{path.name if len(name) < 200 else zlib.crc32(name)}."


def natural_key(path: str | Path) -> tuple[list[str | int], str]:
    """A sort key that puts frame2 before frame10, whatever the letter case."""
    pieces = re.split(r"([0-9]+)", str(path).casefold())
    return [int(piece) if index % 2 else piece for index, piece in enumerate(pieces)], str(path)


def files_in(folder: Path, suffixes: Iterable[str], *, deep: bool = False) -> list[Path]:
    """The files of these types in a folder, or with `deep` under it, in natural order. Hidden ones are left out."""

    def fail(error: OSError) -> None:
        raise error

    wanted, found = set(suffixes), list[Path]()
    with naming_errors(folder, "read it"):
        for parent, folders, names in os.walk(folder, onerror=fail):
            folders[:] = [name for name in folders if deep and not name.startswith(".")]
            visible = (name for name in names if not name.startswith("."))
            found += [Path(parent, name) for name in visible if os.path.splitext(name)[1].lower() in wanted]
    return sorted(found, key=natural_key)
