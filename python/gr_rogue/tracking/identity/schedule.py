"""When an emitter transmits: its remembered trains, its period, its next train, and its gaps."""

import math

from gr_rogue.jit import compiled, inner
from gr_rogue.tracking.identity.chains import find_chain, is_convincing, size, strict_slack_s, whole_history
from gr_rogue.tracking.identity.life import review_within
from gr_rogue.tracking.layout import CLOCK_REACH_S, HISTORY
from gr_rogue.tracking.tables import Record, Table, record_type

#: One remembered train. Its level is its power above what the track's pattern predicted.
_TRAIN = record_type(time="f8", carrier_hz="f8", level_db="f4", gap_s="f4")

SCHEDULE = record_type(
    # The period is zero unless the track keeps one; the beat is its last train on time.
    period_s="f8",
    jitter_s="f8",
    beat="f8",
    on_time_share="f8",
    missed_share="f8",
    mean_gap_s="f8",
    # The last period that it kept well, and when it took that up, unless it did so from the start.
    habit_s="f8",
    habit_since="f8",
    # It has since been silent or kept none, so the next to keep one may be another emitter.
    habit_lapsed="?",
    # Its last train was out of turn, and so may have been somebody else's.
    out_of_turn="?",
    remembered="i4",
    history=(_TRAIN, HISTORY),
)


@inner
def last_train(schedule: Record) -> float:
    """Return the time of the last remembered train, or NaN."""
    return schedule.history[schedule.remembered - 1].time if schedule.remembered else math.nan


@inner
def trains_since(schedule: Record, time: float) -> int:
    """Count the remembered trains after a time."""
    count = 0
    while count < schedule.remembered and schedule.history[schedule.remembered - 1 - count].time > time:
        count += 1
    return count


@inner
def _spacing_s(schedule: Record) -> float:
    return (last_train(schedule) - schedule.history[0].time) / (schedule.remembered - 1)


@inner
def _follows_at_once(track: Record, time: float, site: Record) -> bool:
    """Tell whether a burst begins before, or just after, the end of the track's last one."""
    tuned = site.tuned.schedule
    gap_s, last_seen = track.schedule.mean_gap_s, track.life.last_seen
    pause_s = max(tuned.train_pause_s, tuned.pause_share * gap_s)
    if time == math.floor(time) and last_seen == math.floor(last_seen) and gap_s > tuned.longest_train_s:
        pause_s += 1.5  # A log of whole seconds may have put them one further apart.
    return time - track.life.last_end < min(pause_s, tuned.longest_pause_s)


@inner
def is_repeat(track: Record, time: float, site: Record) -> bool:
    """Tell whether a burst belongs to the track's last train."""
    longest_s = site.tuned.schedule.longest_train_s
    return _follows_at_once(track, time, site) and time - last_train(track.schedule) < longest_s


@inner
def usual_gap_s(track: Record) -> float:
    """Return the track's period or mean gap; zero if it has only one train."""
    return track.schedule.period_s if track.schedule.period_s else track.schedule.mean_gap_s


@inner
def keeps_time(schedule: Record, site: Record) -> bool:
    """Tell whether a track has a period that is more than a chance evenness of random gaps."""
    share = schedule.on_time_share
    is_kept = is_convincing(share * schedule.remembered, schedule.period_s, schedule.jitter_s, site)
    return is_kept and share > site.tuned.schedule.teaching_share


@inner
def _beats(schedule: Record, since_s: float) -> float:
    return max(1.0, math.floor(since_s / schedule.period_s + 0.5))


@inner
def _deviation(schedule: Record, since_s: float, site: Record) -> tuple[float, float, float]:
    """Return the number of periods in `since_s`, what is left over, and the sigma of that."""
    beats = _beats(schedule, since_s)
    sigma_s = schedule.jitter_s * math.sqrt(beats + beats**2 / site.tuned.schedule.period_trains)
    return beats, since_s - beats * schedule.period_s, sigma_s


@inner
def beat_odds(schedule: Record, since_s: float, site: Record) -> float:
    """Return how much likelier than at random a periodic track is to transmit so long after a beat."""
    tuned = site.tuned.schedule
    _, error_s, sigma_s = _deviation(schedule, since_s, site)
    if sigma_s * tuned.vague_sigmas > schedule.period_s:
        return 1.0
    # Student's t with four degrees of freedom.
    tail = 1 + (error_s / sigma_s) ** 2 / 4
    density = 0.375 / (sigma_s * tail**2 * math.sqrt(tail))
    return density * schedule.period_s + 1 - schedule.on_time_share + tuned.off_beat_odds


