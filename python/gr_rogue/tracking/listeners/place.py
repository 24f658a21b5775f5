"""Where each listener stands. What it hears of an emitter from one place says little about the next."""

import math

from gr_rogue.jit import inner
from gr_rogue.tracking.tables import Record, record_type, starting_as

_METRES_PER_DEGREE = 111_195.0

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
)


@inner
def apply_position(status: Record, site: Record) -> None:
    """Follow the position that a status gives, if any."""
    place, tuned = site.places[status.listener], site.tuned.place
    if math.isnan(status.latitude + status.longitude):
        return
    east = ((status.longitude - place.longitude + 180) % 360 - 180) * math.cos(math.radians(status.latitude))
    distance_m = _METRES_PER_DEGREE * math.hypot(status.latitude - place.latitude, east)
    if distance_m <= tuned.moved_m:
        return
    if distance_m > tuned.moved_m:
        has_settled = status.turn >= place.since + tuned.settled_s
        place.number, place.moved_m = place.number + 1, distance_m if has_settled else place.moved_m
    place.latitude, place.longitude, place.since = status.latitude, status.longitude, status.turn
