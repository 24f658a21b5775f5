"""Giving each transmission to the track that fits it best, or to a new one."""

import math
from typing import Any

import numpy as np

from gr_rogue.jit import compiled, inner
from gr_rogue.tracking.identity.haunt import wariness
from gr_rogue.tracking.identity.life import begin_life, count_transmission, is_accounted_for, note_junk
from gr_rogue.tracking.identity.noise import is_bare, is_mostly_proven
from gr_rogue.tracking.identity.pattern import excess_db, learn_pattern, listened_s, mark_train, pattern_fit
from gr_rogue.tracking.identity.readings import doubted_carrier_hz, take_readings
from gr_rogue.tracking.identity.schedule import (
    is_repeat,
    last_train,
    learn_gap,
    note_turn,
    remember,
    timing_fit,
)
from gr_rogue.tracking.identity.signature import (
    carrier_variance,
    learn_signature,
    relative_roughness,
    revisit_odds,
    shape_fit,
)
from gr_rogue.tracking.layout import CARRIER, Slots
from gr_rogue.tracking.listeners.coverage import apply_status, note_transmission
from gr_rogue.tracking.listeners.junk import admits, is_doubtful, note_stray
from gr_rogue.tracking.listeners.place import apply_position, note_whence
from gr_rogue.tracking.statistics import misfit
from gr_rogue.tracking.tables import Record, Table, record_type

#: How many slots have ever held a track, how many tracks there have been, how many of the statuses at hand
#: have been applied, when a new track was last compared with all others, the turn of the last transmission,
#: for how long in all the site has been down, and for how many strays a source has been sought.
TALLY = record_type(
    slots="i8", tracks="i8", statuses="i8", hops_sought_at="f8", turn="f8", downtime_s="f8", strays="i8"
)

#: Slots are searched in whole blocks of this many, one for each bit of a word.
BLOCK = 64


@inner
def _span(track: Record, time: float, site: Record) -> tuple[float, float]:
    """Return the carriers that could be this track's from `time` until the next tidying."""
    if track.life.number == 0:
        return math.inf, -math.inf
    tuned = site.tuned.association
    spread = carrier_variance(track, time + site.tuned.chores.tidying_s, tuned.span_roughness, site)
    reach_hz = tuned.gate_sigmas * math.sqrt(spread)
    if track.life.trains < tuned.young_trains:
        reach_hz *= tuned.young_span
    return track.signature.means[CARRIER] - reach_hz, track.signature.means[CARRIER] + reach_hz


@compiled
def set_spans(start: int, end: int, time: float, slots: Slots, context: Table) -> None:
    """Set some slots' spans, allowing for how far each carrier may have wandered by `time`."""
    site = context[0]
    for slot in range(start, end):
        slots.lows_hz[slot], slots.highs_hz[slot] = _span(slots.tracks[slot], time, site)


@inner
def _shuns_noise(track: Record, time: float, site: Record) -> bool:
    """Tell whether a track is so wide that noise falls into it, and has shown more than noise does."""
    if time - track.life.last_seen > site.tuned.association.lapse_s:
        return track.life.identity >= 0 or is_mostly_proven(track)
    return track.signature.hopping and is_mostly_proven(track)


@inner
def _rank(track: Record, transmission: Record, to_beat: float, site: Record) -> float:
    """Return the log-likelihood that the track sent this, or minus infinity if a new emitter is likelier.

    A newcomer may well be of the same model or stand in the same place, so a good fit in one respect
    makes up for only a little of a bad fit in another.
    """
    tuned = site.tuned.association
    roughness = relative_roughness(track, transmission, site)
    spread = carrier_variance(track, transmission.time, roughness, site)
    squared_sigmas = (transmission.traits[CARRIER] - track.signature.means[CARRIER]) ** 2 / spread
    if squared_sigmas > tuned.gate_sigmas**2:
        return -math.inf
    carrier = -misfit(squared_sigmas)
    maturity = min(track.life.trains - 1, tuned.mature_trains) / tuned.mature_trains
    allowance = tuned.allowance + tuned.mature_allowance * maturity
    allowance -= tuned.hopping_penalty * track.signature.hopping
    allowance -= wariness(track.pattern.haunt, transmission, site)
    beat, rate = timing_fit(track, transmission.time, site)
    if transmission.unaligned and beat < 0 and track.pattern.audience >= site.tuned.noise.several:
        return -math.inf  # It may be a second copy, from a clock that has stepped.
    if (
        beat < tuned.vouching_beat
        and _shuns_noise(track, transmission.time, site)
        and is_bare(transmission, site)
    ):
        return -math.inf  # Each peak of noise that it took would widen it more.
    best_beat = tuned.best_beat + tuned.hopper_beat * track.signature.hopping
    allowance += carrier + min(max(beat, -tuned.worst_beat), best_beat)
    if allowance < -tuned.best_place:
        return -math.inf
    shape = shape_fit(track, transmission, roughness, site)
    rank = carrier - 0.5 * math.log(spread) + shape + beat + rate
    if track.signature.hopping:
        rank += revisit_odds(track, transmission.traits[CARRIER], spread, site)
    hope = tuned.hope_per_listener * transmission.heard + tuned.hope
    if allowance + shape < -tuned.hopeless or rank + hope < to_beat:
        return -math.inf
    is_whole = transmission.time > track.life.last_end and not transmission.continuous
    pattern = pattern_fit(track, transmission, is_whole, site)
    if allowance + min(pattern, tuned.best_place) < 0:
        return -math.inf
    allowance += min(pattern, tuned.best_pattern) + min(max(beat - best_beat, 0.0), tuned.further_beat)
    return rank + pattern if allowance + min(shape, tuned.best_shape) > 0 else -math.inf


