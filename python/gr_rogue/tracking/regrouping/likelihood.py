"""How likely it is that one emitter sent some trains, by their traits, their places and their times.

Each fit is a log-likelihood without the terms that are the same whoever sent the train. So only the
difference between two ways of sorting the same trains means anything.
"""

import math

import numpy as np

from gr_rogue.jit import compiled, inner
from gr_rogue.tracking.layout import CARRIER, TRAIT_COUNT
from gr_rogue.tracking.statistics import misfit
from gr_rogue.tracking.tables import Record, Table, record_type

#: One train, with the variance of each trait and of its place. That is in metres from any origin.
TRAIN = record_type(
    time="f8",
    traits=("f8", TRAIT_COUNT),
    variances=("f8", TRAIT_COUNT),
    east="f8",
    north="f8",
    place_m2="f8",
)

#: What some trains show of their sender. A scale is a factor on the trains' own variances.
PROFILE = record_type(
    count="f8",
    means=("f8", TRAIT_COUNT),
    scales=("f8", TRAIT_COUNT),
    log_scales=("f8", TRAIT_COUNT),
    # The carrier's mean holds at `middle`, and drifts by so much each second.
    middle="f8",
    drift="f8",
    east="f8",
    north="f8",
    place_scale="f8",
    # The period is zero if it keeps none. It rests on so many beats.
    period_s="f8",
    jitter_s="f8",
    beats="f8",
)

#: One trait may be mismeasured, so it counts only so far. One that a profile lacks counts as a usual error.
_WORST_SHAPE, _WORST_CARRIER, _USUAL_MISFIT = 4.0, 14.0, 1.0
#: A scale starts from one, as if so many trains had shown that.
_PRIOR_TRAINS = 6.0
#: A crystal drifts by about this share of its carrier each second.
_DRIFT = 2e-6 / 3600
#: The trains of one pass share a shadow, so that each says only this much of the place.
_PLACE_WEIGHT = 0.6
_WORST_PLACE = 9.0
#: The odds of a train that is off the beat. No beat is known better than clocks and timers allow.
_OFF_BEAT, _LEAST_JITTER_S, _WANDER = 0.02, 0.003, 1e-5
#: Of the period. With more, a beat would say nothing.
_MOST_JITTER = 0.12
#: A period is sought in the gaps from each of the latest trains to the few before it, to these exactnesses.
_SOUGHT_TRAINS, _SOUGHT_BACK = 150, 10
_EXACTNESSES = np.array([5e-4, 3e-3, 0.015, 0.08])
_AROUND, _LEAST_SIGNIFICANCE, _MOST_CANDIDATES = 0.3, 4.0, 150


@inner
def _trait_error(train: Record, profile: Record, trait: int) -> float:
    error = train.traits[trait] - profile.means[trait]
    return error - profile.drift * (train.time - profile.middle) if trait == CARRIER else error


@inner
def _squared_place(train: Record, profile: Record) -> float:
    return ((train.east - profile.east) ** 2 + (train.north - profile.north) ** 2) / train.place_m2


@inner
def radio_fit(train: Record, profile: Record, trait: int) -> float:
    """Score one trait of a train."""
    if math.isnan(train.traits[trait]):
        return 0.0
    if math.isnan(profile.means[trait]):
        return -_USUAL_MISFIT
    squared = _trait_error(train, profile, trait) ** 2 / (train.variances[trait] * profile.scales[trait])
    worst = _WORST_CARRIER if trait == CARRIER else _WORST_SHAPE
    return -min(misfit(squared) + profile.log_scales[trait] / 2, worst)


@inner
def place_fit(train: Record, profile: Record) -> float:
    """Score where a train was heard, by Student's t in two dimensions with six degrees of freedom."""
    tail = 4 * math.log1p(_squared_place(train, profile) / (6 * profile.place_scale))
    return -_PLACE_WEIGHT * min(tail + math.log(profile.place_scale), _WORST_PLACE)


@inner
def train_fit(train: Record, profile: Record) -> float:
    """Score all of a train but its time. A busier emitter is the likelier sender."""
    fit = math.log(profile.count) + place_fit(train, profile)
    for trait in range(TRAIT_COUNT):
        fit += radio_fit(train, profile, trait)
    return fit


@inner
def _beat_sigma_s(gap_s: float, beats: float, profile: Record) -> float:
    return math.sqrt(profile.jitter_s**2 * beats * (1 + beats / profile.beats) + (_WANDER * gap_s) ** 2)


@inner
def gap_fit(gap_s: float, profile: Record) -> float:
    """Return the log-odds of a gap between two trains, against one at random. Beats may go unheard."""
    period_s = profile.period_s
    if not period_s or math.isinf(gap_s):
        return 0.0
    beats = max(math.floor(gap_s / period_s + 0.5), 1.0)
    sigma_s = _beat_sigma_s(gap_s, beats, profile)
    if sigma_s > period_s / 3:
        return 0.0
    tail = 1 + ((gap_s - beats * period_s) / sigma_s) ** 2 / 4
    return math.log(_OFF_BEAT + 0.375 * period_s / (sigma_s * tail**2 * math.sqrt(tail)))


