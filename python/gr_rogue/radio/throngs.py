"""Sums up brief bursts that never let up, such as a neighbour's Wi-Fi, as pieces of a lasting signal.

A report for each would fill tens of gigabytes a day, and tell less: so many bursts of one sort cannot be
laid to their senders. Whatever is unlike them, in width, modulation, channel or power, is still reported.
"""

import math
from collections import Counter
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from gr_rogue.records import Observation

_LONGEST_BURST_S = 0.01
#: A sort becomes a throng when it has had so many bursts a second for so long.
_DENSE_PER_S, _PATIENCE_S = 20.0, 60.0
#: It stays one through this long a lull, so that traffic which comes and goes is always reported alike.
_LULL_S = 600.0
#: The bursts of one sort are within this factor of its width.
_WIDTH_FACTOR = 1.6
#: A channel is the throng's if it has had this share of the bursts that is usual for its channels.
_USUAL_SHARE = 0.2
#: A piece has the power that a tenth of its bursts exceed. One this much louder is somebody nearer.
_LOUDER_DB = 15.0
_MOST_SORTS, _MOST_CHANNELS = 32, 4096
#: What a piece takes from its bursts, if most of them have it.
_RATES = ("symbol_rate", "bitrate", "sweep_hz_per_s", "ofdm_symbol_s")


@dataclass
class _Sort:
    """Brief bursts of one width and modulation."""

    #: Channels are counted in steps of its first width.
    step_hz: float
    width_hz: float
    modulation: str | None
    #: For how long it has been dense, less a share of its lulls.
    dense_s: float = 0.0
    is_throng: bool = False
    #: How many bursts each channel has lately had, and the channels that are the throng's.
    visits: dict[int, float] = field(default_factory=dict)
    channels: frozenset[int] = frozenset()
    loudest_db: float = math.inf
    #: Its bursts in this stretch, and those of them that its piece will stand for.
    heard: list[Observation] = field(default_factory=list)
    taken: list[Observation] = field(default_factory=list)

    def channel_of(self, burst: Observation) -> int:
        return round(burst.carrier_hz / self.step_hz)


class Throngs:
    """The sorts of brief burst on one band."""

    def __init__(self) -> None:
        self._sorts: list[_Sort] = []

    def take(self, burst: Observation) -> bool:
        """Note a burst, and say whether a piece will stand for it."""
        if not burst.bandwidth_hz or not (burst.duration_s or math.inf) < _LONGEST_BURST_S:
            return False
        if not (sort := self._sort_of(burst, burst.bandwidth_hz)):
            return False
        sort.heard.append(burst)
        if sort.is_throng and burst.power_db < sort.loudest_db and sort.channel_of(burst) in sort.channels:
            sort.taken.append(burst)
            return True
        return False

    def close(self, seconds: float) -> list[Observation]:
        """End a stretch of so many seconds of listening, and return a piece for each throng."""
        pieces = [_piece(sort.taken) for sort in self._sorts if sort.taken]
        for sort in self._sorts:
            is_dense = len(sort.heard) >= _DENSE_PER_S * seconds
            sort.dense_s += seconds if is_dense else -seconds * _PATIENCE_S / _LULL_S
            sort.is_throng |= sort.dense_s >= _PATIENCE_S
            sort.dense_s = min(sort.dense_s, _PATIENCE_S)
            if sort.heard and sort.dense_s > 0:
                _learn(sort, math.exp(-seconds / _PATIENCE_S))
            sort.heard, sort.taken = [], []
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


def _learn(sort: _Sort, kept: float) -> None:
    """Let a sort follow its latest bursts. The earlier ones keep this share of their weight."""
    bursts = sort.heard
    sort.width_hz = float(np.median([burst.bandwidth_hz or 0 for burst in bursts]))
    sort.modulation = _modulation(bursts)
    sort.loudest_db = _power_db(bursts) + _LOUDER_DB
    visits = Counter({channel: kept * count for channel, count in sort.visits.items()})
    visits.update(map(sort.channel_of, bursts))
    sort.visits = dict(visits.most_common(_MOST_CHANNELS))
    counts = np.array(list(sort.visits.values()))
    least = _USUAL_SHARE * (counts @ counts) / counts.sum()
    # A carrier may lie on the edge between two steps, so each channel has its neighbours too.
    usual = [channel for channel, count in sort.visits.items() if count > least]
    sort.channels = frozenset(channel + step for channel in usual for step in (-1, 0, 1))


def _power_db(bursts: list[Observation]) -> float:
    return float(np.quantile([burst.power_db for burst in bursts], 0.9))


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
        power_db=round(_power_db(bursts), 2),
        snr_db=median("snr_db"),
        bursts=len(bursts),
        continuous=True,
        **rates,
    )
