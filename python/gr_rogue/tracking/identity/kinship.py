"""Deciding that tracks are one emitter, and merging them.

A track may succeed another that moved or drifted away, fill the holes in its schedule, collect its
outliers, trail its bursts, or be one channel of a hopper.
"""

import math

from gr_rogue.jit import compiled
from gr_rogue.tracking.identity.association import HIGH, LOW
from gr_rogue.tracking.identity.schedule import beat_odds, fit_schedule, remember, restate_gaps, usual_gap_s
from gr_rogue.tracking.identity.signature import (
    carrier_variance,
    could_blend,
    misfit,
    pattern_fit,
    shape_fit,
    typify,
    variance,
)
from gr_rogue.tracking.layout import (
    BANDWIDTH,
    CARRIER,
    CLOCK_REACH_S,
    CRYSTAL_REACH,
    DURATION,
    TRAITS,
    Record,
    Table,
)

#: What `find_kin` returns in place of a slot: no kin, or none yet although a few more trains may tell.
NOBODY, UNDECIDED = -1, -2

# The best candidate must be this much likelier, in log-odds, than the next.
_MARGIN = 2.0
# The log-odds against any one transmission being the last from its place.
_STOPPING_ODDS = 6.0
_NEAR_MISS = 3.0
_MOST_BLENDS = 6


@compiled
def _trains_since(track: Record, time: float) -> int:
    count = 0
    while count < track.remembered and track.history[track.remembered - 1 - count].time > time:
        count += 1
    return count


@compiled
def _ends_before(old: Record, young: Record) -> bool:
    """Tell whether one track stopped when the other began, but for a burst or two that it took by mistake."""
    return old.first_seen < young.first_seen and _trains_since(old, young.first_seen) <= min(
        young.trains // 4, 2
    )


@compiled
def _pattern_fit(other: Record, young: Record, typical: Record, coverages: Table, noise: Table) -> float:
    """Averaging has taken the fading out of the young track's powers, so more is expected of them."""
    expected = 0.3 * (typical.heard - 1) * (1 - 1 / young.trains)
    return pattern_fit(other, typical, young.trains > 2 and not young.unaligned, coverages, noise) - expected


@compiled
def _continuity(old: Record, young: Record) -> float:
    """Return the log-odds that the young track carries on the old one's schedule."""
    if old.period_s:
        first = young.history[0].time
        before = max(old.remembered - 1 - _trains_since(old, first), 0)
        phase = math.log(beat_odds(old, abs(first - old.history[before].time)))
        period = 0.0
        for place in range(1, young.remembered):
            period += math.log(beat_odds(old, young.history[place].time - young.history[place - 1].time))
        return min(max(phase, -1.5), 3.0) + min(max(period, -5.0), 2.0)
    if young.period_s and old.trains > 8:
        return -4.0
    gaps = min(old.trains, young.trains, 16) - 1
    ratio = (usual_gap_s(young) + 1) / (usual_gap_s(old) + 1)
    return 1.0 - misfit(gaps * math.log(ratio) ** 2 / 2)


@compiled
def _silence_odds(track: Record, now: float) -> float:
    """Return the log-odds against a track that is still on the air going unheard for so long."""
    missing = max(now - track.last_seen, 0.0) / (usual_gap_s(track) + 1e-3)
    if track.period_s:
        return -math.floor(max(missing - 0.3, 0.0)) * math.log(max(track.missed_share, 0.08))
    gaps = min(track.trains - 1, 16)
    return gaps * math.log(1 + missing / gaps)


@compiled
def _succession(old: Record, young: Record, typical: Record, coverages: Table, noise: Table) -> float:
    """Return the log-odds that the young track is the old one, given that the old one has stopped."""
    share = 1 / min(young.counts[CARRIER], 12.0)
    spread = carrier_variance(old, young.first_seen, 0.0, noise) + share * variance(young, CARRIER, noise)
    crystals_hz = max(60e-6 * abs(old.means[CARRIER]), 20e3)
    pattern = _pattern_fit(old, young, typical, coverages, noise)
    # Without a carrier to know it by, a hopper that moves must at least keep some of its listeners.
    is_near = _share_listeners(old, typical)
    if old.hopping and (old.audience < 2 or not is_near) and pattern < 0:
        return -math.inf
    odds = math.log(crystals_hz / (2.6 * math.sqrt(spread))) if not old.hopping else 1.0
    odds -= misfit((young.means[CARRIER] - old.means[CARRIER]) ** 2 / spread)
    odds += min(shape_fit(old, typical, max(share, 0.2), noise), 1.0) + _continuity(old, young)
    # Staying put is likelier than moving, but a move forgives any pattern.
    return odds + min(max(pattern, 0.0), 3.0) - (2.0 if is_near or old.audience > 2 else 5.0)


