"""Whether a young track carries on from an old one that has stopped, as after a move or a drift."""

import math

from gr_rogue.jit import inner
from gr_rogue.tracking.identity.pattern import pattern_fit, shares_listeners
from gr_rogue.tracking.identity.schedule import beat_odds, keeps_time, trains_since, usual_gap_s
from gr_rogue.tracking.identity.signature import carrier_variance, shape_fit, variance
from gr_rogue.tracking.layout import CARRIER
from gr_rogue.tracking.statistics import misfit
from gr_rogue.tracking.tables import Record


@inner
def _began(track: Record) -> float:
    """Return since when a track has been what it is now."""
    return max(track.life.first_seen, track.schedule.habit_since)


@inner
def ends_before(old: Record, young: Record, site: Record) -> bool:
    """Tell whether one track stopped when the other began, but for a burst or two that it took by mistake."""
    tuned, began = site.tuned.kinship, _began(young)
    mistakes = min(young.life.trains // tuned.trains_per_mistake, tuned.mistaken_trains)
    return old.life.first_seen < began and trains_since(old.schedule, began) <= mistakes


@inner
def mean_pattern_fit(other: Record, young: Record, typical: Record, site: Record) -> float:
    """Score the young track's powers. Averaging has taken the fading out, so more is expected of them."""
    trains = young.life.trains
    expected = site.tuned.pattern.crowd_penalty * (typical.heard - 1) * (1 - 1 / trains)
    is_whole = trains >= site.tuned.kinship.few_trains and not young.life.unaligned
    return pattern_fit(other, typical, is_whole, site) - expected


@inner
def _continuity(old: Record, young: Record, site: Record) -> float:
    """Return the log-odds that the young track carries on the old one's schedule."""
    schedule, history, tuned = old.schedule, young.schedule.history, site.tuned.succession
    if keeps_time(schedule, site):
        first = history[0].time
        before = max(schedule.remembered - 1 - trains_since(schedule, first), 0)
        phase = math.log(beat_odds(schedule, abs(first - schedule.history[before].time), site))
        period = 0.0
        for place in range(1, young.schedule.remembered):
            period += math.log(beat_odds(schedule, history[place].time - history[place - 1].time, site))
        phase = min(max(phase, -tuned.worst_phase), tuned.best_phase)
        return phase + min(max(period, -tuned.worst_period), tuned.best_period)
    if keeps_time(young.schedule, site) and old.life.trains > tuned.irregular_trains:
        return -tuned.new_period_penalty
    gaps = min(old.life.trains, young.life.trains, site.tuned.schedule.memory) - 1
    ratio = (usual_gap_s(young) + 1) / (usual_gap_s(old) + 1)
    return tuned.same_rate_odds - misfit(gaps * math.log(ratio) ** 2 / 2)


@inner
def silence_odds(track: Record, now: float, site: Record) -> float:
    """Return the log-odds against a track that is still on the air going unheard for so long."""
    tuned = site.tuned.succession
    missing = max(now - track.life.last_seen, 0.0) / (usual_gap_s(track) + 1e-3)
    if track.schedule.period_s:
        missed_share = max(track.schedule.missed_share, site.tuned.schedule.least_missed_share)
        return -math.floor(max(missing - tuned.overdue_gaps, 0.0)) * math.log(missed_share)
    gaps = min(track.life.trains - 1, site.tuned.schedule.memory)
    return gaps * math.log(1 + missing / gaps)


@inner
def succession(old: Record, young: Record, typical: Record, site: Record) -> float:
    """Return the log-odds that the young track is the old one, given that the old one has stopped."""
    tuned, located = site.tuned.succession, site.tuned.kinship.located_audience
    carrier_hz, hopping, audience = old.signature.means[CARRIER], old.signature.hopping, old.pattern.audience
    share = 1 / min(young.signature.counts[CARRIER], site.tuned.signature.mean_memory)
    spread = carrier_variance(old, _began(young), 0.0, site) + share * variance(young, CARRIER, site)
    crystals_hz = max(tuned.crystals * abs(carrier_hz), tuned.least_crystals_hz)
    pattern = mean_pattern_fit(old, young, typical, site)
    # Without a carrier to know it by, a hopper that moves must at least keep some of its listeners.
    is_near = shares_listeners(old, typical, site)
    period_s = old.schedule.period_s
    has_its_clock = abs(young.schedule.period_s - period_s) < tuned.same_clock * period_s
    if hopping and not (is_near and (audience >= located or has_its_clock)) and pattern < 0:
        return -math.inf
    # The divisor is one over the peak of the errors' density.
    odds = math.log(crystals_hz / (2.6 * math.sqrt(spread)))
    if hopping:
        odds = tuned.hopper_odds + tuned.clock_odds * has_its_clock
    odds -= misfit((young.signature.means[CARRIER] - carrier_hz) ** 2 / spread)
    odds += min(shape_fit(old, typical, max(share, tuned.least_shape_share), site), tuned.best_shape)
    odds += _continuity(old, young, site) + min(max(pattern, 0.0), tuned.best_pattern)
    return odds - (tuned.move_penalty if is_near or audience > located else tuned.far_move_penalty)
