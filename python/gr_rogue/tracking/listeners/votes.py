"""What a listener's regular emitters say about it.

Each has a vote of its own, from its readings. One that has gone missing there also votes through its
doubles: young tracks of its shape and schedule, which may be the emitter itself as the listener now hears it.
"""

import math

import numpy as np

from gr_rogue.jit import compiled, inner
from gr_rogue.tracking.identity.readings import carrier_sigma_hz, find_reading, power_sigma_db
from gr_rogue.tracking.identity.schedule import apart_s, beat_odds, usual_gap_s
from gr_rogue.tracking.identity.signature import shape_fit, typify_signature
from gr_rogue.tracking.layout import CARRIER, FIRST_OF_SHAPE, TRAIT_COUNT, TUNING_REACH, ZERO
from gr_rogue.tracking.listeners.matching import LEAST_CARRIER_HZ
from gr_rogue.tracking.tables import Record, Table, record_type

#: By how much `count` values since a time were off, the scatter of one, and when one was last as usual.
#: A carrier's are shares of it. The scatter is infinite if the emitter cannot tell.
_OFFSET = record_type(offset="f8", count="f8", since="f8", sigma="f8", steady_at="f8")
VOTE = record_type(
    listener="i8",
    # The emitter, the place of the listener among its readings, and the double or -1.
    slot="i8",
    reading="i8",
    double="i8",
    # How sure it is that this is the emitter, and how much the emitter counts in a majority.
    weight="f8",
    promptness="f8",
    # Its other listeners hear it as usual, so it has not moved itself.
    has_stayed="?",
    # Its usual power and its shape, in units within which tracks could be the channels of one device.
    looks=("f8", TRAIT_COUNT),
    tuning=_OFFSET,
    gain=_OFFSET,
)


@inner
def _steady_at(track: Record, reading: Record) -> float:
    steady_at = reading.power.steady_at
    return steady_at if track.signature.hopping else min(reading.carrier.steady_at, steady_at)


@inner
def _is_regular(track: Record, reading: Record, site: Record) -> bool:
    tuned = site.tuned.steps
    if not track.life.confirmed or reading.last < reading.first + tuned.shortest_life_s:
        return False
    gone_s = max(tuned.gone_gaps * usual_gap_s(track), tuned.gone_s)
    return (
        reading.carrier.count >= site.tuned.readings.fewest
        and reading.heard_share >= tuned.heard_share
        and reading.last > site.places[reading.listener].vouched_at - gone_s
    )


@inner
def _is_missing(track: Record, reading: Record, now: float, site: Record) -> bool:
    """Tell whether a listener has not heard an emitter as usual, although it should have."""
    is_overdue = now > reading.last + site.tuned.steps.overdue_gaps * usual_gap_s(track)
    return is_overdue or reading.trains < track.life.trains - 1 or _steady_at(track, reading) < reading.last


@inner
def _copy(vote: Record, gauge: Record, scale: float, sigma: float) -> None:
    vote.offset, vote.count, vote.since = gauge.offset / scale if gauge.run else 0.0, gauge.run, gauge.since
    vote.sigma, vote.steady_at = sigma / scale, gauge.steady_at


@inner
def _cast_own(vote: Record, slot: int, index: int, tracks: Table, time: float, site: Record) -> None:
    """Fill in an emitter's own vote, allowing for how far its carrier may have wandered by `time`."""
    track = tracks[slot]
    reading = track.readings.at[index]
    vote.listener, vote.slot, vote.reading, vote.double, vote.weight = reading.listener, slot, index, -1, 1.0
    vote.promptness = min(1.0, site.tuned.steps.prompt_s / (usual_gap_s(track) + 1))
    usual_hz = max(reading.carrier.usual, LEAST_CARRIER_HZ)
    is_tuned = usual_hz > LEAST_CARRIER_HZ and not track.signature.hopping
    sigma_hz = carrier_sigma_hz(track, reading, time, site) if is_tuned else math.inf
    _copy(vote.tuning, reading.carrier, usual_hz, sigma_hz)
    is_placed = reading.place == site.places[reading.listener].number
    is_placed &= reading.power.count >= site.tuned.readings.fewest
    _copy(vote.gain, reading.power, 1.0, power_sigma_db(reading, site) if is_placed else math.inf)
    vote.has_stayed = True
    is_named = track.life.identity >= 0
    vote.looks[CARRIER] = math.nan if is_named else reading.power.usual / site.tuned.steps.alike_db
    for trait in range(FIRST_OF_SHAPE, TRAIT_COUNT):
        vote.looks[trait] = track.signature.means[trait] / site.tuned.quantities[trait].noise.alike


@inner
def _has_stayed(track: Record, index: int, site: Record) -> bool:
    balance, since = 0, track.readings.at[index].power.steady_at
    for other in range(track.readings.count):
        reading = track.readings.at[other]
        if other != index and _is_regular(track, reading, site):
            balance += 1 if reading.power.steady_at > since and not reading.power.run else -1
    return balance >= 0


