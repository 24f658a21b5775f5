"""Reading logs of any size as one stream in order of time."""

import stat
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from tempfile import SpooledTemporaryFile

import numpy as np

from gr_rogue.errors import InputError
from gr_rogue.formats.logs.order import misplaced_listeners, sort_keys
from gr_rogue.formats.logs.runs import Log, Run
from gr_rogue.records import Report

_BATCH_REPORTS = 8192
#: How many reports may wait for earlier ones. Only a log in no order at all comes near this.
MAX_HELD_REPORTS = 300_000
_SCRATCH_IN_MEMORY_BYTES = 1 << 23


@dataclass
class _Block:
    """A run of reports, and what a first reading found in it."""

    read: Callable[[], list[Report]]
    first: float
    last: float
    listeners: frozenset[str]
    clock_error_s: float = 0.0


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
        self._logs: list[Log] = []
        self.share_done = 0.0

    @property
    def skipped(self) -> int:
        return sum(log.skipped for log in self._logs)

    def __iter__(self) -> Iterator[list[Report]]:
        with SpooledTemporaryFile(_SCRATCH_IN_MEMORY_BYTES) as scratch:
            blocks: list[_Block] = []
            for path in self._files:
                for run in self._open(path).runs(scratch):
                    blocks.append(_survey(run))
                    # Lets a consumer that was told to stop do so during a long first reading.
                    if len(blocks) % 64 == 0:
                        yield []
            _realign(blocks)
            yield from self._merge(sorted(blocks, key=lambda block: block.first - block.clock_error_s))
        for path in self._pipes:
            yield from self._open(path).stream()

    def _open(self, path: Path) -> Log:
        self._logs.append(Log(path))
        return self._logs[-1]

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


def _survey(run: Run) -> _Block:
    keys = sort_keys(run.preview)
    return _Block(run.read, keys.min(), keys.max(), frozenset(report.listener for report in run.preview))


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
