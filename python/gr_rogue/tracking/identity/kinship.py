"""Finding the track that is the same emitter as another, and merging the two."""

import math

from gr_rogue.jit import compiled, inner
from gr_rogue.tracking.identity.duplication import duplication, may_be_collisions
from gr_rogue.tracking.identity.haunt import is_passed
from gr_rogue.tracking.identity.life import merge_life, note_likeness
from gr_rogue.tracking.identity.noise import is_mostly_proven, may_be_all_noise
from gr_rogue.tracking.identity.pattern import merge_pattern
from gr_rogue.tracking.identity.reunion import reunion
from gr_rogue.tracking.identity.schedule import keeps_time, merge_schedule, usual_gap_s
from gr_rogue.tracking.identity.signature import merge_signature
from gr_rogue.tracking.identity.succession import ends_before, silence_odds, succession
from gr_rogue.tracking.identity.track import typify
from gr_rogue.tracking.layout import CARRIER, CRYSTAL_REACH, Slots
from gr_rogue.tracking.tables import Record, Table

#: What `find_kin` returns in place of a slot: no kin; none yet, although a few more trains may tell; or
#: the same for a track that keeps no time, of which each train tells less.
NOBODY, UNDECIDED, ALIKE = -1, -2, -3


@inner
def search_reach_hz(track: Record, site: Record) -> float:
    """A few trains on a carrier of their own may still be mismeasured, or come from an unaligned listener."""
    life, tuned = track.life, site.tuned.kinship
    reach_hz = 0.0
    if life.unaligned:
        reach_hz = max(CRYSTAL_REACH * abs(track.signature.means[CARRIER]), tuned.unaligned_reach_hz)
    is_located = track.pattern.audience > tuned.located_audience
    if life.confirmed and is_located:
        return reach_hz
    is_near = life.confirmed or is_located or life.trains < tuned.few_trains
    return reach_hz + (tuned.near_units if is_near else tuned.far_units) * track.signature.unit_hz


@inner
def may_be_kin(other: Record, young: Record) -> bool:
    """Tell whether a track is worth comparing with the young one."""
    life = other.life
    if life.trains <= 1 or life.number == young.life.number or life.host:
        return False
    if life.junk_density and not life.confirmed:
        return False  # Among so many, it would always find strays that fill its holes.
    return min(life.identity, young.life.identity) < 0 and other.signature.hopping >= young.signature.hopping


@inner
def is_main_beside(other: Record, young: Record, site: Record) -> bool:
    """Tell whether a track is the greater of the two, and was on the air with the young one."""
    is_main = other.life.trains >= young.life.trains or other.signature.hopping > young.signature.hopping
    quiet_s = site.tuned.kinship.concurrent_gaps * usual_gap_s(other)
    return is_main and other.life.last_seen > young.life.first_seen - quiet_s


@inner
def _has_stood_alone(track: Record, site: Record) -> bool:
    """Tell whether a track has been unlike the others for longer than it has now looked like a part of one.

    Two of one model pass each other now and then, in carrier or in phase.
    """
    life = track.life
    alike = life.trains - life.alike_from if life.alike_from else 0
    # One that has seldom sent at its present rate was another emitter then.
    busy_share = min(life.trains * usual_gap_s(track) / (life.last_seen - life.first_seen + 1), 1.0)
    return busy_share * life.trains > site.tuned.kinship.alone_trains + 2 * alike and not life.unaligned


@compiled
def find_kin(slot: int, now: float, slots: Slots, context: Table) -> int:
    """Return the slot of the track that is the same emitter as this one, or why there is none."""
    site = context[0]
    young, tuned = slots.tracks[slot], site.tuned.kinship
    life, carrier_hz = young.life, young.signature.means[CARRIER]
    typical, reach_hz = typify(young, site), search_reach_hz(young, site)
    best, best_odds, next_odds, awaited_odds = NOBODY, 0.0, -math.inf, -math.inf
    # A wrong merge hides an emitter, so a track that may yet show a schedule of its own gets the doubt.
    is_timed, is_alike, is_part = keeps_time(young.schedule, site), False, False
    margin = tuned.merging_odds * (life.trains > 1 and (is_timed or life.trains < tuned.deciding_trains))
    is_clear = life.identity >= 0 or not may_be_all_noise(young, site)
    if _has_stood_alone(young, site):
        margin = math.inf
    for index in range(site.tally.slots):
        if not slots.lows_hz[index] - reach_hz < carrier_hz < slots.highs_hz[index] + reach_hz:
            continue
        other = slots.tracks[index]
        if not may_be_kin(other, young):
            continue
        if is_clear and may_be_all_noise(other, site):
            continue  # Noise makes wide tracks, which would take in any passer-by and then pass for it.
        if not is_clear and other.signature.hopping and is_mostly_proven(other):
            continue  # No carrier speaks for it.
        odds, are_passed = -math.inf, is_passed(other, site) and is_passed(young, site)
        if are_passed:
            odds = reunion(other, young, typical, site)
        elif life.trains > 1 and ends_before(other, young, site):
            odds = succession(other, young, typical, site)
            doubt = math.log(1 + math.exp(tuned.stopping_odds - silence_odds(other, now, site)))
            if doubt > tuned.awaited_doubt:
                awaited_odds = max(awaited_odds, odds)
            odds -= doubt
            awaited_odds = max(awaited_odds, odds + tuned.near_miss)
        if is_main_beside(other, young, site) and not are_passed:
            part_odds = duplication(other, young, typical, now, site)
            odds, is_part = max(odds, part_odds - margin), is_part or part_odds > 0
            is_alike |= other.life.confirmed and part_odds > -tuned.near_duplicate
        if odds > best_odds:
            best, best_odds, next_odds = index, odds, best_odds if best >= 0 else next_odds
        else:
            next_odds = max(next_odds, odds)
    note_likeness(life, is_part)
    if best >= 0 and (
        best_odds > next_odds + tuned.margin
        or life.trains >= tuned.deciding_trains
        or not ends_before(slots.tracks[best], young, site)
        or life.trains == 1
    ):
        return best
    if is_alike and not is_timed:
        return ALIKE
    return UNDECIDED if is_alike or best >= 0 or awaited_odds > 0 else NOBODY


@compiled
def merge(survivor: Record, absorbed: Record, is_double: bool, context: Table) -> bool:
    """Give the survivor the other's past. Returns whether the two were on the air together.

    A double, which a listener's step made, has nothing to teach about the emitter.
    """
    site = context[0]
    tuned = site.tuned.kinship
    is_earlier = survivor.life.first_seen < absorbed.life.first_seen
    early, late = (survivor, absorbed) if is_earlier else (absorbed, survivor)
    together = not ends_before(early, late, site)
    is_located = early.pattern.audience > tuned.located_audience
    is_blend = is_located and may_be_collisions(early, late, typify(late, site), site)
    blends = early.life.blends + 1 if is_blend and not together else 0
    # The present signature is the busier track's, or a successor's unless that may be a run of collisions.
    # A lone train is an outlier, even if the emitter has not been heard since.
    is_successor = not together and late.life.trains > 1
    has_moved = is_successor and not is_passed(early, site) and not 0 < blends < tuned.most_blends
    leader = late if has_moved or late.life.trains > early.life.trains else early
    leads = leader.life.number == absorbed.life.number and not is_double
    merge_signature(survivor.signature, absorbed.signature, leads)
    merge_pattern(survivor.pattern, absorbed.pattern, leads, site)
    merge_life(survivor.life, absorbed.life, blends, site)
    merge_schedule(survivor, absorbed, together, site)
    return together
