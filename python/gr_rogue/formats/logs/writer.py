"""Appending reports to a log."""

import logging
import os
import stat
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import IO

import msgspec

from gr_rogue.formats.logs.dialects.native import LOG_VERSION

_encoder = msgspec.json.Encoder()
_log = logging.getLogger(__name__)


class LogWriter:
    """Appends reports to the log at `path`, which it makes if need be, or to stdout for ``None``.

    A log that is renamed, deleted or emptied meanwhile, as by logrotate, goes on at `path`.
    """

    def __init__(self, path: Path | str | None) -> None:
        self._path = None if path in (None, "", "-") else Path(str(path))
        self._file: IO[bytes] = sys.stdout.buffer
        #: Where the log is whatever the working folder, unless it is a pipe or a device.
        self._place: Path | None = None
        self._is_astray = False
        if self._path:
            self._file = _open(self._path)
            if stat.S_ISREG(os.fstat(self._file.fileno()).st_mode):
                self._place = self._path.absolute()
                self._append(_preamble(self._place))

    def write(self, records: Sequence[msgspec.Struct]) -> None:
        """Add one line for each record. A reader sees them at once."""
        if self._place:
            self._follow(self._place)
        self._append(_encoder.encode_lines(records))

    def close(self) -> None:
        if self._path:
            self._file.close()

    def _follow(self, place: Path) -> None:
        ours = os.fstat(self._file.fileno())
        if _is_at(place, ours):
            if ours.st_size < self._file.tell():
                self._append(_preamble(place))
            return
        try:
            successor = _open(place)
        except OSError as error:
            if not ours.st_nlink:
                raise
            if not self._is_astray:
                _log.warning("%s: %s, so its lines go on into the renamed log", self._path, error.strerror)
            self._is_astray = True
            return
        self._file.close()
        self._file, self._is_astray = successor, False
        self._append(_preamble(place))

    def _append(self, lines: bytes) -> None:
        try:
            while lines:
                lines = lines[self._file.write(lines) :]
            self._file.flush()
        except OSError as error:
            raise OSError(error.errno, error.strerror, str(self._path or "stdout")) from None


def _open(path: Path) -> IO[bytes]:
    # Unbuffered, so that each batch is one write and two listeners can share a log.
    return path.open("ab", buffering=0)


def _is_at(place: Path, file: os.stat_result) -> bool:
    try:
        return os.path.samestat(file, place.stat())
    except OSError:
        return False


def _preamble(path: Path) -> bytes:
    """Return what must precede new lines: a new log's version, or the end of a line that a crash cut."""
    with path.open("rb") as file:
        if not file.seek(0, os.SEEK_END):
            return _encoder.encode_lines([{"type": "log", "version": LOG_VERSION}])
        file.seek(-1, os.SEEK_END)
        return b"" if file.read() == b"\n" else b"\n"
