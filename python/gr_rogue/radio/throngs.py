"""Sums up brief bursts that never let up, such as a neighbour's Wi-Fi, as pieces of a lasting signal.

A report for each would fill tens of gigabytes a day, and tell less: so many bursts of one sort cannot be
laid to their senders. Whatever is unlike them in any one measurement is still reported.
"""

import math
from collections import Counter
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from gr_rogue.records import Observation

_LONGEST_BURST_S = 0.01
#: Bursts join a throng when so many a second have been reported singly for so long.
_DENSE_PER_S, _PATIENCE_S = 20.0, 60.0
#: It lasts through this long a lull, so that traffic which comes and goes is always reported alike.
_LULL_S = 600.0
#: It forgets a channel, length, power or rate that it has not had for this long.
_MEMORY_S = 6 * 3600.0
#: The bursts of one sort are within this factor of its width.
_WIDTH_FACTOR = 1.6
#: The steps in which bursts are compared: of power, and of the logarithms of length and rate.
_POWER_STEP_DB, _LENGTH_STEP, _RATE_STEP = 4.0, 0.12, 0.04
_MOST_SORTS = 32
#: What a piece takes from its bursts, if most of them have it.
_RATES = ("symbol_rate", "bitrate", "sweep_hz_per_s", "ofdm_symbol_s")

#: A measurement, and the step in which its value lies.
Mark = tuple[str, int]


@dataclass
class _Sort:
    """Brief bursts of one width and modulation."""

    #: Channels are counted in steps of its first width.
    step_hz: float
    width_hz: float
    modulation: str | None
    #: For how long it has been dense, and its strangers have, less a share of the lulls.
    dense_s: float = 0.0
    strangers_dense_s: float = 0.0
    #: The marks of its throng, with the seconds of listening at which each was last heard.
    familiar: dict[Mark, float] = field(default_factory=dict)
    #: The marks that its strangers have had while they were dense.
    candidates: set[Mark] = field(default_factory=set)
    #: Its bursts in this stretch: those that its piece will stand for, and the others.
    taken: list[Observation] = field(default_factory=list)
    strangers: list[Observation] = field(default_factory=list)

    def marks_of(self, burst: Observation) -> list[Mark]:
        marks = [
            ("channel", round(burst.carrier_hz / self.step_hz)),
            ("power", round(burst.power_db / _POWER_STEP_DB)),
            ("length", round(math.log(burst.duration_s or 1) / _LENGTH_STEP)),
        ]
        if rate := burst.symbol_rate or burst.sweep_hz_per_s or burst.ofdm_symbol_s:
            marks.append(("rate", round(math.log(rate) / _RATE_STEP)))
        return marks

    def knows(self, mark: Mark) -> bool:
        # A value may lie on the edge between two steps.
        (name, step), familiar = mark, self.familiar
        return mark in familiar or (name, step - 1) in familiar or (name, step + 1) in familiar

    def close(self, seconds: float, now_s: float) -> None:
        """Learn from a stretch of so many seconds, which ends at `now_s`."""
        heard = self.taken + self.strangers
        self.dense_s = _denser(self.dense_s, len(heard), seconds)
        self.strangers_dense_s = _denser(self.strangers_dense_s, len(self.strangers), seconds)
        if heard and self.dense_s > 0:
            self.width_hz = float(np.median([burst.bandwidth_hz or 0 for burst in heard]))
            self.modulation = _modulation(heard)
        if len(self.strangers) >= _DENSE_PER_S * seconds:
            self.candidates.update(*map(self.marks_of, self.strangers))
        if self.strangers_dense_s >= _PATIENCE_S:
            self.familiar |= dict.fromkeys(self.candidates, now_s)
        if not 0 < self.strangers_dense_s < _PATIENCE_S:
            self.strangers_dense_s, self.candidates = 0.0, set()
        self.familiar = {mark: at_s for mark, at_s in self.familiar.items() if now_s - at_s < _MEMORY_S}
        self.taken, self.strangers = [], []


class Throngs:
    """The sorts of brief burst on one band."""

    def __init__(self) -> None:
        self._sorts: list[_Sort] = []
        self._listened_s = 0.0

    def take(self, burst: Observation) -> bool:
        """Note a burst, and say whether a piece will stand for it."""
        if not burst.bandwidth_hz or not (burst.duration_s or math.inf) < _LONGEST_BURST_S:
            return False
        if not (sort := self._sort_of(burst, burst.bandwidth_hz)):
            return False
        if sort.familiar and all(map(sort.knows, marks := sort.marks_of(burst))):
            sort.familiar.update(dict.fromkeys(marks, self._listened_s))
            sort.taken.append(burst)
            return True
        sort.strangers.append(burst)
        return False

    def close(self, seconds: float) -> list[Observation]:
        """End a stretch of so many seconds of listening, and return a piece for each throng."""
        pieces = [_piece(sort.taken) for sort in self._sorts if sort.taken]
        self._listened_s += seconds
        for sort in self._sorts:
            sort.close(seconds, self._listened_s)
        # The established come first, and so have the first claim on a burst.
        self._sorts = sorted((it for it in self._sorts if it.dense_s > 0), key=lambda it: -it.dense_s)
        return sorted(pieces, key=lambda piece: piece.time)

    def _sort_of(self, burst: Observation, width_hz: float) -> _Sort | None:
        named = _known(burst.modulation)
        for sort in self._sorts:
            is_as_wide = 1 / _WIDTH_FACTOR < width_hz / sort.width_hz < _WIDTH_FACTOR
            if is_as_wide and (named == sort.modulation or not (named and sort.modulation)):
                return sort
        if len(self._sorts) == _MOST_SORTS:
            return None
        self._sorts.append(_Sort(width_hz, width_hz, named))
        return self._sorts[-1]


def _known(modulation: str | None) -> str | None:
    return None if modulation == "unknown" else modulation


def _modulation(bursts: list[Observation]) -> str | None:
    """The commonest name, unless so few have it that it may be a mistake."""
    names = Counter(name for burst in bursts if (name := _known(burst.modulation)))
    return next((name for name, count in names.most_common(1) if 5 * count > len(bursts)), None)


def _denser(dense_s: float, count: int, seconds: float) -> float:
    """For how long bursts have been dense, after `count` more in so many seconds."""
    gained_s = seconds if count >= _DENSE_PER_S * seconds else -seconds * _PATIENCE_S / _LULL_S
    return min(dense_s + gained_s, _PATIENCE_S)


def _piece(bursts: list[Observation]) -> Observation:
    def median(name: str) -> float | None:
        values = [value for burst in bursts if (value := getattr(burst, name)) is not None]
        return float(f"{np.median(values):.5g}") if 5 * len(values) > len(bursts) else None

    start = min(burst.time for burst in bursts)
    stop = max(burst.time + (burst.duration_s or 0) for burst in bursts)
    low_hz, high_hz = np.quantile([burst.carrier_hz for burst in bursts], [0.01, 0.99]).tolist()
    rates: dict[str, Any] = {name: median(name) for name in _RATES}
    return Observation(
        listener=bursts[0].listener,
        time=start,
        duration_s=round(stop - start, 7),
        carrier_hz=round((low_hz + high_hz) / 2, 1),
        bandwidth_hz=round(high_hz - low_hz + (median("bandwidth_hz") or 0), 1),
        modulation=_modulation(bursts) or "unknown",
        power_db=round(float(np.quantile([burst.power_db for burst in bursts], 0.9)), 2),
        snr_db=median("snr_db"),
        bursts=len(bursts),
        continuous=True,
        **rates,
    )
