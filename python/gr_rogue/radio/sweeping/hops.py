"""Sharing ranges out among radios, and cutting each radio's part into hops."""

import math
import threading
from dataclasses import dataclass, field
from itertools import pairwise

from gr_rogue.errors import InputError
from gr_rogue.radio.devices.driver import Abilities
from gr_rogue.radio.devices.kinds import Ranges
from gr_rogue.radio.devices.settings import EVERYTHING, holds
from gr_rogue.records import Observation

#: Visits are centred to either side of a hop's middle in turn, by this share of the usable width. So no
#: frequency is always on the DC line, and a receiver's images do not stay in one place.
SWAY_SHARE = 0.008
_MOST_HOPS = 20_000


@dataclass(eq=False)
class Hop:
    """The stretch of a range that one visit answers for, and what has lately been heard there."""

    low_hz: float
    high_hz: float
    #: The range that it is part of.
    span: tuple[float, float]
    visits: int = 0
    #: By the sweep's own clock: when it was last visited, and last had something new, or something brief.
    visited_s: float = 0.0
    news_s: float = -math.inf
    bursty_s: float = -math.inf
    #: It is to be visited next, since something new may still be on.
    is_urgent: bool = False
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


class Division:
    """Shares some ranges among the radios that have opened. Each gets what it reaches, by its speed."""

    def __init__(self, ranges: Ranges) -> None:
        self._ranges = ranges
        self._radios: dict[int, tuple[Ranges, float]] = {}
        self._lock = threading.Lock()

    def part(self, radio: int, abilities: Abilities, dwell_s: float) -> Ranges:
        """Return the ranges of the radio with this number. They shrink as other radios open."""
        reach = abilities.bands_hz if self._ranges == (EVERYTHING,) else self._ranges
        with self._lock:
            self._radios[radio] = reach, abilities.usable_hz / (abilities.retune_s + dwell_s)
            radios = sorted(self._radios.items())
        part = []
        for low, high in pairwise(sorted({end for _, (ranges, _) in radios for it in ranges for end in it})):
            speeds = {number: speed for number, (ranges, speed) in radios if holds(ranges, (low + high) / 2)}
            if radio in speeds:
                before = sum(speed for number, speed in speeds.items() if number < radio)
                start, stop = (
                    float(round(low + (high - low) * speed / sum(speeds.values())))
                    for speed in (before, before + speeds[radio])
                )
                part += [(start, stop)] * (start < stop)
        return tuple(part)
