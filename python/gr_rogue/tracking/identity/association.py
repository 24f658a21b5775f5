"""Giving each transmission to the track that fits it best, or to a new one."""

import math
from typing import Any

import numpy as np

from gr_rogue.jit import compiled
from gr_rogue.tracking.identity.schedule import is_repeat, learn_gap, remember, timing_fit
from gr_rogue.tracking.identity.signature import (
    SEVERAL,
    carrier_variance,
    learn_pattern,
    learn_signature,
    misfit,
    pattern_fit,
    relative_roughness,
    shape_fit,
)
from gr_rogue.tracking.layout import CARRIER, LINKS, Record, Table, record_type
from gr_rogue.tracking.listeners.coverage import apply_status, note_transmission, on_air_s

#: How many slots have ever held a track, how many tracks there have been, how many of the statuses at hand
#: have been applied, and when a new track was last compared with all others.
TALLY = record_type(slots="i8", tracks="i8", statuses="i8", hops_sought_at="f8")

#: Rows of `spans`: the carriers for which the track in each slot is worth a closer look.
LOW, HIGH = range(2)

_GATE_SIGMAS = 9.5
_BLOCK = 64


@compiled
def set_span(spans: Table, slot: int, track: Record, time: float, noise: Table) -> None:
    """Note which carriers could be this track's for some minutes from `time`. A free slot has none."""
    if track.number == 0:
        spans[LOW, slot], spans[HIGH, slot] = math.inf, -math.inf
        return
    reach_hz = _GATE_SIGMAS * math.sqrt(carrier_variance(track, time + 300, 1.5, noise))
    if track.trains < 3:
        reach_hz *= 0.6
    spans[LOW, slot], spans[HIGH, slot] = track.means[CARRIER] - reach_hz, track.means[CARRIER] + reach_hz


@compiled
def widen_spans(spans: Table, tracks: Table, time: float, noise: Table) -> None:
    """Allow for how far each track's carrier may have wandered since it was last heard."""
    for slot in range(len(tracks)):
        set_span(spans, slot, tracks[slot], time, noise)


@compiled
def _rank(track: Record, transmission: Record, to_beat: float, coverages: Table, noise: Table) -> float:
    """Return the log-likelihood that the track sent this, or minus infinity if a new emitter is likelier.

    A newcomer may well be of the same model or stand in the same place, so a good fit in one respect
    makes up for only a little of a bad fit in another.
    """
    roughness = relative_roughness(track, transmission)
    spread = carrier_variance(track, transmission.time, roughness, noise)
    squared_sigmas = (transmission.traits[CARRIER] - track.means[CARRIER]) ** 2 / spread
    if squared_sigmas > _GATE_SIGMAS**2:
        return -math.inf
    carrier = -misfit(squared_sigmas)
    # A young track knows itself too little to claim outliers, and a hopper's carrier proves nothing.
    allowance = 2.7 + 1.5 * min(track.trains - 1, 8) / 8 - 2.5 * track.hopping
    beat, rate = timing_fit(track, transmission.time)
    if transmission.unaligned and beat < 0 and track.audience >= SEVERAL:
        return -math.inf  # It may be a second copy, from a clock that has stepped.
    allowance += carrier + min(max(beat, -2.5), 2.0)
    if allowance < -1.5:
        return -math.inf
    shape = shape_fit(track, transmission, roughness, noise)
    rank = carrier - 0.5 * math.log(spread) + shape + beat + rate
    if allowance + shape < -8 or rank + 1.2 * transmission.heard + 0.5 < to_beat:
        return -math.inf
    is_whole = transmission.time > track.last_end and not transmission.continuous
    pattern = pattern_fit(track, transmission, is_whole, coverages, noise)
    if allowance + min(pattern, 1.5) < 0:
        return -math.inf
    is_fit = allowance + min(pattern, 4.0) + min(max(beat - 2.0, 0.0), 2.0) + min(shape, 0.5) > 0
    return rank + pattern if is_fit else -math.inf


