"""The site's typical errors of measurement, from which each track starts to learn its own."""

import math

from gr_rogue.jit import inner
from gr_rogue.tracking.layout import DURATION, NUMBERS, PROVES_SIGNAL, TRAIT_COUNT
from gr_rogue.tracking.statistics import toward_sigma
from gr_rogue.tracking.tables import Record, per, record_type

#: The error in each trait and in the power, on its own scale, and how often it was seen.
#: The carrier's is in units of `carrier_unit_hz`.
NOISES = per(NUMBERS, record_type(sigma="f8", count="f8"))
#: Of the bursts that were surely one emitter's: how many had a modulation, and how many a wrong one.
NAMINGS = record_type(count="f8", wrong="f8")


@inner
def note_naming(is_wrong: bool, site: Record) -> None:
    """Count one such burst."""
    namings, kept = site.namings, 1 - 1 / site.tuned.noise.naming_memory
    namings.count, namings.wrong = kept * namings.count + 1, kept * namings.wrong + is_wrong


@inner
def misnaming_penalty(site: Record) -> float:
    """Return the log-odds against a burst being given a wrong modulation here. A decoder never does that."""
    tuned = site.tuned.noise
    return math.log((site.namings.count + tuned.named_prior) / (site.namings.wrong + 1))


@inner
def is_faint(track: Record, site: Record) -> bool:
    """Tell whether a track could be nothing but peaks of noise, which say nothing about emitters."""
    tuned = site.tuned.noise
    is_clear = track.pattern.audience >= tuned.several or track.signature.snr_db > tuned.clear_snr_db
    for trait in range(TRAIT_COUNT):
        is_clear |= PROVES_SIGNAL[trait] and track.signature.counts[trait] > 0
    return not (is_clear or (track.schedule.period_s > 0 and track.life.confirmed))


@inner
def is_mostly_proven(track: Record) -> bool:
    """Tell whether most of a track's bursts have had a trait that noise does not have."""
    proofs = 0.0
    for trait in range(TRAIT_COUNT):
        proofs = max(proofs, PROVES_SIGNAL[trait] * track.signature.counts[trait])
    return 2 * proofs > track.life.transmissions


@inner
def is_bare(transmission: Record, site: Record) -> bool:
    """Tell whether a transmission could be a peak of noise."""
    is_unproven = transmission.heard == 1 and transmission.snr_db < site.tuned.noise.clear_snr_db
    for trait in range(TRAIT_COUNT):
        is_unproven &= not PROVES_SIGNAL[trait] or math.isnan(transmission.traits[trait])
    return is_unproven


@inner
def may_be_all_noise(track: Record, site: Record) -> bool:
    """Tell whether a listener has measured a track's bursts, and found no sign of a signal in them."""
    is_unnamed = track.signature.modulation < 0 and track.signature.counts[DURATION] > 0
    return is_unnamed and is_faint(track, site) and not track.life.confirmed


@inner
def learn_noise(quantity: int, error: float, site: Record) -> None:
    """Take one error into the site's noise."""
    noise, tuned = site.noise[quantity], site.tuned.noise
    noise.count += 1
    gain = max(1 / math.sqrt(noise.count + tuned.first_count), tuned.least_gain)
    noise.sigma = max(toward_sigma(noise.sigma, error, gain), site.tuned.quantities[quantity].noise.least)


@inner
def pooled_variance(own: float, count: float, site_sigma: float, site: Record) -> float:
    """Weigh a track's own variance, from `count` errors, against what the site leads one to expect."""
    tuned = site.tuned.noise
    weight = min(count, tuned.variance_memory)
    return (tuned.prior_weight * site_sigma**2 + weight * own) / (tuned.prior_weight + weight)