@inner
def timing_fit(track: Record, time: float, site: Record) -> tuple[float, float]:
    """Return the log-odds that the schedule gives a burst at `time`, and the log of the track's rate."""
    life, schedule, tuned = track.life, track.schedule, site.tuned.schedule
    if is_repeat(track, time, site):
        return 0.0, math.log((life.transmissions - life.trains + tuned.repeat_prior) / (life.trains + 1))
    gaps = min(life.trains - 1, tuned.rate_memory)
    # A track that has been silent for long is ever less likely to be the sender.
    silence_s = abs(time - life.last_seen - (site.tally.downtime_s - life.downtime_s))
    rate = (gaps + tuned.rate_prior) / (gaps * usual_gap_s(track) + silence_s + 1)
    if not schedule.period_s:
        return 0.0, math.log(rate)
    odds = beat_odds(schedule, time - schedule.beat, site)
    if life.trains < tuned.young_trains:
        # Its period may be half as long, if every gap so far has happened to be an even number of those.
        halved = beat_odds(schedule, time - schedule.beat + schedule.period_s / 2, site)
        odds += halved * tuned.even_gap_share ** (life.trains - 2)
    return math.log(odds), math.log(rate)


@inner
def _is_silence(track: Record, pause_s: float, site: Record) -> bool:
    """Tell whether a pause parts the remembered trains from the next, whoever was off the air."""
    tuned = site.tuned.schedule
    if track.schedule.remembered < tuned.fewest_trains:
        return False
    # Going by the period alone, one that is far too short would never be found out.
    return pause_s > tuned.silence_gaps * max(usual_gap_s(track), _spacing_s(track.schedule))


@inner
def _is_on_time(schedule: Record, since_s: float, site: Record) -> bool:
    tuned = site.tuned.schedule
    _, error_s, sigma_s = _deviation(schedule, since_s, site)
    slack_s = min(tuned.on_time_periods * schedule.period_s, tuned.on_time_s)
    return abs(error_s) < max(tuned.on_time_sigmas * sigma_s, slack_s)


@inner
def _has_gone_quiet(track: Record, time: float, site: Record) -> bool:
    """Tell whether a track that kept a period has lately been heard far less than that would have it."""
    schedule, tuned = track.schedule, site.tuned.schedule
    longest_s = tuned.silence_gaps * schedule.habit_s
    is_busy = schedule.remembered >= tuned.young_trains and _spacing_s(schedule) < longest_s
    return schedule.habit_s > 0 and not (is_busy and time - track.life.last_seen < longest_s)


@inner
def _is_back(schedule: Record, time: float, site: Record) -> bool:
    """Tell whether a train and the two before it keep the old period. A passer-by's may do so once."""
    if schedule.remembered < 2:
        return False
    for place in (schedule.remembered - 1, schedule.remembered - 2):
        gap_s, time = time - schedule.history[place].time, schedule.history[place].time
        beats = min(max(math.floor(gap_s / schedule.habit_s + 0.5), 1), site.tuned.schedule.silence_gaps)
        if abs(gap_s - beats * schedule.habit_s) > strict_slack_s(schedule.habit_s, site):
            return False
    return True


@inner
def note_turn(track: Record, time: float, site: Record) -> None:
    """Note whether a new train is out of turn for a nameless emitter that keeps a period, or used to."""
    schedule = track.schedule
    if not track.life.confirmed or track.life.identity >= 0:
        schedule.out_of_turn = False
    elif _has_gone_quiet(track, time, site):
        schedule.out_of_turn = not _is_back(schedule, time, site)
    else:
        is_regular = schedule.period_s > 0 and schedule.on_time_share > site.tuned.schedule.teaching_share
        schedule.out_of_turn = is_regular and not _is_on_time(schedule, time - schedule.beat, site)


@inner
def _has_restarted(track: Record, time: float, site: Record) -> bool:
    """Tell whether the last train and this one keep the period in a new phase, as after a reboot."""
    schedule, tuned = track.schedule, site.tuned.schedule
    if schedule.remembered < tuned.restart_trains or schedule.on_time_share < tuned.restarting_share:
        return False
    # With no carrier to go by, the new phase may well be another hopper's.
    chance = tuned.restarting_chance ** (1 + track.signature.hopping)
    missed = _beats(schedule, time - schedule.beat) if schedule.beat < time else math.inf
    if max(schedule.missed_share, tuned.least_missed_share) ** missed > chance:
        return False  # The old phase may only have gone unheard, beside a second emitter.
    last = last_train(schedule)
    for place in range(schedule.remembered - tuned.restart_trains, schedule.remembered - 1):
        if _is_on_time(schedule, last - schedule.history[place].time, site):
            return False
    return _is_on_time(schedule, time - last, site)


