"""Keeping a noisy listener's junk from drowning anything else.

A stray is a burst that belongs to no emitter. When a listener makes far too many, they are sorted by
power, length and bandwidth, and each sort may begin only so many tracks. A burst unlike the junk is not
touched, nor is one that fits a track. The rate of each sort tells how much of a track chance explains.
"""

import math

from gr_rogue.jit import inner
from gr_rogue.tracking.layout import BANDWIDTH, CARRIER, DURATION, POWER, SIGNATURE_TRAITS, TRAIT_COUNT
from gr_rogue.tracking.tables import Record, per, record_type

_POWERS, _SIZES = 16, 8

#: A decaying count of its bursts as of a time, when it last began a track, and its latest burst.
_SORT = record_type(count="f8", at="f8", admitted_at="f8", traits=per(SIGNATURE_TRAITS, "f4"), power_db="f4")
JUNK = record_type(
    # How many more strays than usual there have been, as of a time, and since when that makes one wary.
    excess="f8",
    at="f8",
    since="f8",
    # How many there have been since then, and between which carriers.
    strays="i8",
    lowest_hz="f8",
    highest_hz="f8",
    sorts=(_SORT, _POWERS * _SIZES**2),
)


@inner
def _size(value: float, site: Record) -> int:
    return math.floor(math.log(value) / site.tuned.junk.sort_log) % _SIZES if value > 0 else 0


@inner
def _sort(reception: Record, site: Record) -> Record:
    measured = reception.measured
    power = math.floor(measured[POWER] / site.tuned.junk.sort_db) % _POWERS
    place = (power * _SIZES + _size(measured[DURATION], site)) * _SIZES + _size(measured[BANDWIDTH], site)
    return site.junk[reception.listener].sorts[place]


@inner
def excess(listener: int, time: float, site: Record) -> float:
    """Return how many more strays than usual a listener has lately made."""
    junk = site.junk[listener]
    return max(junk.excess - site.tuned.junk.usual_per_s * (time - junk.at), 0.0)


@inner
def recent_count(sort: Record, time: float, site: Record) -> float:
    """Return how many bursts of a sort there have lately been."""
    return sort.count * math.exp((sort.at - time) / site.tuned.junk.memory_s)


@inner
def density(junk: Record, count: float, site: Record) -> float:
    """Turn a `recent_count` into bursts for each second and hertz."""
    memory_s = site.tuned.junk.memory_s
    span_s = memory_s * -math.expm1((junk.since - junk.at) / memory_s) + 1e-3
    return count / (span_s * max(junk.highest_hz - junk.lowest_hz, site.tuned.newcomers.least_band_hz))


@inner
def is_doubtful(transmission: Record, site: Record) -> bool:
    """Tell whether a transmission may be junk, whatever track it fits."""
    reception, time, tuned = transmission.receptions[0], transmission.turn, site.tuned.junk
    if (
        transmission.heard > 1
        or transmission.identity >= 0
        or excess(reception.listener, time, site) < tuned.wary
    ):
        return False
    return recent_count(_sort(reception, site), time, site) > tuned.doubtful


@inner
def note_stray(transmission: Record, site: Record) -> float:
    """Count a stray at its strongest listener. Returns how many like it come for each second and hertz."""
    reception, time, tuned = transmission.receptions[0], transmission.turn, site.tuned.junk
    junk, carrier_hz = site.junk[reception.listener], transmission.measured[CARRIER]
    before = excess(reception.listener, time, site)
    junk.excess, junk.at = min(before + (transmission.heard == 1), tuned.most), time
    junk.strays += transmission.heard == 1
    if before < tuned.wary:
        junk.since, junk.strays, junk.lowest_hz, junk.highest_hz = time, 0, carrier_hz, carrier_hz
        return 0.0
    junk.lowest_hz, junk.highest_hz = min(junk.lowest_hz, carrier_hz), max(junk.highest_hz, carrier_hz)
    sort = _sort(reception, site)
    others = recent_count(sort, time, site)
    sort.count, sort.at, sort.power_db = others + 1, time, reception.measured[POWER]
    for trait in range(TRAIT_COUNT):
        sort.traits[trait] = transmission.traits[trait]
    return density(junk, others, site)


@inner
def admits(transmission: Record, site: Record) -> bool:
    """Tell whether a stray that has just been noted may begin a track."""
    reception, tuned = transmission.receptions[0], site.tuned.junk
    if site.junk[reception.listener].excess < tuned.noisy or transmission.heard > 1:
        return True
    sort = _sort(reception, site)
    if sort.count > tuned.rare and transmission.turn < sort.admitted_at + tuned.spacing_s:
        return False
    sort.admitted_at = transmission.turn
    return True
