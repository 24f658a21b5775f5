"""Judging what sweeps hear: a signal where there was never any, or a known channel that has changed.

A sweep misses most of what is sent, so a channel that is seldom used may go unheard for all the time of
learning. How many such there are shows in those that were heard only once or twice (Good and Turing). A
newcomer is flagged as soon as those could no longer account for it.
"""

import math

from msgspec import Struct, field
from msgspec.structs import replace

from gr_rogue.formats.units import format_hz, format_seconds
from gr_rogue.judging.incidents import Incidents
from gr_rogue.judging.policy import Policy
from gr_rogue.judging.presence import DAY_S
from gr_rogue.judging.roving import Rovers
from gr_rogue.ranges import Coverage
from gr_rogue.records import Cause, Occupant, Status

#: How many seldom-used channels like it may be flagged in a day.
_FALSE_A_DAY = 0.1
#: After less sweeping than this, more of those with so many spells may, in proportion. Otherwise a young site
#: would be silent on a rogue that talks every minute.
_SEASONED_S, _INSISTENT_OVERS, _INSISTENT_TALKS = 3 * 3600.0, 3, 5
#: Each spell is a further chance to err, so after this long ever fewer may.
_PROMPT_S = 600.0
#: A channel is rare if it had at most so many spells. If rates of use are spread evenly over their orders of
#: magnitude, 1 + 1/2 + 1/3 rare channels are found for each that is first heard in an e-fold of time.
_RARE_SPELLS, _RARE_PER_UNHEARD = 3, 11 / 6
#: A rare channel is a precedent unless it was this much fainter, briefer or of another width, or lay in a
#: cluster.
_FAINTER_DB, _BRIEFER, _WIDER, _NARROW_HZ, _CLUSTER_HZ = 10.0, 2.0, 8.0, 6e3, 100e3
#: For so long a listener returns to what is new. It then hears brief bursts so many times as often, and
#: transmissions that outlast a visit so many.
_WATCHED_S, _BRIEF_FACTOR, _LONG_FACTOR = 300.0, 6.0, 1.5
#: Until it has stayed on, a fainter signal may be noise or far away, as if it had so many precedents.
_STRONG_SNR_DB, _FAINT_PRECEDENTS, _STAYING_S = 15.0, 4, 10.0
#: Sweeping for less than so long misses whole kinds of bursts this brief, as if each had so many precedents.
_BRIEF_LEARNING_S, _BRIEF_S, _BRIEF_PRECEDENTS = 3600.0, 0.6, 2
#: Fainter signals come and go with the weather. A young site has not seen them fade, by up to so much more.
_LEAST_SNR_DB, _FADING_DB = 6.0, 5.0
#: No speaker pauses for so long, so that a carrier which stays bare is no voice.
_BARE_S = 2.0
#: After its first sweeps, a listener looks closely at what is new. Few transmissions outlast so much of that,
#: and one that does has no precedent but in those whose first lasted nearly as long.
_SETTLING_S, _OPENING_S, _OPENING_SHARE = 40.0, 15.0, 0.8
#: A known channel has changed if it is this much louder than in so many spells or so long on the air.
_LOUDER_DB, _TELLING_SPELLS, _TELLING_S = 20.0, 30, 300.0
#: Or if it stays on for so many times its longest, and for so long.
_LONGER, _STUCK_S = 10.0, 600.0
#: One that was on for this share of the learning is always on.
_ALWAYS_SHARE = 0.02
#: Wide signals that appear within this time and this many widths of each other are one.
_TOGETHER_S, _TOGETHER_WIDTHS, _WIDE_HZ = 600.0, 4.0, 100e3
#: A range that was not swept from the start is learned for this share of the site's time of learning.
_LEARNING_SHARE = 0.5
_MOST_CHANNELS = 8192


