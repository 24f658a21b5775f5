"""Whether two tracks that are both on the air are one emitter: one log-odds, over named pieces of evidence.

The younger may fill the holes in the other's schedule, collect its outliers, be one of its channels, or be
its copy at a listener that is out of step. ``benchmarks/kinship.py`` fits the weights.
"""

import math

from numba import literal_unroll

from gr_rogue.jit import inner
from gr_rogue.tracking.identity.pattern import could_blend, shares_listeners
from gr_rogue.tracking.identity.schedule import apart_s, beat_odds, keeps_time, usual_gap_s
from gr_rogue.tracking.identity.signature import carrier_variance, shape_fit
from gr_rogue.tracking.identity.succession import mean_pattern_fit
from gr_rogue.tracking.layout import BANDWIDTH, CARRIER, CLOCK_REACH_S, DURATION, TRAIT_COUNT
from gr_rogue.tracking.parameters.review import Evidence
from gr_rogue.tracking.statistics import misfit
from gr_rogue.tracking.tables import Record, record_type

_PIECES = tuple(name for name in vars(Evidence) if not name.startswith("_"))
#: A piece is positive where it speaks for one emitter, and negative where it speaks for two.
EVIDENCE = record_type(**dict.fromkeys(_PIECES, "f8"))


@inner
def may_be_collisions(main: Record, young: Record, typical: Record, site: Record) -> bool:
    """Tell whether the young track could be a few of the main one's bursts, blended with another's."""
    is_slight = young.life.trains * site.tuned.kinship.blend_factor < main.life.trains
    return is_slight and could_blend(main, typical, site)


@inner
def interplay(main: Record, young: Record, until: float, site: Record) -> tuple[float, bool]:
    """Relate the young track's trains to the nearest of the main one's.

    Returns the log-odds that those before `until` fill holes in its schedule, and whether most lie within a
    clock's error of one.
    """
    schedule, tuned = main.schedule, site.tuned.duplication
    holes = near = compared = 0.0
    for place in range(young.schedule.remembered):
        time = young.schedule.history[place].time
        if time < schedule.history[0].time - usual_gap_s(main) - CLOCK_REACH_S:
            continue
        nearest_s = apart_s(schedule, time)
        compared += 1
        near += nearest_s < CLOCK_REACH_S
        if keeps_time(schedule, site):
            odds = math.log(beat_odds(schedule, nearest_s, site)) if time < until else 0.0
            # A part of the same train is in step too.
            holes += (
                tuned.hole_odds
                if nearest_s < min(CLOCK_REACH_S, tuned.same_train_periods * schedule.period_s)
                else min(max(odds, -tuned.hole_odds), tuned.hole_odds)
            )
    most = tuned.most_share * compared if compared >= tuned.fewest_compared else math.inf
    return holes, near > most


@inner
def _takes_turns(main: Record, young: Record, site: Record) -> bool:
    """Tell whether each track has every other beat of one timer. Two timers would soon drift apart."""
    ours, theirs, tuned = young.schedule, main.schedule, site.tuned.duplication
    if main.signature.hopping or not (keeps_time(ours, site) and keeps_time(theirs, site)):
        return False
    slack_s, turns = min(tuned.turn_jitters * theirs.jitter_s, tuned.turn_periods * theirs.period_s), 0
    for place in range(ours.remembered):
        turns += abs(apart_s(theirs, ours.history[place].time) - theirs.period_s / 2) < slack_s
    return turns >= max(tuned.fewest_turns, tuned.most_share * ours.remembered)


@inner
def _is_distinctive(track: Record, site: Record) -> bool:
    """Tell whether so much is known of a track that another emitter would hardly match it in everything."""
    measured = 0
    for trait in range(TRAIT_COUNT):
        measured += track.signature.counts[trait] > 0
    # The carrier, the length, the width and a rate. The other traits belong to one modulation each.
    return measured >= 4 or track.pattern.audience > site.tuned.kinship.located_audience


