"""Where the reports of logs belong when the logs are merged.

That is by their time, unless a clock was wrong. Its reports then stay among those that were made with them,
as they would arrive live, so that `Clocks` sees the fault and corrects it.
"""

import math
from collections.abc import Mapping, Sequence
from statistics import median_low

import numpy as np
from numpy.typing import NDArray

from gr_rogue.records import Observation, Report, due
from gr_rogue.tracking.layout import CLOCK_REACH_S, CRYSTAL_REACH
from gr_rogue.tracking.timeline.clock import LEAST_JUMP_S
from gr_rogue.tracking.timeline.clocks import Clocks
from gr_rogue.tracking.timeline.revisions import Correction
from gr_rogue.tracking.timeline.spells import YEAR_2000
from gr_rogue.tracking.timeline.survey import AGREEMENT_S

_END_OBSERVATIONS = 600
_FEWEST_SHARED = 12
# Unrelated devices of one period recur at one lag too, but again at every multiple of it.
_RIVAL_FACTOR = 2
_SAME_CARRIER_HZ = 2e3
_SAME_DURATION = 0.15

_Ends = tuple[NDArray[np.float64], NDArray[np.float64]]


class LogTimes:
    """Reads a log ahead, in one file or several, to find what its order says of its listeners' clocks.

    Attributes
    ----------
    is_in_order : bool
        Its times never go far back, nor from before 2000 to after. They are then merged as they are.
    corrections : list of Correction
        The reports that are not merged by the time they bear, by their places in the log.
    """

    def __init__(self) -> None:
        self.is_in_order = True
        self.corrections: list[Correction] = []
        self._clocks = Clocks()
        self._count = 0
        self._head: list[Report] = []
        self._tail: Sequence[Report] = ()
        self._last_times: dict[str, float] | None = None

    def look_at(self, reports: Sequence[Report]) -> tuple[int, float]:
        """Take the next reports. Return the place of the first in the log, and the earliest time."""
        first, self._count = self._count, self._count + len(reports)
        times = _times(reports)
        joined = np.append(_times(self._tail[-1:]), times)
        if np.diff(joined).min(initial=0) < -AGREEMENT_S or joined.min() < YEAR_2000 < joined.max():
            self.is_in_order = False
        if len(self._head) < _END_OBSERVATIONS:
            self._head += reports[:_END_OBSERVATIONS]
        self._tail = [*self._tail, *reports[-_END_OBSERVATIONS:]][-_END_OBSERVATIONS:]
        self._last_times = None
        return first, float(times.min())

    def goes_on_with(self, report: Report) -> bool:
        """Tell whether a file that begins with this report is the next part of the log, as after a rotation.

        It is if the listener's time runs on, or has just been lost: 1970 is no guide to a file's place.
        """
        self._last_times = self._last_times or {it.listener: due(it) for it in self._tail}
        last, time = self._last_times.get(report.listener), due(report)
        return last is not None and (abs(time - last) < LEAST_JUMP_S or time < YEAR_2000 < last)

    def examine(self, reports: Sequence[Report], first: int) -> None:
        """Take the reports of a log that is not in order a second time, to find its clocks' errors."""
        for _ in self._clocks.date(reports, range(first, first + len(reports))):
            pass

    def finish(self) -> None:
        self._clocks.flush()
        self.corrections = [] if self._clocks.are_shuffled() else list(self._clocks.corrections(-1))

    def places(self, reports: Sequence[Report], first: int) -> NDArray[np.float64]:
        """Return the times by which to merge some reports, of which the first has the place `first`."""
        times = _times(reports)
        for name, first_key, last_key, error_s in self.corrections:
            span = range(max(first_key - first, 0), min(last_key + 1 - first, len(reports)))
            times[[place for place in span if reports[place].listener == name]] -= error_s
        return times

    def ends(self) -> _Ends:
        """Return the time, carrier and duration of the log's first observations, and of its last."""
        head, tail = (
            self._describe(reports, first)
            for reports, first in ((self._head, 0), (self._tail, self._count - len(self._tail)))
        )
        return head, tail

    def _describe(self, reports: Sequence[Report], first: int) -> NDArray[np.float64]:
        rows = [
            (time, report.carrier_hz, report.duration_s or 0.0)
            for time, report in zip(self.places(reports, first), reports, strict=True)
            if isinstance(report, Observation)
        ]
        return np.array(rows).reshape(-1, 3)

    @property
    def listeners(self) -> frozenset[str]:
        return frozenset(report.listener for report in (*self._head, *self._tail))


def find_misplaced(logs: Sequence[LogTimes]) -> Mapping[LogTimes, float]:
    """Find the logs that begin or end with the bursts of another listener's, but claim another time for them.

    Returns how far each such log is ahead of the median one.
    """
    if len(logs) < 2:
        return {}
    ends = {log: both for log in logs if min(map(len, both := log.ends())) >= _FEWEST_SHARED}
    if not ends:
        return {}
    start = median_low(head[0, 0] for head, _ in ends.values())
    usual = [log for log, (head, _) in ends.items() if abs(head[0, 0] - start) < LEAST_JUMP_S]
    errors_s = {}
    for log in ends.keys() - usual:
        peers = [peer for peer in usual if peer.listeners.isdisjoint(log.listeners)][:3]
        lags_s = (_find_lag(*pair) for peer in peers for pair in zip(ends[log], ends[peer], strict=True))
        lag_s = next((it for it in lags_s if not math.isnan(it)), None)
        if lag_s is None and len(peers) > 1:
            lag_s = _find_twin_span(ends[log], ends[peers[0]])
        if lag_s and abs(lag_s) > LEAST_JUMP_S:
            errors_s[log] = lag_s
    return errors_s


def _times(reports: Sequence[Report]) -> NDArray[np.float64]:
    return np.array([it.time if isinstance(it, Observation) else due(it) for it in reports], float)


def _find_twin_span(own: _Ends, other: _Ends) -> float | None:
    """With no bursts to go by, a log that is just as long as the others but shares no time is misplaced."""
    first_s, last_s = own[0][0, 0] - other[0][0, 0], own[1][-1, 0] - other[1][-1, 0]
    is_apart = abs(first_s) > other[1][-1, 0] - other[0][0, 0] + LEAST_JUMP_S
    return float(first_s) if is_apart and abs(last_s - first_s) < LEAST_JUMP_S else None


def _find_lag(own: NDArray[np.float64], other: NDArray[np.float64]) -> float:
    lags_s, apart_hz, apart_s = (own[:, None] - other[None]).transpose(2, 0, 1)
    is_alike = np.abs(apart_hz) < _SAME_CARRIER_HZ + CRYSTAL_REACH * np.abs(own[:, 1:2])
    is_alike &= np.abs(apart_s) <= _SAME_DURATION * own[:, 2:]
    lags_s = np.sort(lags_s[is_alike])
    if len(lags_s) < _FEWEST_SHARED:
        return math.nan
    width_s = 0.05 if own[:, 2].any() else 1.0
    piles = np.searchsorted(lags_s, lags_s + width_s, "right") - np.arange(len(lags_s))
    lag_s = lags_s[piles.argmax()]
    rival = piles[np.abs(lags_s - lag_s) > CLOCK_REACH_S].max(initial=0)
    return float(lag_s) if piles.max() >= max(_FEWEST_SHARED, _RIVAL_FACTOR * rival) else math.nan