@compiled
def _interplay(main: Record, young: Record, until: float) -> tuple[float, float, float, float]:
    """Relate the young track's trains to the nearest of the main one's.

    Returns the log-odds that those before `until` fill holes in its schedule, and the shares of them that
    adjoin one of its bursts, lie within a clock's error of one, and lie halfway between two.
    """
    reach_s = 0.2
    for track in (main, young):
        reach_s += math.exp(track.means[DURATION]) if track.counts[DURATION] else 0.0
    holes = adjoining = near = halfway = compared = 0.0
    for place in range(young.remembered):
        time = young.history[place].time
        if time < main.history[0].time - usual_gap_s(main) - CLOCK_REACH_S:
            continue
        apart_s = math.inf
        for other in range(main.remembered):
            apart_s = min(apart_s, abs(time - main.history[other].time))
        compared, adjoining, near = (
            compared + 1,
            adjoining + (apart_s < reach_s),
            near + (apart_s < CLOCK_REACH_S),
        )
        halfway += abs(apart_s - main.period_s / 2) < 0.05 * main.period_s + 2 * main.jitter_s
        if main.period_s and time < until:
            holes += min(max(math.log(beat_odds(main, apart_s)), -3.0), 3.0)
    each = 1 / compared if compared >= 3 else 0.0
    return holes, adjoining * each, near * each, halfway * each


@compiled
def _share_listeners(track: Record, typical: Record) -> bool:
    for index in range(track.link_count):
        for place in range(typical.heard):
            link = track.links[index]
            if link.listener == typical.listeners[place] and link.heard > 0.3 * link.chances:
                return True
    return False


@compiled
def _duplication(
    main: Record, young: Record, typical: Record, now: float, coverages: Table, noise: Table
) -> float:
    """Return the log-odds that two tracks that are both on the air are one emitter."""
    pattern = min(_pattern_fit(main, young, typical, coverages, noise), 0.0)
    is_blend = young.trains < main.trains / 3 and could_blend(main, typical, noise)
    if pattern < -14 and not is_blend and not young.unaligned:
        return -math.inf
    shape = min(shape_fit(main, typical, 1.0, noise), 0.0)
    apart_hz = abs(young.means[CARRIER] - main.means[CARRIER])
    carrier = -misfit(apart_hz**2 / carrier_variance(main, main.last_seen, 1.0, noise))
    # Two emitters of one period collide time after time, and the main track is silent meanwhile.
    holes, adjoining, near, halfway = _interplay(main, young, math.inf if is_blend else main.last_seen)
    if (
        young.unaligned
        and near > 0.75
        and shape > -3
        and (carrier + pattern > -4 or not _share_listeners(main, typical))
    ):
        return 5.0  # One burst, at listeners that are not aligned.
    overlaps = main.counts[BANDWIDTH] > 0 and apart_hz < 0.6 * math.exp(main.means[BANDWIDTH])
    if overlaps and adjoining > 0.75 and pattern > -1 and shape < -5 and young.link_count >= main.link_count:
        return 5.0  # A second part of each burst.
    if overlaps and holes > 6:
        carrier = max(carrier, -6.0)
    fit = carrier + shape + pattern
    if main.hopping and not young.hopping and pattern > -1.5:
        # Without a shape to go by, a schedule of its own is all that sets a neighbour apart.
        return fit + 5.0 if main.counts[BANDWIDTH] or not young.period_s else -math.inf
    keeps_period = young.period_s > 0 and now - young.last_seen < 5 * young.period_s
    if keeps_period and young.missed_share < 0.25 and not (is_blend and holes > 6):
        # It keeps a schedule of its own, unless the two take strict turns and cannot be told apart.
        return fit + 2.5 if holes > 5 or halfway > 0.75 else -math.inf
    if is_blend:
        fit = carrier + shape + max(pattern, -2.0)
    if holes > 0:
        return fit + 4.0 + min(2 * holes, 12.0)
    is_sparse = not keeps_period and young.trains * usual_gap_s(main) < 0.25 * (now - young.first_seen)
    if is_sparse:
        return fit + (7.0 if young.trains == 1 else 5.5)
    is_settled = not young.period_s and (young.trains > 3 or not main.period_s)
    return carrier + shape + pattern + 2.0 if is_settled else -math.inf


