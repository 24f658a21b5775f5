"""An emitter's power pattern: who hears it and how strongly, and how well a transmission fits that."""

import math

import numpy as np

from gr_rogue.jit import inner
from gr_rogue.tracking.identity.haunt import (
    HAUNT,
    haunt_odds,
    learn_haunt,
    merge_haunt,
    split_haunt,
    typify_haunt,
)
from gr_rogue.tracking.identity.noise import is_faint, learn_noise, pooled_variance
from gr_rogue.tracking.layout import LINKS, NAME, POWER
from gr_rogue.tracking.listeners.coverage import is_witness, on_air_s
from gr_rogue.tracking.tables import Record, record_type

#: A listener's place in a pattern.
_LINK = record_type(
    listener=NAME,
    # The band on which it last heard the track, and that band's time on air at the last train.
    band="i4",
    # Which of the listener's places the power belongs to.
    place="i4",
    on_air_s="f8",
    power_db="f4",
    heard="f4",
    chances="f4",
)

PATTERN = record_type(
    # Of one power about its link's, and the number of powers that this rests on.
    variance="f8",
    count="f8",
    # How many listeners hear a transmission, on average.
    audience="f8",
    link_count="i4",
    links=(_LINK, LINKS),
    haunt=HAUNT,
)


@inner
def _power_variance(track: Record, site: Record) -> float:
    spread = pooled_variance(track.pattern.variance, track.pattern.count, site.noise[POWER].sigma, site)
    tuned = site.tuned.pattern
    return max(spread, (tuned.hopping_fade_db if track.signature.hopping else tuned.least_fade_db) ** 2)


@inner
def _find_listener(transmission: Record, listener: int) -> int:
    for place in range(transmission.heard):
        if transmission.receptions[place].listener == listener:
            return place
    return -1


@inner
def _power_db(transmission: Record, place: int) -> float:
    return transmission.receptions[place].measured[POWER]


@inner
def _is_regular(link: Record, site: Record) -> bool:
    return link.heard > site.tuned.pattern.regular_share * link.chances


@inner
def _is_stale(link: Record, site: Record) -> bool:
    """Tell whether the listener has moved since it last heard the track, or is moving."""
    return link.place != site.places[link.listener].number or site.places[link.listener].is_moving


@inner
def pattern_fit(track: Record, transmission: Record, is_whole: bool, site: Record) -> float:
    """Score the powers against those of an emitter somewhere else, so that a good fit is above zero.

    If the transmission `is_whole`, listeners that could have heard it but did not count against it.
    """
    tuned = site.tuned.pattern
    silence = min(abs(transmission.time - track.life.last_seen) / tuned.wander_s, 1.0)
    return _fit(
        track, transmission, is_whole, _power_variance(track, site) + silence * tuned.wander_db**2, site
    )


@inner
def channel_fit(track: Record, transmission: Record, site: Record) -> float:
    """Score the powers of a transmission on another channel, which fades in its own way."""
    spread = max(_power_variance(track, site), site.tuned.pattern.hopping_fade_db**2)
    return _fit(track, transmission, np.True_, spread, site)


@inner
def _fit(track: Record, transmission: Record, is_whole: bool, spread: float, site: Record) -> float:
    pattern, tuned = track.pattern, site.tuned.pattern
    peak = tuned.peak_db / math.sqrt(spread)
    standing = transmission.heard - transmission.movers
    odds, strangers = haunt_odds(pattern.haunt, transmission.whence, site), standing
    for index in range(pattern.link_count):
        link = pattern.links[index]
        place = _find_listener(transmission, link.listener)
        if _is_stale(link, site):
            strangers -= place >= 0 and not site.places[link.listener].is_moving
        elif place >= 0:
            # Student's t with seven degrees of freedom.
            tail = 1 + (_power_db(transmission, place) - link.power_db) ** 2 / (
                7 * spread * (1 + 1 / link.heard)
            )
            doubt = 1 + tuned.young_link_doubt / max(link.heard, 1)
            odds *= max(peak / (tail**4 * doubt), tuned.least_odds)
            strangers -= 1
        elif is_whole and is_witness(link.listener, link.band, transmission.time, site):
            missed_share = (link.chances - link.heard + tuned.absence_prior) / (link.chances + 1)
            odds *= min(1.0, tuned.least_absence + tuned.absence_weight * missed_share)
    if is_whole and strangers == transmission.heard:
        odds *= tuned.unheard_odds
    if pattern.link_count < LINKS:
        odds *= max(1 / (1 + track.life.trains), tuned.least_stranger_odds) ** strangers
    return math.log(odds) - tuned.crowd_penalty * max(standing - 1, 0)


