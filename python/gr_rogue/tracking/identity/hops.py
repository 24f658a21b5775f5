"""Finding the tracks that are one hopper's channels, and those that will prove to hop like another."""

import math

from gr_rogue.jit import compiled, inner
from gr_rogue.tracking.identity.chains import find_chain, is_most, whole_history
from gr_rogue.tracking.identity.haunt import are_apart
from gr_rogue.tracking.identity.newcomers import is_heard_by, looks_alike
from gr_rogue.tracking.identity.noise import is_faint
from gr_rogue.tracking.identity.pattern import channel_fit
from gr_rogue.tracking.identity.schedule import trains_since, unite_times
from gr_rogue.tracking.identity.signature import borrow_channels, count_visits, shape_fit, site_sigma
from gr_rogue.tracking.identity.track import typify
from gr_rogue.tracking.layout import CARRIER, CRYSTAL_REACH, FIRST_OF_SHAPE, TRAIT_COUNT, ZERO
from gr_rogue.tracking.listeners.junk import excess
from gr_rogue.tracking.tables import Record, Table

#: One search gathers no more tracks than this.
MOST_HOPS = 256


@inner
def _is_of_one_make(one: Record, other: Record, site: Record) -> bool:
    """Compare two signatures roughly. What one has measured, the other must have measured too."""
    for trait in range(FIRST_OF_SHAPE, TRAIT_COUNT):
        if abs(one.means[trait] - other.means[trait]) > site.tuned.quantities[trait].noise.alike:
            return False
    return True


@inner
def _may_be_channel_of(hopper: Record, signature: Record, site: Record) -> bool:
    """Tell whether a known hopper has this radio, and ranges over its carrier."""
    known = hopper.signature
    if not (known.hopping and hopper.life.confirmed and known.modulation == signature.modulation):
        return False
    off_hz = abs(signature.means[CARRIER] - (known.lowest_hz + known.highest_hz) / 2)
    reach_hz = site.tuned.hops.presumed_reach * (known.highest_hz - known.lowest_hz)
    return off_hz < reach_hz and _is_of_one_make(known, signature, site)


@compiled
def presume_hopping(slot: int, tracks: Table, context: Table) -> bool:
    """Take a new track for a hopper if it has the radio of one, and tell whether it has.

    Else each of its channels would begin a track, and be taken for the other hopper's outliers.
    """
    site = context[0]
    signature = tracks[slot].signature
    if (signature.modulation < 0 and is_faint(tracks[slot], site)) or signature.continuous:
        return False
    for index in range(site.tally.slots):
        if _may_be_channel_of(tracks[index], signature, site):
            borrow_channels(signature, tracks[index].signature)
            return True
    return False


@inner
def _has_cycle(hopper: Record, period_s: float, site: Record) -> bool:
    """Tell whether a hopper comes back to its channels with this period."""
    tuned, history = site.tuned.hops, hopper.schedule.history
    slack_s = max(tuned.same_cycle * period_s, site.tuned.chains.least_tolerance_s)
    reach_hz = tuned.returning_reach * (hopper.signature.highest_hz - hopper.signature.lowest_hz)
    pairs = returns = 0
    for later in range(hopper.schedule.remembered):
        for earlier in range(later):
            if abs(history[later].time - history[earlier].time - period_s) < slack_s:
                pairs += 1
                returns += abs(history[later].carrier_hz - history[earlier].carrier_hz) < reach_hz
    return returns >= max(tuned.fewest_returns, tuned.returning_share * pairs)


@compiled
def find_cycler(slot: int, tracks: Table, context: Table) -> int:
    """Return the slot of the hopper that comes back to this track's carrier once in each cycle, or -1.

    Each channel fades in its own way, so at a lone listener some are too loud or too weak to join the hopper.
    An emitter is never given up for one, since it may be a stranger that came while the hopper paused.
    """
    site = context[0]
    track, tuned = tracks[slot], site.tuned.hops
    period_s, is_located = track.schedule.period_s, track.pattern.audience > tuned.located_audience
    is_timed = period_s > 0 and track.schedule.on_time_share > site.tuned.schedule.teaching_share
    if track.life.confirmed or track.signature.hopping or is_located or not is_timed:
        return -1
    typical, best, best_fit = typify(track, site), -1, -math.inf
    for index in range(site.tally.slots):
        hopper = tracks[index]
        is_on_air = hopper.life.last_seen > track.life.last_seen - tuned.silent_cycles * period_s
        if not (is_on_air and _may_be_channel_of(hopper, track.signature, site)):
            continue
        if hopper.life.number == track.life.host:
            return index
        # One that is heard on this channel too has its turn there already.
        is_absent = count_visits(hopper, track.signature.means[CARRIER], site) < tuned.own_visits
        is_alike = is_heard_by(hopper, typical) and shape_fit(hopper, typical, 1.0, site) > -tuned.misfit
        if is_absent and is_alike and _has_cycle(hopper, period_s, site):
            fit = channel_fit(hopper, typical, site)
            if fit > best_fit:
                best, best_fit = index, fit
    return -1 if track.life.host else best