@inner
def gather_evidence(main: Record, young: Record, typical: Record, now: float, site: Record) -> bool:
    """Fill in ``site.evidence``, unless the two are plainly in different places. Tells whether it did."""
    life, signature, tuned, evidence = young.life, main.signature, site.tuned.duplication, site.evidence
    pattern = min(mean_pattern_fit(main, young, typical, site), 0.0)
    is_blend = may_be_collisions(main, young, typical, site)
    if pattern < -tuned.hopeless_pattern and not is_blend and not life.unaligned:
        return False
    # Two emitters of one period collide time after time, and the main track is silent meanwhile.
    holes, coincides = interplay(main, young, math.inf if is_blend else main.life.last_seen, site)
    takes_turns = _takes_turns(main, young, site)
    holes = tuned.sure_holes if takes_turns else holes
    apart_hz = abs(young.signature.means[CARRIER] - signature.means[CARRIER])
    carrier = -misfit(apart_hz**2 / carrier_variance(main, main.life.last_seen, 1.0, site))
    width_hz = math.exp(signature.means[BANDWIDTH]) if signature.counts[BANDWIDTH] else 0.0
    is_mismeasured = apart_hz < tuned.overlap_share * width_hz and holes > tuned.sure_holes
    is_copy, is_shared = life.unaligned and coincides, shares_listeners(main, typical, site)
    # A listener that is out of step has its own errors, and a copy has the main track's schedule.
    is_comparable, has_own_times = is_shared or not is_copy, not coincides
    period_s, is_timed = (
        young.schedule.period_s * keeps_time(young.schedule, site),
        keeps_time(main.schedule, site),
    )
    keeps_period = period_s > 0 and now - life.last_seen < tuned.lapsed_periods * period_s
    is_regular = keeps_period and not takes_turns and young.schedule.missed_share < tuned.own_missed_share
    is_rare = life.trains * usual_gap_s(main) < tuned.sparse_share * (now - life.first_seen)
    is_irregular = not period_s and (life.trains > tuned.settled_trains or not is_timed)

    evidence.prior = -1.0
    evidence.carrier = is_comparable * (max(carrier, -tuned.forgiven_carrier) if is_mismeasured else carrier)
    evidence.shape = min(shape_fit(main, typical, 1.0, site), 0.0)
    if is_mismeasured and is_shared and not coincides:
        # It takes turns with the main track, as a device's second sort of message does.
        evidence.carrier, evidence.shape = 0.0, max(evidence.shape, -tuned.forgiven_shape)
    evidence.pattern = is_comparable * (max(pattern, -tuned.blend_pattern) if is_blend else pattern)
    evidence.elsewhere = -1.0 * (not is_shared and not is_copy)
    evidence.blend = is_blend
    evidence.copy = is_copy
    evidence.channel = signature.hopping and not young.signature.hopping
    evidence.in_step = holes > 0
    evidence.holes = min(max(holes, 0.0), tuned.most_holes if has_own_times else tuned.sure_holes)
    evidence.out_of_step = has_own_times * min(max(holes, -tuned.sure_holes), 0.0)
    evidence.own_period = -1.0 * (keeps_period and has_own_times and holes <= 0)
    evidence.own_schedule = -1.0 * (is_regular and has_own_times and not is_blend)
    evidence.rare = is_rare and not keeps_period
    evidence.lone = is_rare and life.trains == 1
    # Hoppers with no schedule differ in nothing but power, and one alone spreads widely in that.
    # Their payloads may differ in length.
    is_of_model = evidence.shape > -site.tuned.quantities[DURATION].noise.worst_misfit
    is_like = signature.hopping and is_shared and is_of_model
    is_like |= not signature.hopping and _is_distinctive(young, site)
    is_busy = is_irregular and not is_rare and is_like
    evidence.irregular = is_busy and not is_timed
    evidence.unscheduled = is_busy and is_timed
    return True


@inner
def _weigh(evidence: Record, weights: Record) -> float:
    odds = 0.0
    for piece in literal_unroll(_PIECES):
        odds += evidence[piece] * weights[piece]
    return odds


@inner
def duplication(main: Record, young: Record, typical: Record, now: float, site: Record) -> float:
    """Return the log-odds that two tracks that are both on the air are one emitter."""
    if not gather_evidence(main, young, typical, now, site):
        return -math.inf
    return _weigh(site.evidence, site.tuned.evidence)