class Record(Struct, omit_defaults=True):
    """One channel as it is, and as it was when it was learned or approved."""

    latest: Occupant
    #: Its `swept_s` runs to the end of the learning, though the channel may have fallen silent before.
    learned: Occupant | None = None
    #: As it was until it had been heard too often to be rare.
    young: Occupant | None = None
    #: For how long it stayed on from when it was first heard.
    opening_s: float = 0.0
    approved: Occupant | None = None
    is_flagged: bool = False


class ChannelMemory(Struct):
    """All that `Channels` needs to go on where another stopped."""

    records: dict[str, Record] = {}
    coverage: Coverage = field(default_factory=Coverage)
    rovers: Rovers = field(default_factory=Rovers)
    #: The end of the latest baseline.
    learned_until: float | None = None


class Channels:
    """Raises the alerts on swept channels."""

    def __init__(self, policy: Policy, incidents: Incidents, memory: ChannelMemory, learn_s: float) -> None:
        self._policy, self._incidents, self._memory = policy, incidents, memory
        self._learning_s = _LEARNING_SHARE * learn_s
        if memory.learned_until is None or policy.learned_until > memory.learned_until:
            self._relearn()
        if not policy.is_learning:
            memory.learned_until = policy.learned_until

    def _relearn(self) -> None:
        """A training takes in the channels as they now are, but for those that were ever flagged."""
        for emitter, record in self._memory.records.items():
            is_suspect = record.is_flagged or emitter in self._policy.rejected
            if not is_suspect and record.latest.first_seen < self._policy.learned_until:
                record.learned = self._up_to_now(record.latest)

    def _up_to_now(self, it: Occupant) -> Occupant:
        return replace(it, swept_s=self._memory.coverage.swept_s(it.carrier_hz))

    def note_status(self, status: Status) -> None:
        """Say when a listener sweeps where nothing can be judged yet."""
        low, high = (format_hz(status.center_hz + side * status.samp_rate / 2) for side in (-1, 1))
        swept_s = self._memory.coverage.note(status)
        self._memory.rovers.note(status)
        time = status.time + status.duration_s
        fault = f"learning {low} to {high}"
        if not self._policy.is_learning and swept_s - status.duration_s < self._learning_s:
            for record in self._memory.records.values():
                if record.learned and record.learned.swept_s < self._learning_s:
                    record.learned = self._up_to_now(record.learned)
        if swept_s >= self._learning_s:
            self._incidents.close(
                self._incidents.by_fault.get((status.listener, fault)), time, "it has learned"
            )
        elif not self._policy.is_learning:
            wait = format_seconds(self._learning_s - swept_s)
            reason = f"has begun to sweep {low} to {high}, and may need {wait} to learn it"
            self._incidents.fault(status.listener, fault, time, reason)

    def judge(self, it: Occupant) -> None:
        """Take the news of a channel."""
        records, policy = self._memory.records, self._policy
        record = records.pop(it.emitter) if it.emitter in records else Record(it)
        records[it.emitter] = record
        if len(records) > _MOST_CHANNELS:
            del records[next(iter(records))]
        record.latest, alert = it, self._incidents.by_emitter.get(it.emitter)
        record.young = it if it.spells <= _RARE_SPELLS or not record.young else record.young
        if _is_unbroken(it) and it.unheard_s > _SETTLING_S:
            record.opening_s = it.on_s
        is_unlearned = it.first_seen < policy.first_learned_until or it.unheard_s < self._learning_s
        if policy.is_learning or (is_unlearned and (it.swept_s < self._learning_s or not record.learned)):
            record.learned = it
            return
        if it.emitter not in policy.approved:
            record.approved = None
        elif not alert and (record.is_flagged or not (record.approved and _is_telling(record.approved))):
            record.approved, record.is_flagged = it, False
        if policy.ignores(it.carrier_hz) or it.emitter in policy.rejected:
            return
        usual = record.approved or record.learned
        cause: Cause = "changed" if usual else "strange"
        still = [name for name in it.peak_db if not self._memory.rovers.has_moved(name, policy)]
        if not (reason := _find_change(it, usual, still) if usual else self._find_novelty(it, bool(alert))):
            return
        if alert is None:
            record.is_flagged = True
            if not self._is_part_of_a_flagged(it):
                self._flag(it, reason, cause)
            return
        is_due = it.time - alert.updated >= max(_TELLING_S, alert.updated - alert.time)
        if is_due and (alert.kind, alert.state) == ("rogue", "open"):
            self._incidents.update(alert, it.time, reason=reason)

    def _flag(self, it: Occupant, reason: str, cause: Cause) -> None:
        if place := self._memory.rovers.unlearned_place(it.peak_db, self._policy):
            where = f"near {place[0]:.4f},{place[1]:.4f}, where listeners hardly went while learning"
            reason = f"a signal at {format_hz(it.carrier_hz)} is heard {where}"
            self._incidents.flag(it.emitter, "review", it.time, None, reason)
        else:
            self._incidents.flag(it.emitter, "rogue", it.time, None, reason, cause=cause)

    def _find_novelty(self, it: Occupant, is_flagged: bool) -> str | None:
        allowed = _FALSE_A_DAY * _PROMPT_S / max(it.swept_s - it.unheard_s, _PROMPT_S)
        youth = max(_SEASONED_S / max(it.unheard_s, _PROMPT_S / 2), 1.0)
        allowed *= youth if _is_insistent(it) else 1.0
        is_faint = it.snr_db < _LEAST_SNR_DB + _FADING_DB * (1 - 1 / youth)
        if not is_flagged and (is_faint or self._expected_a_day(it) > allowed):
            return None
        keying = f", {it.modulation.upper()}" if it.modulation else ""
        habit = f", heard {it.spells} times" if it.spells > 1 else ""
        habit += f", on for {format_seconds(it.on_s)}" if it.on_s >= _STAYING_S else ""
        return (
            f"a signal at {format_hz(it.carrier_hz)}, where {format_seconds(it.unheard_s)} of sweeping found"
            f" none: {format_hz(it.bandwidth_hz, digits=2)} wide{keying},"
            f" {it.snr_db:.0f} dB above the noise{habit}"
        )

    def _expected_a_day(self, it: Occupant) -> float:
        """How many channels that were there all along would, in a day, first show themselves like this."""
        opening_s = _OPENING_SHARE * it.on_s if _is_unbroken(it) and it.on_s > _OPENING_S else 0.0
        fitful, alike = [], []
        for other in self._memory.records.values():
            if other.young and other.learned and not _is_always_on(other.learned):
                fitful.append((other.young, is_rare := _is_rare(other.learned)))
                if other.opening_s >= opening_s and _is_precedent(other.young, it):
                    alike.append(is_rare)
        # The rare ones are few, so the first spells of all the others also show what they might be like.
        count = max(sum(alike), sum(is_rare for _, is_rare in fitful) * len(alike) / max(len(fitful), 1))
        if it.snr_db < _STRONG_SNR_DB and max(it.on_s, it.spell_s / 10) < _STAYING_S:
            count += _FAINT_PRECEDENTS
        if _is_brief(it) and any(
            is_rare and young.snr_db > it.snr_db - _FAINTER_DB for young, is_rare in fitful
        ):
            count += _BRIEF_PRECEDENTS * max(1 - it.unheard_s / _BRIEF_LEARNING_S, 0.0)
        before_s, since_s = it.unheard_s, max(it.swept_s - it.unheard_s, _STAYING_S)
        factor = _BRIEF_FACTOR if _is_brief(it) else _LONG_FACTOR
        since_s += (factor - 1) * min(since_s, _WATCHED_S)
        unheard = count / _RARE_PER_UNHEARD
        if not (further := it.spells - 1):
            return unheard * math.log1p(DAY_S / before_s)
        # Had it always been in use, each further spell could as well have come before. This sums that
        # chance over the coming day, in which it shrinks.
        now, tomorrow = (since_s / (since_s + before_s + later_s) for later_s in (0.0, DAY_S))
        return unheard * (now**further - tomorrow**further) / further / (1 - now)

    def _is_part_of_a_flagged(self, it: Occupant) -> bool:
        """A signal that is wider than a hop is heard in parts."""
        flagged = (self._memory.records.get(emitter) for emitter in self._incidents.by_emitter)
        for other in (record.latest for record in flagged if record and not record.learned):
            apart_hz = abs(it.carrier_hz - other.carrier_hz)
            is_near = apart_hz < _TOGETHER_WIDTHS * max(it.bandwidth_hz, other.bandwidth_hz)
            are_wide = min(it.bandwidth_hz, other.bandwidth_hz) > _WIDE_HZ
            if are_wide and is_near and abs(it.first_seen - other.first_seen) < _TOGETHER_S:
                return True
        return False


