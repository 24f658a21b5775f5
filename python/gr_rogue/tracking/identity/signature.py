"""An emitter's radio signature: how well a transmission fits it, and learning it.

Fits are log-likelihoods of heavy-tailed (Student's t) errors, shifted so that an ordinary transmission
of the track scores about zero. Each track learns its own noise, starting from the site's.
"""

import math

from gr_rogue.jit import compiled, inner
from gr_rogue.tracking.identity.lasting import kind_misfit, learn_kind
from gr_rogue.tracking.identity.noise import (
    is_faint,
    learn_noise,
    misnaming_penalty,
    note_naming,
    pooled_variance,
)
from gr_rogue.tracking.layout import (
    BANDWIDTH,
    CARRIER,
    CRYSTAL_REACH,
    FIRST_OF_SHAPE,
    NAME,
    NEEDS_WHOLE_BURST,
    SIGNATURE_TRAITS,
    TRAIT_COUNT,
)
from gr_rogue.tracking.listeners.matching import carrier_unit_hz
from gr_rogue.tracking.statistics import misfit
from gr_rogue.tracking.tables import Record, Table, per, record_type

SIGNATURE = record_type(
    # Each trait on its own scale.
    means=per(SIGNATURE_TRAITS, "f8"),
    variances=per(SIGNATURE_TRAITS, "f8"),
    counts=per(SIGNATURE_TRAITS, "f8"),
    # Whether its last measurement was an outlier.
    strayed=per(SIGNATURE_TRAITS, "u1"),
    hopping="?",
    continuous="?",
    unit_hz="f8",
    roughness="f8",
    # By how much its low SNR is expected to raise the variance of its measurements.
    weakness="f8",
    # The recent mean of the carrier's errors, in sigmas.
    drift="f8",
    # By what share its carrier has wandered less in its silences than any crystal may, as a variance.
    calm="f8",
    # When it last learned anything, or zero if that is not known.
    learned_at="f8",
    lowest_hz="f8",
    highest_hz="f8",
    snr_db="f8",
    modulation=NAME,
    modulation_votes="i4",
)


@inner
def _unit(track: Record, trait: int, site: Record) -> float:
    shared = site.tuned.signature.shared_error
    share = shared + (1 - shared) / max(track.pattern.link_count, 1)
    averaged = math.sqrt(track.signature.weakness * share)
    return averaged * track.signature.unit_hz if trait == CARRIER else averaged


@inner
def site_sigma(track: Record, trait: int, site: Record) -> float:
    """Return the error that the site's other emitters lead one to expect in a trait of this track."""
    return site.noise[trait].sigma * _unit(track, trait, site)


@inner
def variance(track: Record, trait: int, site: Record) -> float:
    """Return the variance of one measurement of a trait."""
    errors = max(track.signature.counts[trait] - 1, 0.0)
    doubt = 1 + track.pattern.haunt.passing * site.tuned.haunt.own_doubt
    errors = min(errors, site.tuned.noise.variance_memory) / doubt
    return pooled_variance(track.signature.variances[trait], errors, site_sigma(track, trait, site), site)


@inner
def wander_hz(track: Record, silence_s: float, site: Record) -> float:
    """Return how far the track's carrier may wander unheard."""
    tuned = site.tuned.signature
    steps = min(abs(silence_s) / tuned.wander_s, tuned.most_wander)
    return steps * max(tuned.wander_share * abs(track.signature.means[CARRIER]), tuned.least_wander_hz)


@inner
def carrier_variance(track: Record, time: float, share: float, site: Record) -> float:
    """Return the variance of a carrier about the track's, for a mean of ``1 / share`` transmissions."""
    signature, tuned = track.signature, site.tuned.signature
    if signature.hopping:
        return (signature.highest_hz - signature.lowest_hz) ** 2 / 4
    wandered_hz = wander_hz(track, time - (signature.learned_at or track.life.last_seen), site)
    uncertainty = 1 / min(signature.counts[CARRIER], tuned.mean_memory)
    return variance(track, CARRIER, site) * (share + uncertainty) + (1 - signature.calm) * wandered_hz**2


