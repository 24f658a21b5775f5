"""Telling a new emitter from stray false bursts that happen to look alike."""

import math

import numpy as np

from gr_rogue.jit import compiled, inner
from gr_rogue.tracking.identity.noise import is_faint
from gr_rogue.tracking.identity.pattern import channel_fit, could_blend, pattern_fit
from gr_rogue.tracking.identity.schedule import trains_since, usual_gap_s
from gr_rogue.tracking.identity.signature import carrier_variance, shape_fit
from gr_rogue.tracking.identity.track import typify
from gr_rogue.tracking.layout import CARRIER, POWER, TRAIT_COUNT
from gr_rogue.tracking.listeners import junk
from gr_rogue.tracking.tables import Record, Table


@inner
def is_heard_by(track: Record, transmission: Record) -> bool:
    """Tell whether the first listener of a transmission has ever heard a track."""
    is_heard = False
    for index in range(track.pattern.link_count):
        is_heard |= track.pattern.links[index].listener == transmission.receptions[0].listener
    return is_heard


@inner
def looks_alike(other: Record, typical: Record, misfit: float, site: Record) -> bool:
    """Tell whether a track is within `misfit` of a typical transmission in everything but the carrier."""
    tuned = site.tuned.newcomers
    if not is_heard_by(other, typical):
        return False
    shape = min(shape_fit(other, typical, 1.0, site), tuned.best_shape)
    if shape + tuned.best_pattern <= -misfit:
        return False
    return shape + min(channel_fit(other, typical, site), tuned.best_pattern) > -misfit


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
        or shape_fit(other, typical, 1.0, site) < -tuned.outlier_misfit
    ):
        return 0.0
    if could_blend(other, typical, site):
        share = tuned.hopper_outlier_share if other.signature.hopping else tuned.outlier_share
    else:
        # A hopper's bursts may fade on any channel.
        share = tuned.outlier_share * (other.signature.hopping and is_heard_by(other, typical))
    gap_s, sent = usual_gap_s(other), trains_since(other.schedule, track.life.first_seen)
    if sent < other.schedule.remembered:
        # A passer-by sends often, but only for a moment.
        gap_s = max(gap_s, (track.life.last_seen - track.life.first_seen) / (sent + 1))
    return share * life.transmissions / life.trains / (gap_s + 1)


@inner
def _junk_density(track: Record, site: Record) -> float:
    """Return how densely its noisy listeners make junk that the track would take in. Spoils `typical`."""
    sample, time, fitting = site.typical, track.life.last_seen, 0.0
    for index in range(track.pattern.link_count):
        listener, count = track.pattern.links[index].listener, 0.0
        if junk.excess(listener, time, site) < site.tuned.junk.wary:
            continue
        sample.heard, sample.receptions[0].listener = 1, listener
        sample.movers = site.places[listener].is_moving
        for sort in site.junk[listener].sorts:
            if sort.count:
                sample.receptions[0].measured[POWER] = sort.power_db
                for trait in range(TRAIT_COUNT):
                    sample.traits[trait] = sort.traits[trait]
                fit = min(shape_fit(track, sample, 1.0, site), site.tuned.association.best_shape)
                fit += pattern_fit(track, sample, np.False_, site)
                count += junk.recent_count(sort, time, site) * (fit > -site.tuned.junk.gate_misfit)
        fitting += junk.density(site.junk[listener], count, site)
    # Each sort is tried by one burst, which may happen not to fit. So the track's own sorts count at least.
    return max(fitting, track.life.junk_density)


@compiled
def is_real(slot: int, odds: float, tracks: Table, context: Table) -> bool:
    """Tell whether a track has more trains than strays and others' outliers would give it by chance.

    `odds` are those of its schedule. The strays are counted among the tracks that never came to anything.
    """
    site = context[0]
    track, tuned, several = tracks[slot], site.tuned.newcomers, site.tuned.noise.several
    life, signature, schedule = track.life, track.signature, track.schedule
    if signature.continuous:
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
    if signature.hopping and not outlier_rate:
        return True
    rate = strays / (life.last_seen - (since if strays > tuned.many_strays else oldest) + 1)
    density = rate / max(highest_hz - lowest_hz, tuned.least_band_hz) if is_lone else tuned.shared_density
    # Noise has no hopper's radio.
    density, junk_density = (0.0, 0.0) if signature.hopping else (density, _junk_density(track, site))
    needed = tuned.confirming_odds + site.tuned.junk.further_odds * (junk_density > density)
    needed += tuned.faint_odds * is_faint(track, site)
    density = max(density, junk_density)
    # The track may have begun with an old stray, so each recent run of trains gets its chance.
    surprise = 0.0
    for gaps in range(tuned.fewest_trains - 1, schedule.remembered):
        span_s = life.last_seen - schedule.history[schedule.remembered - 1 - gaps].time + 1e-3
        spread = carrier_variance(track, life.last_seen + span_s / gaps, 1.0, site)
        expected = (outlier_rate + density * tuned.gate_sigmas * math.sqrt(spread)) * span_s
        if expected < gaps:
            surprise = max(surprise, expected - gaps * math.log(expected) + math.lgamma(gaps + 1))
    # A track with a period prefers bursts on its beat, and strays offer it a choice for each.
    sigma_hz = math.sqrt(carrier_variance(track, life.last_seen + schedule.period_s, 1.0, site))
    choice = density * tuned.gate_sigmas * sigma_hz * schedule.period_s
    odds -= schedule.remembered * math.log1p(site.tuned.junk.clumping * choice)
    retries = tuned.retry_penalty * math.log(life.trains / tuned.fewest_trains)
    return surprise + max(odds, 0.0) > needed + retries
