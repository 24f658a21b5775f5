"""Joining the observations of one burst at several listeners into a transmission.

Each match also refines the listeners' clock and frequency errors, once `calibration` has found them
roughly, and the site's estimate of how closely two listeners agree.
"""

import math

import numpy as np

from gr_rogue.jit import compiled
from gr_rogue.tracking.layout import (
    BANDWIDTH,
    CARRIER,
    CLOCK_REACH_S,
    DURATION,
    LINKS,
    SYMBOL_RATE,
    Record,
    Table,
)

#: The rows of `scatter`: how far two listeners' corrected times differ in seconds, and their carriers
#: in units of `carrier_unit_hz`. Each column is a grade of SNR, since weak bursts are measured worse.
TIME_SCATTER, CARRIER_SCATTER = range(2)
GRADES = 6
FIRST_SCATTER = (0.01, 1.0)
_LEAST_SCATTER = (0.0005, 0.1)
_GRADE_DB = 6.0
# For this long after it was new or last matched, a listener may be out of step rather than just alone.
_PROBATION_S = 1800.0


@compiled
def _grade(observation: Record) -> int:
    return int(min(observation.snr_db / _GRADE_DB, GRADES - 1)) if observation.snr_db > 0 else 0


@compiled
def has_lost_step(listener: Record) -> bool:
    """Tell whether a listener has gone without a match for too long for chance."""
    return listener.unshared_run * math.log(1 - 0.99 * listener.shared_share) < math.log(1e-4)


@compiled
def carrier_unit_hz(carrier_hz: float, bandwidth_hz: float) -> float:
    """Guess how well a carrier is measured. The data then reveals the truth as a multiple of this."""
    unit_hz = max(1e-6 * abs(carrier_hz), 100.0)
    return 0.02 * bandwidth_hz if 0.02 * bandwidth_hz > unit_hz else unit_hz


@compiled
def count_disagreements(one: Record, other: Record) -> int:
    """Count the measurements in which two observations differ by more than noise usually does."""
    return (
        int(abs(one.symbol_rate - other.symbol_rate) > 0.05 * (one.symbol_rate + other.symbol_rate))
        + int(abs(one.duration_s - other.duration_s) > 0.1 * (one.duration_s + other.duration_s))
        + int(abs(one.bandwidth_hz - other.bandwidth_hz) > 0.3 * (one.bandwidth_hz + other.bandwidth_hz))
        + int(one.modulation != other.modulation and min(one.modulation, other.modulation) >= 0)
    )


@compiled
def _corrected(observation: Record, listener: Record) -> tuple[float, float]:
    return observation.time - listener.clock_error_s, observation.carrier_hz / (1 + listener.frequency_error)


@compiled
def _find_partners(
    observations: Table, first: int, listeners: Table, scatter: Table, members: Table, odds: Table
) -> int:
    """Fill `members` with the observation `first` and its best partner at each other listener."""
    anchor = observations[first]
    home = listeners[anchor.listener]
    time, carrier_hz = _corrected(anchor, home)
    duration_s = anchor.duration_s if anchor.duration_s > 0 else 0.0
    unit_hz = carrier_unit_hz(carrier_hz, anchor.bandwidth_hz)
    reach_s = 12 * max(scatter[TIME_SCATTER, 0], scatter[TIME_SCATTER, _grade(anchor)]) + min(duration_s, 1.0)
    if anchor.identity >= 0:
        reach_s = CLOCK_REACH_S
    members[0], count = first, 1
    for index in range(first + 1, len(observations)):
        other = observations[index]
        if other.turn >= anchor.turn + CLOCK_REACH_S:
            break
        listener = listeners[other.listener]
        delay_s = other.time - listener.clock_error_s - time
        if abs(delay_s) > reach_s or other.matched or other.listener == anchor.listener or listener.wild:
            continue
        if min(anchor.identity, other.identity) >= 0:
            fit = 100 - abs(delay_s) if anchor.identity == other.identity else 0.0
        elif listener.group == home.group:
            grade = min(_grade(anchor), _grade(other))
            time_scale_s = scatter[TIME_SCATTER, grade] + 0.01 * min(duration_s, 1.0)
            shift = (_corrected(other, listener)[1] - carrier_hz) / (
                scatter[CARRIER_SCATTER, grade] * unit_hz
            )
            # A collision, or a fade, may have moved the start at one listener but left the end alone.
            if abs(delay_s + other.duration_s - duration_s) < abs(delay_s) - 3 * time_scale_s:
                delay_s += other.duration_s - duration_s
            # The odds against a chance neighbour: the quieter the listener, the more is forgiven.
            chance = min(time_scale_s / listener.spacing_s, 0.03) / 50
            misfit = 2.5 * math.log((1 + (delay_s / time_scale_s) ** 2 / 4) * (1 + shift**2 / 4))
            fit = -math.log(max(chance, 1e-6)) - misfit - 3.5 * count_disagreements(anchor, other)
        else:
            continue
        if fit <= 0:
            continue
        place = 1
        while place < count and observations[members[place]].listener != other.listener:
            place += 1
        if place == count or fit > odds[place]:
            members[place], odds[place] = index, fit
            count = max(count, place + 1)
    return count


