"""Putting the reports of many listeners in order of event time.

The site's clock is the latest time that the reports can be trusted to have reached. The watermark
follows it: whatever started before the watermark has been released, and more of it is late.
"""

import math
from collections.abc import Iterable
from itertools import chain
from operator import itemgetter
from statistics import median_low

from msgspec import Struct

from gr_rogue.records import Observation, Report

#: How far a listener's own reports may be out of order. A burst is reported only when it ends.
DISORDER_S = 20.0
#: How long the site's clock may run on without a listener before it is no longer waited for.
PATIENCE_S = 120.0
#: The same for a listener that is working through a backlog, and so delivers in long strides.
BACKLOG_PATIENCE_S = 900.0
#: A report further ahead of the site's clock than this cannot move the clock by itself.
LEAP_S = 60.0
#: With this many reports waiting, the oldest go ahead whoever is missing.
MOST_WAITING = 250_000
MOST_LISTENERS = 1000

_STEADY_S = 600.0
_HOUR_S = 3600.0
_DAY_S = 86400.0
_YEAR_S = 365 * _DAY_S
_YEAR_2000 = 946_684_800.0
_REPORTS_TO_START = 5
_STEP_S = 4.0
_STEP_REPORTS = 512

#: When a report's turn comes, its key, and the report.
Entry = tuple[float, int, Report]


class _Source(Struct):
    """How far one listener has come."""

    horizon: float = -math.inf
    #: The site's clock when it last delivered a usable report.
    seen_at: float = -math.inf
    #: Its reports that leap ahead of the site's clock, and the clock when the first of them came.
    leaps: list[Entry] = []
    leapt_at: float = -math.inf
    #: How far it trails the site's clock, and since when it has trailed by about that much.
    lag_s: float = 0.0
    lagging_since: float = -math.inf
    rewound_from: float = -math.inf
    wild: bool = False


