"""A text file that grows by whole rows."""

import os
from contextlib import ExitStack, suppress
from io import FileIO
from pathlib import Path
from typing import Self

from aamtrack.claims import Checksum, Claim, claim_on
from aamtrack.files import STDOUT, descriptor_of, is_stream, naming_errors, replacing


class RowFile:
    """Writes rows as they come, to a file or to "-", and keeps them however the run ends.

    Nothing is touched before the first row. A new file grows under its own name. An earlier file stays as it was
    until `close`, and for good if the run fails or is stopped: the new rows are then put beside it.
    """

    def __init__(self, path: str | Path, header: str) -> None:
        self._path = Path(path)
        self._name = "standard output" if self._path == STDOUT else str(path)
        self._header = header
        self._file: FileIO | None = None
        self._claim: Claim | None = None
        self._written = Checksum()
        self._is_complete = True
        self._cleanup = ExitStack()

    def write(self, rows: str) -> None:
        if self._file is None:
            rows = self._header + rows
        content = rows.encode(errors="backslashreplace")
        whole = self._written.extended(content)
        try:
            self._file = self._file or self._open()
            if self._claim:  # first, so that a killed run's file is known as aamtrack's own
                self._claim.stamp(self._written, whole)
            while content:
                content = content[os.write(self._file.fileno(), content) :]
            self._written = whole
        except OSError:
            if self._file and not is_stream(self._path):
                with suppress(OSError):
                    self._file.truncate(self._written.size)
            self.close(is_complete=False)
            with naming_errors(self._name, "write it"):
                raise

    def _open(self) -> FileIO:
        if (descriptor := descriptor_of(self._path)) is not None:
            return FileIO(descriptor, "w", closefd=False)
        if os.path.lexists(self._path):
            draft = self._cleanup.enter_context(replacing(self._path, lambda: self._is_complete))
            return self._cleanup.enter_context(FileIO(draft, "w"))
        self._claim = claim_on(self._path)
        return self._cleanup.enter_context(FileIO(self._path, "x"))

    def close(self, is_complete: bool = True) -> None:
        self._is_complete = is_complete
        with naming_errors(self._name, "write it"):
            self._cleanup.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close(is_complete=error[0] is None)
