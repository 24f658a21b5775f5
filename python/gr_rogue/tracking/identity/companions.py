"""Tracks that only ever sound with another: its spurs, its distortion, or a tone before its packets.

A companion keeps its track, so that its bursts neither blur its host's signature nor enter its rows. They
count as the host's for as long as they keep it company.
"""

import math

from gr_rogue.jit import compiled, inner
from gr_rogue.tracking.identity.pattern import offset_db
from gr_rogue.tracking.identity.schedule import apart_s
from gr_rogue.tracking.identity.signature import shape_fit
from gr_rogue.tracking.identity.track import typify
from gr_rogue.tracking.layout import BANDWIDTH, CARRIER, DURATION
from gr_rogue.tracking.tables import Record, Table

_DB_PER_LOG = 10 / math.log(10)


@inner
def train_s(track: Record) -> float:
    """Return how long a train lasts, if its pauses are as long as its bursts."""
    return math.exp(track.signature.means[DURATION]) * (2 * track.life.transmissions / track.life.trains - 1)


@inner
def outlasts(track: Record, host: Record, site: Record) -> bool:
    """Tell whether a track's bursts are too long to be spurs of the host's trains."""
    tuned = site.tuned.companions
    return math.exp(track.signature.means[DURATION]) > tuned.longest_spur * train_s(host) + tuned.pause_s


@inner
def _keeps_company(track: Record, host: Record, pause_s: float, site: Record) -> bool:
    """Tell whether nearly all of a track's trains came within a pause of one of the host's."""
    tuned, schedule = site.tuned.companions, track.schedule
    before_s, after_s = train_s(track) + pause_s, train_s(host) + pause_s
    forgotten_until = host.schedule.history[0].time - before_s - after_s
    if host.life.trains == host.schedule.remembered:
        forgotten_until = -math.inf
    together = compared = 0
    # The host's share of the latest train may be yet to come.
    for place in range(max(schedule.remembered - 1 - tuned.memory, 0), schedule.remembered - 1):
        middle = schedule.history[place].time + (before_s - after_s) / 2
        together += apart_s(host.schedule, middle) < (before_s + after_s) / 2
        compared += middle > forgotten_until
    return together >= max(tuned.least_share * compared, tuned.fewest)


@inner
def _is_host(host: Record, track: Record, typical: Record, site: Record) -> bool:
    tuned, ours, theirs = site.tuned.companions, track.signature, host.signature
    if host.life.host or not theirs.counts[DURATION] or theirs.hopping:
        return False
    if not _keeps_company(track, host, tuned.pause_s, site):
        return False
    louder_db = offset_db(host.pattern, typical, tuned.parallel_db)
    if louder_db < -tuned.spur_db:
        return _keeps_company(track, host, 0.0, site) and not outlasts(track, host, site)
    # Or else it is the lesser part of each transmission. One of the same shape would have joined as a repeat.
    width_hz = math.exp(theirs.means[BANDWIDTH]) if theirs.counts[BANDWIDTH] else 0.0
    is_within = abs(ours.means[CARRIER] - theirs.means[CARRIER]) < tuned.overlap_share * width_hz
    is_lesser = louder_db + _DB_PER_LOG * (ours.means[DURATION] - theirs.means[DURATION]) < 0
    is_as_loud = abs(louder_db) < tuned.spur_db
    return is_within and is_lesser and is_as_loud and shape_fit(host, typical, 1.0, site) < -tuned.part_shape


@compiled
def find_host(slot: int, tracks: Table, context: Table) -> int:
    """Return the slot of the track that this one is a companion of, or -1. It never changes its host."""
    site = context[0]
    track, tuned = tracks[slot], site.tuned.companions
    if not track.signature.counts[DURATION] or track.signature.hopping:
        return -1
    typical, carrier_hz = typify(track, site), track.signature.means[CARRIER]
    since = track.schedule.history[max(track.schedule.remembered - 1 - tuned.fewest, 0)].time
    for index in range(site.tally.slots):
        other = tracks[index]
        if other.life.last_end < since or other.life.trains < tuned.fewest or index == slot:
            continue
        is_near = abs(other.signature.means[CARRIER] - carrier_hz) < tuned.reach_hz
        is_open = track.life.host == 0 or track.life.host == other.life.number
        if is_near and is_open and _is_host(other, track, typical, site):
            return index
    return -1
