"""Telling a new emitter, or a hopper, from stray false bursts that happen to look alike."""

import math

import numpy as np

from gr_rogue.jit import compiled
from gr_rogue.tracking.identity.schedule import (
    PERIODIC_ODDS,
    find_chain,
    is_most,
    remember,
    usual_gap_s,
    whole_history,
)
from gr_rogue.tracking.identity.signature import (
    SEVERAL,
    carrier_variance,
    could_blend,
    is_faint,
    pattern_fit,
    shape_fit,
    site_sigma,
    typify,
)
from gr_rogue.tracking.layout import CARRIER, CRYSTAL_REACH, TRAITS, Record, Table

#: No track is confirmed on fewer trains, unless the observations name it.
FEWEST_TRAINS = 3

# With a false burst a minute at each of ten listeners, these log-odds let one through in some months.
_CONFIRMING_ODDS = 14.0
_HOPPING_MEMORY_S = 6 * 3600.0
_OUTLIER_SHARE = 0.02


@compiled
def _looks_alike(other: Record, typical: Record, least: float, coverages: Table, noise: Table) -> bool:
    """Tell whether a track resembles a typical transmission in everything but the carrier."""
    is_heard = False
    for index in range(other.link_count):
        is_heard |= other.links[index].listener == typical.listeners[0]
    if not is_heard:
        return False
    shape = min(shape_fit(other, typical, 1.0, noise), 0.5)
    return (
        shape > least - 1
        and shape + min(pattern_fit(other, typical, np.True_, coverages, noise), 1.0) > least
    )


@compiled
def _outlier_rate(other: Record, track: Record, typical: Record, noise: Table) -> float:
    """Return how often a known emitter's bad measurements and collisions may pass for this track."""
    reach = max(20**2 * carrier_variance(other, other.last_seen, 1.0, noise), (10 * other.unit_hz) ** 2)
    if (
        track.means[CARRIER] - other.means[CARRIER]
    ) ** 2 > reach or other.last_seen < track.first_seen - 5 * usual_gap_s(other):
        return 0.0
    if not could_blend(other, typical, noise) or shape_fit(other, typical, 1.0, noise) < -10:
        return 0.0
    # One of a hopper's channels may take a good part of its bursts.
    share = 10 * _OUTLIER_SHARE if other.hopping else _OUTLIER_SHARE
    return share * other.transmissions / other.trains / (usual_gap_s(other) + 1)


@compiled
def is_real(
    slot: int, odds: float, tracks: Table, slots: int, typical: Record, coverages: Table, noise: Table
) -> bool:
    """Tell whether a track has more trains than strays and others' outliers would give it by chance.

    `odds` are those of its schedule. The strays are counted among the tracks that never came to anything.
    """
    track = tracks[slot]
    typify(track, typical)
    if track.hopping or track.continuous:
        return True
    strays, since, lowest_hz, highest_hz = 0.5, track.first_seen, track.lowest_hz, track.highest_hz
    outlier_rate, oldest = 0.0, track.first_seen
    for index in range(slots):
        other = tracks[index]
        if other.number == 0 or index == slot:
            continue
        if other.confirmed:
            outlier_rate += (
                _outlier_rate(other, track, typical, noise) if other.trains > 2 * track.trains else 0.0
            )
        elif other.identity < 0 and track.audience < SEVERAL:
            # Strays that meet on a carrier widen their track to fit, so among the faint, shape proves little.
            least = -14.0 if is_faint(track) and is_faint(other) else -5.0
            oldest = min(oldest, other.first_seen)
            if other.audience < SEVERAL and _looks_alike(other, typical, least, coverages, noise):
                strays, since = strays + other.trains, min(since, other.last_seen)
                lowest_hz, highest_hz = min(lowest_hz, other.lowest_hz), max(highest_hz, other.highest_hz)
    density = strays / (track.last_seen - (since if strays > 10 else oldest) + 1)
    # Noise does not fool several listeners at once.
    density = density / max(highest_hz - lowest_hz, 200e3) if track.audience < SEVERAL else 1e-15
    # The track may have begun with an old stray, so each recent run of trains gets its chance.
    surprise = 0.0
    for gaps in range(FEWEST_TRAINS - 1, track.remembered):
        span_s = track.last_seen - track.history[track.remembered - 1 - gaps].time + 1e-3
        gate_hz = 12 * math.sqrt(carrier_variance(track, track.last_seen + span_s / gaps, 1.0, noise))
        expected = (outlier_rate + density * gate_hz) * span_s
        if expected < gaps:
            surprise = max(surprise, expected - gaps * math.log(expected) + math.lgamma(gaps + 1))
    # Strays give a track chance after chance, and now and then a period too.
    return surprise + max(odds, 0.0) > _CONFIRMING_ODDS + 2 * math.log(track.trains / FEWEST_TRAINS)


