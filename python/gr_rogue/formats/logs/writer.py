"""Appending reports to a log."""

import os
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import IO

import msgspec

from gr_rogue.formats.logs.lines import LOG_VERSION

_encoder = msgspec.json.Encoder()


class LogWriter:
    """Appends reports to the log at `path`, which it makes if need be, or to stdout for ``None``."""

    def __init__(self, path: Path | str | None) -> None:
        self._path = None if path in (None, "", "-") else Path(str(path))
        # Unbuffered, so that each batch is one write and two listeners can share a log.
        self._file: IO[bytes] = self._path.open("ab", buffering=0) if self._path else sys.stdout.buffer
        if self._path and self._path.is_file():
            self._append(_preamble(self._path))

    def write(self, records: Sequence[msgspec.Struct]) -> None:
        """Add one line for each record. A reader sees them at once."""
        self._append(_encoder.encode_lines(records))

    def close(self) -> None:
        if self._path:
            self._file.close()

    def _append(self, lines: bytes) -> None:
        try:
            while lines:
                lines = lines[self._file.write(lines) :]
            self._file.flush()
        except OSError as error:
            raise OSError(error.errno, error.strerror, str(self._path or "stdout")) from None


def _preamble(path: Path) -> bytes:
    """Return what must precede new lines: a new log's version, or the end of a line that a crash cut."""
    with path.open("rb") as file:
        if not file.seek(0, os.SEEK_END):
            return _encoder.encode_lines([{"type": "log", "version": LOG_VERSION}])
        file.seek(-1, os.SEEK_END)
        return b"" if file.read() == b"\n" else b"\n"
