"""An emitter's radio signature and power pattern: how well a transmission fits them, and learning them.

Fits are log-likelihoods of heavy-tailed (Student's t) errors, shifted so that an ordinary transmission
of the track scores about zero. Each track learns its own noise, starting from the site's.
"""

import math

import numpy as np

from gr_rogue.jit import compiled
from gr_rogue.tracking.layout import CARRIER, DURATION, LINKS, SYMBOL_RATE, TRAITS, Record, Table, record_type
from gr_rogue.tracking.listeners.coverage import is_witness
from gr_rogue.tracking.listeners.matching import carrier_unit_hz

#: The site's typical measurement error in each trait and then in power, and how often each was seen.
#: The carrier's is in units of `carrier_unit_hz`, the shape's are relative, and the power's is in dB.
NOISE = record_type(sigma="f8", count="f8")
POWER = np.int64(TRAITS)
FIRST_NOISE = (1.0, 0.01, 0.08, 0.03, 2.5)
_LEAST_NOISE = (0.1, 0.001, 0.02, 0.005, 1.0)

# The site's noise counts for this many of a track's own measurements.
_PRIOR_WEIGHT = 4.0
# Means and variances forget over about this many measurements, which lets them follow a drift.
_MEAN_MEMORY = 12.0
_VARIANCE_MEMORY = 40.0
# One failed measurement must not cost more than this.
_WORST_MISFIT = 5.0
_TYPICAL_MISFIT = 0.6
_HOPPING_FADE_DB = 3.0
# False bursts are peaks of the noise, and stay well below this.
_CLEAR_SNR_DB = 15.0
#: The mean audience from which a track counts as heard by several listeners.
SEVERAL = 1.5


@compiled
def misfit(squared_sigmas: float) -> float:
    """Return the negative log-likelihood of an error under Student's t with four degrees of freedom."""
    return 2.5 * math.log(1 + squared_sigmas / 4)


@compiled
def is_faint(track: Record) -> bool:
    """Tell whether a track could be nothing but peaks of noise, which say nothing about emitters."""
    is_clear = track.audience >= SEVERAL or track.counts[SYMBOL_RATE] > 0 or track.snr_db > _CLEAR_SNR_DB
    return not (is_clear or (track.period_s > 0 and track.confirmed))


@compiled
def _unit(track: Record, trait: int) -> float:
    """Averaging over listeners shrinks errors, but not the part that they share."""
    averaged = math.sqrt(track.weakness * (0.3 + 0.7 / max(track.link_count, 1)))
    return averaged * track.unit_hz if trait == CARRIER else averaged


@compiled
def site_sigma(track: Record, trait: int, noise: Table) -> float:
    """Return the error that the site's other emitters lead one to expect in a trait of this track."""
    return noise[trait].sigma * _unit(track, trait)


@compiled
def variance(track: Record, trait: int, noise: Table) -> float:
    """Return the variance of one measurement of a trait."""
    own = min(max(track.counts[trait] - 1, 0.0), _VARIANCE_MEMORY)
    prior = site_sigma(track, trait, noise) ** 2
    return (_PRIOR_WEIGHT * prior + own * track.variances[trait]) / (_PRIOR_WEIGHT + own)


@compiled
def _power_variance(track: Record, noise: Table) -> float:
    own = min(track.power_count, _VARIANCE_MEMORY)
    spread = (_PRIOR_WEIGHT * noise[POWER].sigma ** 2 + own * track.power_variance) / (_PRIOR_WEIGHT + own)
    # Each channel fades in its own way, so a hopper's next may be unlike all that it has used so far.
    return max(spread, _HOPPING_FADE_DB**2) if track.hopping else spread


@compiled
def carrier_variance(track: Record, time: float, share: float, noise: Table) -> float:
    """Return the variance of a carrier about the track's, for a mean of ``1 / share`` transmissions."""
    if track.hopping:
        return (track.highest_hz - track.lowest_hz) ** 2 / 4
    # Unheard, a crystal may wander with the temperature by 2 ppm in an hour, and 8 ppm in all.
    wander_hz = min(abs(time - track.last_seen) / 1800, 8.0) * max(1e-6 * abs(track.means[CARRIER]), 100.0)
    uncertainty = 1 / min(track.counts[CARRIER], _MEAN_MEMORY)
    return variance(track, CARRIER, noise) * (share + uncertainty) + wander_hz**2


@compiled
def relative_roughness(track: Record, transmission: Record) -> float:
    """Return a transmission's variance in units of the track's: large if only weak listeners caught it."""
    return min(max(0.3 + 0.7 * transmission.roughness / track.roughness, 0.7), 9.0)