@inner
def _fit_trait(trains: Table, members: Table, trait: int, profile: Record) -> None:
    values = np.empty(len(members))
    count = 0
    for member in members:
        values[count] = trains[member].traits[trait]
        count += not math.isnan(values[count])
    profile.means[trait], profile.scales[trait], profile.log_scales[trait] = math.nan, 1.0, 0.0
    if not count:
        return
    profile.means[trait] = np.median(values[:count])
    for _ in range(3):
        weights = shift = squares = leverage = slope = 0.0
        for member in members:
            train = trains[member]
            error = _trait_error(train, profile, trait)
            if not math.isnan(error):
                weight = 5 / (4 * train.variances[trait] + error**2 / profile.scales[trait])
                since_s = train.time - profile.middle
                weights, shift, squares = (
                    weights + weight,
                    shift + weight * error,
                    squares + weight * error**2,
                )
                leverage, slope = leverage + weight * since_s**2, slope + weight * since_s * error
        profile.means[trait] += shift / weights
        if trait == CARRIER:
            stiffness = profile.scales[trait] / (_DRIFT * max(abs(profile.means[trait]), 1e6)) ** 2
            profile.drift += (slope - stiffness * profile.drift) / (leverage + stiffness)
        profile.scales[trait] = (squares + _PRIOR_TRAINS) / (count - 1 + _PRIOR_TRAINS)
    profile.log_scales[trait] = math.log(profile.scales[trait])


@inner
def _fit_place(trains: Table, members: Table, profile: Record) -> None:
    profile.place_scale = 1.0
    for step in range(4):
        weights = east = north = squares = 0.0
        for member in members:
            train = trains[member]
            squared = _squared_place(train, profile) if step else 2.0
            trust = 8 / (6 + squared / profile.place_scale)
            weight = trust / train.place_m2
            weights, squares = weights + weight, squares + trust * squared / 2
            east, north = east + weight * train.east, north + weight * train.north
        profile.east, profile.north = east / weights, north / weights
        profile.place_scale = (squares + _PRIOR_TRAINS) / (len(members) - 1 + _PRIOR_TRAINS)


@inner
def _count_near(logs: Table, centre: float, reach: float) -> int:
    return int(np.searchsorted(logs, centre + reach) - np.searchsorted(logs, centre - reach))


@inner
def _recurrence(logs: Table, centre: float, reach: float) -> tuple[float, float]:
    """Count the other gaps that are near one, and how many would be by chance."""
    near = _count_near(logs, centre, reach)
    return near - 1.0, (_count_near(logs, centre, _AROUND) - near + 2) * reach / (_AROUND - reach)


