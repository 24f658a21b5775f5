"""When an emitter transmits: finding its period, predicting its next train, and measuring its gaps.

A set of remembered trains is an integer with one bit for each place in a track's history.
"""

import math

from gr_rogue.jit import compiled
from gr_rogue.tracking.layout import HISTORY, Record

#: The log-odds against random arrivals from which a track is taken to keep a period.
PERIODIC_ODDS = 3.0

# A train ends at a pause of this length (up to thrice that for slow emitters), or when it has lasted so long.
_TRAIN_PAUSE_S = 1.0
_LONGEST_TRAIN_S = 5.0
# A gap this many times the usual one is a silence, and says nothing about the habit.
_SILENCE = 12.0


@compiled
def follows_at_once(track: Record, time: float) -> bool:
    """Tell whether a burst begins before, or just after, the end of the track's last one."""
    return time - track.last_end < min(max(_TRAIN_PAUSE_S, 0.03 * track.mean_gap_s), 3 * _TRAIN_PAUSE_S)


@compiled
def is_repeat(track: Record, time: float) -> bool:
    """Tell whether a burst belongs to the track's last train."""
    if track.remembered == 0 or not follows_at_once(track, time):
        return False
    return time - track.history[track.remembered - 1].time < _LONGEST_TRAIN_S


@compiled
def usual_gap_s(track: Record) -> float:
    """Return the track's period or mean gap; zero if it has only one train."""
    return track.period_s if track.period_s else track.mean_gap_s


@compiled
def _deviation(track: Record, since_s: float) -> tuple[float, float, float]:
    """Return the number of periods in `since_s`, what is left over, and the sigma of that."""
    beats = max(1.0, math.floor(since_s / track.period_s + 0.5))
    return beats, since_s - beats * track.period_s, track.jitter_s * math.sqrt(beats + beats**2 / 12)


@compiled
def beat_odds(track: Record, since_s: float) -> float:
    """Return how much likelier than at random a periodic track is to transmit so long after a beat."""
    _, error_s, sigma_s = _deviation(track, since_s)
    if sigma_s > track.period_s / 3:
        return 1.0
    tail = 1 + (error_s / sigma_s) ** 2 / 4
    return 0.375 * track.period_s / (sigma_s * tail**2 * math.sqrt(tail)) + 1.03 - track.on_time_share


@compiled
def timing_fit(track: Record, time: float) -> tuple[float, float]:
    """Return the log-odds that the schedule gives a burst at `time`, and the log of the track's rate."""
    if is_repeat(track, time):
        return 0.0, math.log((track.transmissions - track.trains + 0.05) / (track.trains + 1))
    gaps = min(track.trains - 1, 12)
    # A track that has been silent for long is ever less likely to be the sender.
    rate = (gaps + 0.3) / (gaps * usual_gap_s(track) + abs(time - track.last_seen) + 1)
    return math.log(beat_odds(track, time - track.beat)) if track.period_s else 0.0, math.log(rate)


@compiled
def _is_silence(track: Record, pause_s: float) -> bool:
    """Tell whether a pause parts the remembered trains from the next, whoever was off the air."""
    if track.remembered < 4:
        return False
    # Going by the period alone, one that is far too short would never be found out.
    spacing_s = (track.history[track.remembered - 1].time - track.history[0].time) / (track.remembered - 1)
    return pause_s > _SILENCE * max(usual_gap_s(track), spacing_s)


@compiled
def _is_on_time(track: Record, since_s: float) -> bool:
    _, error_s, sigma_s = _deviation(track, since_s)
    return abs(error_s) < max(4 * sigma_s, 0.1 * track.period_s)


@compiled
def _has_restarted(track: Record, time: float) -> bool:
    """Tell whether the last train and this one keep the period in a new phase, as after a reboot."""
    if track.remembered < 4 or track.on_time_share < 0.7:
        return False
    last = track.history[track.remembered - 1].time
    for back in range(2, 5):
        if _is_on_time(track, last - track.history[track.remembered - back].time):
            return False
    return _is_on_time(track, time - last)