@compiled
def shape_fit(track: Record, transmission: Record, share: float, noise: Table) -> float:
    """Score the symbol rate, bandwidth, duration and modulation, as far as both sides know them."""
    fit = 0.0
    for trait in range(CARRIER + 1, TRAITS):
        error = transmission.traits[trait] - track.means[trait]
        if track.counts[trait] and not math.isnan(error):
            spread = variance(track, trait, noise) * (share + 1 / track.counts[trait])
            # Collisions stretch durations, and many devices vary them.
            fit += _TYPICAL_MISFIT - min(misfit(error**2 / spread), _WORST_MISFIT - 1.5 * (trait == DURATION))
    if track.modulation != transmission.modulation and min(track.modulation, transmission.modulation) >= 0:
        fit -= 2.5
    return fit - _WORST_MISFIT * (track.continuous != transmission.continuous)


@compiled
def pattern_fit(track: Record, transmission: Record, is_whole: bool, coverages: Table, noise: Table) -> float:
    """Score the powers against those of an emitter somewhere else, so that a good fit is above zero.

    If the transmission `is_whole`, listeners that could have heard it but did not count against it.
    """
    spread = _power_variance(track, noise)
    peak = 7.5 / math.sqrt(spread)
    odds, strangers = 1.0, transmission.heard
    for index in range(track.link_count):
        link = track.links[index]
        place = _find_listener(transmission, link.listener)
        if place >= 0:
            error_db = transmission.powers_db[place] - link.power_db
            tail = 1 + error_db**2 / (7 * spread * (1 + 1 / link.heard))
            odds *= max(peak / (tail**4 * (1 + 0.4 / max(link.heard, 1))), 0.005)
            strangers -= 1
        elif is_whole and is_witness(coverages[link.listener], link.band, transmission.time):
            odds *= min(1.0, 0.1 + 2 * (link.chances - link.heard + 0.3) / (link.chances + 1))
    if is_whole and strangers == transmission.heard:
        odds *= 0.05
    if track.link_count < LINKS:
        odds *= max(1 / (1 + track.trains), 0.1) ** strangers
    # Among many emitters of a model, some other's pattern is bound to be roughly right.
    return math.log(odds) - 0.3 * (transmission.heard - 1)


@compiled
def could_blend(track: Record, transmission: Record, noise: Table) -> bool:
    """Tell whether the powers are the track's, but for listeners at which a collision hid or outshone it."""
    tolerance_db = 2.5 * math.sqrt(_power_variance(track, noise))
    equal = weaker = 0
    for index in range(track.link_count):
        place = _find_listener(transmission, track.links[index].listener)
        if place >= 0:
            error_db = transmission.powers_db[place] - track.links[index].power_db
            equal, weaker = equal + (abs(error_db) < tolerance_db), weaker + (error_db < -1.4 * tolerance_db)
    return weaker == 0 and 2 * equal >= transmission.heard


@compiled
def _find_listener(transmission: Record, listener: int) -> int:
    for place in range(transmission.heard):
        if transmission.listeners[place] == listener:
            return place
    return -1


@compiled
def _learn_noise(noise: Table, entry: int, error: float) -> None:
    """Step toward the size that a third of the errors exceed, which outliers cannot inflate."""
    it = noise[entry]
    it.count += 1
    gain = max(1 / math.sqrt(it.count + 8), 0.01)
    it.sigma = max(it.sigma * (1 + gain * (0.68 if abs(error) > it.sigma else -0.32)), _LEAST_NOISE[entry])


@compiled
def learn_signature(track: Record, transmission: Record, noise: Table) -> None:
    """Take a transmission's traits into the track's."""
    carrier_hz = transmission.traits[CARRIER]
    unit_hz = carrier_unit_hz(carrier_hz, transmission.bandwidth_hz)
    track.unit_hz += (unit_hz - track.unit_hz) / min(track.counts[CARRIER] + 1, _VARIANCE_MEMORY)
    track.roughness += (transmission.roughness - track.roughness) / min(
        track.counts[CARRIER] + 1, _MEAN_MEMORY
    )
    weakness = 1 + 15 * 10 ** (-max(transmission.snr_db, 3.0) / 10) if transmission.snr_db < 30 else 1.0
    track.weakness += (weakness - track.weakness) / min(track.counts[CARRIER] + 1, _MEAN_MEMORY)
    track.lowest_hz, track.highest_hz = min(track.lowest_hz, carrier_hz), max(track.highest_hz, carrier_hz)
    for trait in range(TRAITS):
        value, count = transmission.traits[trait], track.counts[trait]
        if math.isnan(value):
            continue
        if count == 0:
            track.means[trait] = value
        elif trait == CARRIER and track.hopping:
            track.means[trait] += (value - track.means[trait]) / min(count + 1, 200.0)
        else:
            _learn_trait(track, trait, value, transmission.time, noise)
        track.counts[trait] += 1
    if not math.isnan(transmission.snr_db):
        track.snr_db += (transmission.snr_db - track.snr_db) / min(track.counts[CARRIER], _MEAN_MEMORY)
    if transmission.modulation >= 0:
        agrees = transmission.modulation == track.modulation
        track.modulation_votes = min(track.modulation_votes + (1 if agrees else -1), 8)
        if track.modulation_votes < 0:
            track.modulation, track.modulation_votes = transmission.modulation, 1
    track.continuous, track.unaligned = transmission.continuous, transmission.unaligned