@inner
def _choose(transmission: Record, slots: Slots, site: Record) -> int:
    carrier_hz = transmission.traits[CARRIER]
    best, best_rank = -1, -math.inf
    lows, highs, used = slots.lows_hz, slots.highs_hz, site.tally.slots
    for start in range(0, used, BLOCK):
        # Without branches this compiles to vector instructions, and passes over thousands of tracks at once.
        near: Any = np.uint64(0)
        for offset in range(np.uint64(BLOCK)):
            index = np.uint64(start) + offset
            near |= np.uint64((lows[index] <= carrier_hz) & (carrier_hz <= highs[index])) << offset
        slot = start
        while near:
            if near & np.uint64(255) == 0:
                near, slot = near >> np.uint64(8), slot + 8
                continue
            if near & np.uint64(1) and slot < used:
                rank = _rank(slots.tracks[slot], transmission, best_rank, site)
                if rank > best_rank:
                    best, best_rank = slot, rank
            near, slot = near >> np.uint64(1), slot + 1
    return best


@compiled
def claim_slot(slots: Slots, tally: Record) -> tuple[int, int]:
    """Return the first free slot and a new track's number. The caller makes sure of room."""
    slot = 0
    while slot < tally.slots and slots.lows_hz[slot] < math.inf:
        slot += 1
    tally.slots = max(tally.slots, slot + 1)
    tally.tracks += 1
    return slot, tally.tracks


@inner
def _extend(track: Record, transmission: Record, site: Record) -> None:
    """Have each of the track's parts learn from a transmission."""
    time, tuned = transmission.time, site.tuned.association
    repeats = is_repeat(track, time, site)
    covered_s, since_s = listened_s(track.pattern, time, site), time - last_train(track.schedule)
    if not covered_s < tuned.covered_share * since_s - tuned.covered_slack_s:
        covered_s = since_s
    if not repeats:
        take_readings(track, transmission, site)
        note_turn(track, time, site)
    level_db = excess_db(track.pattern, transmission, site)
    if not track.schedule.out_of_turn:
        # Each visitor that it learned from would widen it for the next.
        learn_pattern(track, transmission, not (repeats or track.signature.continuous), site)
        learn_signature(track, transmission, site)
    transmission.gap_s = math.nan
    if not repeats:
        if track.life.trains:
            transmission.gap_s = learn_gap(track, time, covered_s, site)
        remember(track.schedule, time, transmission.traits[CARRIER], level_db, transmission.gap_s)
        mark_train(track.pattern, time, site)
    count_transmission(track.life, transmission, repeats, site)
    if transmission.identity >= 0:
        # Its name holds it to the track wherever it is heard, and rows must not show a listener's error.
        usual_hz = doubted_carrier_hz(track, time, site)
        if not math.isnan(usual_hz):
            transmission.measured[CARRIER] = usual_hz


@compiled
def follow(transmissions: Table, start: int, statuses: Table, slots: Slots, context: Table) -> int:
    """Assign transmissions from `start` on, until one makes its track due for review or a new track.

    Statuses take effect in their turn. There must be a free slot, and free slots must be blank. Returns
    where to go on.
    """
    site = context[0]
    tally = site.tally
    for position in range(start, len(transmissions) + 1):
        turn = transmissions[position].turn if position < len(transmissions) else math.inf
        while tally.statuses < len(statuses) and statuses[tally.statuses].turn <= turn:
            apply_status(statuses[tally.statuses], site)
            apply_position(statuses[tally.statuses], site)
            tally.statuses += 1
        if position == len(transmissions):
            break
        transmission = transmissions[position]
        note_transmission(transmission, site)
        note_whence(transmission, site)
        if tally.turn:
            tally.downtime_s += max(turn - tally.turn - site.tuned.review.longest_quiet_s, 0.0)
        tally.turn = turn
        identity = transmission.identity
        transmission.doubtful = is_doubtful(transmission, site)
        slot = slots.named[identity] if identity >= 0 else _choose(transmission, slots, site)
        is_stray = slot < 0 or not is_accounted_for(slots.tracks[slot].life)
        junk_density = note_stray(transmission, site) if is_stray else 0.0
        if slot < 0 and identity < 0 and not admits(transmission, site):
            transmission.slot, transmission.track = -1, 0
            continue
        if slot < 0:
            slot, number = claim_slot(slots, tally)
            begin_life(slots.tracks[slot].life, number, transmission)
            if identity >= 0:
                slots.named[identity] = slot
        track = slots.tracks[slot]
        _extend(track, transmission, site)
        note_junk(track.life, junk_density)
        slots.lows_hz[slot], slots.highs_hz[slot] = _span(track, transmission.time, site)
        transmission.slot, transmission.track = slot, track.life.host or track.life.number
        if track.life.trains >= track.life.review_at:
            return position + 1
    return len(transmissions) + 1
