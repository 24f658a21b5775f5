"""Joining the observations of one burst at several listeners into a transmission.

Each match also refines the listeners' clock and frequency errors, once `calibration` has found them
roughly, and the site's estimate of how closely two listeners agree.
"""

import math

import numpy as np

from gr_rogue.jit import compiled, inner
from gr_rogue.tracking.layout import (
    BANDWIDTH,
    CARRIER,
    CLOCK_REACH_S,
    DURATION,
    FIRST_OF_SHAPE,
    IS_COMPARED,
    IS_LOG,
    LINKS,
    NEEDS_WHOLE_BURST,
    NUMBER_COUNT,
    POWER,
    SNR,
    TRAIT_COUNT,
)
from gr_rogue.tracking.statistics import misfit, sort_known, toward_sigma
from gr_rogue.tracking.tables import Record, Table, record_type

_GRADES = 6
#: How far two listeners' corrected times differ, and their carriers in units of `carrier_unit_hz`, for
#: each grade of SNR.
SCATTER = record_type(time_s=("f8", _GRADES), carrier_units=("f8", _GRADES))
#: An observation's key, and the place of its transmission.
OWNER = record_type(key="i8", transmission="i8")
#: One of a transmission's observations: its place among them all, and how well it fits the first.
_MEMBER = record_type(index="i8", fit="f8")
#: A carrier below this is an offset from some centre, and says nothing about a crystal.
LEAST_CARRIER_HZ = 1e6


@inner
def _grade(observation: Record, site: Record) -> int:
    snr_db = observation.measured[SNR]
    return int(min(snr_db / site.tuned.matching.grade_db, _GRADES - 1)) if snr_db > 0 else 0


@inner
def has_lost_step(listener: Record, site: Record) -> bool:
    """Tell whether a listener has gone without a match for too long for chance."""
    tuned = site.tuned.matching
    alone = math.log(1 - tuned.most_shared * listener.shared_share)
    return listener.unshared_run * alone < math.log(tuned.lost_chance)


@inner
def carrier_unit_hz(carrier_hz: float, bandwidth_hz: float, site: Record) -> float:
    """Guess how well a carrier is measured. The data then reveals the truth as a multiple of this."""
    tuned = site.tuned.matching
    narrow_hz = max(tuned.unit_share * abs(carrier_hz), tuned.least_unit_hz)
    wide_hz = tuned.unit_of_bandwidth * bandwidth_hz
    return wide_hz if wide_hz > narrow_hz else narrow_hz


@inner
def count_disagreements(one: Record, other: Record, site: Record) -> int:
    """Count the measurements in which two observations differ by more than noise usually does."""
    count = int(one.modulation != other.modulation and min(one.modulation, other.modulation) >= 0)
    for quantity in range(NUMBER_COUNT):
        if IS_COMPARED[quantity]:
            ours, theirs = one.measured[quantity], other.measured[quantity]
            scale = ours + theirs if IS_LOG[quantity] else 1.0
            count += abs(ours - theirs) > site.tuned.quantities[quantity].disagreement * scale
    return count


@inner
def _corrected(observation: Record, listener: Record) -> tuple[float, float]:
    carrier_hz = observation.measured[CARRIER] / (1 + listener.frequency_error)
    return observation.time - listener.clock_error_s, carrier_hz


@inner
def _duration_s(observation: Record) -> float:
    return observation.measured[DURATION] if observation.measured[DURATION] > 0 else 0.0


@inner
def _partner_fit(anchor: Record, home: Record, other: Record, listener: Record, site: Record) -> float:
    """Return the log-odds that two listeners' observations are one burst, and no chance neighbours."""
    tuned = site.tuned.matching
    time, carrier_hz = _corrected(anchor, home)
    other_time, other_hz = _corrected(other, listener)
    delay_s = other_time - time
    if min(anchor.identity, other.identity) >= 0:
        return tuned.identity_fit - abs(delay_s) if anchor.identity == other.identity else 0.0
    if listener.group != home.group:
        return 0.0
    grade, duration_s = min(_grade(anchor, site), _grade(other, site)), _duration_s(anchor)
    scale_s = site.scatter.time_s[grade] + tuned.start_error_share * min(duration_s, tuned.longest_burst_s)
    scale_hz = site.scatter.carrier_units[grade] * carrier_unit_hz(
        carrier_hz, anchor.measured[BANDWIDTH], site
    )
    # A collision, or a fade, may have moved the start at one listener but left the end alone.
    end_delay_s = delay_s + other.measured[DURATION] - duration_s
    if abs(end_delay_s) < abs(delay_s) - tuned.end_scatters * scale_s:
        delay_s = end_delay_s
    # The quieter the listener, the more is forgiven.
    chance = min(scale_s / listener.spacing_s, tuned.most_chance) / tuned.carriers_apart
    fit = -math.log(max(chance, tuned.least_chance))
    fit -= misfit((delay_s / scale_s) ** 2) + misfit(((other_hz - carrier_hz) / scale_hz) ** 2)
    return fit - tuned.disagreement_penalty * count_disagreements(anchor, other, site)