@inner
def count_visits(track: Record, carrier_hz: float, site: Record) -> int:
    """Count the trains on one channel among those that a hopper remembers."""
    reach_hz, visits = site.tuned.signature.channel_sigmas * site_sigma(track, CARRIER, site), 0
    for place in range(track.schedule.remembered):
        visits += abs(track.schedule.history[place].carrier_hz - carrier_hz) < reach_hz
    return visits


@inner
def revisit_odds(track: Record, carrier_hz: float, spread: float, site: Record) -> float:
    """Return the log-odds of a carrier among a hopper's channels, against anywhere within its `spread`."""
    share = count_visits(track, carrier_hz, site) / max(track.schedule.remembered, 1)
    narrowing = math.sqrt(spread) / site_sigma(track, CARRIER, site)
    return math.log1p(site.tuned.signature.revisit_share * (narrowing * share - 1))


@inner
def relative_roughness(track: Record, transmission: Record, site: Record) -> float:
    """Return a transmission's variance in units of the track's: large if only weak listeners caught it."""
    tuned = site.tuned.signature
    varying = (1 - tuned.steady_roughness) * transmission.roughness / track.signature.roughness
    return min(max(tuned.steady_roughness + varying, tuned.least_roughness), tuned.most_roughness)


@inner
def shape_fit(track: Record, transmission: Record, share: float, site: Record) -> float:
    """Score the modulation and every trait but the carrier, as far as both sides know them."""
    signature, tuned = track.signature, site.tuned.signature
    fit = 0.0
    for trait in range(FIRST_OF_SHAPE, TRAIT_COUNT):
        error, count = transmission.traits[trait] - signature.means[trait], signature.counts[trait]
        if count and not math.isnan(error):
            spread = variance(track, trait, site) * (share + 1 / count)
            worst = site.tuned.quantities[trait].noise.worst_misfit
            fit += tuned.typical_misfit - min(misfit(error**2 / spread), worst)
    ours, theirs = signature.modulation, transmission.modulation
    if ours != theirs and min(ours, theirs) >= 0:
        fit -= misnaming_penalty(site)
    return fit - kind_misfit(track, transmission, site)


@inner
def learn_signature(track: Record, transmission: Record, site: Record) -> None:
    """Take a transmission's traits into the track's."""
    signature, tuned = track.signature, site.tuned.signature
    signature.continuous = learn_kind(track, transmission, site)
    carrier_hz, snr_db, heard = (
        transmission.traits[CARRIER],
        transmission.snr_db,
        signature.counts[CARRIER] + 1,
    )
    memory = min(heard, tuned.mean_memory)
    unit_hz = carrier_unit_hz(carrier_hz, transmission.measured[BANDWIDTH], site)
    signature.unit_hz += (unit_hz - signature.unit_hz) / min(heard, site.tuned.noise.variance_memory)
    signature.roughness += (transmission.roughness - signature.roughness) / memory
    weakness = 1.0
    if snr_db < tuned.strong_snr_db:
        weakness += tuned.weakness * 10 ** (-max(snr_db, tuned.weakest_snr_db) / 10)
    signature.weakness += (weakness - signature.weakness) / memory
    signature.lowest_hz = min(signature.lowest_hz, carrier_hz) if heard > 1 else carrier_hz
    signature.highest_hz = max(signature.highest_hz, carrier_hz) if heard > 1 else carrier_hz
    for trait in range(TRAIT_COUNT):
        value, count = transmission.traits[trait], signature.counts[trait]
        if signature.continuous and NEEDS_WHOLE_BURST[trait]:
            signature.counts[trait], value = 0, math.nan
        if math.isnan(value):
            continue
        if count == 0:
            signature.means[trait] = value
        elif trait == CARRIER and signature.hopping:
            signature.means[trait] += (value - signature.means[trait]) / min(count + 1, tuned.hopper_memory)
        else:
            _learn_trait(track, trait, transmission, site)
        signature.counts[trait] += 1
    if not math.isnan(snr_db):
        signature.snr_db += (snr_db - signature.snr_db) / memory
    if transmission.modulation >= 0:
        vote = 1 if transmission.modulation == signature.modulation else -1
        if track.life.confirmed and track.schedule.period_s:
            note_naming(vote < 0, site)
        signature.modulation_votes = min(signature.modulation_votes + vote, tuned.most_votes)
        if signature.modulation_votes < 0:
            signature.modulation, signature.modulation_votes = transmission.modulation, 1
    signature.learned_at = transmission.time