@inner
def learn_gap(track: Record, time: float, covered_s: float, site: Record) -> float:
    """Take a new train into the schedule, and return its gap, or NaN if that would mislead.

    `covered_s` is the part of the time since the last train in which the emitter could be heard.
    """
    schedule, tuned = track.schedule, site.tuned.schedule
    gap_s, pause_s = covered_s if covered_s > 0 else math.nan, time - track.life.last_seen
    is_silence = _is_silence(track, pause_s, site)
    if _follows_at_once(track, time, site):
        # A train that never ends is a fast emitter, or a carrier in pieces.
        gap_s, is_silence = pause_s, False
    elif schedule.period_s:
        gap_s = _learn_beat(track, time, gap_s, site)
        if _has_restarted(track, time, site):
            schedule.history[0] = schedule.history[schedule.remembered - 1]
            schedule.remembered, schedule.beat = 1, time
    elif is_silence and not gap_s < tuned.silence_gaps * schedule.mean_gap_s:
        gap_s = math.nan
    if is_silence:
        schedule.remembered, schedule.habit_lapsed = 0, True
    if not gap_s > 0:
        return math.nan
    memory = min(track.life.trains, tuned.memory) if schedule.mean_gap_s else 1
    schedule.mean_gap_s += (gap_s - schedule.mean_gap_s) / memory
    return gap_s


@inner
def _learn_beat(track: Record, time: float, gap_s: float, site: Record) -> float:
    life, schedule, tuned = track.life, track.schedule, site.tuned.schedule
    since_s = time - schedule.beat
    beats, error_s, sigma_s = _deviation(schedule, since_s, site)
    on_time = _is_on_time(schedule, since_s, site)
    is_reliable = schedule.on_time_share > tuned.reliable_share
    schedule.on_time_share += tuned.share_gain * (on_time - schedule.on_time_share)
    if not on_time:
        # Soon look whether the schedule has changed, or a second emitter has joined the track.
        review_within(life, 1 if life.trains < tuned.young_trains else tuned.review_trains)
        if beats * (1 - schedule.missed_share) ** 2 > tuned.lost_beats:
            schedule.beat = time
        return math.nan if is_reliable else gap_s
    missed_share = schedule.missed_share + tuned.share_gain * ((beats > 1) - schedule.missed_share)
    if missed_share > tuned.suspect_missed_share >= schedule.missed_share:
        review_within(life, 1)
    if sigma_s * tuned.vague_sigmas < schedule.period_s:
        memory, variance = min(life.trains, tuned.memory), schedule.jitter_s**2
        schedule.period_s += error_s / (beats * memory)
        jitter_s = math.sqrt(variance + (error_s**2 / beats - variance) / memory)
        schedule.jitter_s = max(jitter_s, min(tuned.least_jitter * schedule.period_s, tuned.least_jitter_s))
    schedule.beat, schedule.missed_share = time, missed_share
    return since_s / beats if is_reliable else gap_s


@inner
def remember(schedule: Record, time: float, carrier_hz: float, level_db: float, gap_s: float) -> None:
    """Add a train to the history, in order of time. The oldest gives way."""
    history = schedule.history
    if schedule.remembered == HISTORY:
        if time < history[0].time:
            return
        for place in range(1, HISTORY):
            history[place - 1] = history[place]
        schedule.remembered -= 1
    place = schedule.remembered
    while place and history[place - 1].time > time:
        history[place] = history[place - 1]
        place -= 1
    train = history[place]
    train.time, train.carrier_hz, train.level_db, train.gap_s = time, carrier_hz, level_db, gap_s
    schedule.remembered += 1


@inner
def unite_times(union: Record, schedule: Record, is_first: bool) -> None:
    """Add the times of a schedule's trains to those in `union`, which the first starts afresh."""
    if is_first:
        union.remembered = 0
    for place in range(schedule.remembered):
        remember(union, schedule.history[place].time, 0.0, 0.0, 0.0)


@compiled
def fit_schedule(track: Record, context: Table) -> tuple[float, int]:
    """Set the track's period from its history, or take it away. Returns the odds and the chain."""
    return _fit(track, context[0])


@inner
def _start(schedule: Record, chain: int) -> float:
    return schedule.history[size((chain & -chain) - 1)].time