@compiled
def _central(values: Table, count: int) -> float:
    """Return the mean of the middle values, which one bad measurement cannot move, or NaN."""
    known = 0
    for index in range(count):
        value, place = values[index], known
        if math.isnan(value):
            continue
        while place and values[place - 1] > value:
            values[place] = values[place - 1]
            place -= 1
        values[place] = value
        known += 1
    trimmed = (known + 2) // 5
    total = 0.0
    for index in range(trimmed, known - trimmed):
        total += values[index]
    return total / (known - 2 * trimmed) if known else math.nan


@compiled
def _log(value: float) -> float:
    return math.log(value) if value > 0 else math.nan


@compiled
def _summarise(
    observations: Table,
    members: Table,
    count: int,
    listeners: Table,
    scatter: Table,
    values: Table,
    transmission: Record,
) -> None:
    """Fill in a transmission from its observations, which come strongest first."""
    strongest = observations[members[0]]
    transmission.heard = min(count, LINKS)
    transmission.snr_db, transmission.continuous = strongest.snr_db, strongest.continuous
    transmission.identity = transmission.modulation = -1
    weights = weighted_hz = 0.0
    for place in range(transmission.heard - 1, -1, -1):
        member = observations[members[place]]
        listener = listeners[member.listener]
        whole = math.nan if member.cut_short and not member.continuous else 1.0
        transmission.listeners[place], transmission.powers_db[place] = member.listener, member.power_db
        transmission.durations_s[place] = member.duration_s * whole
        transmission.lengths_bits[place] = member.length_bits * whole
        transmission.identity = max(transmission.identity, member.identity)
        if member.modulation >= 0:
            transmission.modulation = member.modulation
        time, carrier_hz = _corrected(member, listener)
        if listener.group == listeners[strongest.listener].group:
            weight = 1 / scatter[CARRIER_SCATTER, _grade(member)] ** 2
            weights, weighted_hz = (
                weights + weight,
                weighted_hz + weight * (carrier_hz - strongest.carrier_hz),
            )
        else:
            time = math.nan
        values[0, place], values[1, place] = time - strongest.time, member.bitrate
        values[2, place], values[3, place] = member.symbol_rate, member.bandwidth_hz
        values[4, place] = member.duration_s * whole
    for row in range(len(values)):
        values[row, 0] = _central(values[row], transmission.heard)
    transmission.time = strongest.time + values[0, 0]
    transmission.bandwidth_hz, transmission.duration_s = values[3, 0], values[4, 0]
    transmission.bitrate, transmission.roughness = values[1, 0], 1 / weights
    transmission.traits[CARRIER] = strongest.carrier_hz + weighted_hz / weights
    transmission.traits[SYMBOL_RATE] = _log(values[2, 0])
    transmission.traits[BANDWIDTH] = _log(values[3, 0])
    transmission.traits[DURATION] = math.nan if strongest.continuous else _log(values[4, 0])


@compiled
def _bounded(value: float, limit: float) -> float:
    return min(max(value, -limit), limit)


