"""Where each listener stands. What it hears of an emitter from one place says little about the next."""

import math

from gr_rogue.formats.ground import METRES_PER_DEGREE
from gr_rogue.jit import inner
from gr_rogue.tracking.layout import POWER
from gr_rogue.tracking.tables import Record, record_type, starting_as

PLACE = record_type(
    # Goes up at each move. Powers that were learned under another number are stale.
    number="i4",
    latitude=starting_as("f8", math.nan),
    longitude=starting_as("f8", math.nan),
    since="f8",
    # A move from a place where it had settled, until `Changes` has taken note.
    moved_m="f8",
    # When several of its emitters had last been heard as usual, as of the last round of chores.
    vouched_at="f8",
    # It is on a journey; when it last was; and when it last gave its position.
    is_moving="?",
    journeyed_at=starting_as("f8", -math.inf),
    fixed_at="f8",
    # The power at which it would hear an emitter that is a metre away, and how much that rests on.
    metre_db=starting_as("f8", math.inf),
    scalings="f8",
)


@inner
def squared_m2(one: Record, other: Record) -> float:
    """Return the square of the distance between two records with a latitude and a longitude."""
    east = ((one.longitude - other.longitude + 180) % 360 - 180) * math.cos(math.radians(one.latitude))
    return METRES_PER_DEGREE**2 * (east**2 + (one.latitude - other.latitude) ** 2)


@inner
def move_toward(one: Record, other: Record, share: float) -> None:
    """Move one such record by a share of the way to another."""
    one.latitude += share * (other.latitude - one.latitude)
    one.longitude += share * ((other.longitude - one.longitude + 180) % 360 - 180)


@inner
def apply_position(status: Record, site: Record) -> None:
    """Follow the position that a status gives, if any."""
    place, tuned = site.places[status.listener], site.tuned.place
    if math.isnan(status.latitude + status.longitude):
        return
    distance_m, is_recent = (
        math.sqrt(squared_m2(status, place)),
        status.turn < place.since + site.tuned.motion.moving_s,
    )
    place.fixed_at = status.turn
    place.is_moving = is_recent and (place.is_moving or (distance_m > tuned.moved_m and place.number > 0))
    if place.is_moving:
        place.journeyed_at, place.moved_m = status.turn, 0.0
    if distance_m <= tuned.moved_m:
        return
    if distance_m > tuned.moved_m:
        has_settled = status.turn >= place.since + tuned.settled_s
        has_settled &= status.turn > place.journeyed_at + site.tuned.motion.roaming_s
        place.number, place.moved_m = place.number + 1, distance_m if has_settled else place.moved_m
    place.latitude, place.longitude, place.since = status.latitude, status.longitude, status.turn


@inner
def is_placed(listener: int, time: float, site: Record) -> bool:
    """Tell whether a listener is on the move, and has lately said where."""
    place = site.places[listener]
    return place.is_moving and time < place.fixed_at + site.tuned.motion.fix_s


@inner
def range_m2(reception: Record, site: Record) -> float:
    """Return the variance, along each axis, of where a moving listener hears an emitter so strongly."""
    place, tuned = site.places[reception.listener], site.tuned.motion
    if not place.scalings:
        guess_db = reception.measured[POWER] + tuned.decade_db * math.log10(tuned.first_reach_m)
        place.metre_db = min(place.metre_db, guess_db)
    return 10 ** (2 * (place.metre_db - reception.measured[POWER]) / tuned.decade_db) + tuned.lag_m**2


@inner
def note_whence(transmission: Record, site: Record) -> None:
    """Fill in what its moving listeners say of where a transmission came from."""
    whence, weights, movers = transmission.whence, 0.0, 0
    whence.latitude, whence.longitude, whence.time = 0.0, 0.0, transmission.time
    for index in range(transmission.heard):
        reception = transmission.receptions[index]
        movers += site.places[reception.listener].is_moving
        if is_placed(reception.listener, transmission.turn, site):
            weight = 1 / range_m2(reception, site)
            weights += weight
            move_toward(whence, site.places[reception.listener], weight / weights)
    transmission.movers, whence.variance_m2 = movers, 1 / weights if weights else 0.0


@inner
def learn_scale(reception: Record, emitter: Record, site: Record) -> None:
    """Take in how far a moving listener was from an emitter whose place is known."""
    place, tuned = site.places[reception.listener], site.tuned.motion
    place.scalings = min(place.scalings + 1, tuned.scale_memory)
    # The median of the squared distance is this many times the variance along one axis.
    is_further = squared_m2(place, emitter) > 2 * math.log(2) * range_m2(reception, site)
    place.metre_db += (is_further - 0.5) * tuned.decade_db / (place.scalings + 2)
