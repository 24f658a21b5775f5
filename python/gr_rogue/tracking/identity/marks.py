"""What a track can be known by: a strict period, or so little that it may be several devices."""

import math

from gr_rogue.jit import compiled, inner
from gr_rogue.tracking.layout import FIRST_OF_SHAPE, POWER, TRAIT_COUNT
from gr_rogue.tracking.tables import Record, Table, record_type

#: The period is zero unless it is strict.
MARKS = record_type(is_vague="?", period_s="f8")


@inner
def _is_restless(track: Record, site: Record) -> bool:
    """Tell whether its power leaps from train to train, as that of one passer-by after another does."""
    schedule, squares = track.schedule, 0.0
    for place in range(schedule.remembered):
        squares += schedule.history[place].level_db ** 2
    spread_db = math.sqrt(squares / max(schedule.remembered, 1))
    return spread_db > site.tuned.marks.restless_sigmas * site.noise[POWER].sigma


@inner
def _has_habit(schedule: Record, site: Record) -> bool:
    """Tell whether a track keeps a period for longer or better than a few bursts may by chance."""
    tuned = site.tuned
    is_precise = schedule.jitter_s < tuned.chains.precise_jitter * schedule.period_s
    is_long = schedule.on_time_share * schedule.remembered >= tuned.schedule.young_trains
    return schedule.period_s > 0 and (is_precise or is_long)


@inner
def _is_vague(track: Record, site: Record) -> bool:
    """With no identity, period or place, only a carrier and a shape at a steady power make one device."""
    signature, is_located = track.signature, track.pattern.audience > site.tuned.kinship.located_audience
    if track.life.identity >= 0 or _has_habit(track.schedule, site) or signature.continuous or is_located:
        return False
    is_bare = True
    for trait in range(FIRST_OF_SHAPE, TRAIT_COUNT):
        is_bare &= signature.counts[trait] == 0
    return is_bare or signature.hopping or _is_restless(track, site)


@compiled
def find_marks(slots: Table, tracks: Table, marks: Table, context: Table) -> None:
    """Fill in the `MARKS` of the tracks in `slots`."""
    site = context[0]
    for position in range(len(slots)):
        track, mark = tracks[slots[position]], marks[position]
        schedule, tuned = track.schedule, site.tuned.marks
        is_strict = _has_habit(schedule, site) and schedule.jitter_s < tuned.strict_jitter * schedule.period_s
        is_strict &= schedule.on_time_share > site.tuned.schedule.reliable_share
        mark.is_vague, mark.period_s = _is_vague(track, site), is_strict * schedule.period_s