@compiled
def find_kin(
    slot: int,
    now: float,
    tracks: Table,
    spans: Table,
    slots: int,
    typical: Record,
    coverages: Table,
    noise: Table,
) -> int:
    """Return the slot of the track that is the same emitter as this one, `NOBODY` or `UNDECIDED`."""
    young = tracks[slot]
    typify(young, typical)
    # A few trains on a carrier of their own may still be mismeasured, or come from an unaligned listener.
    reach_hz = max(CRYSTAL_REACH * abs(young.means[CARRIER]), 50e3) if young.unaligned else 0.0
    if not young.confirmed:
        reach_hz += (5 if young.trains < 3 or young.audience > 2 else 30) * young.unit_hz
    best, best_odds, next_odds, awaited_odds = NOBODY, 0.0, -math.inf, -math.inf
    for index in range(slots):
        if not spans[LOW, index] - reach_hz < young.means[CARRIER] < spans[HIGH, index] + reach_hz:
            continue
        other = tracks[index]
        if other.trains < 2 or index == slot or min(other.identity, young.identity) >= 0:
            continue
        if young.hopping and not other.hopping:
            continue
        odds = -math.inf
        if young.trains > 1 and _ends_before(other, young):
            odds = _succession(other, young, typical, coverages, noise)
            doubt = math.log(1 + math.exp(_STOPPING_ODDS - _silence_odds(other, now)))
            if doubt > 0.3:
                awaited_odds = max(awaited_odds, odds)
            odds -= doubt
            # A near miss deserves a few more trains, since a false stranger is an alert.
            awaited_odds = max(awaited_odds, odds + _NEAR_MISS)
        if (
            other.trains >= young.trains or other.hopping > young.hopping
        ) and other.last_seen > young.first_seen - 3 * usual_gap_s(other):
            odds = max(odds, _duplication(other, young, typical, now, coverages, noise))
        if odds > best_odds:
            best, best_odds, next_odds = index, odds, best_odds if best >= 0 else next_odds
        else:
            next_odds = max(next_odds, odds)
    if best >= 0 and (
        best_odds > next_odds + _MARGIN
        or young.trains >= 8
        or not _ends_before(tracks[best], young)
        or young.trains == 1
    ):
        return best
    return UNDECIDED if best >= 0 or awaited_odds > 0 else NOBODY


@compiled
def merge(survivor: Record, absorbed: Record, typical: Record, noise: Table) -> bool:
    """Give the survivor the other's past. Returns whether the two were on the air together."""
    early, late = (survivor, absorbed) if survivor.first_seen < absorbed.first_seen else (absorbed, survivor)
    together = not _ends_before(early, late)
    typify(late, typical)
    is_blend = early.audience > 2 and late.trains < early.trains / 3 and could_blend(early, typical, noise)
    survivor.blends = early.blends + 1 if is_blend and not together else 0
    # The present signature is the busier track's, or a successor's unless that may be a run of collisions.
    has_moved = not together and not 0 < survivor.blends < _MOST_BLENDS
    leader = late if has_moved or late.trains > early.trains else early
    for trait in range(TRAITS):
        if trait == CARRIER and survivor.hopping:
            continue
        if absorbed.counts[trait] and (leader.number == absorbed.number or not survivor.counts[trait]):
            survivor.means[trait] = absorbed.means[trait]
            if absorbed.counts[trait] > survivor.counts[trait]:
                survivor.variances[trait], survivor.counts[trait] = (
                    absorbed.variances[trait],
                    absorbed.counts[trait],
                )
    if leader.number == absorbed.number:
        survivor.link_count, survivor.audience = absorbed.link_count, absorbed.audience
        survivor.roughness, survivor.weakness = absorbed.roughness, absorbed.weakness
        for index in range(absorbed.link_count):
            survivor.links[index] = absorbed.links[index]
    for place in range(absorbed.remembered):
        train = absorbed.history[place]
        if not _remembers(survivor, train.time):
            remember(survivor, train.time, train.carrier_hz, train.level_db, train.gap_s)
    survivor.first_seen = early.first_seen
    survivor.last_seen = max(survivor.last_seen, absorbed.last_seen)
    survivor.last_end = max(survivor.last_end, absorbed.last_end)
    survivor.lowest_hz = min(survivor.lowest_hz, absorbed.lowest_hz)
    survivor.highest_hz = max(survivor.highest_hz, absorbed.highest_hz)
    survivor.transmissions += absorbed.transmissions
    survivor.trains += absorbed.trains
    survivor.hopping |= absorbed.hopping
    survivor.confirmed |= absorbed.confirmed
    survivor.identity = max(survivor.identity, absorbed.identity)
    survivor.review_at = survivor.trains + (4 if survivor.confirmed else 1)
    fit_schedule(survivor)
    if together:
        restate_gaps(survivor)
    return together


@compiled
def _remembers(track: Record, time: float) -> bool:
    for place in range(track.remembered):
        if abs(track.history[place].time - time) < min(CLOCK_REACH_S, 0.3 * usual_gap_s(track)):
            return True
    return False
