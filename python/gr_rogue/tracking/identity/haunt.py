"""Where moving listeners hear an emitter, which does for them what a pattern of powers does for fixed ones.

The stronger a reception, the nearer the emitter. So each gives a place with a variance, and a haunt is the
weighted mean of those.
"""

import math

from gr_rogue.jit import inner
from gr_rogue.tracking.layout import POWER
from gr_rogue.tracking.listeners.place import is_placed, learn_scale, move_toward, squared_m2
from gr_rogue.tracking.tables import Record, record_type, starting_as

HAUNT = record_type(
    latitude="f8",
    longitude="f8",
    # One over the variance of that middle, and the number of independent places that it rests on.
    weight="f8",
    places="f8",
    # By what factor in variance it is heard further than the listeners' scale says, less one.
    excess="f8",
    # How far from it a listener typically is, along each axis.
    reach_m="f8",
    # The mean variance of its receptions, which is small only if they are all strong.
    range_m2="f8",
    # When it was last heard; whether it has ever been lost; and the share of its places that are far off.
    heard_at="f8",
    was_lost="?",
    adrift="f8",
    # The least and the most power at which it has been heard.
    least_db=starting_as("f8", math.inf),
    most_db=starting_as("f8", -math.inf),
    # The recent share of its transmissions that only moving listeners heard.
    passing="f8",
    # When its trains were last sorted with hindsight.
    sorted_at="f8",
    # Where it was last heard. In this order, Numba takes no other record for a kind of this one.
    last=record_type(longitude="f8", latitude="f8"),
)


@inner
def is_passed(track: Record, site: Record) -> bool:
    """Tell whether a track is heard mostly by listeners that come and go."""
    return track.pattern.haunt.passing > site.tuned.haunt.passing_share


@inner
def _variance_m2(haunt: Record, whence: Record) -> float:
    return whence.variance_m2 * (1 + haunt.excess) + 1 / haunt.weight


@inner
def _rides_along(haunt: Record, whence: Record, site: Record) -> bool:
    """Tell whether an emitter is heard wherever the listener goes, as its own tyres or a far mast are."""
    tuned = site.tuned.haunt
    return haunt.adrift > tuned.adrift_share or max(haunt.range_m2, whence.variance_m2) < tuned.aboard_m**2


@inner
def haunt_odds(haunt: Record, whence: Record, site: Record) -> float:
    """Return how much likelier a transmission is from there if it is this emitter's than if another's."""
    if not (haunt.weight and whence.variance_m2):
        return 1.0
    tuned, variance_m2 = site.tuned.haunt, _variance_m2(haunt, whence)
    tail = (1 + squared_m2(haunt, whence) / (tuned.degrees * variance_m2)) ** (-1 - tuned.degrees / 2)
    least = tuned.least_odds
    if _rides_along(haunt, whence, site):
        least = tuned.peak
    elif not haunt.was_lost and whence.time < haunt.heard_at + tuned.lost_s:
        least = tuned.unlost_odds
    return max(tuned.peak * tail * math.sqrt(whence.variance_m2 / variance_m2), least)


@inner
def are_apart(one: Record, other: Record, site: Record) -> bool:
    """Tell whether two tracks are heard in passing, and each beyond the other's reach."""
    own, theirs = one.pattern.haunt, other.pattern.haunt
    is_known = is_passed(one, site) and is_passed(other, site) and min(own.weight, theirs.weight) > 0
    return is_known and squared_m2(own, theirs) > (own.reach_m + theirs.reach_m) ** 2


@inner
def wariness(haunt: Record, transmission: Record, site: Record) -> float:
    """Return how much better than usual a transmission that only moving listeners heard must fit.

    What is refused is reunited later, but a stranger that is let in leads the track astray. Once the ground
    around it has been covered, its neighbours have tracks of their own.
    """
    tuned = site.tuned.haunt
    further = tuned.first_wariness / (1 + (haunt.places / tuned.covering_places) ** 2)
    return (tuned.wariness + further) * (transmission.movers == transmission.heard)


