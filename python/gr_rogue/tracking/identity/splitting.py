"""Noticing that one track has been following two emitters, and parting them."""

import math

from gr_rogue.jit import compiled, inner
from gr_rogue.tracking.identity.chains import (
    conviction,
    find_chain,
    is_convincing,
    is_most,
    search_chains,
    size,
    whole_history,
)
from gr_rogue.tracking.identity.life import split_life
from gr_rogue.tracking.identity.pattern import split_pattern
from gr_rogue.tracking.identity.readings import forget_readings
from gr_rogue.tracking.identity.schedule import split_schedule
from gr_rogue.tracking.identity.signature import site_sigma, split_signature
from gr_rogue.tracking.layout import CARRIER, HISTORY, POWER, ZERO
from gr_rogue.tracking.tables import Record, Table

_EVERY_OTHER = sum(1 << place for place in range(0, HISTORY, 2))


@inner
def _value(track: Record, place: int, quantity: int) -> float:
    """Return how far a train's `CARRIER` or `POWER` lay above the track's."""
    train = track.schedule.history[place]
    return train.carrier_hz - track.signature.means[CARRIER] if quantity == CARRIER else train.level_db


@inner
def _moments(track: Record, trains: int, quantity: int) -> tuple[float, float]:
    """Return the mean of a quantity over some trains, and the sum of the squared deviations from it."""
    total = squares = 0.0
    for place in range(track.schedule.remembered):
        if trains >> place & 1:
            value = _value(track, place, quantity)
            total, squares = total + value, squares + value**2
    mean = total / size(trains)
    return mean, max(squares - total * mean, 0.0)


@inner
def _separation(track: Record, trains: int, quantity: int, site: Record) -> float:
    """Return how many sigmas lie between some trains and the rest."""
    ours, our_squares = _moments(track, trains, quantity)
    theirs, their_squares = _moments(track, whole_history(track.schedule) & ~trains, quantity)
    usual = site_sigma(track, CARRIER, site) if quantity == CARRIER else site.noise[POWER].sigma
    sigma = math.sqrt((our_squares + their_squares) / (track.schedule.remembered - 2))
    return abs(ours - theirs) / max(sigma, site.tuned.splitting.least_sigma * usual)


@inner
def _interleave(schedule: Record, trains: int, site: Record) -> bool:
    """Tell whether some trains and the rest take turns, as opposed to one following the other."""
    fewest = site.tuned.splitting.fewest_each
    turns = size((trains ^ trains >> 1) & whole_history(schedule) >> 1)
    return turns > fewest and fewest <= size(trains) <= schedule.remembered - fewest


@inner
def _find_rival(schedule: Record, chain: int, least_conviction: float, site: Record) -> int:
    """Return the trains that keep a second schedule among those of the first, or none."""
    tuned = site.tuned.splitting
    odds, rival, period_s, jitter_s, missed_share = find_chain(
        schedule, whole_history(schedule) & ~chain, site
    )
    is_regular = odds > site.tuned.chains.periodic_odds + tuned.second_odds
    is_regular &= missed_share < tuned.second_missed_share
    is_regular &= conviction(size(rival), period_s, jitter_s, site) > least_conviction
    if not (is_regular and _interleave(schedule, rival, site)):
        return 0
    # The two may be every other beat of one timer.
    _, whole, _, whole_jitter_s, _ = find_chain(schedule, chain | rival, site)
    return 0 if is_most(whole, chain | rival, site) and whole_jitter_s < tuned.looser * jitter_s else rival


@inner
def has_two_schedules(schedule: Record, site: Record) -> bool:
    """Tell whether the remembered trains are those of two timers that run side by side."""
    everything = whole_history(schedule)
    if size(everything) < HISTORY:
        return False
    # Two of one period pass for one looser or shorter schedule, so that must not be favoured.
    _, chain, period_s, jitter_s, _ = search_chains(
        schedule, everything, -site.tuned.splitting.whole_penalty, site
    )
    is_first = is_convincing(size(chain), period_s, jitter_s, site) and _interleave(schedule, chain, site)
    return is_first and _find_rival(schedule, chain, site.tuned.splitting.clone_odds, site) > 0


