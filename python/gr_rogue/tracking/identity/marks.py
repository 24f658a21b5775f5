"""What a track can be known by: one strict period, two, or so little that it may be several devices."""

import math

from gr_rogue.jit import compiled, inner
from gr_rogue.tracking.identity.schedule import keeps_time
from gr_rogue.tracking.identity.splitting import has_two_schedules
from gr_rogue.tracking.layout import FIRST_OF_SHAPE, POWER, TRAIT_COUNT
from gr_rogue.tracking.tables import Record, Table, record_type

#: The period is zero unless it is strict.
MARKS = record_type(is_vague="?", period_s="f8", has_two_schedules="?")


@inner
def _is_restless(track: Record, site: Record) -> bool:
    """Tell whether its power leaps from train to train, as that of one passer-by after another does."""
    schedule, squares = track.schedule, 0.0
    for place in range(schedule.remembered):
        squares += schedule.history[place].level_db ** 2
    spread_db = math.sqrt(squares / max(schedule.remembered, 1))
    return spread_db > site.tuned.marks.restless_sigmas * site.noise[POWER].sigma


@inner
def _is_vague(track: Record, is_timed: bool, site: Record) -> bool:
    """With no identity, period or place, only a carrier and a shape at a steady power make one device."""
    signature, is_located = track.signature, track.pattern.audience > site.tuned.kinship.located_audience
    if track.life.identity >= 0 or is_timed or signature.continuous or is_located:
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
        is_timed = keeps_time(schedule, site)
        is_reliable = is_timed and schedule.on_time_share > site.tuned.schedule.reliable_share
        mark.period_s = schedule.period_s * (
            is_reliable and schedule.jitter_s < tuned.strict_jitter * schedule.period_s
        )
        mark.is_vague = _is_vague(track, is_timed, site)
        # A nameless track would have been split.
        is_plain = mark.period_s > 0 and schedule.missed_share < site.tuned.schedule.suspect_missed_share
        is_in_question = track.life.identity >= 0 and not is_plain
        mark.has_two_schedules = is_in_question and has_two_schedules(schedule, site)