@inner
def _find_partners(observations: Table, members: Table, listeners: Table, site: Record) -> int:
    """Add to the first of `members` its best partner at each other listener, and count them all."""
    first, tuned = members[0].index, site.tuned.matching
    anchor = observations[first]
    home = listeners[anchor.listener]
    time = anchor.time - home.clock_error_s
    scatter_s = max(site.scatter.time_s[0], site.scatter.time_s[_grade(anchor, site)])
    reach_s = tuned.reach_scatters * scatter_s + min(_duration_s(anchor), tuned.longest_burst_s)
    if anchor.identity >= 0:
        reach_s = CLOCK_REACH_S
    count = 1
    for index in range(first + 1, len(observations)):
        other = observations[index]
        if other.turn >= anchor.turn + CLOCK_REACH_S:
            break
        listener = listeners[other.listener]
        delay_s = other.time - listener.clock_error_s - time
        if abs(delay_s) > reach_s or other.matched or other.listener == anchor.listener or listener.wild:
            continue
        fit = _partner_fit(anchor, home, other, listener, site)
        if fit <= 0:
            continue
        place = 1
        while place < count and observations[members[place].index].listener != other.listener:
            place += 1
        if place == count or fit > members[place].fit:
            members[place].index, members[place].fit = index, fit
            count = max(count, place + 1)
    return count


