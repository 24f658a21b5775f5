"""One file or pipe as runs of reports, in the order of its lines."""

import logging
import os
import select
import sys
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import nullcontext
from dataclasses import dataclass
from functools import partial
from itertools import islice
from pathlib import Path
from typing import IO

import msgspec
import numpy as np

from gr_rogue.errors import InputError, RogueError
from gr_rogue.formats.compression import CutShortError, inner_suffix, is_gzip, require_plain, unpacked
from gr_rogue.formats.logs import table
from gr_rogue.formats.logs.dialects import Interpreter
from gr_rogue.formats.logs.exact import Spelling, decode_exact
from gr_rogue.formats.logs.lines import CUT_SHORT, MAX_LINE_BYTES, TOO_LONG, LineDecoder
from gr_rogue.records import Report

_RUN_BYTES = 1 << 18
_RUN_ROWS = 1024
_COMPLAINTS_SHOWN = 5
_PIPE_WAIT_S = 0.2

_log = logging.getLogger(__name__)


@dataclass
class Run:
    """Reports from neighbouring lines of a file."""

    #: For a first look only: they may be of subclasses of `Observation` and `Status`.
    preview: list[Report]
    #: Gives the reports themselves, as often as it is called, and holds none of them meanwhile.
    read: Callable[[], list[Report]]


@dataclass
class _Lines:
    reports: list[Report]
    offset: int = 0
    #: Their text, if it needs no correction. The reports are then a preview.
    exact: bytes = b""


