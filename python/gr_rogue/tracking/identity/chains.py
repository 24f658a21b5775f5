"""Finding the trains in a track's history that keep a period.

A set of remembered trains is an integer with one bit for each place in the history.
"""

import math

from gr_rogue.jit import inner
from gr_rogue.tracking.tables import Record

#: Its log-odds against random arrivals, its trains, and its period, jitter and share of missed beats.
Chain = tuple[float, int, float, float, float]
_NO_CHAIN = (-math.inf, 0, 0.0, 0.0, 0.0)


@inner
def size(trains: int) -> int:
    """Count a set of trains."""
    count = 0
    while trains:
        trains, count = trains & (trains - 1), count + 1
    return count


@inner
def whole_history(schedule: Record) -> int:
    """Return the set of all remembered trains."""
    return (1 << schedule.remembered) - 1


@inner
def is_most(chain: int, trains: int, site: Record) -> bool:
    """Tell whether a chain leaves out no more than a few odd trains."""
    return size(chain) >= site.tuned.chains.most_share * size(trains)


@inner
def conviction(trains: float, period_s: float, jitter_s: float, site: Record) -> float:
    """Return the log-odds against events keeping a period so long and so well by chance."""
    return (
        (trains - 2) * math.log(period_s / (site.tuned.chains.beat_jitters * jitter_s)) if period_s else 0.0
    )


@inner
def is_convincing(trains: float, period_s: float, jitter_s: float, site: Record) -> bool:
    """Tell whether so many trains keep a period longer or better than events do by chance."""
    return conviction(trains, period_s, jitter_s, site) > site.tuned.chains.convincing_odds


@inner
def _walk(schedule: Record, trains: int, last: int, period_s: float, slack_s: float, site: Record) -> Chain:
    """Step back through `trains` from `last` by whole periods."""
    history, tuned = schedule.history, site.tuned.chains
    chain, time = 1 << last, history[last].time
    steps = missed = periods = squares = 0.0
    widening, is_rounded = 1.0, True
    oldest = time
    for place in range(last - 1, -1, -1):
        if not trains >> place & 1:
            continue
        oldest = history[place].time
        beats = math.floor((time - oldest) / period_s + 0.5)
        error_s = time - oldest - beats * period_s
        if beats < 1 or abs(error_s) > slack_s:
            continue
        has_rival = place > 0 and trains >> (place - 1) & 1 == 1
        if has_rival and abs(time - history[place - 1].time - beats * period_s) < abs(error_s):
            continue
        squares += error_s**2 / beats * periods / (periods + beats)
        steps, missed, periods = steps + 1, missed + beats - 1, periods + beats
        period_s, widening = period_s + error_s / periods, widening * beats
        is_rounded &= time - oldest == math.floor(time - oldest)
        chain, time = chain | 1 << place, oldest
    # One step only sets the period.
    if steps <= 1:
        return _NO_CHAIN
    jitter_s = math.sqrt((squares + min(tuned.jitter_prior * period_s, tuned.jitter_prior_s) ** 2) / steps)
    jitter_s = max(jitter_s, is_rounded * tuned.rounding_s)
    is_precise = jitter_s < tuned.precise_jitter * period_s
    if missed > tuned.few_misses * steps and steps < tuned.few_steps and not is_precise:
        return _NO_CHAIN
    if missed > steps and jitter_s > tuned.sparse_jitter * period_s:
        return _NO_CHAIN
    gaps, span_s = size(trains) - 1, history[last].time - oldest
    missed_share = (missed + tuned.missed_prior) / (periods + 1)
    rest = gaps - steps
    # One over the peak of a normal density.
    width_s = 2.5 * jitter_s
    periodic = steps * (math.log((1 - missed_share) / width_s) - 0.5) + missed * math.log(missed_share)
    periodic += rest * (math.log(max(rest, 1) / span_s) - 1) - math.log(widening) / 2
    fitted = math.log(period_s / width_s) + tuned.search_penalty
    return periodic - gaps * (math.log(gaps / span_s) - 1) - fitted, chain, period_s, jitter_s, missed_share


@inner
def strict_slack_s(period_s: float, site: Record) -> float:
    """Return how far from its beat a train of a strict schedule may be."""
    tuned = site.tuned.chains
    least_s = min(tuned.least_tolerance_s, tuned.loose_tolerance * period_s / 2)
    return max(tuned.strict_tolerance * period_s, least_s)


@inner
def find_chain(schedule: Record, trains: int, site: Record) -> Chain:
    """Find the chain among `trains` that best keeps a period, and rather one that explains them all."""
    return search_chains(schedule, trains, site.tuned.chains.whole_bonus, site)


@inner
def search_chains(schedule: Record, trains: int, whole_bonus: float, site: Record) -> Chain:
    """Find the best chain, where one that leaves out only a few trains gains a `whole_bonus`."""
    tuned = site.tuned.chains
    best, best_merit, is_perfect = _NO_CHAIN, -math.inf, False
    ends = 0
    for last in range(schedule.remembered - 1, 1, -1):
        if not trains >> last & 1 or ends == tuned.ends:
            continue
        ends += 1
        for later in range(last, max(last - tuned.pair_reach, 0), -1):
            for earlier in range(later - 1, max(later - tuned.pair_reach, -1), -1):
                period_s = schedule.history[later].time - schedule.history[earlier].time
                if period_s <= 0 or not (trains >> later & trains >> earlier & 1):
                    continue
                strict_s = strict_slack_s(period_s, site)
                slacks_s = (tuned.tight_tolerance_s, strict_s, tuned.loose_tolerance * period_s)
                for choice in range(int(strict_s < 2 * tuned.tight_tolerance_s), len(slacks_s)):
                    found = _walk(schedule, trains, last, period_s, slacks_s[choice], site)
                    odds, chain, _, _, missed_share = found
                    is_whole = odds > tuned.periodic_odds and is_most(chain, trains, site)
                    merit = odds + whole_bonus * is_whole
                    if merit > best_merit:
                        best, best_merit = found, merit
                        is_perfect = (
                            is_whole and chain == trains and missed_share < tuned.perfect_missed_share
                        )
                if is_perfect:
                    return best
    # Strays may have crowded the gaps that would show its old period out of the latest trains.
    habit_s = schedule.habit_s
    slack_s = min(strict_slack_s(habit_s, site), 2 * tuned.tight_tolerance_s)
    for last in range(max(schedule.remembered - tuned.habit_ends, 2), schedule.remembered):
        if habit_s and trains >> last & 1:
            found = _walk(schedule, trains, last, habit_s, slack_s, site)
            if found[0] > best_merit:
                best, best_merit = found, found[0]
    return best