@compiled
def learn_gap(track: Record, time: float, covered_s: float) -> float:
    """Take a new train into the schedule, and return its gap, or NaN if that would mislead.

    `covered_s` is the part of the time since the last train in which the emitter could be heard.
    """
    gap_s = covered_s if covered_s > 0 else math.nan
    is_silence = _is_silence(track, time - track.last_seen)
    if follows_at_once(track, time):
        # A train that never ends is a fast emitter, or a carrier in pieces.
        gap_s, is_silence = time - track.last_seen, False
    elif track.period_s:
        gap_s = _learn_beat(track, time, gap_s)
        if _has_restarted(track, time):
            track.history[0], track.remembered, track.beat = track.history[track.remembered - 1], 1, time
    elif is_silence and not gap_s < _SILENCE * track.mean_gap_s:
        gap_s = math.nan
    if is_silence:
        track.remembered = 0
    if gap_s > 0:
        track.mean_gap_s += (gap_s - track.mean_gap_s) / (min(track.trains, 16) if track.mean_gap_s else 1)
    return gap_s if gap_s > 0 else math.nan


@compiled
def _learn_beat(track: Record, time: float, gap_s: float) -> float:
    beats, error_s, sigma_s = _deviation(track, time - track.beat)
    on_time = _is_on_time(track, time - track.beat)
    is_reliable = track.on_time_share > 0.75
    track.on_time_share += 0.1 * (on_time - track.on_time_share)
    if not on_time:
        # Soon look whether the schedule has changed, or a second emitter has joined the track.
        track.review_at = min(track.review_at, track.trains + (1 if track.trains < 12 else 4))
        if beats > 2:
            track.beat = time
        return math.nan if is_reliable else gap_s
    missed_share = track.missed_share + 0.1 * ((beats > 1) - track.missed_share)
    if missed_share > 0.3 >= track.missed_share:
        track.review_at = min(track.review_at, track.trains + 1)
    if is_reliable:
        gap_s = (time - track.beat) / beats
    if sigma_s < track.period_s / 3:
        memory = min(track.trains, 16)
        track.period_s += error_s / (beats * memory)
        jitter_s = math.sqrt(track.jitter_s**2 + (error_s**2 / beats - track.jitter_s**2) / memory)
        track.jitter_s = max(jitter_s, 0.002 * track.period_s)
    track.beat, track.missed_share = time, missed_share
    return gap_s


@compiled
def remember(track: Record, time: float, carrier_hz: float, level_db: float, gap_s: float) -> None:
    """Add a train to the history, in order of time. The oldest gives way."""
    if track.remembered == HISTORY:
        if time < track.history[0].time:
            return
        for place in range(1, HISTORY):
            track.history[place - 1] = track.history[place]
        track.remembered -= 1
    place = track.remembered
    while place and track.history[place - 1].time > time:
        track.history[place] = track.history[place - 1]
        place -= 1
    train = track.history[place]
    train.time, train.carrier_hz, train.level_db, train.gap_s = time, carrier_hz, level_db, gap_s
    track.remembered += 1


@compiled
def size(trains: int) -> int:
    """Count a set of trains."""
    count = 0
    while trains:
        trains, count = trains & (trains - 1), count + 1
    return count


@compiled
def whole_history(track: Record) -> int:
    """Return the set of all remembered trains."""
    return (1 << track.remembered) - 1