@inner
def _learn_wander(track: Record, error_hz: float, time: float, site: Record) -> None:
    """Left as wide as any crystal needs, a track would trade bursts with its neighbours after each night."""
    signature, tuned = track.signature, site.tuned.signature
    share = (tuned.wander_margin * error_hz / wander_hz(track, time - signature.learned_at, site)) ** 2
    calm = signature.calm + (1 - share - signature.calm) / tuned.wander_memory
    signature.calm = min(max(calm, 0.0), tuned.most_calm)


@inner
def _learn_trait(track: Record, trait: int, transmission: Record, site: Record) -> None:
    signature, tuned = track.signature, site.tuned.signature
    count, error = signature.counts[trait], transmission.traits[trait] - signature.means[trait]
    inflation = 1 + 1 / min(count, tuned.mean_memory)
    faint = is_faint(track, site)
    if not (faint or transmission.doubtful):
        learn_noise(trait, error / (math.sqrt(inflation) * _unit(track, trait, site)), site)
    sigma = math.sqrt(variance(track, trait, site) * inflation)
    bounded = min(max(error, -tuned.outlier_sigmas * sigma), tuned.outlier_sigmas * sigma)
    strayed = bounded != error
    is_free = trait != CARRIER and not transmission.doubtful
    if is_free and (signature.strayed[trait] or count < tuned.trusted_count):
        # It is no accident: this emitter varies the trait, or it is hard to measure.
        bounded = error
    signature.strayed[trait] = strayed
    own = signature.variances[trait]
    own += (bounded**2 / inflation - own) / min(count, site.tuned.noise.variance_memory)
    usual = site_sigma(track, trait, site)
    widest = site.tuned.quantities[trait].noise.widest * (signature.unit_hz if trait == CARRIER else 1.0)
    widest = max(widest, tuned.widest_sigmas * usual)
    if trait == CARRIER and faint and not track.life.confirmed:
        widest = tuned.faint_sigmas * usual
    if transmission.doubtful:
        widest = max(math.sqrt(signature.variances[trait]), tuned.faint_sigmas * usual)
    if not (transmission.doubtful and track.life.confirmed):
        signature.variances[trait] = min(own, widest**2)
    gain = 1 / min(count + 1, tuned.mean_memory)
    if trait == CARRIER:
        # Errors that keep one sign are a drift, and a silence leaves the old mean in doubt.
        signature.drift += tuned.drift_gain * (bounded / sigma - signature.drift)
        doubt = 1 - sigma**2 / carrier_variance(track, transmission.time, 1.0, site)
        if doubt > tuned.stale_doubt:
            gain, bounded = doubt, error
            _learn_wander(track, error, transmission.time, site)
        gain = max(gain, min(signature.drift**2 / 2, tuned.most_drift_gain))
    signature.means[trait] += gain * bounded


@inner
def typify_signature(track: Record, typical: Record) -> None:
    """Give a transmission the track's usual traits."""
    signature = track.signature
    for trait in range(TRAIT_COUNT):
        typical.traits[trait] = signature.means[trait] if signature.counts[trait] else math.nan
    typical.modulation, typical.continuous = signature.modulation, signature.continuous


@inner
def merge_signature(signature: Record, absorbed: Record, leads: bool) -> None:
    """Fill in from an absorbed track's signature, or take that over if it `leads`."""
    for trait in range(FIRST_OF_SHAPE if signature.hopping else CARRIER, TRAIT_COUNT):
        if absorbed.counts[trait] and (leads or not signature.counts[trait]):
            signature.means[trait] = absorbed.means[trait]
            if absorbed.counts[trait] > signature.counts[trait]:
                signature.variances[trait] = absorbed.variances[trait]
                signature.counts[trait] = absorbed.counts[trait]
    if leads:
        signature.roughness, signature.weakness = absorbed.roughness, absorbed.weakness
        signature.learned_at = absorbed.learned_at
    signature.lowest_hz = min(signature.lowest_hz, absorbed.lowest_hz)
    signature.highest_hz = max(signature.highest_hz, absorbed.highest_hz)
    signature.hopping |= absorbed.hopping