def _is_rare(it: Occupant) -> bool:
    """A channel that hardly pauses has few spells too."""
    return it.spells <= _RARE_SPELLS and it.spell_s < _TELLING_S / 2


def _is_brief(it: Occupant) -> bool:
    """Whether its transmissions may be little longer than a visit, so that nearly all go unheard."""
    return it.on_s < _BRIEF_S


def _is_unbroken(it: Occupant) -> bool:
    """Whether it has been there at every visit since it was first heard."""
    return it.on_s >= it.last_seen - it.first_seen


def _is_insistent(it: Occupant) -> bool:
    """Whether it keeps coming back. Conversations are what most channels carry, and so say less."""
    return not _is_brief(it) and it.spells >= (_INSISTENT_OVERS if it.on_s < _STAYING_S else _INSISTENT_TALKS)


def _is_always_on(it: Occupant) -> bool:
    return it.on_s > max(_ALWAYS_SHARE * it.swept_s, min(_TELLING_S / 2, it.swept_s / 3))


def _is_telling(it: Occupant) -> bool:
    """Whether it has been heard enough to show how loud it can be."""
    return it.spells >= _TELLING_SPELLS or it.on_s >= _TELLING_S


def _is_precedent(rare: Occupant, it: Occupant) -> bool:
    widths_hz = [max(one.bandwidth_hz, _NARROW_HZ) for one in (rare, it)]
    keying = None if it.modulation == "cw" and it.on_s < _BARE_S else it.modulation
    return (
        (rare.modulation == keying or not (keying and rare.modulation))
        and max(widths_hz) < _WIDER * min(widths_hz)
        and rare.snr_db > it.snr_db - _FAINTER_DB
        and _BRIEFER * rare.on_s >= it.on_s - _STAYING_S / 2
        and _BRIEFER * rare.spell_s >= it.spell_s - 3 * _STAYING_S
        and (rare.clearance_hz > _CLUSTER_HZ or it.clearance_hz < 2 * _CLUSTER_HZ)
    )


def _find_change(it: Occupant, usual: Occupant, still: list[str]) -> str | None:
    """Only the listeners that are `still` where they learned can tell."""
    where = f"the channel at {format_hz(it.carrier_hz)}"
    if _is_telling(usual):
        for listener in still:
            if (rise_db := it.peak_db[listener] - usual.peak_db.get(listener, math.inf)) > _LOUDER_DB:
                return f"{where} has been {rise_db:.0f} dB louder at {listener} than ever while learning"
    # A faint one may always have been on, and have faded in and out of hearing.
    was_fitful = not _is_always_on(usual) and it.snr_db >= _STRONG_SNR_DB
    if set(still) & set(it.on_at) and was_fitful and it.on_s > max(_LONGER * usual.on_s, _STUCK_S):
        now, before = format_seconds(it.on_s), format_seconds(usual.on_s)
        return f"{where} has been on for {now} on end, and while learning for {before} at most"
    return None
