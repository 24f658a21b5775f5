"""Reading logs of any size as one stream in order of time."""

import stat
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from tempfile import SpooledTemporaryFile

import numpy as np
from numpy.typing import NDArray

from gr_rogue.errors import InputError
from gr_rogue.formats.logs.runs import Log
from gr_rogue.records import Report
from gr_rogue.tracking.timeline.merging import LogTimes, find_misplaced

_BATCH_REPORTS = 8192
#: How many reports may wait for earlier ones. Only a log in no order at all comes near this.
MAX_HELD_REPORTS = 300_000
_SCRATCH_IN_MEMORY_BYTES = 1 << 23


@dataclass
class _Block:
    """A run of reports, and what a first reading found in it."""

    read: Callable[[], list[Report]]
    times: LogTimes
    #: The place of its first report in its log, and the earliest time by which any of them is merged.
    place: int
    first: float
    #: How far its whole log is ahead of the others.
    error_s: float = 0.0

    def places(self, reports: list[Report]) -> NDArray[np.float64]:
        return self.times.places(reports, self.place) - self.error_s


def _find_log(logs: list[LogTimes], first: Report) -> LogTimes:
    """Return the log that a file goes on with, or else add a new one."""
    for log in reversed(logs):
        if log.goes_on_with(first):
            return log
    logs.append(LogTimes())
    return logs[-1]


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
            logs: list[LogTimes] = []
            for path in self._files:
                times = None
                for run in self._open(path).runs(scratch):
                    times = times or _find_log(logs, run.preview[0])
                    blocks.append(_Block(run.read, times, *times.look_at(run.preview)))
                    # Lets a consumer that was told to stop do so during a long first reading.
                    if len(blocks) % 64 == 0:
                        yield []
            for block in blocks:
                if not block.times.is_in_order:
                    block.times.examine(block.read(), block.place)
                    yield []
            for times in logs:
                times.finish()
            errors_s = find_misplaced(logs)
            for block in blocks:
                block.error_s = errors_s.get(block.times, 0.0)
                if block.error_s or block.times.corrections:
                    block.first = block.places(block.read()).min()
            yield from self._merge(sorted(blocks, key=lambda block: block.first))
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
            keys.append(block.places(reports))
            fresh += len(reports)
            # Sorting only once a third of the reports are fresh keeps its cost in proportion.
            if done < len(blocks) and fresh < max(_BATCH_REPORTS, len(held) // 3):
                continue
            all_keys = np.concatenate(keys)
            order = np.argsort(all_keys, kind="stable")
            horizon = blocks[done].first if done < len(blocks) else np.inf
            ready = max(int(np.sum(all_keys < horizon)), len(held) - MAX_HELD_REPORTS)
            held = [held[index] for index in order.tolist()]
            self.share_done = done / len(blocks)
            for start in range(0, ready, 2 * _BATCH_REPORTS):
                yield held[start : min(start + 2 * _BATCH_REPORTS, ready)]
            held, keys, fresh = held[ready:], [all_keys[order[ready:]]], 0