@inner
def _shift(old: Record, reading: Record, theirs: Record, site: Record) -> float:
    """Return how far a young track's carrier is from an emitter's, as a share, or zero if that is noise."""
    apart_hz = abs(theirs.carrier.usual - reading.carrier.usual)
    is_told = apart_hz > site.tuned.steps.telling_sigmas * carrier_sigma_hz(old, reading, theirs.first, site)
    return apart_hz / max(reading.carrier.usual, LEAST_CARRIER_HZ) if is_told else 0.0


@inner
def _double_odds(old: Record, reading: Record, young: Record, theirs: Record, site: Record) -> float:
    """Return the log-odds that a young track is an old one whose listener changed, or minus infinity."""
    tuned, usual_hz = site.tuned.steps, reading.carrier.usual
    if theirs.first <= _steady_at(old, reading) or young.life.first_seen <= reading.first:
        return -math.inf
    if old.signature.hopping or abs(theirs.carrier.usual - usual_hz) > TUNING_REACH * abs(usual_hz):
        return -math.inf
    gauge = reading.carrier if _shift(old, reading, theirs, site) else reading.power
    # One that stopped earlier, while the others were heard as usual, has simply left.
    absent_s = min(site.places[reading.listener].vouched_at, theirs.first) - reading.last
    if theirs.first <= gauge.steady_at or absent_s > tuned.absent_gaps * usual_gap_s(old):
        return -math.inf
    typify_signature(young, site.typical)
    odds = shape_fit(old, site.typical, 1.0, site)
    if odds < -tuned.shape_misfit:
        return -math.inf
    timing = period = 0.0
    for place in range(young.schedule.remembered):
        time = young.schedule.history[place].time
        nearest_s = apart_s(old.schedule, time)
        if nearest_s < tuned.same_burst_s and old.pattern.audience > 1:
            timing += tuned.same_burst_odds
        elif old.schedule.period_s:
            timing += math.log(beat_odds(old.schedule, nearest_s, site))
        if place and old.schedule.period_s:
            period += math.log(beat_odds(old.schedule, time - young.schedule.history[place - 1].time, site))
    if period > tuned.period_odds:
        # The listener's clock may have stepped too, as when it is restarted for a new dongle.
        timing = max(timing, tuned.period_odds)
    if timing <= 0:
        # The likelihood of its gaps at the emitter's rate, against that at its own.
        gaps, ratio = young.life.trains - 1, (usual_gap_s(young) + 1e-3) / (usual_gap_s(old) + 1e-3)
        timing += gaps * (math.log(ratio) + 1 - ratio)
    # A single burst that only looks right may be junk.
    if timing < -tuned.beat_misfit or (young.life.trains == 1 and timing <= 0):
        return -math.inf
    if not old.schedule.period_s:
        # With no beat to keep, what counts is that it sends about as often as the emitter fails to.
        missed = (theirs.last - gauge.steady_at) / (usual_gap_s(old) + 1)
        timing += tuned.standing_in_odds * (min(missed, young.life.trains) - 1)
    return min(odds, 0.0) + timing


@inner
def _cast_double(vote: Record, old: Record, theirs: Record, odds: float, site: Record) -> None:
    """Turn a copy of an emitter's own vote into that of a double with this reading."""
    tuned, reading = site.tuned.steps, old.readings.at[vote.reading]
    sureness = 1 / (1 + math.exp(tuned.sure_odds / 2 - odds))
    vote.weight = tuned.least_weight + (1 - tuned.least_weight) * sureness
    usual_hz = max(reading.carrier.usual, LEAST_CARRIER_HZ)
    vote.tuning.offset = (theirs.carrier.usual - reading.carrier.usual) / usual_hz
    vote.gain.offset = theirs.power.usual - reading.power.usual
    vote.tuning.count, vote.gain.count = theirs.carrier.count, theirs.power.count
    vote.tuning.since = vote.gain.since = theirs.first


@inner
def _add_doubles(votes: Table, own: int, young: Table, firsts: Table, tracks: Table, site: Record) -> int:
    """Put the votes of an emitter's likeliest doubles after its own, and count them.

    The listener began to hear the `young` tracks at the times in `firsts`.
    """
    slot, index, count = votes[own].slot, votes[own].reading, 0
    old = tracks[slot]
    reading = old.readings.at[index]
    steady_at = _steady_at(old, reading)
    for entry, double in enumerate(young):
        # In a new site every track is young, and the times spare a look at most of them.
        if firsts[entry] <= steady_at or double == slot:
            continue
        track = tracks[double]
        theirs = track.readings.at[find_reading(track, reading.listener)]
        odds = _double_odds(old, reading, track, theirs, site)
        if odds == -math.inf:
            continue
        vote = votes[own + 1 + count]
        _cast_own(vote, slot, index, tracks, theirs.first, site)
        _cast_double(vote, old, theirs, odds, site)
        vote.double, vote.has_stayed = double, votes[own].has_stayed
        # They are kept in order, so the last is the one to give way.
        place, spare = own + 1 + count, len(votes) - 1
        while place > own + 1 and votes[place].weight > votes[place - 1].weight:
            votes[spare] = votes[place]
            votes[place] = votes[place - 1]
            votes[place - 1] = votes[spare]
            place -= 1
        count = min(count + 1, site.tuned.steps.doubles)
    return count