@inner
def could_blend(track: Record, transmission: Record, site: Record) -> bool:
    """Tell whether the powers are the track's, but for listeners at which a collision hid or outshone it."""
    tuned = site.tuned.pattern
    tolerance_db = tuned.equal_sigmas * math.sqrt(_power_variance(track, site))
    equal = weaker = 0
    for index in range(track.pattern.link_count):
        link = track.pattern.links[index]
        place = _find_listener(transmission, link.listener)
        if place >= 0:
            error_db = _power_db(transmission, place) - link.power_db
            equal += abs(error_db) < tolerance_db
            weaker += error_db < -tuned.weaker_tolerances * tolerance_db
    return weaker == 0 and 2 * equal >= transmission.heard


@inner
def offset_db(pattern: Record, transmission: Record, widest_db: float) -> float:
    """Return by how much a transmission exceeds the pattern, or NaN unless its listeners agree on that."""
    least_db, most_db, shared = math.inf, -math.inf, 0
    for index in range(pattern.link_count):
        place = _find_listener(transmission, pattern.links[index].listener)
        if place >= 0:
            error_db = _power_db(transmission, place) - pattern.links[index].power_db
            least_db, most_db, shared = min(least_db, error_db), max(most_db, error_db), shared + 1
    is_parallel = shared == transmission.heard and most_db - least_db < widest_db
    return (least_db + most_db) / 2 if is_parallel else math.nan


@inner
def shares_listeners(track: Record, transmission: Record, site: Record) -> bool:
    """Tell whether any of the track's regular listeners heard a transmission."""
    for index in range(track.pattern.link_count):
        link = track.pattern.links[index]
        if _is_regular(link, site) and _find_listener(transmission, link.listener) >= 0:
            return True
    return False


@inner
def listened_s(pattern: Record, time: float, site: Record) -> float:
    """Return the longest that a regular listener has been on the air since the last train, or NaN."""
    longest_s = math.nan
    for index in range(pattern.link_count):
        link = pattern.links[index]
        since_s = on_air_s(link.listener, link.band, time, site) - link.on_air_s
        if _is_regular(link, site) and not since_s <= longest_s and not math.isnan(since_s):
            longest_s = since_s
    return longest_s


@inner
def mark_train(pattern: Record, time: float, site: Record) -> None:
    """Read the listeners' clocks, for `listened_s`."""
    for index in range(pattern.link_count):
        link = pattern.links[index]
        link.on_air_s = on_air_s(link.listener, link.band, time, site)


@inner
def excess_db(pattern: Record, transmission: Record, site: Record) -> float:
    """Return by how much a transmission's powers exceed the pattern, on average."""
    total_db, shared = 0.0, 0
    for index in range(pattern.link_count):
        link = pattern.links[index]
        place = _find_listener(transmission, link.listener)
        if place >= 0 and not _is_stale(link, site):
            total_db, shared = total_db + _power_db(transmission, place) - link.power_db, shared + 1
    return total_db / max(shared, 1)


