"""A track, made of parts. Any module reads them, but each is written only by the module that declares it."""

from gr_rogue.jit import inner
from gr_rogue.tracking.identity.lasting import LASTING
from gr_rogue.tracking.identity.life import LIFE
from gr_rogue.tracking.identity.pattern import PATTERN, typify_pattern
from gr_rogue.tracking.identity.readings import READINGS
from gr_rogue.tracking.identity.schedule import SCHEDULE
from gr_rogue.tracking.identity.signature import SIGNATURE, typify_signature
from gr_rogue.tracking.tables import Record, record_type

TRACK = record_type(
    life=LIFE, lasting=LASTING, signature=SIGNATURE, pattern=PATTERN, schedule=SCHEDULE, readings=READINGS
)


@inner
def typify(track: Record, site: Record) -> Record:
    """Return the track's typical transmission, so that tracks are compared as transmissions are.

    It lasts until the next call.
    """
    site.typical.time = track.life.last_seen
    typify_signature(track, site.typical)
    typify_pattern(track, site.typical, site)
    return site.typical