@inner
def _note_habit(track: Record, chain: int, site: Record) -> None:
    """A track that takes up a new period may have caught another emitter, whose own track then stops."""
    schedule = track.schedule
    shorter_s = min(schedule.habit_s, schedule.period_s)
    ratio = max(schedule.habit_s, schedule.period_s) / shorter_s if shorter_s else math.nan
    is_kept = (
        abs(ratio / math.floor(ratio + 0.5) - 1) < site.tuned.schedule.same_period if shorter_s else False
    )
    if (schedule.habit_lapsed or not is_kept) and track.life.trains > HISTORY:
        schedule.habit_since = _start(schedule, chain)
    schedule.habit_s, schedule.habit_lapsed = schedule.period_s, False


@inner
def _fit(track: Record, site: Record) -> tuple[float, int]:
    schedule, tuned = track.schedule, site.tuned.schedule
    odds, chain, period_s, jitter_s, missed_share = find_chain(schedule, whole_history(schedule), site)
    penalty = tuned.sparse_penalty * max(missed_share - tuned.sparse_missed_share, 0.0)
    is_periodic = odds > site.tuned.chains.periodic_odds + penalty
    if track.signature.continuous:
        # The beat of its pieces is its listener's.
        schedule.period_s = schedule.habit_s = 0.0
    elif is_periodic and size(chain) >= tuned.least_chain_share * schedule.remembered:
        schedule.period_s, schedule.jitter_s, schedule.missed_share = period_s, jitter_s, missed_share
        schedule.on_time_share = size(chain) / schedule.remembered
        for place in range(schedule.remembered):
            if chain >> place & 1:
                schedule.beat = schedule.history[place].time
        if not (schedule.habit_s or chain & 1):
            schedule.habit_since = _start(schedule, chain)  # What came before may have been strays.
        if size(chain) >= tuned.young_trains and missed_share < tuned.sparse_missed_share:
            _note_habit(track, chain, site)
    elif schedule.remembered >= min(track.life.trains, tuned.refuting_trains):
        schedule.period_s, schedule.habit_lapsed = 0.0, True
    return odds, chain


@compiled
def restate_gaps(schedule: Record) -> None:
    """Work the gaps out afresh, after the history has gained or lost trains or shown its period."""
    history = schedule.history
    for place in range(1, schedule.remembered):
        gap_s = history[place].time - history[place - 1].time
        history[place].gap_s = gap_s / _beats(schedule, gap_s) if schedule.period_s else gap_s
    history[0].gap_s = math.nan
    if schedule.period_s:
        schedule.mean_gap_s = schedule.period_s
    elif schedule.remembered > 1:
        schedule.mean_gap_s = _spacing_s(schedule)


@inner
def apart_s(schedule: Record, time: float) -> float:
    """Return how far a time is from the nearest remembered train."""
    nearest_s = math.inf
    for place in range(schedule.remembered):
        nearest_s = min(nearest_s, abs(time - schedule.history[place].time))
    return nearest_s


@inner
def merge_schedule(track: Record, absorbed: Record, together: bool, site: Record) -> None:
    """Add an absorbed track's trains, which were on the air `together` with this one's or not."""
    schedule = track.schedule
    same_s = min(CLOCK_REACH_S, site.tuned.schedule.same_train_gaps * usual_gap_s(track))
    for place in range(absorbed.schedule.remembered):
        train = absorbed.schedule.history[place]
        if not apart_s(schedule, train.time) < same_s:
            remember(schedule, train.time, train.carrier_hz, float(train.level_db), float(train.gap_s))
    _fit(track, site)
    if together:
        restate_gaps(schedule)


@inner
def split_schedule(track: Record, trains: int, level_db: float, site: Record) -> None:
    """Keep to some trains, whose mean level is `level_db`."""
    schedule, kept = track.schedule, 0
    for place in range(schedule.remembered):
        if trains >> place & 1:
            schedule.history[kept] = schedule.history[place]
            schedule.history[kept].level_db -= level_db
            kept += 1
    schedule.remembered = kept
    _fit(track, site)
    restate_gaps(schedule)


def restate_history(schedule: Record, times: Table, carriers_hz: Table) -> None:
    """Remember the latest of these trains in place of a track's own. The schedule must be fitted anew."""
    schedule["remembered"] = count = min(len(times), HISTORY)
    history = schedule["history"][:count]
    history["time"], history["carrier_hz"], history["level_db"] = times[-count:], carriers_hz[-count:], 0


def retune_schedule(schedule: Record, error: float | Table, since: float = -math.inf) -> None:
    """Correct the carriers remembered since a time for an error of their listeners, as a share of them."""
    history = schedule["history"]
    history["carrier_hz"] /= 1 + error * (history["time"] > since)
