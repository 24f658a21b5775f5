"""Reading logs of any size as one stream in order of time."""

import logging
import os
import select
import stat
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, closing, nullcontext
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from gr_rogue.errors import InputError, RogueError
from gr_rogue.formats.logs import table
from gr_rogue.formats.logs.lines import MAX_LINE_BYTES, decode_lines
from gr_rogue.formats.logs.order import misplaced_listeners, sort_keys
from gr_rogue.formats.logs.writer import LogWriter
from gr_rogue.records import Report

_BLOCK_BYTES = 1 << 18
_BATCH_REPORTS = 8192
#: How many reports may wait for earlier ones. Only a log in no order at all comes near this.
MAX_HELD_REPORTS = 300_000
_COMPLAINTS_SHOWN = 5
_PIPE_WAIT_S = 0.2

_log = logging.getLogger(__name__)


@dataclass
class _Block:
    """Whole lines of one file, and what a first reading found in them."""

    path: Path
    offset: int
    size: int
    first: float
    last: float
    listeners: frozenset[str]
    clock_error_s: float = 0.0

    def read(self) -> list[Report]:
        with self.path.open("rb") as file:
            file.seek(self.offset)
            return decode_lines(file.read(self.size), lambda index, cause: None)


class _Log:
    """Decodes one log piece by piece, and accounts for the lines that it cannot read."""

    def __init__(self, name: str) -> None:
        self.name = name
        self.skipped = 0
        self._lines = 0
        self._any_read = False
        self._complaints: list[str] = []

    def pieces(self, read: Callable[[], bytes | None]) -> Iterator[tuple[int, int, list[Report]]]:
        """Yield the offset, size and reports of each run of whole lines. `read` gives None to idle."""
        offset, rest, overlong = 0, b"", False
        while (data := read()) != b"":
            rest += data or b""
            if overlong:
                # The rest of a line that is too long is thrown away as it comes.
                dropped, newline, rest = rest.partition(b"\n")
                offset, overlong = offset + len(dropped + newline), not newline
            size = rest.rfind(b"\n") + 1
            yield offset, size, self._decode(rest[:size])
            offset, rest = offset + size, rest[size:]
            if len(rest) > MAX_LINE_BYTES:
                self._complain(0, f"longer than the limit of {MAX_LINE_BYTES:,} bytes")
                self._lines, overlong = self._lines + 1, True
        if not overlong:
            yield offset, len(rest), self._decode(rest)
        self._finish()

    def _decode(self, data: bytes) -> list[Report]:
        try:
            reports = decode_lines(data, self._complain)
        except RogueError as error:
            raise InputError(f"{self.name}: {error}") from None
        self._lines += int(np.count_nonzero(np.frombuffer(data, np.uint8) == ord("\n")))
        self._any_read |= bool(reports)
        if self._any_read:
            self._show_complaints()
        elif self.skipped >= 1000:
            self._finish()
        return reports

    def _complain(self, index: int, cause: str) -> None:
        self.skipped += 1
        if self.skipped <= _COMPLAINTS_SHOWN:
            self._complaints.append(f"line {self._lines + index + 1}: {cause}")

    def _show_complaints(self) -> None:
        for complaint in self._complaints:
            _log.warning("%s: skipped %s", self.name, complaint)
        self._complaints.clear()

    def _finish(self) -> None:
        only_a_cut_line = self.skipped == 1 and "cut short" in "".join(self._complaints)
        if self.skipped and not self._any_read and not only_a_cut_line:
            raise InputError(f"{self.name} holds no observation: {self._complaints[0]}")
        self._show_complaints()
        if self.skipped > _COMPLAINTS_SHOWN:
            _log.warning("%s: skipped %d lines in all", self.name, self.skipped)


