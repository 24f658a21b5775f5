"""The sorts of transmission that a site has heard, so that one of a new sort need not wait to be confirmed.

Every sort begins some track, so only new tracks are looked at. Sorts are wide. Within a band that is in
use, a brief burst is never of a new one: it may be a passing car, a fragment or a collision.
"""

import math

from gr_rogue.jit import compiled, inner
from gr_rogue.tracking.layout import BANDWIDTH, CARRIER, DURATION, NAME
from gr_rogue.tracking.tables import Record, Table, record_type

_MOST_SORTS = 256
# The length and the width are logarithms.
_SORT = record_type(carrier_hz="f8", length="f8", width="f8", modulation=NAME, last_heard="f8")
REPERTOIRE = record_type(began="f8", count="i4", sorts=(_SORT, _MOST_SORTS), ours=_SORT, theirs=_SORT)


@inner
def _describe(sort: Record, track: Record, site: Record) -> Record:
    signature, tuned = track.signature, site.tuned.repertoire
    sort.carrier_hz, sort.modulation = signature.means[CARRIER], signature.modulation
    sort.width = signature.means[BANDWIDTH] if signature.counts[BANDWIDTH] else math.nan
    sort.length = math.log(tuned.lasting_s if signature.continuous else tuned.brief_s)
    if signature.counts[DURATION]:
        sort.length = max(sort.length, signature.means[DURATION])
    sort.last_heard = track.life.last_seen
    return sort


@inner
def _distance(sort: Record, known: Record, site: Record) -> float:
    """Return how unlike a known sort this one is. Being shorter does not count, as fragments are."""
    tuned = site.tuned.repertoire
    band_hz = max(tuned.band_share * abs(known.carrier_hz), tuned.least_band_hz)
    distance = abs(sort.carrier_hz - known.carrier_hz) / band_hz
    distance += max(sort.length - known.length, 0.0) / math.log(tuned.longer)
    if not math.isnan(sort.width - known.width):
        distance += tuned.width * min(abs(sort.width - known.width) / math.log(tuned.wider), 1.0)
    is_other = sort.modulation != known.modulation and min(sort.modulation, known.modulation) >= 0
    return distance + tuned.modulation * is_other


@compiled
def note_sort(slot: int, tracks: Table, context: Table) -> float:
    """Take a new track in. Returns how unlike all that came before it is, if it is strong."""
    site = context[0]
    track, repertoire, tuned = tracks[slot], site.repertoire, site.tuned.repertoire
    snr_db, time = track.signature.snr_db, track.life.last_seen
    if 0 < snr_db < tuned.clear_snr_db:
        return 0.0
    ours, sorts = _describe(repertoire.ours, track, site), repertoire.sorts
    least, stalest = math.inf, 0
    for index in range(repertoire.count):
        least = min(least, _distance(ours, sorts[index], site))
        if least < tuned.same:
            sorts[index].last_heard = time
            return 0.0
        if sorts[index].last_heard < sorts[stalest].last_heard:
            stalest = index
    if not repertoire.count:
        repertoire.began = time
    _describe(sorts[repertoire.count if repertoire.count < _MOST_SORTS else stalest], track, site)
    repertoire.count = min(repertoire.count + 1, _MOST_SORTS)
    # An emitter may have been weak at first, or be older than the repertoire.
    for index in range(site.tally.slots):
        if tracks[index].life.confirmed:
            least = min(least, _distance(ours, _describe(repertoire.theirs, tracks[index], site), site))
            repertoire.began = min(repertoire.began, tracks[index].life.first_seen)
    return least if snr_db >= tuned.strong_snr_db and time > repertoire.began + tuned.shortest_s else 0.0
