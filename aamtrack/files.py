"""Safe handling of users' files: early checks, and writes that never leave half a file."""

import glob
import logging
import os
import re
import shutil
import tempfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from itertools import count
from pathlib import Path

from aamtrack.claims import Claim, checksum, claim_on, holding, short_name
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


def descriptor_of(path: Path) -> int | None:
    """The open file that "-", /dev/stdout or /dev/fd/N stands for. Opening it by name would erase what it holds."""
    if path == STDOUT:
        return 1
    for _ in range(8):  # links
        if path.name.isdecimal() and re.fullmatch(r"/(dev|proc/.+)/fd", os.path.realpath(path.parent)):
            return int(path.name)
        if not os.path.islink(path):
            break
        path = path.parent / path.readlink()
    return None


def is_stream(path: Path) -> bool:
    """Whether an output is written in place."""
    return descriptor_of(path) is not None or is_special(path)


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
            if is_stream(path):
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


@contextmanager
def claiming(
    outputs: Iterable[Path | None],
    inputs: Iterable[str | Path | None] = (),
    *,
    overwrite: bool = False,
    **named: Path | None,
) -> Iterator[dict[Path, Claim]]:
    """Check a command's outputs, apply the rule of `claims`, keep other runs off them, and clear dead runs' drafts.

    A keyword from `claims.KINDS`, such as `csv=`, is a further output: one that `--csv` or `-o` names.
    """
    wanted = [*((path, None) for path in outputs), *((path, kind) for kind, path in named.items())]
    check_outputs([path for path, _ in wanted], inputs)
    with ExitStack() as stack:
        claims = {}
        for path, kind in wanted:
            if path is not None and not is_stream(path):
                with naming_errors(path, "write it"):
                    claims[path] = stack.enter_context(holding(path, kind, overwrite))
                    if claims[path].follows_a_death:  # listing the folder for every output would take quadratic time
                        _remove_drafts(claims[path].target)
        yield claims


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
def replacing(path: str | Path, is_complete: Callable[[], bool] = lambda: True) -> Iterator[Path]:
    """Yield a temporary path, with the same suffix, that takes the place of `path` if the block succeeds.

    If the block fails, an earlier file stays as it was, and an OSError becomes an AamtrackError. An earlier file also
    stays, with the new one beside it, if `is_complete()` is false at the end, or if it cannot be replaced.
    """
    path = Path(path)
    with naming_errors(path, "write it"):
        if is_stream(path):
            if path.is_file() and path.stat().st_size:
                raise AamtrackError(f"{path}: this output cannot be appended to a file")
            yield path
            return
        target = Path(os.path.realpath(path))
        draft = target.with_name(f".{short_name(target)}.{os.urandom(_TAG_BYTES).hex()}.part{path.suffix}")
        try:
            yield draft
            with open(draft, "rb+") as file:
                os.fsync(file.fileno())  # some file systems report a full disk only now
        except BaseException:
            with suppress(OSError):
                draft.unlink()
            raise
        with suppress(OSError):
            shutil.copymode(target, draft)
        _put_in_place(draft, path, target, is_complete())


def _put_in_place(draft: Path, path: Path, target: Path, is_complete: bool) -> None:
    claim = claim_on(target)

    def divert(label: str) -> Path:
        stem = target.stem.removesuffix(".overlay")  # that ending keeps a video from being taken for an input
        ending, stem = target.name[len(stem) :], short_name(Path(stem))
        names = (f"{stem}.{label}{f'-{n}' * (n > 1)}{ending}" for n in count(1))
        beside = next(other for other in map(target.with_name, names) if _loses_nothing(draft, other))
        try:
            shutil.move(draft, beside)
        except OSError as error:
            raise AamtrackError(f"{path}: cannot write it: {error.strerror}; the new file is {draft}") from error
        beside = beside if path.is_symlink() else path.with_name(beside.name)
        if claim:
            claim.diverted_to = beside
        return beside

    if claim and claim.is_overtaken:
        raise AamtrackError(f"{path}: it was changed during this run, so it stays; the new file is {divert('new')}")
    if not is_complete and not _loses_nothing(draft, target):
        logging.getLogger("aamtrack").warning("%s stays as it was; this run's part is in %s", path, divert("partial"))
        return
    try:
        os.replace(draft, target)
    except OSError as error:  # as on Windows, while a spreadsheet has it open
        raise AamtrackError(f"{path}: cannot replace it: {error.strerror}; the new file is {divert('new')}") from error
    if claim:
        claim.adopt()


def _loses_nothing(draft: Path, earlier: Path) -> bool:
    """Whether there is no earlier file, or the draft begins with all of it."""
    with suppress(OSError):
        return not os.path.lexists(earlier) or checksum(draft, earlier.stat().st_size) == checksum(earlier)
    return False


def _remove_drafts(target: Path) -> None:
    for draft in target.parent.glob(f".{glob.escape(short_name(target))}.{'[0-9a-f]' * 2 * _TAG_BYTES}.part*"):
        draft.unlink(missing_ok=True)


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