@compiled
def _refine(
    observations: Table, members: Table, count: int, listeners: Table, scatter: Table, unit_hz: float
) -> None:
    """Move the errors of each neighbouring pair of listeners toward agreement.

    One gains what the other loses, so the site's mean clock and frequency never wander.
    """
    for place in range(1, count):
        one, other = observations[members[place - 1]], observations[members[place]]
        ours, theirs = listeners[one.listener], listeners[other.listener]
        if ours.group != theirs.group or one.continuous or one.cut_short or other.cut_short:
            continue
        our_time, our_hz = _corrected(one, ours)
        their_time, their_hz = _corrected(other, theirs)
        gain = 0.5 / min(4 + min(ours.shared, theirs.shared), 32)
        delay_s, shift = our_time - their_time, (our_hz - their_hz) / unit_hz
        grade = min(_grade(one), _grade(other))
        step_s = gain * _bounded(delay_s, 3 * scatter[TIME_SCATTER, grade])
        ours.clock_error_s += step_s
        theirs.clock_error_s -= step_s
        if abs(our_hz) > 1e6:
            step = 0.25 * gain * _bounded(shift, 3 * scatter[CARRIER_SCATTER, grade]) * unit_hz / our_hz
            ours.frequency_error += step
            theirs.frequency_error -= step
        # These steps balance where a third of the differences exceed the scatter, as for one sigma.
        for entry, difference in ((TIME_SCATTER, delay_s), (CARRIER_SCATTER, shift)):
            factor = 1 + 2 * gain * (0.68 if abs(difference) > scatter[entry, grade] else -0.32)
            scatter[entry, grade] = max(scatter[entry, grade] * factor, _LEAST_SCATTER[entry])
            # The strongest are seldom heard in pairs, and are measured no worse than weaker ones.
            for better in range(grade + 1, GRADES):
                scatter[entry, better] = min(scatter[entry, better], 1.2 * scatter[entry, grade])


@compiled
def _count(listener: Record, turn: float, shared: bool) -> None:
    pause_s = min(turn - listener.last_heard, 10 * listener.spacing_s)
    listener.spacing_s = max(listener.spacing_s + 0.05 * (pause_s - listener.spacing_s), 1e-3)
    listener.last_heard = max(listener.last_heard, turn)
    listener.observations += 1
    listener.shared += shared
    if listener.unshared_run < 20:
        listener.shared_share += (shared - listener.shared_share) / min(listener.shared + 5, 100)
    if shared:
        listener.last_shared = turn
    listener.unshared_run = 0 if shared else listener.unshared_run + 1


@compiled
def match(
    observations: Table, end: int, listeners: Table, scatter: Table, transmissions: Table, owners: Table
) -> tuple[int, int]:
    """Make the transmissions that begin with one of the first `end` observations.

    The observations must reach `CLOCK_REACH_S` further. Each that is used is marked as matched, and
    gets a row of `owners`: its key and its transmission. Returns how many transmissions and rows.
    """
    members = np.empty(len(listeners), np.int64)
    odds = np.empty(len(listeners))
    values = np.empty((5, LINKS))
    made = owned = 0
    for first in range(end):
        if observations[first].matched or listeners[observations[first].listener].wild:
            continue
        members[0], count = first, 1
        if len(listeners) > 1:
            count = _find_partners(observations, first, listeners, scatter, members, odds)
        for place in range(count):
            index = members[place]
            member = observations[index]
            member.matched = True
            owners[owned, 0], owners[owned, 1] = member.key, made
            owned += 1
            _count(listeners[member.listener], member.turn, count > 1)
            rank = place
            while rank and observations[members[rank - 1]].power_db < member.power_db:
                members[rank] = members[rank - 1]
                rank -= 1
            members[rank] = index
        transmission = transmissions[made]
        transmission.turn = observations[first].turn
        _summarise(observations, members, count, listeners, scatter, values, transmission)
        home = listeners[observations[first].listener]
        is_doubtful = home.circle < 0 or (has_lost_step(home) if home.shared else home.group > 0)
        is_recent = transmission.turn < max(home.first_heard, home.last_shared) + _PROBATION_S
        transmission.unaligned = count == 1 and is_doubtful and is_recent
        unit_hz = carrier_unit_hz(transmission.traits[CARRIER], transmission.bandwidth_hz)
        _refine(observations, members, count, listeners, scatter, unit_hz)
        made += 1
    return made, owned