@compiled
def _choose(
    transmission: Record, tracks: Table, slots: int, spans: Table, coverages: Table, noise: Table
) -> int:
    carrier_hz = transmission.traits[CARRIER]
    best, best_rank = -1, -math.inf
    lows, highs = spans[LOW], spans[HIGH]
    for start in range(0, slots, _BLOCK):
        # Without branches this compiles to vector instructions, and passes over thousands of tracks at once.
        near: Any = np.uint64(0)
        for offset in range(np.uint64(_BLOCK)):
            index = np.uint64(start) + offset
            near |= np.uint64((lows[index] <= carrier_hz) & (carrier_hz <= highs[index])) << offset
        slot = start
        while near:
            if near & np.uint64(255) == 0:
                near, slot = near >> np.uint64(8), slot + 8
                continue
            if near & np.uint64(1) and slot < slots:
                rank = _rank(tracks[slot], transmission, best_rank, coverages, noise)
                if rank > best_rank:
                    best, best_rank = slot, rank
            near, slot = near >> np.uint64(1), slot + 1
    return best


@compiled
def claim_slot(tracks: Table, spans: Table, tally: Record) -> int:
    """Return the first free slot, with a new track number in it. The caller makes sure of room."""
    slot = 0
    while slot < tally.slots and spans[LOW, slot] < math.inf:
        slot += 1
    tally.slots = max(tally.slots, slot + 1)
    tally.tracks += 1
    tracks[slot].number = tally.tracks
    return slot


@compiled
def _extend(track: Record, transmission: Record, bands: Table, coverages: Table, noise: Table) -> None:
    time = transmission.time
    repeats = is_repeat(track, time)
    covered_s = math.nan
    for index in range(track.link_count):
        link = track.links[index]
        listened_s = on_air_s(coverages[link.listener], link.band, time) - link.on_air_s
        if link.heard > 0.3 * link.chances and not listened_s <= covered_s and not math.isnan(listened_s):
            covered_s = listened_s
    since_s = time - track.history[track.remembered - 1].time if track.remembered else math.nan
    # Unless much is missing, the plain difference is exact where the bands' clocks are not.
    if not covered_s < 0.98 * since_s - 1:
        covered_s = since_s
    level_db = learn_pattern(track, transmission, bands, not (repeats or track.continuous), coverages, noise)
    learn_signature(track, transmission, noise)
    transmission.gap_s = learn_gap(track, time, covered_s) if track.trains and not repeats else math.nan
    if not repeats:
        remember(track, time, transmission.traits[CARRIER], level_db, transmission.gap_s)
        track.trains += 1
        for index in range(track.link_count):
            link = track.links[index]
            link.on_air_s = on_air_s(coverages[link.listener], link.band, time)
    track.transmissions, track.blends = track.transmissions + 1, 0
    track.last_seen = max(track.last_seen, time)
    lasted_s = min(transmission.duration_s, 60.0) if transmission.duration_s > 0 else 0.0
    track.last_end = max(track.last_end, time + lasted_s)


@compiled
def follow(
    transmissions: Table,
    start: int,
    statuses: Table,
    tracks: Table,
    spans: Table,
    named: Table,
    tallies: Table,
    coverages: Table,
    noise: Table,
) -> int:
    """Assign transmissions from `start` on, until one makes its track due for review or a new track.

    Statuses take effect in their turn. `named` holds the slot of each given identity, or -1. There must
    be a free slot, and free slots must be zeroed. Returns where to go on.
    """
    tally = tallies[0]
    bands = np.empty(LINKS, np.int32)
    for position in range(start, len(transmissions) + 1):
        turn = transmissions[position].turn if position < len(transmissions) else math.inf
        while tally.statuses < len(statuses) and statuses[tally.statuses].turn <= turn:
            apply_status(coverages[statuses[tally.statuses].listener], statuses[tally.statuses])
            tally.statuses += 1
        if position == len(transmissions):
            break
        transmission = transmissions[position]
        note_transmission(coverages, transmission, bands)
        if transmission.identity >= 0:
            slot = named[transmission.identity]
        else:
            slot = _choose(transmission, tracks, tally.slots, spans, coverages, noise)
        if slot < 0:
            slot = claim_slot(tracks, spans, tally)
            track = tracks[slot]
            track.identity, track.modulation = transmission.identity, -1
            track.first_seen = track.last_seen = track.last_end = transmission.time
            track.lowest_hz = track.highest_hz = transmission.traits[CARRIER]
            if transmission.identity >= 0:
                named[transmission.identity] = slot
        track = tracks[slot]
        _extend(track, transmission, bands, coverages, noise)
        set_span(spans, slot, track, transmission.time, noise)
        transmission.slot, transmission.track = slot, track.number
        if track.trains >= track.review_at:
            return position + 1
    return len(transmissions) + 1