@compiled
def _learn_trait(track: Record, trait: int, value: float, time: float, noise: Table) -> None:
    count = track.counts[trait]
    error = value - track.means[trait]
    inflation = 1 + 1 / min(count, _MEAN_MEMORY)
    if not is_faint(track):
        _learn_noise(noise, trait, error / (math.sqrt(inflation) * _unit(track, trait)))
    sigma = math.sqrt(variance(track, trait, noise) * inflation)
    bounded = min(max(error, -3.5 * sigma), 3.5 * sigma)
    strayed = bounded != error
    if trait != CARRIER and (track.strayed[trait] or count < 3):
        # It is no accident: this emitter varies the trait, or it is hard to measure.
        bounded = error
    track.strayed[trait] = strayed
    track.variances[trait] += (bounded**2 / inflation - track.variances[trait]) / min(count, _VARIANCE_MEMORY)
    # Without a limit, each stray that a track took would widen it to take more.
    widest = max(6 * track.unit_hz if trait == CARRIER else 0.6, 4 * site_sigma(track, trait, noise))
    if trait == CARRIER and is_faint(track) and not track.confirmed:
        widest = 1.5 * site_sigma(track, trait, noise)
    track.variances[trait] = min(track.variances[trait], widest**2)
    gain = 1 / min(count + 1, _MEAN_MEMORY)
    if trait == CARRIER:
        # Errors that keep one sign are a drift, and a silence leaves the old mean in doubt.
        track.drift += 0.2 * (bounded / sigma - track.drift)
        doubt = 1 - sigma**2 / carrier_variance(track, time, 1.0, noise)
        if doubt > 0.5:
            gain, bounded = doubt, error
        gain = max(gain, min(track.drift**2 / 2, 0.7))
    track.means[trait] += gain * bounded


@compiled
def learn_pattern(
    track: Record, transmission: Record, bands: Table, is_whole: bool, coverages: Table, noise: Table
) -> float:
    """Take a transmission's powers into the pattern, and return by how many dB they exceeded it."""
    sigma = math.sqrt(_power_variance(track, noise))
    track.audience += (transmission.heard - track.audience) / min(track.transmissions + 1, _MEAN_MEMORY)
    known = shared = 0
    level_db = 0.0
    for index in range(track.link_count):
        link = track.links[index]
        place = _find_listener(transmission, link.listener)
        if place >= 0:
            error_db = transmission.powers_db[place] - link.power_db
            scaled_db = error_db / math.sqrt(1 + 1 / link.heard)
            if shared == 0 and not is_faint(track):
                _learn_noise(noise, POWER, scaled_db)
            track.power_count += 1
            excess = min(scaled_db**2, 12 * sigma**2, (7 * noise[POWER].sigma) ** 2) - track.power_variance
            track.power_variance += excess / min(track.power_count, 2 * _VARIANCE_MEMORY)
            link.heard += 1
            link.power_db += error_db / link.heard
            link.band = bands[place]
            known, shared, level_db = known | 1 << place, shared + 1, level_db + error_db
        if place >= 0 or (is_whole and is_witness(coverages[link.listener], link.band, transmission.time)):
            link.chances += 1
            if link.chances > _MEAN_MEMORY:
                link.heard, link.chances = link.heard * _MEAN_MEMORY / link.chances, _MEAN_MEMORY
                link.heard = max(link.heard, 0.05)
    for place in range(transmission.heard):
        if not known >> place & 1:
            _add_link(track, transmission.listeners[place], bands[place], transmission.powers_db[place])
    return level_db / max(shared, 1)


@compiled
def _add_link(track: Record, listener: int, band: int, power_db: float) -> None:
    index = track.link_count
    if index == LINKS:
        index = 0
        for other in range(LINKS):
            if track.links[other].heard < track.links[index].heard:
                index = other
        if track.links[index].heard > 0.5 * track.links[index].chances:
            return
    track.link_count = min(track.link_count + 1, LINKS)
    link = track.links[index]
    link.listener, link.band, link.power_db, link.on_air_s = listener, band, power_db, math.nan
    link.heard, link.chances = 1.0, min(track.trains + 1, 4)


@compiled
def typify(track: Record, transmission: Record) -> None:
    """Fill in the track's typical transmission, so that tracks are compared as transmissions are."""
    for trait in range(TRAITS):
        transmission.traits[trait] = track.means[trait] if track.counts[trait] else math.nan
    transmission.time, transmission.modulation = track.last_seen, track.modulation
    transmission.continuous, transmission.heard = track.continuous, 0
    most = 0.0
    for index in range(track.link_count):
        most = max(most, track.links[index].heard)
    for index in range(track.link_count):
        link = track.links[index]
        if link.heard >= 0.4 * most:
            transmission.listeners[transmission.heard] = link.listener
            transmission.powers_db[transmission.heard] = link.power_db
            transmission.heard += 1
