"""Noticing that one track has been following two emitters, and parting them."""

import math

import numpy as np

from gr_rogue.jit import compiled
from gr_rogue.tracking.identity.schedule import (
    PERIODIC_ODDS,
    find_chain,
    fit_schedule,
    is_most,
    restate_gaps,
    size,
    whole_history,
)
from gr_rogue.tracking.identity.signature import POWER, site_sigma
from gr_rogue.tracking.layout import CARRIER, Record, Table

_FEWEST_EACH = 4
_EVERY_OTHER = 0x555555
_CARRIERS, _LEVELS = np.arange(2)


@compiled
def _value(track: Record, place: int, quantity: int) -> float:
    train = track.history[place]
    return train.carrier_hz - track.means[CARRIER] if quantity == _CARRIERS else train.level_db


@compiled
def _moments(track: Record, trains: int, quantity: int) -> tuple[float, float]:
    """Return the mean of a quantity over some trains, and the sum of the squared deviations from it."""
    total = squares = 0.0
    for place in range(track.remembered):
        if trains >> place & 1:
            value = _value(track, place, quantity)
            total, squares = total + value, squares + value**2
    mean = total / size(trains)
    return mean, max(squares - total * mean, 0.0)


@compiled
def _separation(track: Record, trains: int, quantity: int, noise: Table) -> float:
    """Return how many sigmas lie between some trains and the rest."""
    ours, our_squares = _moments(track, trains, quantity)
    theirs, their_squares = _moments(track, whole_history(track) & ~trains, quantity)
    usual = site_sigma(track, CARRIER, noise) if quantity == _CARRIERS else noise[POWER].sigma
    return abs(ours - theirs) / max(
        math.sqrt((our_squares + their_squares) / (track.remembered - 2)), 0.7 * usual
    )


@compiled
def _interleave(track: Record, trains: int) -> bool:
    """Tell whether some trains and the rest take turns, as opposed to one following the other."""
    turns = size((trains ^ trains >> 1) & whole_history(track) >> 1)
    return turns > _FEWEST_EACH and _FEWEST_EACH <= size(trains) <= track.remembered - _FEWEST_EACH


@compiled
def find_intruder(track: Record, odds: float, chain: int, noise: Table) -> int:
    """Return the set of trains that a second emitter sent, given the track's best chain; or none."""
    everything = whole_history(track)
    if track.remembered < 2 * _FEWEST_EACH:
        return 0
    if odds > PERIODIC_ODDS and is_most(chain, everything):
        # Two of one period, half of it apart, pass for one emitter unless they differ in some way.
        alternate = everything & _EVERY_OTHER
        for quantity in (_CARRIERS, _LEVELS):
            separation = 0.0 if track.hopping else _separation(track, alternate, quantity, noise)
            if chain == everything and separation * math.sqrt(track.remembered) > 14:
                return alternate
        return 0
    if odds > PERIODIC_ODDS and _interleave(track, chain):
        other_odds, other, _, _, missed_share = find_chain(track, everything & ~chain)
        if other_odds > PERIODIC_ODDS + 2 and missed_share < 0.4 and _interleave(track, other):
            return other
    if track.hopping or track.remembered < 12:
        return 0
    for quantity in (_CARRIERS, _LEVELS):
        middle = _moments(track, everything, quantity)[0]
        above = 0
        for place in range(track.remembered):
            above |= (_value(track, place, quantity) > middle) << place
        if _interleave(track, above) and _separation(track, above, quantity, noise) > 6:
            return above
    return 0


@compiled
def part(track: Record, copy: Record, intruder: int) -> None:
    """Share out the history between a track and its copy. The one heard first keeps the identity."""
    if intruder & 1:
        intruder = whole_history(track) & ~intruder
    _keep(track, whole_history(track) & ~intruder)
    _keep(copy, intruder)
    copy.confirmed, copy.first_seen = False, copy.history[0].time
    copy.trains = copy.transmissions = copy.remembered
    track.trains, track.transmissions = track.trains - copy.trains, track.transmissions - copy.trains
    for it in (track, copy):
        it.review_at = it.trains + (4 if it.confirmed else 1)


@compiled
def _keep(track: Record, trains: int) -> None:
    shift_hz, squares = _moments(track, trains, _CARRIERS)
    level_db = _moments(track, trains, _LEVELS)[0]
    if not track.hopping:
        track.means[CARRIER] += shift_hz
        track.counts[CARRIER], track.variances[CARRIER] = size(trains), squares / (size(trains) - 1)
    track.power_count = 0.0
    for index in range(track.link_count):
        link = track.links[index]
        link.power_db += level_db
        link.heard, link.chances = 3 * link.heard / link.chances, 3.0
    kept = 0
    for place in range(track.remembered):
        if trains >> place & 1:
            track.history[kept] = track.history[place]
            track.history[kept].level_db -= level_db
            kept += 1
    track.remembered = kept
    track.last_seen = track.last_end = track.history[kept - 1].time
    fit_schedule(track)
    restate_gaps(track)