class Log:
    """Decodes one log, and accounts for the lines that it cannot read. The path ``-`` is standard input.

    Attributes
    ----------
    skipped : int
        Lines that could not be read. The first few are named in a warning.
    """

    def __init__(self, path: Path) -> None:
        self._path = path
        self._name = "standard input" if str(path) == "-" else str(path)
        self.skipped = 0
        self._spelling = Spelling()
        self._lines = 0
        self._any_read = False
        self._complaints: list[str] = []

    def runs(self, scratch: IO[bytes]) -> Iterator[Run]:
        """Read a file. Runs that cannot simply be read from it again are kept in `scratch`, compressed."""
        require_plain(self._path)
        if inner_suffix(self._path) in table.SUFFIXES:
            rows = table.read_table(self._path)
            while reports := list(islice(rows, _RUN_ROWS)):
                yield Run(reports, _kept(reports, scratch))
            return
        with self._path.open("rb") as file:
            is_plain = not is_gzip(file.peek())
            for lines in self._decode(_chunks(file), live=False):
                if lines.reports and lines.exact and is_plain:
                    yield Run(lines.reports, partial(self._read_exact, lines.offset, len(lines.exact)))
                elif lines.reports:
                    yield Run(lines.reports, _kept(lines.reports, scratch))

    def stream(self) -> Iterator[list[Report]]:
        """Read a pipe, and pass on its reports as they arrive. While it is idle the runs are empty."""
        with nullcontext(sys.stdin) if str(self._path) == "-" else _open_pipe(self._path) as pipe:
            for lines in self._decode(_arrivals(pipe.fileno()), live=True):
                yield decode_exact(lines.exact) or lines.reports

    def _read_exact(self, offset: int, size: int) -> list[Report]:
        with self._path.open("rb") as file:
            file.seek(offset)
            data = file.read(size)
        reports = decode_exact(data) if len(data) == size else None
        if reports is None:
            raise InputError(f"{self._name} was rewritten while it was being read")
        return reports

    def _decode(self, chunks: Iterable[bytes], *, live: bool) -> Iterator[_Lines]:
        interpreter = Interpreter(live=live)
        decoder = LineDecoder(interpreter.push, self._complain)
        for offset, data in self._whole_lines(chunks):
            preview = self._spelling.preview(data) if data and not decoder.is_within_object else None
            if data is None or preview:
                interpreter.flush()
            elif preview is None:
                self._push(data, decoder)
            self._lines += int(np.count_nonzero(np.frombuffer(data or b"", np.uint8) == ord("\n")))
            self._any_read |= bool(preview) or interpreter.has_read
            if self._any_read:
                self._show_complaints()
            elif self.skipped >= 1000:
                self._finish()
            if (reports := interpreter.take()) or not preview:
                yield _Lines(reports)
            if preview and data:
                yield _Lines(preview, offset, data)
        decoder.finish()
        interpreter.flush()
        yield _Lines(interpreter.take())
        self._finish()

    def _whole_lines(self, chunks: Iterable[bytes]) -> Iterator[tuple[int, bytes | None]]:
        """Yield the offset and text of each run of whole lines, and ``None`` when a pipe is idle."""
        offset, rest, overlong = 0, b"", False
        try:
            for data in unpacked(chunks, self._name):
                # Old Macs end their lines with a carriage return alone.
                rest += data if b"\n" in data else data.replace(b"\r", b"\n")
                if overlong:
                    # The rest of a line that is too long is thrown away as it comes.
                    dropped, newline, rest = rest.partition(b"\n")
                    offset, overlong = offset + len(dropped + newline), not newline
                size = rest.rfind(b"\n") + 1
                yield offset, rest[:size] if data else None
                offset, rest = offset + size, rest[size:]
                if len(rest) > MAX_LINE_BYTES:
                    self._complain(self._lines + 1, TOO_LONG)
                    self._lines, overlong = self._lines + 1, True
        except CutShortError as error:
            _log.warning("%s: read as far as it goes", error)
        if not overlong:
            yield offset, rest

    def _push(self, data: bytes, decoder: LineDecoder) -> None:
        try:
            decoder.push(data, self._lines + 1)
        except RogueError as error:
            raise InputError(f"{self._name}: {error}") from None

    def _complain(self, line: int, cause: str) -> None:
        self.skipped += 1
        if self.skipped <= _COMPLAINTS_SHOWN:
            self._complaints.append(f"line {line}: {cause}")

    def _show_complaints(self) -> None:
        for complaint in self._complaints:
            _log.warning("%s: skipped %s", self._name, complaint)
        self._complaints.clear()

    def _finish(self) -> None:
        only_a_cut_line = self.skipped == 1 and CUT_SHORT in "".join(self._complaints)
        if self.skipped and not self._any_read and not only_a_cut_line:
            raise InputError(f"{self._name} holds no observation: {self._complaints[0]}")
        self._show_complaints()
        if not self._any_read:
            _log.warning("%s holds no observation or status", self._name)
        if self.skipped > _COMPLAINTS_SHOWN:
            _log.warning("%s: skipped %d lines in all", self._name, self.skipped)


def _chunks(file: IO[bytes]) -> Iterator[bytes]:
    """Yield a file in pieces that mostly end with a line.

    The first line comes alone, since a log's gives its version and would send all its run the slow way.
    """
    chunk = file.readline(_RUN_BYTES)
    while chunk:
        yield chunk
        chunk = file.read(_RUN_BYTES) + file.readline(_RUN_BYTES)


def _open_pipe(path: Path) -> IO[bytes]:
    # Opened in the usual way, a named pipe waits for its writer, and cannot be stopped meanwhile.
    return os.fdopen(os.open(path, os.O_RDONLY | os.O_NONBLOCK), "rb")


def _arrivals(descriptor: int) -> Iterator[bytes]:
    """Yield what comes through a pipe until it ends, and an empty chunk whenever it has paused."""
    while True:
        if not select.select([descriptor], [], [], _PIPE_WAIT_S)[0]:
            yield b""
        elif data := os.read(descriptor, _RUN_BYTES):
            yield data
        else:
            return


def _kept(reports: list[Report], scratch: IO[bytes]) -> Callable[[], list[Report]]:
    offset = scratch.seek(0, os.SEEK_END)
    size = scratch.write(zlib.compress(msgspec.msgpack.encode(reports), level=1))

    def read_again() -> list[Report]:
        scratch.seek(offset)
        return msgspec.msgpack.decode(zlib.decompress(scratch.read(size)), type=list[Report])

    return read_again