@inner
def _could_be_hop(other: Record, track: Record, site: Record) -> bool:
    """A quick test."""
    life, signature, period_s, tuned = other.life, other.signature, other.schedule.period_s, site.tuned.hops
    if life.number == 0 or life.last_seen < track.life.last_seen - tuned.memory_s:
        return False
    if life.identity >= 0 or life.host or signature.hopping or signature.continuous:
        return False
    if are_apart(other, track, site):
        return False
    is_regular = period_s > 0 and other.schedule.missed_share < tuned.own_missed_share
    keeps_period = is_regular and life.trains > tuned.own_period_trains
    if keeps_period and abs(period_s - track.schedule.period_s) > tuned.same_period * period_s:
        return False
    is_as_clear = is_faint(other, site) == is_faint(track, site) or (life.confirmed and track.life.confirmed)
    return is_as_clear and _is_of_one_make(signature, track.signature, site)


@inner
def _count_channels(tracks: Table, hops: Table, count: int, site: Record) -> int:
    channels, tuned = 0, site.tuned.hops
    for place in range(min(count, tuned.most_counted)):
        track = tracks[hops[place]]
        carrier_hz = track.signature.means[CARRIER]
        error_hz = tuned.channel_sigmas * site_sigma(track, CARRIER, site)
        apart_hz = max(error_hz, tuned.channel_share * abs(carrier_hz))
        is_new = True
        for earlier in range(place):
            is_new &= abs(tracks[hops[earlier]].signature.means[CARRIER] - carrier_hz) > apart_hz
        channels += is_new
    return channels


@inner
def _proving_channels(track: Record, site: Record) -> int:
    """Return how many channels prove a hopper that keeps no period."""
    measured, tuned = 0, site.tuned.hops
    for trait in range(FIRST_OF_SHAPE, TRAIT_COUNT):
        measured += track.signature.counts[trait] > 0
    needed = (
        tuned.bare_channels,
        tuned.one_trait_channels,
        tuned.two_trait_channels,
        tuned.measured_channels,
    )
    is_located = track.pattern.audience > tuned.located_audience
    return needed[min(measured, len(needed) - 1)] - tuned.located_channels * is_located


@inner
def _may_be_junk(track: Record, alike: int, near: int, site: Record) -> bool:
    """Tell whether so many strays could be `alike` by chance, where so many more come only `near` that."""
    tuned, share = site.tuned.junk, 1.0
    for trait in range(FIRST_OF_SHAPE, TRAIT_COUNT):
        reach = site.tuned.quantities[trait].noise.alike
        if track.signature.counts[trait] and reach < math.inf:
            share *= min(tuned.alike_sigmas * site_sigma(track, trait, site) / reach, 1.0)
    expected = tuned.clumping * (near + tuned.near_prior) * share / max(1 - share, 0.5)
    return alike <= expected or alike * math.log(alike / expected) - alike + expected < tuned.hopper_odds


@compiled
def find_hops(slot: int, tracks: Table, hops: Table, context: Table) -> int:
    """Fill `hops` with the slots of the tracks that are this one on other channels, and count them."""
    site = context[0]
    track, tuned = tracks[slot], site.tuned.hops
    typical, count = typify(track, site), ZERO
    lowest_hz = highest_hz = track.signature.means[CARRIER]
    near = emitters = ZERO
    for index in range(site.tally.slots - 1, -1, -1):
        other = tracks[index]
        is_candidate = count < len(hops) and _could_be_hop(other, track, site)
        if is_candidate and looks_alike(other, typical, tuned.misfit, site):
            hops[count] = index
            count, emitters = count + 1, emitters + other.life.confirmed
            lowest_hz = min(lowest_hz, other.signature.means[CARRIER])
            highest_hz = max(highest_hz, other.signature.means[CARRIER])
        else:
            near += is_candidate and not other.life.confirmed
    least_hz = max(CRYSTAL_REACH * abs(highest_hz), tuned.least_range_hz)
    if count < tuned.fewest_channels or highest_hz - lowest_hz < least_hz:
        return 0
    channels = _count_channels(tracks, hops, count, site)
    # However weak, channels that have each been confirmed are no noise. LoRa is heard even below it.
    faint = is_faint(track, site) and emitters < tuned.fewest_channels
    if excess(track.pattern.links[0].listener, track.life.last_seen, site) > site.tuned.junk.stirring:
        faint |= _may_be_junk(track, count, near, site)
    if not faint and channels >= _proving_channels(track, site):
        return count
    if channels < tuned.fewest_channels:
        return 0
    union = site.union
    for place in range(count):
        unite_times(union, tracks[hops[place]].schedule, place == 0)
    for place in range(count):
        if (
            trains_since(tracks[hops[place]].schedule, union.history[0].time)
            > tuned.most_own_share * union.remembered
        ):
            return 0
    odds, chain, _, _, _ = find_chain(union, whole_history(union), site)
    margin = site.tuned.newcomers.confirming_odds if faint else tuned.period_odds
    is_periodic = odds > site.tuned.chains.periodic_odds + margin
    return count if is_periodic and is_most(chain, whole_history(union), site) else 0