@inner
def _seek_period(trains: Table, members: Table, profile: Record) -> None:
    """Find the gap that recurs most beyond chance. That holds even among the trains of several emitters."""
    logs, count, first = np.empty(_SOUGHT_TRAINS * _SOUGHT_BACK), 0, max(len(members) - _SOUGHT_TRAINS, 1)
    for back in range(1, _SOUGHT_BACK + 1):
        for place in range(max(first, back), len(members)):
            logs[count] = math.log(
                max(trains[members[place]].time - trains[members[place - back]].time, 1e-3)
            )
            count += 1
    # A vehicle's round recurs too, but is far longer than the usual gap.
    longest = np.sort(logs[: len(members) - first])[(len(members) - first - 1) // 2] + math.log(_SOUGHT_BACK)
    logs = np.sort(logs[:count])
    count = int(np.searchsorted(logs, longest))
    best, centre, reach, excess = _LEAST_SIGNIFICANCE, math.nan, 0.0, 0.0
    for candidate in logs[: count : 1 + count // _MOST_CANDIDATES]:
        for exactness in _EXACTNESSES:
            near, chance = _recurrence(logs, candidate, exactness)
            significance = near * math.log(near / chance) - near + chance if near > chance else 0.0
            if significance > best:
                best, centre, reach, excess = significance, candidate, exactness, near - chance
    if math.isnan(centre):
        return
    # A multiple of the period recurs nearly as often.
    for part in range(_SOUGHT_BACK, 1, -1):
        wider = min(reach * part, _EXACTNESSES[-1])
        near, chance = _recurrence(logs, centre - math.log(part), wider)
        if near - chance > max(excess / 2, 2 * math.sqrt(chance)):
            centre, reach = centre - math.log(part), wider
            break
    profile.period_s = math.exp(centre)
    profile.jitter_s, profile.beats = max(reach * profile.period_s / 2, _LEAST_JITTER_S), 2.0


@inner
def _gap_s(trains: Table, members: Table, place: int, period_s: float) -> float:
    """Return the gap before a train. It reaches over others while that brings it nearer to one period."""
    time = trains[members[place]].time
    gap_s = time - trains[members[place - 1]].time
    for before in range(place - 2, -1, -1):
        longer_s = time - trains[members[before]].time
        if abs(longer_s - period_s) > abs(gap_s - period_s):
            break
        gap_s = longer_s
    return gap_s


@inner
def _refine_period(trains: Table, members: Table, profile: Record) -> None:
    for _ in range(3):
        spanned = shift_s = squares = links = 0.0
        for place in range(1, len(members)):
            gap_s = _gap_s(trains, members, place, profile.period_s)
            beats = max(math.floor(gap_s / profile.period_s + 0.5), 1.0)
            error_s, sigma_s = gap_s - beats * profile.period_s, _beat_sigma_s(gap_s, beats, profile)
            if abs(error_s) < 3 * sigma_s and (beats == 1 or 8 * sigma_s < profile.period_s):
                spanned, shift_s, links = spanned + beats, shift_s + error_s, links + 1
                squares += (error_s / sigma_s) ** 2
        if not links:
            return
        profile.period_s += shift_s / spanned
        jitter_s = profile.jitter_s * math.sqrt((squares + 1) / (links + 1))
        profile.jitter_s = min(max(jitter_s, _LEAST_JITTER_S), _MOST_JITTER * profile.period_s)
        profile.beats = spanned


@compiled
def fit_profile(trains: Table, members: Table, like: Table) -> Table:
    """Return the profile of some trains in order of time, as a table of one row.

    It starts from the period of the profile `like`. If that table is empty, it seeks one.
    """
    profiles = np.zeros(1, PROFILE)
    profile = profiles[0]
    profile.count, profile.middle = len(members), trains[members[len(members) // 2]].time
    for trait in range(TRAIT_COUNT):
        _fit_trait(trains, members, trait, profile)
    _fit_place(trains, members, profile)
    if len(like):
        profile.period_s, profile.jitter_s, profile.beats = like[0].period_s, like[0].jitter_s, like[0].beats
    else:
        _seek_period(trains, members, profile)
    if profile.period_s:
        _refine_period(trains, members, profile)
    return profiles


@compiled
def weigh(trains: Table, members: Table, profiles: Table) -> tuple[float, float, float]:
    """Return what speaks for one sender of some trains: their carriers and places, shapes, and times."""
    profile = profiles[0]
    whereabouts = shapes = times = 0.0
    for place, member in enumerate(members):
        whereabouts += place_fit(trains[member], profile)
        for trait in range(TRAIT_COUNT):
            fit = radio_fit(trains[member], profile, trait)
            whereabouts, shapes = whereabouts + fit * (trait == CARRIER), shapes + fit * (trait != CARRIER)
        if place:
            times += gap_fit(trains[member].time - trains[members[place - 1]].time, profile)
    return whereabouts, shapes, max(times, 0.0)


#: So many ways of having shared out the trains so far are followed, for each sender of the latest.
_BEAM = 8


@compiled
def share_out(trains: Table, members: Table, profiles: Table) -> Table:
    """Return which of two profiles sent each train, in the likeliest way of sharing them all out.

    This is Viterbi's algorithm. A state is the sender of the latest train, and the other's last train.
    """
    count = len(members)
    scores, others = np.full((2, _BEAM), -np.inf), np.full((2, _BEAM), -1)
    # For a train with which its sender takes over, that sender's train before.
    resumed = np.full((count, 2), -1)
    taking_over = np.zeros(2)
    for place in range(count):
        train = trains[members[place]]
        for sender in range(2 if place else 0):
            taking_over[sender] = -np.inf
            for way in range(_BEAM):
                if scores[1 - sender, way] > -np.inf:
                    last = others[1 - sender, way]
                    gap_s = train.time - trains[members[last]].time if last >= 0 else np.inf
                    score = scores[1 - sender, way] + gap_fit(gap_s, profiles[sender])
                    if score > taking_over[sender]:
                        taking_over[sender], resumed[place, sender] = score, last
        for sender in range(2):
            fit = train_fit(train, profiles[sender])
            step = gap_fit(train.time - trains[members[place - 1]].time, profiles[sender]) if place else 0.0
            worst = 0
            for way in range(_BEAM):
                scores[sender, way] += fit + step
                worst = way if scores[sender, way] < scores[sender, worst] else worst
            scores[sender, worst], others[sender, worst] = taking_over[sender] + fit, place - 1
    sender, way = divmod(int(np.argmax(scores)), _BEAM)
    senders, end, last = np.empty(count, np.bool_), count, others[sender, way]
    while end:
        senders[last + 1 : end] = sender
        sender, end, last = 1 - sender, last + 1, resumed[last + 1, sender]
    return senders


@compiled
def offer(trains: Table, strays: Table, members: Table, profiles: Table) -> Table:
    """Return by how much each stray would raise the likelihood of an emitter's trains."""
    profile, gains, after = profiles[0], np.empty(len(strays)), 0
    for place, stray in enumerate(strays):
        train = trains[stray]
        while after < len(members) and members[after] < stray:
            after += 1
        before_s = train.time - trains[members[after - 1]].time if after else np.inf
        after_s = trains[members[after]].time - train.time if after < len(members) else np.inf
        gains[place] = train_fit(train, profile) + gap_fit(before_s, profile) + gap_fit(after_s, profile)
        gains[place] -= gap_fit(before_s + after_s, profile)
    return gains
