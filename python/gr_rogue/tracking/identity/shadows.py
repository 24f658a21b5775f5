"""Strays that lie in the trains of far louder emitters: faint spurs, and products of collisions.

They show only now and then, and seldom twice alike, so they never keep company as a companion does. But they
overlap louder trains far more often than those trains' share of the time would explain.
"""

import math

from gr_rogue.jit import compiled, inner
from gr_rogue.tracking.identity.companions import outlasts, train_s
from gr_rogue.tracking.identity.life import note_shadow, note_shedding
from gr_rogue.tracking.identity.pattern import offset_db
from gr_rogue.tracking.identity.schedule import apart_s, usual_gap_s
from gr_rogue.tracking.identity.track import typify
from gr_rogue.tracking.layout import CARRIER, DURATION
from gr_rogue.tracking.tables import Record, Table


@inner
def _may_cast(host: Record, stray: Record, typical: Record, site: Record) -> bool:
    """Tell whether an emitter is near enough, loud enough and in the place to have made a stray."""
    tuned = site.tuned.companions
    is_near = abs(host.signature.means[CARRIER] - stray.signature.means[CARRIER]) < tuned.reach_hz
    if not (host.life.confirmed and is_near and host.signature.counts[DURATION] and usual_gap_s(host)):
        return False
    return offset_db(host.pattern, typical, tuned.parallel_db) < -tuned.spur_db and not outlasts(
        stray, host, site
    )


@inner
def _trace_train(stray: Record, time: float, typical: Record, tracks: Table, site: Record) -> int:
    """Weigh one of a stray's trains. Returns the slot of an emitter that it lay in and that sheds, or -1."""
    tuned = site.tuned.shadows
    source, is_covered, chance = -1, False, 0.0
    site.tally.strays += 1
    for index in range(site.tally.slots):
        host = tracks[index]
        if not _may_cast(host, stray, typical, site):
            continue
        before_s, after_s = train_s(stray), tuned.longer_train * train_s(host)
        pause_s = max(usual_gap_s(host), time - host.life.last_seen)
        chance += (before_s + after_s) / pause_s
        off_s = apart_s(host.schedule, time + (before_s - after_s) / 2)
        # A collision may have hidden the very train that it lay in.
        if min(off_s, abs(off_s - host.schedule.period_s)) < (before_s + after_s) / 2:
            note_shedding(host.life, site)
            expected = (before_s + after_s) / pause_s * min(site.tally.strays, tuned.stray_memory)
            needed = tuned.shedding_factor * expected + tuned.first_sheddings * (not host.life.is_host)
            source, is_covered = index if host.life.sheddings > needed else source, True
    chance = min(max(chance, tuned.least_chance), tuned.covered_share)
    odds = tuned.covered_share / chance if is_covered else (1 - tuned.covered_share) / (1 - chance)
    note_shadow(stray.life, time, math.log(odds), site)
    return source


@inner
def _trace(stray: Record, until: float, tracks: Table, site: Record) -> int:
    """Weigh a stray's trains up to a time, each once. Returns the source of the last, or -1."""
    source, typical = -1, typify(stray, site)
    for place in range(stray.schedule.remembered * (stray.signature.counts[DURATION] > 0)):
        time = stray.schedule.history[place].time
        if stray.life.traced_until < time < until:
            source = _trace_train(stray, time, typical, tracks, site)
    return source


@compiled
def is_shadow(slot: int, tracks: Table, context: Table) -> bool:
    """Tell whether a track's trains, but for the one that has just begun, speak for spurs."""
    site, track = context[0], tracks[slot]
    _trace(track, track.schedule.history[track.schedule.remembered - 1].time, tracks, site)
    return track.life.shadowed > site.tuned.shadows.least_odds


@compiled
def find_sources(strays: Table, sources: Table, now: float, tracks: Table, context: Table) -> None:
    """Fill in the slot of the emitter that each stray is a piece of, or -1."""
    site = context[0]
    for position, slot in enumerate(strays):
        source = _trace(tracks[slot], now - site.tuned.shadows.settled_s, tracks, site)
        life = tracks[slot].life
        sources[position] = (
            source if life.trains == 1 or life.shadowed > site.tuned.shadows.least_odds else -1
        )
