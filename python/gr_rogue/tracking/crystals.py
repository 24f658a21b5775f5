"""Finding a sweeping radio's error of tuning from the channels that a site already knows."""

from bisect import bisect_left
from collections.abc import Callable
from itertools import compress
from operator import itemgetter
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from gr_rogue.ranges import SweptRange, SweptRanges
from gr_rogue.records import Observation, Status
from gr_rogue.tracking.layout import CRYSTAL_REACH
from gr_rogue.tracking.tables import Table

#: Two measurements of one narrow signal agree within this.
_AGREEING_HZ = 2.5e3
#: A radio that has just begun is held back until so many known channels show its crystal's error. After so
#: many sweeps, or so long, one fewer will do, and otherwise it is taken as it is.
_SURE_CHANNELS, _ALIGNING_SWEEPS, _ALIGNING_S = 3, 2.0, 20.0
#: If no status comes to end the hold, it ends this long after those sweeps.
_GRACE_S = 120.0
_MOST_ALIGNING = 200

#: An observation's turn, its key, and the observation.
Held = tuple[float, int, Observation]
#: Keys, and their observations with the carriers corrected.
_Ready = list[tuple[int, Observation]]


class Crystals:
    """Holds each radio's observations until its error is known, and corrects them.

    Parameters
    ----------
    ranges, held
        Its state, which it changes in place.
    known_hz : callable
        Gives the carriers of the site's channels that can show an error.
    heard_hz : callable
        Gives such carriers among some observations.
    """

    def __init__(
        self,
        ranges: SweptRanges,
        held: list[Held],
        known_hz: Callable[[], Table],
        heard_hz: Callable[[list[Observation]], Table],
    ) -> None:
        self._ranges, self._held, self._known_hz, self._heard_hz = ranges, held, known_hz, heard_hz

    def range_of(self, heard: Observation) -> SweptRange | None:
        """Return the range in which an observation was heard, if its listener has told of it."""
        return self._ranges.current(heard.listener, heard.carrier_hz, heard.time)

    def take(self, entry: Held) -> _Ready:
        """Return an observation, or hold it."""
        if (swept := self.range_of(entry[2])) and swept.is_aligned:
            return self._corrected([entry])
        self._held.append(entry)
        return []

    def note(self, status: Status) -> _Ready:
        """Take a sweep's status, and return what need no longer be held."""
        swept = self._ranges.note(status)
        is_own = [it.listener == swept.listener and self.range_of(it) is swept for _, _, it in self._held]
        own = list(compress(self._held, is_own))
        return self._let_go(is_own) if own and (swept.is_aligned or self._settle(swept, own)) else []

    def release(self, turn: float) -> _Ready:
        """Return what has by now waited too long for a status."""
        old = self._held[: bisect_left(self._held, turn - _GRACE_S, key=itemgetter(0))]
        return self._let_go([since + self._aligning_s(it) < turn - _GRACE_S for since, _, it in old])

    def _aligning_s(self, heard: Observation) -> float:
        swept = self.range_of(heard)
        return _ALIGNING_SWEEPS * swept.sweep_s if swept else 0.0

    def _let_go(self, is_ready: list[bool]) -> _Ready:
        """Return those of the first observations that are ready."""
        first = self._held[: len(is_ready)]
        self._held[: len(first)] = [it for it, is_gone in zip(first, is_ready, strict=True) if not is_gone]
        return self._corrected(list(compress(first, is_ready)))

    def _corrected(self, entries: list[Held]) -> _Ready:
        ready = []
        for _, key, heard in entries:
            error = swept.error if (swept := self.range_of(heard)) else 0.0
            ready.append((key, replace(heard, carrier_hz=heard.carrier_hz / (1 + error)) if error else heard))
        return ready

    def _settle(self, swept: SweptRange, held: list[Held]) -> bool:
        """Find a radio's error from what it has heard since it began, if that is enough."""
        known_hz, heard_hz = self._known_hz(), self._heard_hz([it for _, _, it in held[:_MOST_ALIGNING]])
        channels_hz = known_hz[(swept.low_hz < known_hz) & (known_hz < swept.high_hz)]
        error, count, rivals = find_error(heard_hz, channels_hz, swept.error)
        patience_s = max(_ALIGNING_SWEEPS * swept.sweep_s, _ALIGNING_S)
        is_first = not (len(channels_hz) or self._ranges.has_peer(swept))
        is_last_try = is_first or swept.until > held[0][0] + patience_s
        is_sure = count >= _SURE_CHANNELS - is_last_try and count >= 2 * rivals
        swept.error, swept.is_aligned = error if is_sure else swept.error, is_sure or is_last_try
        return swept.is_aligned


class Vote(NamedTuple):
    """An error as a share of the carrier, the signals that it explains, and the most that another does."""

    error: float
    explained: int
    rivals: int


def find_error(heard_hz: Table, channels_hz: Table, usual: float) -> Vote:
    """Find the error that puts the most of some carriers on channels. A tie goes to the `usual` one."""
    channels_hz = np.sort(channels_hz)
    starts, ends = (np.searchsorted(channels_hz, heard_hz * (1 + side * CRYSTAL_REACH)) for side in (-1, 1))
    owners = np.repeat(np.arange(len(heard_hz)), ends - starts)
    near = [hz / channels_hz[start:end] - 1 for hz, start, end in zip(heard_hz, starts, ends, strict=True)]
    trials = np.concatenate([[usual], *near])
    errors, reaches = trials[1:], _AGREEING_HZ / heard_hz[owners]
    counts = np.array([len(set(owners[abs(errors - trial) < reaches].tolist())) for trial in trials])
    if not counts.any():
        return Vote(usual, 0, 0)
    best = trials[counts.argmax()]
    rivals = counts[abs(trials - best) > 2 * reaches.max()].max(initial=0)
    return Vote(float(np.median(errors[abs(errors - best) < reaches])), int(counts.max()), int(rivals))