@compiled
def _walk(
    track: Record, trains: int, last: int, period_s: float, tolerance: float
) -> tuple[float, int, float, float, float]:
    """Step back through `trains` from `last` by whole periods; return as `find_chain` does."""
    chain, time = 1 << last, track.history[last].time
    steps = missed = periods = squares = 0.0
    widening = 1.0
    oldest = time
    for place in range(last - 1, -1, -1):
        if not trains >> place & 1:
            continue
        oldest = track.history[place].time
        beats = math.floor((time - oldest) / period_s + 0.5)
        error_s = time - oldest - beats * period_s
        if beats < 1 or abs(error_s) > tolerance * period_s:
            continue
        has_rival = place > 0 and trains >> (place - 1) & 1 == 1
        if has_rival and abs(time - track.history[place - 1].time - beats * period_s) < abs(error_s):
            continue
        squares += error_s**2 / beats * periods / (periods + beats)
        steps, missed, periods = steps + 1, missed + beats - 1, periods + beats
        period_s, widening = period_s + error_s / periods, widening * beats
        chain, time = chain | 1 << place, oldest
    # Among a few trains, some period divides any gaps if misses come free.
    if steps < 2 or (missed > 0.7 * steps and steps < 5):
        return -math.inf, 0, 0.0, 0.0, 0.0
    jitter_s = math.sqrt((squares + (0.012 * period_s) ** 2) / steps)
    if missed > steps and jitter_s > 0.04 * period_s:
        return -math.inf, 0, 0.0, 0.0, 0.0
    gaps, span_s = size(trains) - 1, track.history[last].time - oldest
    missed_share = (missed + 0.1) / (periods + 1)
    rest = gaps - steps
    periodic = steps * (math.log((1 - missed_share) / (2.5 * jitter_s)) - 0.5) + missed * math.log(
        missed_share
    )
    periodic += rest * (math.log(max(rest, 1) / span_s) - 1) - math.log(widening) / 2
    # One step only sets the period, and many periods are tried.
    fitted = math.log(period_s / (2.5 * jitter_s)) + 2
    return periodic - gaps * (math.log(gaps / span_s) - 1) - fitted, chain, period_s, jitter_s, missed_share


@compiled
def is_most(chain: int, trains: int) -> bool:
    """Tell whether a chain leaves out no more than a few odd trains."""
    return size(chain) >= 0.85 * size(trains)


@compiled
def find_chain(track: Record, trains: int) -> tuple[float, int, float, float, float]:
    """Find the chain among `trains` that best keeps a period.

    Returns its log-odds against random arrivals, the chain, its period, jitter and share of missed beats.
    """
    best = (-math.inf, 0, 0.0, 0.0, 0.0)
    best_merit = -math.inf
    ends = 0
    for last in range(track.remembered - 1, 1, -1):
        if not trains >> last & 1 or ends == 3:
            continue
        ends += 1
        for later in range(last, max(last - 4, 0), -1):
            for earlier in range(later - 1, max(later - 4, -1), -1):
                period_s = track.history[later].time - track.history[earlier].time
                if period_s <= 0 or not (trains >> later & trains >> earlier & 1):
                    continue
                for tolerance in (0.04, 0.3):
                    found = _walk(track, trains, last, period_s, tolerance)
                    # Every other train of a jittery schedule may keep better time than all of them do.
                    merit = found[0] + 1000 * (found[0] > PERIODIC_ODDS and is_most(found[1], trains))
                    if merit > best_merit:
                        best, best_merit = found, merit
                if best[1] == trains and best[4] < 0.1 and best[0] > PERIODIC_ODDS:
                    return best
    return best


@compiled
def fit_schedule(track: Record) -> tuple[float, int]:
    """Set the track's period from its history, or take it away. Returns the odds and the chain."""
    odds, chain, period_s, jitter_s, missed_share = find_chain(track, whole_history(track))
    # Some short period fits random arrivals now and then, if nearly all its beats may be missed.
    if odds > PERIODIC_ODDS + 20 * max(missed_share - 0.6, 0.0) and size(chain) >= 0.4 * track.remembered:
        track.period_s, track.jitter_s, track.missed_share = period_s, jitter_s, missed_share
        track.on_time_share = size(chain) / track.remembered
        for place in range(track.remembered):
            if chain >> place & 1:
                track.beat = track.history[place].time
    elif track.remembered >= min(track.trains, 6):
        track.period_s = 0.0
    return odds, chain


@compiled
def restate_gaps(track: Record) -> None:
    """Work the gaps out afresh, after the history has gained or lost trains or shown its period."""
    for place in range(1, track.remembered):
        gap_s = track.history[place].time - track.history[place - 1].time
        track.history[place].gap_s = gap_s / _deviation(track, gap_s)[0] if track.period_s else gap_s
    track.history[0].gap_s = math.nan
    if track.period_s:
        track.mean_gap_s = track.period_s
    elif track.remembered > 1:
        span_s = track.history[track.remembered - 1].time - track.history[0].time
        track.mean_gap_s = span_s / (track.remembered - 1)
