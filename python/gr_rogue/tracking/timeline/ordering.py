"""Putting the reports of many listeners in order of time. `clocks` has seen to it that the times are true.

The site's clock is the latest time that a report has reached. The watermark follows it: whatever started
before the watermark has been released, and more of it is late.
"""

import math
from collections.abc import Iterable
from itertools import chain
from operator import itemgetter

from msgspec import Struct

from gr_rogue.records import Observation, Report, Status

#: How far a listener's own reports may be out of order. A burst is reported only when it ends.
DISORDER_S = 20.0
#: The same where every listener sweeps, since a visit is over at once.
_SWEEP_DISORDER_S = 1.0
#: How long the site's clock may run on without a listener before it is no longer waited for.
PATIENCE_S = 120.0
#: The same for a listener that is working through a backlog, and so delivers in long strides.
BACKLOG_PATIENCE_S = 900.0
#: With this many reports waiting, the oldest go ahead whoever is missing.
MOST_WAITING = 250_000
MOST_LISTENERS = 1000

_STEP_S = 4.0
_STEP_REPORTS = 512

#: When a report's turn comes, its key, and the report.
Entry = tuple[float, int, Report]


class _Source(Struct):
    """How far one listener has come."""

    horizon: float = -math.inf
    #: The site's clock when it last came further.
    seen_at: float = -math.inf
    #: Its latest status was a sweep's.
    sweeps: bool = False


class Sequencer(Struct):
    """Releases reports in order, and puts aside those that come too late for that.

    Every decision depends only on the order of arrival, never on how the reports are cut into pushes.
    """

    clock: float = -math.inf
    watermark: float = -math.inf
    late: list[Report] = []
    #: Observations of listeners beyond the limit.
    unused: int = 0
    _sources: dict[str, _Source] = {}
    _seconds: dict[int, list[Entry]] = {}
    _waiting: int = 0
    _arrivals: int = 0
    _next_step: float = -math.inf
    _released: list[Entry] = []

    def push(self, reports: Iterable[Report], keys: Iterable[int]) -> list[Entry]:
        """Take reports in order of arrival, and return those whose turn has come."""
        sources, seconds = self._sources, self._seconds
        for key, report in zip(keys, reports, strict=True):
            time = report.time
            source = sources.get(report.listener)
            if source is None:
                if len(sources) == MOST_LISTENERS:
                    self.unused += isinstance(report, Observation)
                    continue
                source = sources[report.listener] = _Source()
            if type(report) is Status:
                source.sweeps = bool(report.sweep_s)
            if time > self.clock:
                self.clock = time
            elif time < self.watermark:
                # What lasted into the present could not have come sooner, nor could a flush foresee it.
                if time + (report.duration_s or 0.0) < min(self.watermark, self.clock - DISORDER_S):
                    self.late.append(report)
                    continue
                time = self.watermark
            if time > source.horizon:
                source.horizon, source.seen_at = time, self.clock
            if (second := seconds.get(int(time))) is None:
                second = seconds[int(time)] = []
            second.append((time, key, report))
            self._arrivals += 1
            if time >= self._next_step or self._arrivals == _STEP_REPORTS:
                self._step()
        released, self._released = self._released, []
        return released

    def flush(self) -> list[Entry]:
        """Release everything, as no more is expected for now."""
        if self._sources:
            self._release(math.nextafter(self.clock, math.inf))
        return self.push([], [])

    def rewind(self) -> None:
        """Let go of the reports from the watermark on, which will be given again."""
        waiting = [entry for entry in chain(*self._seconds.values()) if entry[2].time < self.watermark]
        self._seconds, self._waiting, self._arrivals = {}, len(waiting), 0
        for entry in waiting:
            self._seconds.setdefault(int(entry[0]), []).append(entry)
        self.clock = self._next_step = min(self.clock, self.watermark)
        for source in self._sources.values():
            source.horizon, source.seen_at = min(source.horizon, self.clock), min(source.seen_at, self.clock)

    def _step(self) -> None:
        """Move the watermark up to the slowest listener that is worth waiting for."""
        self._waiting += self._arrivals
        self._arrivals = 0
        slowest = self.clock
        self._next_step = slowest + _STEP_S
        for source in self._sources.values():
            if source.horizon < slowest:
                slowest = min(slowest, self._find_hold(source))
        are_sweeping = all(source.sweeps for source in self._sources.values())
        self._release(float(math.floor(slowest - (_SWEEP_DISORDER_S if are_sweeping else DISORDER_S))))
        while self._waiting > MOST_WAITING:
            self._release(min(self._seconds) + 1.0)

    def _find_hold(self, source: _Source) -> float:
        """Return the time that the watermark must stay behind for this listener's sake."""
        has_backlog = source.seen_at - source.horizon > PATIENCE_S
        is_awaited = self.clock - source.seen_at < (BACKLOG_PATIENCE_S if has_backlog else PATIENCE_S)
        return source.horizon if is_awaited else math.inf

    def _release(self, watermark: float) -> None:
        if watermark <= self.watermark:
            return
        self.watermark = watermark
        if watermark > self.clock:
            self._waiting, self._arrivals = self._waiting + self._arrivals, 0
        for second in sorted([second for second in self._seconds if second < watermark]):
            entries = self._seconds.pop(second)
            # By key too, or reports of one moment would change places because a listener was held.
            entries.sort(key=itemgetter(0, 1))
            self._waiting -= len(entries)
            self._released += entries