@compiled
def _could_be_hop(other: Record, track: Record) -> bool:
    """A quick test, in which what one track has measured the other must have measured too."""
    if other.number == 0 or other.last_seen < track.last_seen - _HOPPING_MEMORY_S:
        return False
    if other.identity >= 0 or other.hopping or other.continuous:
        return False
    # A track that keeps a period is an emitter by itself, unless a cycle of hops gives each channel the same.
    if other.period_s and other.trains > 6 and abs(other.period_s - track.period_s) > 0.02 * other.period_s:
        return False
    for trait in range(CARRIER + 1, TRAITS):
        if abs(other.means[trait] - track.means[trait]) > 0.5:
            return False
    return is_faint(other) == is_faint(track)


@compiled
def find_hops(
    slot: int,
    tracks: Table,
    slots: int,
    typical: Record,
    union: Record,
    coverages: Table,
    noise: Table,
    hops: Table,
) -> int:
    """Fill `hops` with the slots of the tracks that are this one on other channels, and count them."""
    track = tracks[slot]
    typify(track, typical)
    count = 0
    lowest_hz = highest_hz = track.means[CARRIER]
    for index in range(slots - 1, -1, -1):
        other = tracks[index]
        if (
            count < len(hops)
            and _could_be_hop(other, track)
            and _looks_alike(other, typical, -1.5, coverages, noise)
        ):
            hops[count] = index
            count += 1
            lowest_hz, highest_hz = min(lowest_hz, other.lowest_hz), max(highest_hz, other.highest_hz)
    # Emitters of one model differ in carrier too, but only by their crystals' errors.
    if count < 3 or highest_hz - lowest_hz < max(CRYSTAL_REACH * abs(highest_hz), 50e3):
        return 0
    channels = _count_channels(tracks, hops[:count], noise)
    union.remembered = 0
    for place in range(count):
        other = tracks[hops[place]]
        for train in range(other.remembered):
            remember(union, other.history[train].time, 0.0, 0.0, 0.0)
    measured = 0
    for trait in range(CARRIER + 1, TRAITS):
        measured += track.counts[trait] > 0
    # The less is known of the bursts, the more easily several emitters pass for one.
    if not is_faint(track) and channels >= (12, 8, 6, 5)[measured] - 2 * (track.audience > 2):
        return count
    if channels < 3:
        return 0
    odds, chain, _, _, _ = find_chain(union, whole_history(union))
    is_periodic = odds > PERIODIC_ODDS + (_CONFIRMING_ODDS if is_faint(track) else 3)
    return count if is_periodic and is_most(chain, whole_history(union)) else 0


@compiled
def _count_channels(tracks: Table, slots: Table, noise: Table) -> int:
    channels = 0
    for place in range(min(len(slots), 32)):
        track = tracks[slots[place]]
        apart_hz = max(8 * site_sigma(track, CARRIER, noise), 40e-6 * abs(track.means[CARRIER]))
        is_new = True
        for earlier in range(place):
            is_new &= abs(tracks[slots[earlier]].means[CARRIER] - track.means[CARRIER]) > apart_hz
        channels += is_new
    return channels


@compiled
def is_hopping(track: Record) -> bool:
    """Tell whether the carriers in a track's history lie further apart, again and again, than a drift."""
    leaps = 0
    for place in range(1, track.remembered):
        leap_hz = abs(track.history[place].carrier_hz - track.history[place - 1].carrier_hz)
        leaps += leap_hz > max(CRYSTAL_REACH / 2 * abs(track.means[CARRIER]), 10 * track.unit_hz)
    return leaps > 0.3 * track.remembered
