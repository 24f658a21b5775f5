"""Telling a new emitter, or a hopper, from stray false bursts that happen to look alike."""

import math

from gr_rogue.jit import compiled
from gr_rogue.tracking.layout import CARRIER, CRYSTAL_REACH, SYMBOL_RATE, Record, Table
from gr_rogue.tracking.schedule import PERIODIC_ODDS, find_chain, is_most, remember, whole_history
from gr_rogue.tracking.signature import pattern_fit, shape_fit, site_sigma, typify, variance

#: No track is confirmed on fewer trains, unless the observations name it.
FEWEST_TRAINS = 3

# With a false burst a minute at each of ten listeners, these log-odds let one through in some months.
_CONFIRMING_ODDS = 14.0
# False bursts are peaks of the noise, and stay well below this.
_CLEAR_SNR_DB = 15.0
_HOPPING_MEMORY_S = 6 * 3600.0


@compiled
def _looks_alike(other: Record, typical: Record, least: float, coverages: Table, noise: Table) -> bool:
    """Tell whether a track resembles a typical transmission in everything but the carrier."""
    is_heard = False
    for index in range(other.link_count):
        is_heard |= other.links[index].listener == typical.listeners[0]
    if not is_heard:
        return False
    shape = min(shape_fit(other, typical, 1.0, noise), 0.5)
    return shape > least - 1 and shape + min(pattern_fit(other, typical, True, coverages, noise), 1.0) > least


@compiled
def is_real(
    slot: int, odds: float, tracks: Table, slots: int, typical: Record, coverages: Table, noise: Table
) -> bool:
    """Tell whether a track has more trains than strays like it would put on one carrier by chance.

    `odds` are those of its schedule. The strays are counted among the tracks that never came to anything.
    """
    track = tracks[slot]
    typify(track, typical)
    if typical.heard > 1 or track.hopping or track.continuous:
        return True
    strays, since, lowest_hz, highest_hz = 0.5, track.first_seen, track.lowest_hz, track.highest_hz
    for index in range(slots):
        other = tracks[index]
        if other.number == 0 or other.confirmed or index == slot or other.identity >= 0:
            continue
        since = min(since, other.first_seen)
        if _looks_alike(other, typical, -4.0, coverages, noise):
            strays += other.trains
            lowest_hz, highest_hz = min(lowest_hz, other.lowest_hz), max(highest_hz, other.highest_hz)
    gate_hz = 10 * math.sqrt(variance(track, CARRIER, noise))
    rate = strays / (track.last_seen - since + 1) * min(1.0, gate_hz / max(highest_hz - lowest_hz, 200e3))
    # The track may have begun with an old stray, so each recent run of trains gets its chance.
    surprise = 0.0
    for gaps in range(FEWEST_TRAINS - 1, track.remembered):
        expected = rate * (track.last_seen - track.history[track.remembered - 1 - gaps].time)
        if expected < gaps:
            surprise = max(surprise, expected - gaps * math.log(expected) + math.lgamma(gaps + 1))
    return surprise + max(odds, 0.0) > _CONFIRMING_ODDS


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
    count = unexplained = union.remembered = 0
    lowest_hz = highest_hz = track.means[CARRIER]
    for index in range(slots):
        other = tracks[index]
        if other.number == 0 or other.last_seen < track.last_seen - _HOPPING_MEMORY_S:
            continue
        if other.identity >= 0 or other.hopping or other.continuous or (other.period_s and other.trains > 12):
            continue
        unexplained += not other.confirmed and other.links[0].listener == track.links[0].listener
        if count < len(hops) and _looks_alike(other, typical, -1.0, coverages, noise):
            hops[count] = index
            count += 1
            lowest_hz, highest_hz = min(lowest_hz, other.lowest_hz), max(highest_hz, other.highest_hz)
    # Emitters of one model differ in carrier too, but only by their crystals' errors.
    if count < 3 or highest_hz - lowest_hz < max(CRYSTAL_REACH * abs(highest_hz), 50e3):
        return 0
    channels = 0
    for place in range(count):
        other = tracks[hops[place]]
        apart_hz = max(8 * site_sigma(other, CARRIER, noise), 40e-6 * abs(highest_hz))
        is_new = True
        for earlier in range(place):
            is_new &= abs(tracks[hops[earlier]].means[CARRIER] - other.means[CARRIER]) > apart_hz
        channels += is_new
        for train in range(other.remembered):
            remember(union, other.history[train].time, 0.0, 0.0, 0.0)
    measured = 0
    for trait in range(CARRIER + 1, len(track.counts)):
        measured += track.counts[trait] > 0
    is_clear = track.counts[SYMBOL_RATE] > 0 or typical.heard > 1
    is_clear |= track.snr_db > _CLEAR_SNR_DB and count > unexplained // 2
    # The less is known of the bursts, the more easily several emitters pass for one.
    if is_clear and channels >= (12, 8, 5, 5)[measured] - 2 * (typical.heard > 2):
        return count
    if channels < 3 or (count > 8 and count < unexplained // 2 and not is_clear):
        return 0
    odds, chain, _, _, _ = find_chain(union, whole_history(union))
    is_periodic = odds > PERIODIC_ODDS + (3 if is_clear else _CONFIRMING_ODDS)
    return count if is_periodic and is_most(chain, whole_history(union)) else 0


@compiled
def is_hopping(track: Record) -> bool:
    """Tell whether the carriers in a track's history lie further apart, again and again, than a drift."""
    leaps = 0
    for place in range(1, track.remembered):
        leap_hz = abs(track.history[place].carrier_hz - track.history[place - 1].carrier_hz)
        leaps += leap_hz > max(CRYSTAL_REACH / 2 * abs(track.means[CARRIER]), 10 * track.unit_hz)
    return leaps > 0.3 * track.remembered