@inner
def learn_haunt(haunt: Record, transmission: Record, count: int, site: Record) -> None:
    """Take in a track's next transmission, after `count` others."""
    tuned, whence = site.tuned.haunt, transmission.whence
    is_passing = transmission.movers == transmission.heard
    haunt.passing += (is_passing - haunt.passing) / min(count + 1, tuned.memory)
    if not whence.variance_m2:
        return
    share = 1.0
    if haunt.weight:
        # Places that are close, for the distance to the emitter, share a shadow and count as one.
        share = min(math.sqrt(squared_m2(haunt.last, whence) / whence.variance_m2), 1.0)
        squared_sigmas = min(
            squared_m2(haunt, whence) / _variance_m2(haunt, whence), tuned.most_squared_sigmas
        )
        gain = share / min(haunt.places + tuned.prior_places, tuned.memory)
        is_far = squared_sigmas == tuned.most_squared_sigmas
        haunt.adrift += gain * (is_far - haunt.adrift)
        haunt.was_lost |= whence.time > haunt.heard_at + tuned.lost_s
        haunt.excess = min((1 + haunt.excess) * (1 + gain * (squared_sigmas / 2 - 1)), tuned.most_excess) - 1
    power_db, motion = transmission.receptions[0].measured[POWER], site.tuned.motion
    haunt.least_db, haunt.most_db = min(haunt.least_db, power_db), max(haunt.most_db, power_db)
    has_been_passed = haunt.most_db > haunt.least_db + motion.swing_db and haunt.range_m2 > tuned.aboard_m**2
    if haunt.places > motion.known_places and has_been_passed:
        for index in range(transmission.heard):
            if is_placed(transmission.receptions[index].listener, transmission.turn, site):
                learn_scale(transmission.receptions[index], haunt, site)
    gain = share / min(haunt.places + share, tuned.memory) if share else 0.0
    haunt.range_m2 += gain * (whence.variance_m2 - haunt.range_m2)
    haunt.reach_m += gain * (math.sqrt(whence.variance_m2 * (1 + haunt.excess)) - haunt.reach_m)
    haunt.heard_at = whence.time
    haunt.last.latitude, haunt.last.longitude = whence.latitude, whence.longitude
    _add(haunt, whence, share / whence.variance_m2, share, site)


@inner
def _add(haunt: Record, other: Record, weight: float, places: float, site: Record) -> None:
    move_toward(haunt, other, weight / (haunt.weight + weight))
    haunt.weight = min(haunt.weight + weight, site.tuned.haunt.closest_m**-2)
    haunt.places += places


@inner
def typify_haunt(haunt: Record, whence: Record, site: Record) -> None:
    """Put a transmission in the middle of the haunt."""
    whence.latitude, whence.longitude, tuned = haunt.latitude, haunt.longitude, site.tuned.haunt
    whence.time = math.inf
    whence.variance_m2 = tuned.bias / haunt.weight + tuned.bias_m**2 if haunt.weight else 0.0
    if 0 < haunt.range_m2 < tuned.aboard_m**2:
        whence.variance_m2 = haunt.range_m2


@inner
def merge_haunt(haunt: Record, absorbed: Record, leads: bool, site: Record) -> None:
    """Add the places of an absorbed track."""
    if absorbed.weight:
        _add(haunt, absorbed, absorbed.weight, absorbed.places, site)
    if leads:
        haunt.passing, haunt.excess, haunt.adrift = absorbed.passing, absorbed.excess, absorbed.adrift
    if absorbed.reach_m and (leads or not haunt.reach_m):
        haunt.reach_m, haunt.range_m2 = absorbed.reach_m, absorbed.range_m2


@inner
def split_haunt(haunt: Record) -> None:
    """Count a middle that lay between two emitters as one place only."""
    haunt.weight, haunt.places, haunt.excess = haunt.weight / max(haunt.places, 1), min(haunt.places, 1), 0.0


def note_sorting(haunt: Record, time: float) -> None:
    """Note that a track's trains have been sorted with hindsight."""
    haunt["sorted_at"] = time


def restate_haunt(haunt: Record, latitude: float, longitude: float, variance_m2: float) -> None:
    """Put a haunt where all of a track's trains show it to be."""
    haunt["latitude"], haunt["longitude"], haunt["weight"] = latitude, longitude, 1 / variance_m2
    haunt["excess"] = haunt["adrift"] = 0