@inner
def learn_pattern(track: Record, transmission: Record, is_whole: bool, site: Record) -> None:
    """Take a transmission's powers into the pattern."""
    pattern, tuned = track.pattern, site.tuned.pattern
    most = tuned.most_squared_sigmas * _power_variance(track, site)
    pattern.audience += (transmission.heard - pattern.audience) / min(
        track.life.transmissions + 1, tuned.memory
    )
    widest_db = max(tuned.widest_sigmas * site.noise[POWER].sigma, tuned.widest_db)
    learn_haunt(pattern.haunt, transmission, track.life.transmissions, site)
    known = shared = 0
    for index in range(pattern.link_count):
        link = pattern.links[index]
        place = _find_listener(transmission, link.listener)
        if place >= 0 and _is_stale(link, site):
            _begin_link(link, track, transmission.receptions[place], site)
            known |= 1 << place
            continue
        if place >= 0:
            error_db = _power_db(transmission, place) - link.power_db
            scaled_db = error_db / math.sqrt(1 + 1 / link.heard)
            if shared == 0 and not (is_faint(track, site) or transmission.doubtful):
                learn_noise(POWER, scaled_db, site)
            if not transmission.doubtful:
                pattern.count += 1
                squared = min(scaled_db**2, most)
                pattern.variance += (squared - pattern.variance) / min(pattern.count, tuned.variance_memory)
                pattern.variance = min(pattern.variance, widest_db**2)
            link.heard += 1
            link.power_db += error_db / link.heard
            link.band = transmission.receptions[place].band
            known, shared = known | 1 << place, shared + 1
        if place >= 0 or (is_whole and is_witness(link.listener, link.band, transmission.time, site)):
            link.chances += 1
            if link.chances > tuned.memory:
                link.heard = max(link.heard * tuned.memory / link.chances, tuned.least_heard)
                link.chances = tuned.memory
    for place in range(transmission.heard):
        if not known >> place & 1:
            _add_link(track, transmission.receptions[place], site)


@inner
def _add_link(track: Record, reception: Record, site: Record) -> None:
    pattern, tuned = track.pattern, site.tuned.pattern
    links, index = pattern.links, pattern.link_count
    if index == LINKS:
        index = 0
        for other in range(LINKS):
            if links[other].heard < links[index].heard:
                index = other
        if links[index].heard > tuned.kept_share * links[index].chances:
            return
    pattern.link_count = min(pattern.link_count + 1, LINKS)
    links[index].on_air_s = math.nan
    _begin_link(links[index], track, reception, site)


@inner
def _begin_link(link: Record, track: Record, reception: Record, site: Record) -> None:
    link.listener, link.band, link.power_db = reception.listener, reception.band, reception.measured[POWER]
    link.place = site.places[reception.listener].number
    link.heard, link.chances = 1.0, min(track.life.trains + 1, site.tuned.pattern.first_chances)


@inner
def typify_pattern(track: Record, typical: Record, site: Record) -> None:
    """Give a transmission the track's usual listeners and powers."""
    pattern = track.pattern
    typify_haunt(pattern.haunt, typical.whence, site)
    typical.heard, typical.movers, most = 0, 0, 0.0
    for index in range(pattern.link_count):
        most = max(most, pattern.links[index].heard)
    for index in range(pattern.link_count):
        link = pattern.links[index]
        if link.heard >= site.tuned.pattern.typical_share * most:
            reception = typical.receptions[typical.heard]
            reception.listener, reception.measured[POWER] = link.listener, link.power_db
            typical.heard += 1
            typical.movers += site.places[link.listener].is_moving


@inner
def merge_pattern(pattern: Record, absorbed: Record, leads: bool, site: Record) -> None:
    """Take over an absorbed track's listeners if it `leads`."""
    merge_haunt(pattern.haunt, absorbed.haunt, leads, site)
    if leads:
        pattern.link_count, pattern.audience = absorbed.link_count, absorbed.audience
        for index in range(absorbed.link_count):
            pattern.links[index] = absorbed.links[index]


@inner
def split_pattern(pattern: Record, level_db: float, site: Record) -> None:
    """Keep to some trains, whose powers exceeded the pattern by `level_db`."""
    split_haunt(pattern.haunt)
    pattern.count, chances = 0.0, site.tuned.pattern.parted_chances
    for index in range(pattern.link_count):
        link = pattern.links[index]
        link.power_db += level_db
        link.heard, link.chances = chances * link.heard / link.chances, chances


def set_power(pattern: Record, listener: int, power_db: float) -> None:
    """Overwrite the power at one listener."""
    links = pattern["links"]
    links["power_db"][links["listener"] == listener] = power_db
