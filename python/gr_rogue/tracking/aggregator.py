"""Tracking for a caller that keeps no reports, and so cannot go back when a clock proves wrong."""

import math
from collections.abc import Mapping, Sequence

import numpy as np
from msgspec import Struct, field
from numpy.typing import NDArray

from gr_rogue.records import Progress, Report
from gr_rogue.tracking.tables import Table, pack, unpack
from gr_rogue.tracking.timeline.clocks import Clocks
from gr_rogue.tracking.timeline.revisions import Dated, Revision, moved
from gr_rogue.tracking.tracker import Tracker


class _Dating(Struct):
    #: How many reports have been pushed.
    reports: int = 0
    clocks: Clocks = field(default_factory=Clocks)
    #: How far it has been led ahead by a clock that later proved wrong. It cannot go back, so it stays ahead.
    ahead_s: float = 0.0


class Aggregator(Tracker):
    """A `Tracker` that takes reports as their listeners dated them, and corrects the clocks itself."""

    def __init__(
        self, *, window_s: float = 300.0, parameters: Mapping[str, float] | None = None, first_track: int = 1
    ) -> None:
        super().__init__(window_s=window_s, parameters=parameters, first_track=first_track)
        self._dating = _Dating()

    def push(
        self, reports: Sequence[Report], keys: Sequence[int] | NDArray[np.int64] | None = None
    ) -> Progress:
        """Take reports in the order of their arrival.

        Parameters
        ----------
        keys : sequence of int, optional
            One for each report and rising, by which the progress refers to it. By default, its place
            among all the reports ever pushed, from zero.
        """
        dating = self._dating
        if keys is None:
            keys = range(dating.reports, dating.reports + len(reports))
        dating.reports += len(reports)
        for step in dating.clocks.date(reports, keys.tolist() if isinstance(keys, np.ndarray) else keys):
            if isinstance(step, Dated):
                self._take(step)
            else:
                self._revise(step)
                self._revise(dating.clocks.correct(self.take_lags()))
        return self._progress()

    def flush(self) -> Progress:
        self._revise(self._dating.clocks.flush())
        return super().flush()

    def snapshot(self) -> dict[str, NDArray[np.generic]]:
        return super().snapshot() | {"dating": pack(self._dating)}

    def _restore(self, snapshot: Mapping[str, Table]) -> None:
        super()._restore(snapshot)
        self._dating = unpack(snapshot["dating"], _Dating)

    def _take(self, dated: Dated) -> None:
        if ahead_s := self._dating.ahead_s:
            dated = Dated([moved(report, -ahead_s) for report in dated.reports], dated.keys)
        super()._take(dated)

    def _revise(self, revision: Revision) -> None:
        dating, released = self._dating, revision.dated()
        if revision.since < math.inf and dating.clocks.latest + dating.ahead_s < self.watermark:
            resumed = released.reports[0].time if released.reports else dating.clocks.latest
            dating.ahead_s = self._state.sequencer.clock - resumed
        self._take(released)
