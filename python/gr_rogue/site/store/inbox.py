"""The reports that a hub has taken but not yet committed, as lines of ``[id, report]``.

A commit rewrites a page in each of a dozen tables and indexes, which for a handful of reports would wear
out a memory card. Appending here costs only their own bytes.
"""

import os
import time
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

import msgspec

from gr_rogue.records import Report

# What has been written survives the end of the process. To survive a power cut it must be flushed, which
# writes a whole page, so that waits for a page to fill or for this long.
_PAGE_BYTES = 4096
_LONGEST_UNFLUSHED_S = 30.0

_ENCODER = msgspec.json.Encoder()
_DECODER = msgspec.json.Decoder(tuple[int, Report])


class Inbox:
    """Only the hub writes it. Anybody may read it."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._unflushed_bytes = 0
        self._flushed_at = time.monotonic()

    def read(self) -> list[tuple[int, Report]]:
        """Return the reports with their ids, but for one that a crash or the writer has left half written."""
        entries = []
        with suppress(FileNotFoundError):
            for line in self._path.read_bytes().splitlines():
                with suppress(msgspec.DecodeError, UnicodeDecodeError):
                    entries.append(_DECODER.decode(line))
        return entries

    def append(self, entries: Iterable[tuple[int, Report]]) -> None:
        """Add reports. With none, see to it that those before do not stay unflushed."""
        lines = _ENCODER.encode_lines(entries)
        self._unflushed_bytes += len(lines)
        is_overdue = self._unflushed_bytes and time.monotonic() > self._flushed_at + _LONGEST_UNFLUSHED_S
        if not lines and not is_overdue:
            return
        try:
            with self._path.open("ab") as file:
                file.write(lines)
                if is_overdue or self._unflushed_bytes >= _PAGE_BYTES:
                    file.flush()
                    os.fsync(file.fileno())
                    self._unflushed_bytes, self._flushed_at = 0, time.monotonic()
        except OSError as error:
            raise OSError(error.errno, error.strerror, str(self._path)) from None

    def clear(self) -> None:
        """Forget the reports, which the database now holds."""
        self._path.unlink(missing_ok=True)
        self._unflushed_bytes = 0