@inner
def _is_young(track: Record, now: float, site: Record) -> bool:
    life = track.life
    return life.number > 0 and life.identity < 0 and life.first_seen > now - site.tuned.steps.young_s


@compiled
def survey(now: float, tracks: Table, counts: Table, context: Table) -> None:
    """Count each listener's regular emitters and the missing among them, and note when it was vouched for.

    `counts` starts as zeros, with a row of two for each listener.
    """
    site = context[0]
    latest = np.zeros((len(counts), 2))
    for slot in range(site.tally.slots):
        track = tracks[slot]
        for index in range(track.readings.count if track.life.confirmed else 0):
            reading = track.readings.at[index]
            if _is_regular(track, reading, site):
                listener, steady_at = reading.listener, _steady_at(track, reading)
                counts[listener, 0] += 1
                counts[listener, 1] += _is_missing(track, reading, now, site)
                if not track.signature.hopping:
                    latest[listener, 1] = max(latest[listener, 1], min(latest[listener, 0], steady_at))
                    latest[listener, 0] = max(latest[listener, 0], steady_at)
    for listener in range(len(counts)):
        # With a single emitter there is nobody else to wait for.
        vouched_at = latest[listener, 1] if counts[listener, 0] > 1 else now
        site.places[listener].vouched_at = max(site.places[listener].vouched_at, vouched_at)


@compiled
def cast_votes(listener: int, now: float, tracks: Table, votes: Table, context: Table) -> int:
    """Fill `votes` for a listener and count them. Each emitter needs room for its doubles and two more."""
    site = context[0]
    young, firsts, count = np.empty(site.tally.slots, np.int64), np.empty(site.tally.slots), 0
    for slot in range(site.tally.slots):
        index = find_reading(tracks[slot], listener) if _is_young(tracks[slot], now, site) else -1
        if index >= 0:
            young[count], firsts[count] = slot, tracks[slot].readings.at[index].first
            count += 1
    young, count = young[:count], ZERO
    for slot in range(site.tally.slots):
        track = tracks[slot]
        index = find_reading(track, listener)
        if index < 0 or not _is_regular(track, track.readings.at[index], site):
            continue
        reading, own = track.readings.at[index], count
        _cast_own(votes[own], slot, index, tracks, reading.last, site)
        count += 1
        if _is_missing(track, reading, now, site):
            votes[own].has_stayed = _has_stayed(track, index, site)
            count += _add_doubles(votes, own, young, firsts, tracks, site)
    return count


@inner
def _is_vouched(listener: int, since: float, shift: float, tracks: Table, now: float, site: Record) -> bool:
    """Tell whether the emitters that would show a step have been heard as usual since a time.

    The `shift` is a share of the carrier: zero for a step in power, and infinite if none is suspected.
    """
    tuned = site.tuned.steps
    steady = awaited = missing = 0
    for slot in range(site.tally.slots):
        track = tracks[slot]
        index = find_reading(track, listener) if track.life.confirmed else -1
        if index < 0 or not _is_regular(track, track.readings.at[index], site):
            continue
        reading = track.readings.at[index]
        sigma_hz = carrier_sigma_hz(track, reading, reading.last, site)
        if shift and (
            track.signature.hopping or shift * reading.carrier.usual < tuned.telling_sigmas * sigma_hz
        ):
            continue
        steady_at = reading.carrier.steady_at if shift else reading.power.steady_at
        if steady_at > since:
            steady += 1
        elif usual_gap_s(track) < tuned.longest_hold_s:
            awaited += 1
            missing += _is_missing(track, reading, now, site)
    # One of the awaited is the emitter in question. In a crowd, some seem steady by taking others' bursts.
    is_outvoted = missing >= tuned.plenty and missing > tuned.majority * steady
    if shift == math.inf:
        return not is_outvoted
    # And a move leaves many powers as they were.
    is_outvoted |= not shift and missing >= max(tuned.fewest, steady)
    return awaited <= 1 or (steady >= tuned.vouchers and not is_outvoted)


@compiled
def may_be_double(slot: int, now: float, tracks: Table, context: Table) -> bool:
    """Tell whether a young track could be a known emitter, at a listener that may have changed."""
    site = context[0]
    young, tuned = tracks[slot], site.tuned.steps
    if now > young.life.first_seen + tuned.longest_hold_s:
        return False
    for place in range(young.readings.count):
        theirs, least_shift = young.readings.at[place], math.inf
        for other in range(site.tally.slots):
            old = tracks[other]
            index = find_reading(old, theirs.listener) if old.life.confirmed else -1
            if index < 0:
                continue
            reading = old.readings.at[index]
            if (
                _is_regular(old, reading, site)
                and _double_odds(old, reading, young, theirs, site) > -math.inf
            ):
                least_shift = min(least_shift, _shift(old, reading, theirs, site))
        if not _is_vouched(theirs.listener, theirs.first, least_shift, tracks, now, site):
            return True
    return False