class LogReader:
    """Yields the reports of several logs in batches, merged by time.

    Files may overlap, follow each other, or be several logs joined end to end: a first reading notes
    which times each part of each file holds, so that memory does not grow with their size. Pipes, and
    ``-`` for standard input, follow the files and are passed on as they arrive; while one is idle the
    batches are empty.

    Attributes
    ----------
    share_done : float
        Progress through the files, from 0 to 1.
    skipped : int
        Lines that could not be read. The first few of each log are named in a warning.
    """

    def __init__(self, paths: Iterable[Path | str]) -> None:
        self._files: list[Path] = []
        self._pipes: list[Path] = []
        for path in map(Path, paths):
            mode = stat.S_IFIFO if str(path) == "-" else path.stat().st_mode
            if stat.S_ISDIR(mode):
                raise InputError(f"{path} is a folder: name the logs in it")
            (self._files if stat.S_ISREG(mode) else self._pipes).append(path)
        self._logs: list[_Log] = []
        self.share_done = 0.0

    @property
    def skipped(self) -> int:
        return sum(log.skipped for log in self._logs)

    def __iter__(self) -> Iterator[list[Report]]:
        with ExitStack() as scratch:
            blocks: list[_Block] = []
            for path in self._files:
                for block in self._survey(_as_lines(path, scratch)):
                    blocks.append(block)
                    # Lets a consumer that was told to stop do so during a long first reading.
                    if len(blocks) % 64 == 0:
                        yield []
            _realign(blocks)
            yield from self._merge(sorted(blocks, key=lambda block: block.first - block.clock_error_s))
        for path in self._pipes:
            yield from self._stream(path)

    def _open(self, name: str) -> _Log:
        self._logs.append(_Log(name))
        return self._logs[-1]

    def _survey(self, path: Path) -> Iterator[_Block]:
        with path.open("rb") as file:
            for offset, size, reports in self._open(str(path)).pieces(lambda: file.read(_BLOCK_BYTES)):
                if reports:
                    keys, listeners = sort_keys(reports), frozenset(report.listener for report in reports)
                    yield _Block(path, offset, size, keys.min(), keys.max(), listeners)

    def _merge(self, blocks: list[_Block]) -> Iterator[list[Report]]:
        held: list[Report] = []
        keys, fresh = [np.empty(0)], 0
        for done, block in enumerate(blocks, 1):
            reports = block.read()
            held += reports
            keys.append(sort_keys(reports) - block.clock_error_s)
            fresh += len(reports)
            # Sorting only once a third of the reports are fresh keeps its cost in proportion.
            if done < len(blocks) and fresh < max(_BATCH_REPORTS, len(held) // 3):
                continue
            all_keys = np.concatenate(keys)
            order = np.argsort(all_keys, kind="stable")
            horizon = blocks[done].first - blocks[done].clock_error_s if done < len(blocks) else np.inf
            ready = max(int(np.sum(all_keys < horizon)), len(held) - MAX_HELD_REPORTS)
            held = [held[index] for index in order.tolist()]
            self.share_done = done / len(blocks)
            for start in range(0, ready, 2 * _BATCH_REPORTS):
                yield held[start : min(start + 2 * _BATCH_REPORTS, ready)]
            held, keys, fresh = held[ready:], [all_keys[order[ready:]]], 0

    def _stream(self, path: Path) -> Iterator[list[Report]]:
        is_stdin = str(path) == "-"
        with nullcontext(sys.stdin) if is_stdin else path.open("rb") as pipe:

            def read() -> bytes | None:
                is_ready = select.select([pipe], [], [], _PIPE_WAIT_S)[0]
                return os.read(pipe.fileno(), _BLOCK_BYTES) if is_ready else None

            for _, _, reports in self._open("standard input" if is_stdin else str(path)).pieces(read):
                yield reports


def _as_lines(path: Path, scratch: ExitStack) -> Path:
    """Return a log as it is, and a table as a temporary log."""
    if path.suffix.lower() not in table.SUFFIXES:
        return path
    log = Path(scratch.enter_context(TemporaryDirectory())) / path.name
    reports = table.read_table(path)
    with closing(LogWriter(log)) as writer:
        while batch := list(islice(reports, _BATCH_REPORTS)):
            writer.write(batch)
    return log


def _realign(blocks: list[_Block]) -> None:
    spans: dict[str, tuple[float, float]] = {}
    for block in blocks:
        for listener in block.listeners:
            first, last = spans.get(listener, (np.inf, -np.inf))
            spans[listener] = min(first, block.first), max(last, block.last)
    for listener, error_s in misplaced_listeners(spans).items():
        for block in blocks:
            if block.listeners == {listener}:
                block.clock_error_s = error_s