@inner
def split_signature(signature: Record, shift_hz: float, squares: float, count: int) -> None:
    """Keep to `count` trains, given their carriers' mean shift and the sum of their squares about it."""
    if not signature.hopping:
        signature.means[CARRIER] += shift_hz
        signature.counts[CARRIER], signature.variances[CARRIER] = count, squares / (count - 1)


@inner
def _least_leap_hz(signature: Record, site: Record) -> float:
    errors_hz = site.tuned.signature.leap_units * signature.unit_hz
    return max(CRYSTAL_REACH / 2 * abs(signature.means[CARRIER]), errors_hz)


@compiled
def notice_hopping(track: Record, context: Table) -> None:
    """Make a hopper of a track whose carriers lie further apart, again and again, than a drift."""
    site = context[0]
    signature, schedule, tuned = track.signature, track.schedule, site.tuned.signature
    least_hz, leaps = _least_leap_hz(signature, site), 0
    for place in range(1, schedule.remembered):
        leaps += abs(schedule.history[place].carrier_hz - schedule.history[place - 1].carrier_hz) > least_hz
    signature.hopping |= leaps > tuned.leaping_share * schedule.remembered


@inner
def borrow_channels(signature: Record, hopper: Record) -> None:
    """Make a hopper of a new track, over the range of another."""
    signature.hopping = True
    signature.lowest_hz = min(signature.lowest_hz, hopper.lowest_hz)
    signature.highest_hz = max(signature.highest_hz, hopper.highest_hz)


@compiled
def notice_staying(track: Record, context: Table) -> None:
    """Tie a supposed hopper to its channel, if it has used no other."""
    site = context[0]
    signature, history, count = track.signature, track.schedule.history, track.schedule.remembered
    lowest_hz, highest_hz = math.inf, -math.inf
    for place in range(count):
        lowest_hz = min(lowest_hz, history[place].carrier_hz)
        highest_hz = max(highest_hz, history[place].carrier_hz)
    if count < track.life.trains or highest_hz - lowest_hz > _least_leap_hz(signature, site):
        return
    signature.hopping, signature.lowest_hz, signature.highest_hz = False, lowest_hz, highest_hz
    signature.means[CARRIER], signature.counts[CARRIER] = (lowest_hz + highest_hz) / 2, 1


def make_hopper(track: Record) -> None:
    """Make a hopper of a track that has absorbed its other channels."""
    signature = track["signature"]
    signature["hopping"] = True
    signature["means"][CARRIER] = (signature["lowest_hz"] + signature["highest_hz"]) / 2


def restate_carrier(track: Record, carrier_hz: float) -> None:
    """Give a track another carrier, and the range of the trains that it remembers."""
    signature, schedule = track["signature"], track["schedule"]
    signature["means"][CARRIER], signature["drift"] = carrier_hz, 0
    if not signature["hopping"]:
        carriers_hz = schedule["history"]["carrier_hz"][: schedule["remembered"]]
        signature["lowest_hz"] = carriers_hz.min(initial=carrier_hz)
        signature["highest_hz"] = carriers_hz.max(initial=carrier_hz)


def retune_signature(signature: Record, error: float) -> None:
    """Correct the carrier for an error of its listeners, as a share of it."""
    signature["means"][CARRIER] /= 1 + error


def restate_traits(signature: Record, means: Table, variances: Table) -> None:
    """Take over what a track's trains show as a whole, as far as both know a trait."""
    is_known = (signature["counts"] > 0) & (means == means)
    signature["means"][is_known], signature["variances"][is_known] = means[is_known], variances[is_known]
    signature["drift"] = 0