@compiled
def find_intruder(track: Record, odds: float, chain: int, context: Table) -> int:
    """Return the set of trains that a second emitter sent, given the track's best chain; or none."""
    site = context[0]
    schedule, tuned, periodic_odds = track.schedule, site.tuned.splitting, site.tuned.chains.periodic_odds
    everything, hopping = whole_history(schedule), track.signature.hopping
    if schedule.remembered < 2 * tuned.fewest_each or track.signature.continuous:
        return 0
    if odds > periodic_odds and is_most(chain, everything, site):
        # Two of one period, half of it apart, pass for one emitter unless they differ in some way.
        alternate = everything & _EVERY_OTHER
        for quantity in (CARRIER, POWER):
            separation = 0.0 if hopping else _separation(track, alternate, quantity, site)
            if chain == everything and separation * math.sqrt(schedule.remembered) > tuned.alternate_sigmas:
                return alternate
        return 0
    if odds > periodic_odds and _interleave(schedule, chain, site):
        rival = _find_rival(schedule, chain, site.tuned.chains.convincing_odds, site)
        if rival:
            return rival
        _, _, period_s, jitter_s, _ = find_chain(schedule, chain, site)
        for quantity in range(int(hopping), 2 * is_convincing(size(chain), period_s, jitter_s, site)):
            if _separation(track, chain, (CARRIER, POWER)[quantity], site) > tuned.off_beat_sigmas:
                return chain
    if hopping or schedule.remembered < tuned.fewest_trains:
        return 0
    for quantity in (CARRIER, POWER):
        middle, _ = _moments(track, everything, quantity)
        above = ZERO
        for place in range(schedule.remembered):
            above |= (_value(track, place, quantity) > middle) << place
        if (
            _interleave(schedule, above, site)
            and _separation(track, above, quantity, site) > tuned.apart_sigmas
        ):
            return above
    return 0


@inner
def _keeps_habit(schedule: Record, trains: int, site: Record) -> bool:
    """Tell whether some trains keep the period that the track had before any of those it remembers."""
    odds, _, period_s, _, _ = find_chain(schedule, trains, site)
    is_old = schedule.habit_since < schedule.history[0].time and odds > site.tuned.chains.periodic_odds
    return is_old and abs(period_s - schedule.habit_s) < site.tuned.schedule.same_period * schedule.habit_s


@compiled
def split(track: Record, copy: Record, number: int, intruder: int, context: Table) -> None:
    """Share out the history between a track and its copy.

    The track stays with the trains that keep its habit, or else with the earliest. The copy gets `number`.
    """
    site = context[0]
    everything = whole_history(track.schedule)
    is_heir = _keeps_habit(track.schedule, intruder, site)
    if intruder & 1 if is_heir == _keeps_habit(track.schedule, everything & ~intruder, site) else is_heir:
        intruder = everything & ~intruder
    _keep(track, everything & ~intruder, site)
    _keep(copy, intruder, site)
    split_life(track, copy, number, site)


@compiled
def widen(track: Record) -> None:
    """Give a track that was put together the carrier and the scatter of the trains that it remembers."""
    trains = whole_history(track.schedule)
    shift_hz, squares = _moments(track, trains, CARRIER)
    split_signature(track.signature, shift_hz, squares, size(trains))


@inner
def _keep(track: Record, trains: int, site: Record) -> None:
    shift_hz, squares = _moments(track, trains, CARRIER)
    level_db, _ = _moments(track, trains, POWER)
    split_signature(track.signature, shift_hz, squares, size(trains))
    split_pattern(track.pattern, level_db, site)
    split_schedule(track, trains, level_db, site)
    forget_readings(track.readings)
