"""A text file that grows by whole rows."""

import os
import sys
from contextlib import ExitStack, suppress
from io import FileIO
from pathlib import Path
from typing import Self

from aamtrack.files import STDOUT, naming_errors, replacing


class RowFile:
    """Writes rows as they come, to a file or to "-", and keeps them however the run ends.

    Nothing is touched before the first row. A new file grows under its own name. An earlier file stays as it was
    until `close`, and for good if a write fails.
    """

    def __init__(self, path: str | Path, header: str) -> None:
        self._path = Path(path)
        self._name = "standard output" if self._path == STDOUT else str(path)
        self._header = header
        self._file: FileIO | None = None
        self._size = 0
        self._cleanup = ExitStack()

    def write(self, rows: str) -> None:
        if self._file is None:
            rows = self._header + rows
        content = rows.encode(errors="backslashreplace")
        try:
            self._file = self._file or self._open()
            written = 0
            while written < len(content):
                written += os.write(self._file.fileno(), content[written:])
            self._size += written
        except OSError:
            with naming_errors(self._name, "write it"), self._cleanup:
                self._drop_partial_row()
                raise

    def _open(self) -> FileIO:
        if self._path == STDOUT:
            return FileIO(sys.stdout.fileno(), "w", closefd=False)
        is_new = not os.path.lexists(self._path)
        target = self._path if is_new else self._cleanup.enter_context(replacing(self._path))
        return self._cleanup.enter_context(FileIO(target, "w"))

    def _drop_partial_row(self) -> None:
        if self._file and self._path != STDOUT:
            with suppress(OSError):
                self._file.truncate(self._size)

    def close(self) -> None:
        with naming_errors(self._name, "write it"):
            self._cleanup.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()