class Sequencer(Struct):
    """Releases reports in order, and sets aside those that are late or have a wild clock.

    Every decision depends only on the order of arrival, never on how the reports are cut into pushes.
    """

    clock: float = -math.inf
    watermark: float = -math.inf
    #: The time at which a listener's clock was found wild or sound again, its name, and which.
    findings: list[tuple[float, str, bool]] = []
    #: The times at which a listener's own reports went far back, and its name.
    rewinds: list[tuple[float, str]] = []
    unused: int = 0
    _sources: dict[str, _Source] = {}
    _seconds: dict[int, list[Entry]] = {}
    _waiting: int = 0
    _arrivals: int = 0
    _next_step: float = -math.inf
    _released: list[Entry] = []

    def push(self, reports: Iterable[Report], keys: Iterable[int]) -> list[Entry]:
        """Take reports in order of arrival, and return those whose turn has come."""
        self._take(zip(keys, reports, strict=True))
        released, self._released = self._released, []
        return released

    def flush(self) -> list[Entry]:
        """Release everything, as no more is expected for now."""
        if self.clock == -math.inf and self._sources:
            self._start()
        while starts := [it.leaps[0][0] for it in self._sources.values() if it.leaps and not it.wild]:
            if min(starts) > self.clock + _DAY_S:
                break
            self._leap(min(starts))
        for name, source in self._sources.items():
            self._reject_leaps(name, source)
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
            source.leaps = []
            source.horizon, source.seen_at = min(source.horizon, self.clock), min(source.seen_at, self.clock)

    def _take(self, arrivals: Iterable[tuple[int, Report]]) -> None:
        sources, seconds = self._sources, self._seconds
        for key, report in arrivals:
            time = report.time
            source = sources.get(report.listener)
            if source is None:
                if len(sources) == MOST_LISTENERS:
                    self.unused += isinstance(report, Observation)
                    continue
                source = sources[report.listener] = _Source()
            if time > self.clock:
                if time > self.clock + LEAP_S:
                    self._park(source, (time, key, report))
                    continue
                self.clock = time
            elif time < self.watermark:
                # What lasted into the present could not have come sooner, nor could a flush foresee it.
                if time + (report.duration_s or 0.0) < min(self.watermark, self.clock - DISORDER_S):
                    self.unused += isinstance(report, Observation)
                    self._watch_lag(report.listener, source, self.clock - time)
                    if source.rewound_from < source.horizon > time + DISORDER_S:
                        source.rewound_from = source.horizon
                        self.rewinds.append((self.watermark, report.listener))
                    continue
                time = self.watermark
            if time > source.horizon:
                source.horizon = time
            source.seen_at = self.clock
            if (second := seconds.get(int(time))) is None:
                second = seconds[int(time)] = []
            second.append((time, key, report))
            self._arrivals += 1
            if time >= self._next_step or self._arrivals == _STEP_REPORTS:
                self._step()

    def _step(self) -> None:
        """Move the watermark up to the slowest listener that is worth waiting for."""
        self._waiting += self._arrivals
        self._arrivals = 0
        clock = self.clock
        self._next_step = clock + _STEP_S
        slowest = clock
        overdue = []
        for name, source in self._sources.items():
            if source.leaps:
                overdue.append(name)
            if source.horizon < slowest or source.wild:
                slowest = min(slowest, self._find_hold(name, source))
        self._release(float(math.floor(slowest - DISORDER_S)))
        while self._waiting > MOST_WAITING:
            self._release(min(self._seconds) + 1.0)
        for name in overdue:
            self._review_leaps(name, self._sources[name])

    def _find_hold(self, name: str, source: _Source) -> float:
        """Return the time that the watermark must stay behind for this listener's sake."""
        lag_s, silence_s = source.seen_at - source.horizon, self.clock - source.seen_at
        if source.wild:
            if source.horizon > max(self.clock - LEAP_S, source.lagging_since) and not source.leaps:
                self._find(name, source, wild=False)
            return math.inf
        if lag_s > PATIENCE_S and silence_s < BACKLOG_PATIENCE_S:
            self._watch_lag(name, source, lag_s)
            return source.horizon
        return source.horizon if silence_s < PATIENCE_S else math.inf

    def _watch_lag(self, name: str, source: _Source, lag_s: float) -> None:
        """A backlog shrinks or grows, while a slow clock trails by the same amount for ever."""
        if abs(lag_s - source.lag_s) > LEAP_S or lag_s < PATIENCE_S:
            source.lag_s, source.lagging_since = lag_s, self.clock
        elif self.clock - source.lagging_since > _STEADY_S:
            self._find(name, source, wild=True)

    def _find(self, name: str, source: _Source, *, wild: bool) -> None:
        if source.wild != wild:
            source.wild, source.lag_s, source.lagging_since = wild, 0.0, self.clock
            self.findings.append((self.watermark, name, wild))

    def _release(self, watermark: float) -> None:
        if watermark <= self.watermark:
            return
        self.watermark = watermark
        if watermark > self.clock:
            self._waiting, self._arrivals = self._waiting + self._arrivals, 0
        for second in sorted([second for second in self._seconds if second < watermark]):
            entries = self._seconds.pop(second)
            entries.sort(key=itemgetter(0))
            self._waiting -= len(entries)
            self._released += entries

    def _park(self, source: _Source, entry: Entry) -> None:
        """Keep a report that leaps ahead, until it is clear whether the site has leapt with it."""
        leaps = source.leaps
        is_full = len(leaps) * len(self._sources) > MOST_WAITING
        if self.clock == -math.inf:
            # There is no clock yet, and listeners that nobody has heard of may still be connecting.
            leaps.append(entry)
            if is_full or (len(leaps) >= _REPORTS_TO_START and leaps[-2][0] > leaps[1][0] + PATIENCE_S):
                self._start()
            return
        # A listener that goes on from an earlier time has disowned the later one.
        while leaps and leaps[-1][0] > entry[0] + PATIENCE_S:
            self.unused += isinstance(leaps.pop()[2], Observation)
        if is_full:
            self._reject_leaps(entry[2].listener, source)
        if not source.leaps:
            source.leapt_at = self.clock
        source.leaps.append(entry)
        leapers = [source for source in self._sources.values() if source.leaps]
        target = min(source.leaps[0][0] for source in leapers)
        if self._is_leap_proven(leapers, target):
            self._leap(target)

    def _start(self) -> None:
        """Set the clock by the median listener, leaving out computers that were never set and say 1970."""
        times = [[time for time, _, _ in source.leaps] for source in self._sources.values()]
        readings = [median_low(own[:_REPORTS_TO_START]) for own in times]
        typical = median_low([time for time in readings if time > _YEAR_2000] or readings)
        # A listener's first reports may be days apart, if it has nothing to hear.
        own = times[readings.index(typical)]
        first = min(time for time in own if time > typical - 30 * _DAY_S)
        first = min(time for time in chain(*times) if time > first - PATIENCE_S)
        self.watermark = math.floor(first) - DISORDER_S
        self._leap(first)

    def _is_leap_proven(self, leapers: list[_Source], target: float) -> bool:
        sound = [source for source in leapers if not source.wild]
        silent = sum(not it.leaps and it.seen_at > self.clock - _HOUR_S for it in self._sources.values())
        leap_s = target - self.clock if self.clock > _YEAR_2000 else min(target - self.clock, _DAY_S)
        if len(sound) > silent and leap_s < _YEAR_S:
            return sum(len(source.leaps) for source in sound) > 1
        # A minority must go on alone for a while, and the longer the further it leaps.
        needed_s = max(_STEADY_S if sound else _HOUR_S, leap_s / 100)
        return any(len(it.leaps) > 2 and it.leaps[-2][0] - it.leaps[0][0] > needed_s for it in leapers)

    def _leap(self, target: float) -> None:
        parked = []
        for source in self._sources.values():
            parked += source.leaps
            source.leaps = []
        self.clock = target
        self._take([(key, report) for _, key, report in sorted(parked, key=itemgetter(0))])

    def _review_leaps(self, name: str, source: _Source) -> None:
        """The site's clock has moved without leaping: it has caught up with these, or left them wild."""
        if not source.leaps:
            return
        if source.leaps[0][0] <= self.clock:
            reached = [(key, report) for time, key, report in source.leaps if time <= self.clock]
            source.leaps = [entry for entry in source.leaps if entry[0] > self.clock]
            source.leapt_at = self.clock
            self._take(reached)
        elif self.clock > source.leapt_at + PATIENCE_S:
            self._reject_leaps(name, source)

    def _reject_leaps(self, name: str, source: _Source) -> None:
        self.unused += sum(isinstance(report, Observation) for _, _, report in source.leaps)
        if len(source.leaps) > 1:
            self._find(name, source, wild=True)
        source.leaps = []
