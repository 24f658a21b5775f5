"""Sharing ranges out among radios, and cutting each radio's part into hops."""

import math
import threading
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from itertools import pairwise
from typing import NamedTuple

from gr_rogue.errors import InputError
from gr_rogue.radio.devices.driver import Abilities
from gr_rogue.radio.devices.kinds import Ranges
from gr_rogue.radio.devices.settings import EVERYTHING, holds
from gr_rogue.records import Observation

#: Visits are centred to either side of a hop's middle in turn, by this share of the usable width. So no
#: frequency is always on the DC line, and a receiver's images do not stay in one place.
SWAY_SHARE = 0.008
_MOST_HOPS = 20_000
#: A radio that has asked for no visit for so long, besides its dwell, has failed.
_FAILED_S = 20.0


@dataclass
class News:
    """A channel that is new to a hop, by the sweep's own clock."""

    #: When it was first heard, and last.
    since_s: float
    heard_s: float = -math.inf
    #: In how many spells, and whether any outlasted a visit.
    spells: int = 0
    is_long: bool = False


@dataclass(eq=False)
class Hop:
    """The stretch of a range that one visit answers for, and what has lately been heard there."""

    low_hz: float
    high_hz: float
    #: The range that it is part of.
    span: tuple[float, float]
    visits: int = 0
    #: By the sweep's own clock: when it was last visited, and last had something brief.
    visited_s: float = 0.0
    bursty_s: float = -math.inf
    #: The channels that are still to be watched.
    news: dict[int, News] = field(default_factory=dict)
    #: When to look whether one of those is still sending.
    look_s: float = -math.inf
    #: To which side of its middle the latest visit was tuned.
    side: int = 1
    #: How much less gain it is to have, and for how many visits in a row that was too little or too much.
    cut_db: float = 0.0
    strain: int = 0
    noise_db: float | None = None
    #: What its latest visit reported, and the channels on which it has ever heard anything.
    latest: list[Observation] = field(default_factory=list)
    channels: set[int] = field(default_factory=set)

    @property
    def middle_hz(self) -> float:
        return (self.low_hz + self.high_hz) / 2


def cut_into_hops(ranges: Ranges, usable_hz: float) -> list[Hop]:
    """Tile each range with the fewest equal hops."""
    counts = [math.ceil((high - low) / (usable_hz * (1 - 2 * SWAY_SHARE))) for low, high in ranges]
    if sum(counts) > _MOST_HOPS:
        raise InputError(f"that sweep needs {sum(counts):,} hops, and may have {_MOST_HOPS:,}: raise --rate")
    return [
        Hop(*edges, span=(low, high))
        for (low, high), count in zip(ranges, counts, strict=True)
        for edges in pairwise(low + (high - low) * place / count for place in range(count + 1))
    ]


class _Radio(NamedTuple):
    reach: Ranges
    #: In hertz a second.
    speed: float
    fails_at: float


class Division:
    """Shares some ranges among the radios that have opened. Each gets what it reaches, by its speed.

    While one has failed, the others share its part besides their own. Those stay as they are, so that the
    site goes on knowing each by its radio's crystal.
    """

    def __init__(self, ranges: Ranges, clock: Callable[[], float] = time.monotonic) -> None:
        self._ranges, self._clock = ranges, clock
        self._radios: dict[int, _Radio] = {}
        self._lock = threading.Lock()

    def part(self, radio: int, abilities: Abilities, dwell_s: float) -> Ranges:
        """Return the ranges of the radio with this number, which must ask before each visit."""
        reach = abilities.bands_hz if self._ranges == (EVERYTHING,) else self._ranges
        speed, now = abilities.usable_hz / (abilities.retune_s + dwell_s), self._clock()
        with self._lock:
            self._radios[radio] = _Radio(reach, speed, now + _FAILED_S + 4 * dwell_s)
            radios = dict(sorted(self._radios.items()))
        working = {number: it for number, it in radios.items() if now < it.fails_at}
        part = _share(reach, radios, radio)
        for failed in radios.keys() - working.keys():
            part += _share(_share(radios[failed].reach, radios, failed), working, radio)
        return tuple(sorted(part))


def _share(ranges: Ranges, radios: Mapping[int, _Radio], radio: int) -> Ranges:
    """Return one radio's part of some ranges."""
    ends = {end for reach in (ranges, *(it.reach for it in radios.values())) for it in reach for end in it}
    part = []
    for low, high in pairwise(sorted(ends)):
        speeds = {number: it.speed for number, it in radios.items() if holds(it.reach, (low + high) / 2)}
        if radio in speeds and holds(ranges, (low + high) / 2):
            before = sum(speed for number, speed in speeds.items() if number < radio)
            start, stop = (
                float(round(low + (high - low) * speed / sum(speeds.values())))
                for speed in (before, before + speeds[radio])
            )
            part += [(start, stop)] * (start < stop)
    return tuple(part)
