"""Telling a new emitter from stray false bursts that happen to look alike."""

import math

import numpy as np

from gr_rogue.jit import compiled, inner
from gr_rogue.tracking.identity.noise import is_faint
from gr_rogue.tracking.identity.pattern import could_blend, pattern_fit
from gr_rogue.tracking.identity.schedule import usual_gap_s
from gr_rogue.tracking.identity.signature import carrier_variance, shape_fit
from gr_rogue.tracking.identity.track import typify
from gr_rogue.tracking.layout import CARRIER
from gr_rogue.tracking.tables import Record, Table


@inner
def looks_alike(other: Record, typical: Record, misfit: float, site: Record) -> bool:
    """Tell whether a track is within `misfit` of a typical transmission in everything but the carrier."""
    tuned = site.tuned.newcomers
    is_heard = False
    for index in range(other.pattern.link_count):
        is_heard |= other.pattern.links[index].listener == typical.receptions[0].listener
    if not is_heard:
        return False
    shape = min(shape_fit(other, typical, 1.0, site), tuned.best_shape)
    if shape + tuned.best_pattern <= -misfit:
        return False
    return shape + min(pattern_fit(other, typical, np.True_, site), tuned.best_pattern) > -misfit


@inner
def _outlier_rate(other: Record, track: Record, typical: Record, site: Record) -> float:
    """Return how often a known emitter's bad measurements and collisions may pass for this track."""
    life, tuned = other.life, site.tuned.newcomers
    if life.trains <= tuned.outlier_factor * track.life.trains:
        return 0.0
    sigma_hz = math.sqrt(carrier_variance(other, life.last_seen, 1.0, site))
    reach_hz = max(tuned.outlier_sigmas * sigma_hz, tuned.outlier_units * other.signature.unit_hz)
    if (
        abs(track.signature.means[CARRIER] - other.signature.means[CARRIER]) > reach_hz
        or life.last_seen < track.life.first_seen - tuned.outlier_gaps * usual_gap_s(other)
        or not could_blend(other, typical, site)
        or shape_fit(other, typical, 1.0, site) < -tuned.outlier_misfit
    ):
        return 0.0
    share = tuned.hopper_outlier_share if other.signature.hopping else tuned.outlier_share
    return share * life.transmissions / life.trains / (usual_gap_s(other) + 1)


@compiled
def is_real(slot: int, odds: float, tracks: Table, context: Table) -> bool:
    """Tell whether a track has more trains than strays and others' outliers would give it by chance.

    `odds` are those of its schedule. The strays are counted among the tracks that never came to anything.
    """
    site = context[0]
    track, tuned, several = tracks[slot], site.tuned.newcomers, site.tuned.noise.several
    life, signature, schedule = track.life, track.signature, track.schedule
    if signature.hopping or signature.continuous:
        return True
    typical, is_lone = typify(track, site), track.pattern.audience < several
    strays, lowest_hz, highest_hz = tuned.stray_prior, signature.lowest_hz, signature.highest_hz
    outlier_rate, since, oldest = 0.0, life.first_seen, life.first_seen
    for index in range(site.tally.slots):
        other = tracks[index]
        if other.life.number == 0 or index == slot:
            continue
        if other.life.confirmed:
            outlier_rate += _outlier_rate(other, track, typical, site)
        elif other.life.identity < 0 and is_lone:
            are_faint = is_faint(track, site) and is_faint(other, site)
            misfit = tuned.faint_stray_misfit if are_faint else tuned.stray_misfit
            oldest = min(oldest, other.life.first_seen)
            if other.pattern.audience < several and looks_alike(other, typical, misfit, site):
                strays, since = strays + other.life.trains, min(since, other.life.last_seen)
                lowest_hz = min(lowest_hz, other.signature.lowest_hz)
                highest_hz = max(highest_hz, other.signature.highest_hz)
    rate = strays / (life.last_seen - (since if strays > tuned.many_strays else oldest) + 1)
    density = rate / max(highest_hz - lowest_hz, tuned.least_band_hz) if is_lone else tuned.shared_density
    # The track may have begun with an old stray, so each recent run of trains gets its chance.
    surprise = 0.0
    for gaps in range(tuned.fewest_trains - 1, schedule.remembered):
        span_s = life.last_seen - schedule.history[schedule.remembered - 1 - gaps].time + 1e-3
        spread = carrier_variance(track, life.last_seen + span_s / gaps, 1.0, site)
        expected = (outlier_rate + density * tuned.gate_sigmas * math.sqrt(spread)) * span_s
        if expected < gaps:
            surprise = max(surprise, expected - gaps * math.log(expected) + math.lgamma(gaps + 1))
    retries = tuned.retry_penalty * math.log(life.trains / tuned.fewest_trains)
    return surprise + max(odds, 0.0) > tuned.confirming_odds + retries
