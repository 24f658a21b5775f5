"""Finding the young tracks that are one emitter whose carrier differs from train to train.

A track expects the site's usual errors until it has learned its own. So an unsteady carrier begins several
tracks side by side, none of which is heard regularly. Together they keep a period.
"""

import math

from gr_rogue.jit import compiled, inner
from gr_rogue.tracking.identity.chains import find_chain, is_convincing, whole_history
from gr_rogue.tracking.identity.newcomers import looks_alike
from gr_rogue.tracking.identity.noise import is_faint
from gr_rogue.tracking.identity.schedule import unite_times
from gr_rogue.tracking.identity.track import typify
from gr_rogue.tracking.layout import BANDWIDTH, CARRIER, ZERO
from gr_rogue.tracking.tables import Record, Table


@inner
def _is_loose(track: Record, site: Record) -> bool:
    life, signature = track.life, track.signature
    is_taken = life.confirmed or life.identity >= 0 or life.host or life.junk_density
    return life.number > 0 and not (is_taken or signature.hopping or is_faint(track, site))


@compiled
def find_fragments(slot: int, tracks: Table, fragments: Table, context: Table) -> int:
    """Fill `fragments` with the slots of the tracks that keep one period with this one, and count them."""
    site = context[0]
    track, tuned, union = tracks[slot], site.tuned.fragments, site.union
    if not (_is_loose(track, site) and track.signature.counts[BANDWIDTH]):
        return 0
    typical, count, trains = typify(track, site), ZERO, ZERO
    reach_hz = tuned.overlap_share * math.exp(track.signature.means[BANDWIDTH])
    for index in range(site.tally.slots):
        other = tracks[index]
        is_near = abs(other.signature.means[CARRIER] - track.signature.means[CARRIER]) < reach_hz
        is_recent = other.life.last_seen > track.life.last_seen - tuned.memory_s
        if not (is_near and is_recent and count < len(fragments) and _is_loose(other, site)):
            continue
        if index == slot or looks_alike(other, typical, tuned.misfit, site):
            unite_times(union, other.schedule, count == 0)
            fragments[count] = index
            count, trains = count + 1, trains + other.life.trains
    if count < 2 or trains > union.remembered:
        return 0
    _, chain, period_s, jitter_s, missed_share = find_chain(union, whole_history(union), site)
    is_regular = chain == whole_history(union) and missed_share < tuned.missed_share
    return count if is_regular and is_convincing(trains, period_s, jitter_s, site) else 0
