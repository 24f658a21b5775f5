"""Whether two tracks that are both on the air are one emitter.

The younger may fill the holes in the other's schedule, collect its outliers, trail its bursts, or be one
of its channels.
"""

import math

from gr_rogue.jit import inner
from gr_rogue.tracking.identity.pattern import could_blend, shares_listeners
from gr_rogue.tracking.identity.schedule import apart_s, beat_odds, usual_gap_s
from gr_rogue.tracking.identity.signature import carrier_variance, shape_fit
from gr_rogue.tracking.identity.succession import mean_pattern_fit
from gr_rogue.tracking.layout import BANDWIDTH, CARRIER, CLOCK_REACH_S, DURATION
from gr_rogue.tracking.statistics import misfit
from gr_rogue.tracking.tables import Record


@inner
def may_be_collisions(main: Record, young: Record, typical: Record, site: Record) -> bool:
    """Tell whether the young track could be a few of the main one's bursts, blended with another's."""
    is_slight = young.life.trains * site.tuned.kinship.blend_factor < main.life.trains
    return is_slight and could_blend(main, typical, site)


@inner
def _interplay(main: Record, young: Record, until: float, site: Record) -> tuple[float, float, float, float]:
    """Relate the young track's trains to the nearest of the main one's.

    Returns the log-odds that those before `until` fill holes in its schedule, and the shares of them that
    adjoin one of its bursts, lie within a clock's error of one, and lie halfway between two.
    """
    schedule, tuned = main.schedule, site.tuned.duplication
    reach_s = tuned.adjoining_s
    for signature in (main.signature, young.signature):
        reach_s += math.exp(signature.means[DURATION]) if signature.counts[DURATION] else 0.0
    middle_s = tuned.halfway_periods * schedule.period_s + tuned.halfway_jitters * schedule.jitter_s
    holes = adjoining = near = halfway = compared = 0.0
    for place in range(young.schedule.remembered):
        time = young.schedule.history[place].time
        if time < schedule.history[0].time - usual_gap_s(main) - CLOCK_REACH_S:
            continue
        nearest_s = apart_s(schedule, time)
        compared += 1
        adjoining += nearest_s < reach_s
        near += nearest_s < CLOCK_REACH_S
        halfway += abs(nearest_s - schedule.period_s / 2) < middle_s
        if schedule.period_s and time < until:
            holes += min(
                max(math.log(beat_odds(schedule, nearest_s, site)), -tuned.hole_odds), tuned.hole_odds
            )
    each = 1 / compared if compared >= tuned.fewest_compared else 0.0
    return holes, adjoining * each, near * each, halfway * each


@inner
def duplication(main: Record, young: Record, typical: Record, now: float, site: Record) -> float:
    """Return the log-odds that two tracks that are both on the air are one emitter."""
    life, signature, tuned = young.life, main.signature, site.tuned.duplication
    period_s = young.schedule.period_s
    pattern = min(mean_pattern_fit(main, young, typical, site), 0.0)
    is_blend = may_be_collisions(main, young, typical, site)
    if pattern < -tuned.hopeless_pattern and not is_blend and not life.unaligned:
        return -math.inf
    shape = min(shape_fit(main, typical, 1.0, site), 0.0)
    apart_hz = abs(young.signature.means[CARRIER] - signature.means[CARRIER])
    carrier = -misfit(apart_hz**2 / carrier_variance(main, main.life.last_seen, 1.0, site))
    # Two emitters of one period collide time after time, and the main track is silent meanwhile.
    until = math.inf if is_blend else main.life.last_seen
    holes, adjoining, near, halfway = _interplay(main, young, until, site)
    if (
        life.unaligned
        and near > tuned.most_share
        and shape > -tuned.copy_shape
        and (carrier + pattern > -tuned.copy_misfit or not shares_listeners(main, typical, site))
    ):
        return tuned.copy_odds  # One burst, at listeners that are not aligned.
    has_width = signature.counts[BANDWIDTH] > 0
    overlaps = has_width and apart_hz < tuned.overlap_share * math.exp(signature.means[BANDWIDTH])
    if (
        overlaps
        and adjoining > tuned.most_share
        and pattern > -tuned.part_pattern
        and shape < -tuned.part_shape
        and young.pattern.link_count >= main.pattern.link_count
    ):
        return tuned.part_odds  # A second part of each burst.
    if overlaps and holes > tuned.sure_holes:
        carrier = max(carrier, -tuned.forgiven_carrier)
    fit = carrier + shape + pattern
    if signature.hopping and not young.signature.hopping and pattern > -tuned.channel_pattern:
        # Without a shape to go by, a schedule of its own is all that sets a neighbour apart.
        return fit + tuned.channel_odds if has_width or not period_s else -math.inf
    keeps_period = period_s > 0 and now - life.last_seen < tuned.lapsed_periods * period_s
    is_regular = keeps_period and young.schedule.missed_share < tuned.own_missed_share
    if is_regular and not (is_blend and holes > tuned.sure_holes):
        # It keeps a schedule of its own, unless the two take strict turns and cannot be told apart.
        return fit + tuned.turn_odds if holes > tuned.turn_holes or halfway > tuned.most_share else -math.inf
    if is_blend:
        fit = carrier + shape + max(pattern, -tuned.blend_pattern)
    if holes > 0:
        return fit + tuned.filling_odds + min(tuned.hole_weight * holes, tuned.most_hole_odds)
    if not keeps_period and life.trains * usual_gap_s(main) < tuned.sparse_share * (now - life.first_seen):
        return fit + (tuned.lone_odds if life.trains == 1 else tuned.sparse_odds)
    is_settled = not period_s and (life.trains > tuned.settled_trains or not main.schedule.period_s)
    return carrier + shape + pattern + tuned.settled_odds if is_settled else -math.inf