@inner
def _central(count: int, site: Record) -> float:
    """Return the mean of the middle ones of ``site.values``, which no one outlier can move, or NaN."""
    known, tuned = sort_known(site.values, count), site.tuned.matching
    if known == 0:
        return math.nan
    trimmed = min((known + tuned.trim_lead) // tuned.values_per_trim, (known - 1) // 2)
    total = 0.0
    for index in range(trimmed, known - trimmed):
        total += site.values[index]
    return total / (known - 2 * trimmed)


@inner
def _collect(
    observations: Table, members: Table, listeners: Table, transmission: Record, site: Record
) -> None:
    """Fill in a transmission's receptions, time and carrier from its members, which come strongest first."""
    strongest = observations[members[0].index]
    strongest_hz, group = strongest.measured[CARRIER], listeners[strongest.listener].group
    transmission.snr_db, transmission.continuous = strongest.measured[SNR], strongest.continuous
    transmission.identity = transmission.modulation = -1
    weights = weighted_hz = 0.0
    for place in range(transmission.heard - 1, -1, -1):
        member, reception = observations[members[place].index], transmission.receptions[place]
        listener, is_cut = listeners[member.listener], member.cut_short and not member.continuous
        reception.listener = member.listener
        for quantity in range(NUMBER_COUNT):
            is_void = is_cut and NEEDS_WHOLE_BURST[quantity]
            reception.measured[quantity] = math.nan if is_void else member.measured[quantity]
        reception.measured[POWER] -= listener.gain_db
        transmission.identity = max(transmission.identity, member.identity)
        if member.modulation >= 0:
            transmission.modulation = member.modulation
        site.values[place] = math.nan
        if listener.group == group:
            time, carrier_hz = _corrected(member, listener)
            weight = 1 / site.scatter.carrier_units[_grade(member, site)] ** 2
            weights += weight
            weighted_hz += weight * (carrier_hz - strongest_hz)
            site.values[place] = time - strongest.time
    transmission.time = strongest.time + _central(transmission.heard, site)
    transmission.measured[CARRIER] = transmission.traits[CARRIER] = strongest_hz + weighted_hz / weights
    transmission.roughness = 1 / weights


@inner
def _summarise(transmission: Record, site: Record) -> None:
    """Fill in a transmission's other measurements and traits from its receptions."""
    for quantity in range(FIRST_OF_SHAPE, NUMBER_COUNT):
        for place in range(transmission.heard):
            site.values[place] = transmission.receptions[place].measured[quantity]
        transmission.measured[quantity] = _central(transmission.heard, site)
    for trait in range(FIRST_OF_SHAPE, TRAIT_COUNT):
        value = transmission.measured[trait]
        if IS_LOG[trait]:
            value = math.log(value) if value > 0 else math.nan
        transmission.traits[trait] = (
            math.nan if transmission.continuous and NEEDS_WHOLE_BURST[trait] else value
        )


@inner
def _learn_scatter(
    scatter: Table, grade: int, difference: float, gain: float, least: float, site: Record
) -> float:
    """Take in a difference between two listeners, and return as much of it as may move their errors."""
    tuned = site.tuned.matching
    limit = tuned.step_scatters * scatter[grade]
    scatter[grade] = max(toward_sigma(scatter[grade], difference, gain), least)
    for better in range(grade + 1, _GRADES):
        scatter[better] = min(scatter[better], tuned.stronger_scatter * scatter[grade])
    return min(max(difference, -limit), limit)


@inner
def _refine(one: Record, ours: Record, other: Record, theirs: Record, unit_hz: float, site: Record) -> None:
    """Move two listeners' errors toward agreement on a burst.

    One gains what the other loses, so the site's mean clock and frequency never wander.
    """
    if ours.group != theirs.group or one.continuous or one.cut_short or other.cut_short:
        return
    scatter, tuned = site.scatter, site.tuned.matching
    our_time, our_hz = _corrected(one, ours)
    their_time, their_hz = _corrected(other, theirs)
    gain = 1 / min(tuned.first_memory + min(ours.shared, theirs.shared), tuned.memory)
    grade = min(_grade(one, site), _grade(other, site))
    delay_s = _learn_scatter(scatter.time_s, grade, our_time - their_time, gain, tuned.least_scatter_s, site)
    shift = (our_hz - their_hz) / unit_hz
    shift = _learn_scatter(scatter.carrier_units, grade, shift, gain, tuned.least_scatter_units, site)
    ours.clock_error_s += gain / 2 * delay_s
    theirs.clock_error_s -= gain / 2 * delay_s
    if abs(our_hz) > LEAST_CARRIER_HZ:
        step = tuned.frequency_gain * gain / 2 * shift * unit_hz / our_hz
        ours.frequency_error += step
        theirs.frequency_error -= step


@inner
def _count(listener: Record, turn: float, shared: bool, is_excused: bool, site: Record) -> None:
    tuned, spacing_s = site.tuned.matching, listener.spacing_s
    pause_s = min(turn - listener.last_heard, tuned.longest_spacings * spacing_s)
    listener.spacing_s = max(spacing_s + tuned.spacing_gain * (pause_s - spacing_s), tuned.least_spacing_s)
    listener.last_heard = max(listener.last_heard, turn)
    listener.observations += 1
    listener.shared += shared
    if (listener.noisy or is_excused) and not shared:
        return
    if listener.unshared_run < tuned.unshared_run and not listener.noisy:
        memory = min(listener.shared + tuned.share_prior, tuned.share_memory)
        if listener.lost_at:
            # Its share is known from before. If that faded at once, a false alignment would go unnoticed.
            memory = tuned.share_memory
        listener.shared_share += (shared - listener.shared_share) / memory
    if shared:
        listener.last_shared = turn
    listener.unshared_run = 0 if shared else listener.unshared_run + 1


@inner
def _may_be_unaligned(listener: Record, turn: float, site: Record) -> bool:
    is_doubtful = listener.circle < 0 or (
        has_lost_step(listener, site) if listener.shared else listener.group > 0
    )
    return (
        is_doubtful
        and turn < max(listener.first_heard, listener.last_shared) + site.tuned.matching.probation_s
    )


@compiled
def match(
    observations: Table, listeners: Table, transmissions: Table, owners: Table, context: Table
) -> tuple[int, int]:
    """Make the transmissions that begin with one of the first ``len(transmissions)`` observations.

    The observations must reach `CLOCK_REACH_S` further. Each that is used is marked as matched, and
    gets a row of `owners`. Returns how many transmissions and owners there are.
    """
    site = context[0]
    members = np.empty(len(listeners), _MEMBER)
    # Listeners that drive apart find no partners, though their clocks are sound.
    is_anyone_moving = False
    for number in range(len(listeners)):
        is_anyone_moving |= site.places[number].is_moving
    made = owned = 0
    for first in range(len(transmissions)):
        anchor = observations[first]
        home = listeners[anchor.listener]
        if anchor.matched or home.wild:
            continue
        members[0].index = first
        count = _find_partners(observations, members, listeners, site) if len(listeners) > 1 else 1
        for place in range(count):
            index = members[place].index
            member = observations[index]
            member.matched = True
            owners[owned].key, owners[owned].transmission = member.key, made
            owned += 1
            _count(listeners[member.listener], member.turn, count > 1, is_anyone_moving, site)
            rank = place
            while rank and observations[members[rank - 1].index].measured[POWER] < member.measured[POWER]:
                members[rank].index = members[rank - 1].index
                rank -= 1
            members[rank].index = index
        transmission = transmissions[made]
        transmission.turn, transmission.heard = anchor.turn, min(count, LINKS)
        transmission.unaligned = count == 1 and _may_be_unaligned(home, anchor.turn, site)
        _collect(observations, members, listeners, transmission, site)
        _summarise(transmission, site)
        unit_hz = carrier_unit_hz(transmission.measured[CARRIER], transmission.measured[BANDWIDTH], site)
        for place in range(1, count):
            one, other = observations[members[place - 1].index], observations[members[place].index]
            _refine(one, listeners[one.listener], other, listeners[other.listener], unit_hz, site)
        made += 1
    return made, owned
