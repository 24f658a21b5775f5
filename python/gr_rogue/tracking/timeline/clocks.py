"""Giving every report its true time, whatever its listener's clock says. ``docs/time.md`` describes how.

There are four witnesses: the order of a listener's own reports (`spells`), their arrival among the others'
(`survey`), bursts that several listeners heard (`lags`), and the machine's clock when the reports are live.
What seems true now may prove false later, and then a `Revision` says which reports have moved.
"""

import math
from collections.abc import Iterable, Iterator
from itertools import pairwise

from msgspec import Struct

from gr_rogue.records import Lag, Observation, Report, Timing, due
from gr_rogue.tracking.timeline import placing
from gr_rogue.tracking.timeline.blame import blame
from gr_rogue.tracking.timeline.clock import JUMP_PAUSES, Clock, Recall
from gr_rogue.tracking.timeline.ordering import DISORDER_S, MOST_LISTENERS, PATIENCE_S
from gr_rogue.tracking.timeline.placing import Line
from gr_rogue.tracking.timeline.revisions import Correction, Dated, Revision, moved
from gr_rogue.tracking.timeline.spells import FEWEST_REPORTS, SUSTAINED_S, Spell
from gr_rogue.tracking.timeline.survey import AGREEMENT_S, Survey

# A listener that goes on quietly is looked at this often by its own time, and the site as a whole by its.
_LOOK_S = 100.0
_SITE_LOOK_S = 30.0
_BEAT_REPORTS = 2048
_LEAST_REACH_S = 90.0
_ACTIVE_S = 3600.0
# A listener that has trailed or been held for this long has a fault.
_OVERDUE_S = 2 * SUSTAINED_S
# One or two last reports that leap further than this wait for more, even at the end of a log.
_CREDIBLE_LEAP_S = 3600.0
# Correcting a clock may reveal its next step, but corrections that never agree must end.
_MOST_RETRIES = 12
_FEWEST_REVERSALS = 5
_SHUFFLED_SHARE = 0.05


class Clocks(Struct):
    """The clocks of a site's listeners.

    The same reports in the same order get the same times, however they are cut, given the same witnesses.
    """

    #: The latest true time of any report that has been passed on, and the key of the last that was taken.
    latest: float = -math.inf
    key: int = -1
    #: Live reports have agreed with the machine's clock.
    has_been_in_step: bool = False
    #: The listeners whose reports are corrected, held or behind.
    timings: dict[str, Timing] = {}
    _clocks: dict[str, Clock] = {}
    _reach_s: float = _LEAST_REACH_S
    _looked_at: float = -math.inf
    _looked_key: int = -1
    _beat_key: int = 0
    _corrected_key: int = -1
    _retries: int = 0

    def date(
        self,
        reports: Iterable[Report],
        keys: Iterable[int],
        *,
        now: float | None = None,
        recall: Recall | None = None,
    ) -> Iterator[Dated | Revision]:
        """Take reports as they arrived. Yield those whose time is clear, and any revisions between them.

        Keys must rise. `now` is the machine's time, if the reports are live.
        """
        find, key, latest, reach_s = self._clocks.get, self.key, self.latest, self._reach_s
        dated = Dated([], [])
        for key, report in zip(keys, reports, strict=True):
            clock, is_observation = find(report.listener), type(report) is Observation
            time = report.time if is_observation else due(report)
            if clock is not None and time < clock.quiet_until:
                spell = clock.spells[-1]
                error_s, step_s = spell.error_s, time - spell.end
                lead_s = time - error_s - latest
                if step_s > -DISORDER_S and (abs(lead_s) < reach_s or clock.trailing_since is not None):
                    if is_observation and 0.0 <= step_s <= 1.0:
                        # All that `extend` would do. A busy site has time for no call here.
                        spell.end = clock.last_time = time
                        spell.last_key = key
                        spell.count += 1
                    else:
                        clock.extend(key, time, report)
                    if lead_s > 0.0:
                        latest = time - error_s
                    dated.reports.append(moved(report, error_s) if error_s else report)
                    dated.keys.append(key)
                    continue
            self.key, self.latest, revision = key, latest, Revision()
            passed = self._look(report, self._line(now, recall), revision)
            if passed:
                dated.reports.append(passed)
                dated.keys.append(key)
            if revision != Revision() or key >= self._beat_key + _BEAT_REPORTS:
                self._beat_key = key
                yield dated
                yield revision
                dated = Dated([], [])
            latest, reach_s = self.latest, self._reach_s
        self.key, self.latest = key, latest
        yield dated

    def flush(self, *, recall: Recall | None = None) -> Revision:
        """Place what is held as well as can be, because no more is coming for now."""
        revision = Revision()
        for name, clock in sorted(self._clocks.items(), key=lambda it: -it[1].spells[-1].count):
            line = self._line(None, recall)
            spells = placing.place_by_order(name, clock, line, is_paused=True)
            is_leap = spells[-1].true_end > self.latest + max(_CREDIBLE_LEAP_S, clock.jump_s) > -math.inf
            is_doubted = spells[-1].count < FEWEST_REPORTS or placing.is_outrunning(clock, spells[-1], line)
            if not (is_leap and is_doubted) if clock.held else spells != clock.spells:
                self._settle(name, spells, line, revision)
        self.interrupt()
        self._tell(self._clocks, revision)
        return revision

    def interrupt(self) -> None:
        """Learn that the next reports need not follow the last, as when they are from another log."""
        for clock in self._clocks.values():
            clock.is_broken, clock.quiet_until = True, -math.inf
            clock.is_overtaken = clock.has_gone_back = False
            clock.trailing_since, clock.survey = None, clock.survey if clock.held else None

    def correct(self, lags: Iterable[Lag]) -> Revision:
        """Take in what shared bursts have shown."""
        revision, blamed = Revision(), set[str]()
        for lag in lags:
            self._retries = self._retries + 1 if lag.at_key <= self._corrected_key else 0
            if self._retries > _MOST_RETRIES or not {lag.listener, lag.peer} <= self._clocks.keys():
                continue
            parties = self._clocks[lag.listener], self._clocks[lag.peer]
            if any(clock.held and clock.is_behind_itself for clock in parties):
                # Clocks that leapt together come back in turn, and disagree only until the last is placed.
                continue
            name, spells = blame(lag, self._clocks)
            clock = self._clocks[name]
            if blamed.isdisjoint((lag.listener, lag.peer)):
                blamed.add(name)
                self._corrected_key = self.key
                clock.is_proven = clock.is_proven or spells[-1].error_s != clock.spells[-1].error_s
                revision.compare(name, clock.spells, spells)
                self._tell_of_past(name, spells, revision)
                clock.spells = spells
                self._find_latest()
                if not clock.held:
                    self._find_place(clock, self._line(None, None))
        self._tell(blamed, revision)
        return revision

    def held_keys(self) -> set[int]:
        """Return the keys of the reports whose true time is not known yet."""
        return {key for clock in self._clocks.values() for key, _ in clock.held}

    def count_held(self) -> int:
        """Count the observations among them."""
        return sum(type(report) is Observation for it in self._clocks.values() for _, report in it.held)

    def corrections(self, after_key: int) -> Iterator[Correction]:
        """Yield the errors that are not zero, for the reports after a key."""
        for name, clock in self._clocks.items():
            for spell in reversed(clock.spells):
                if spell.last_key <= after_key:
                    break
                if spell.error_s:
                    yield Correction(name, max(spell.first_key, after_key + 1), spell.last_key, spell.error_s)

    def are_shuffled(self) -> bool:
        """Tell whether some listener's reports have come in so little order that it is no evidence."""
        return any(
            clock.reversals > max(_FEWEST_REVERSALS, _SHUFFLED_SHARE * sum(it.count for it in clock.spells))
            for clock in self._clocks.values()
        )

    def usual_pause_s(self) -> float:
        """Return the usual pause between reports of the busiest listener that is active."""
        active = (it for it in self._clocks.values() if it.spells[-1].true_end > self.latest - _ACTIVE_S)
        return min((clock.pause_s for clock in active if clock.pauses), default=0.0)

    def established(self, vouching_s: float) -> float:
        """Return the site's time without the leaps that less than `vouching_s` of reports have followed."""
        spells = (spell for clock in self._clocks.values() for spell in clock.spells if spell.is_settled)
        time, heard_s = self.latest, 0.0
        for end, start in sorted(((it.true_end, it.true_start) for it in spells), reverse=True):
            if heard_s < vouching_s and start < time:
                time, heard_s = start, heard_s + min(time, end) - start
        return time + heard_s

    def _line(self, now: float | None, recall: Recall | None) -> Line:
        return Line(self._clocks, self.latest, self._reach_s, now, self.has_been_in_step, recall)

    def _look(self, report: Report, line: Line, revision: Revision) -> Report | None:
        """Take a report that may tell something new. Return it, dated, if it simply goes on."""
        name = report.listener
        if name not in self._clocks and len(self._clocks) == MOST_LISTENERS:
            return report
        clock = self._clocks.setdefault(name, Clock())
        time, is_settled = clock.read(report), bool(clock.spells) and clock.spells[-1].is_settled
        is_in_line = is_settled and line.holds(time - clock.spells[-1].error_s)
        if is_in_line and clock.trailing_since is not None:
            clock.trailing_since = clock.survey = None
        has_left_line = is_settled and not is_in_line and clock.trailing_since is None
        clock.follow(self.key, time, report, has_left_line=has_left_line)
        clock.held.append((self.key, report))
        spell, clock.seen_at, clock.is_overtaken = clock.spells[-1], self.latest, False
        if spell.is_settled:
            spells = placing.reconsider(clock, line) or clock.spells
        else:
            spells = clock.give_up_on_order() or placing.place_held(name, clock, line) or []
        if spells:
            self._settle(name, spells, line, revision)
        if line.now is not None:
            spell = clock.spells[-1]
            clock.has_gone_back = spell.end - spell.start > _OVERDUE_S and clock.is_behind_itself
            spell.was_in_future |= spell.end > line.now + AGREEMENT_S
            if spell.is_settled and line.is_now(spell.end):
                self.has_been_in_step = True
                if clock.trailing_since is not None and not spell.error_s:
                    self._disown_future(spell, line, revision)
        if abs(self.latest - self._looked_at) > _SITE_LOOK_S:
            self._look_at_site(line, revision)
        self._tell([name], revision)
        is_alone = [key for _, key in revision.released] == [self.key] and revision.since == math.inf
        return revision.released.pop()[0] if is_alone else None

    def _disown_future(self, present: Spell, line: Line, revision: Revision) -> None:
        """Bring back the listeners that led the site into the future, and then stopped."""
        for name, clock in self._clocks.items():
            last = clock.spells[-1]
            is_gone = last.is_settled and last.last_key < present.first_key
            if is_gone and last.was_in_future and last.true_end > present.end + AGREEMENT_S:
                self._settle(name, placing.disown_future(clock, present.start), line, revision)

    def _look_at_site(self, line: Line, revision: Revision) -> None:
        """See to the listeners that have been held or trailing, now that the site's time has moved."""
        last_look_key, self._looked_key, self._looked_at = self._looked_key, self.key, self.latest
        self._reach_s = max(_LEAST_REACH_S, JUMP_PAUSES * self.usual_pause_s())
        names = [name for name, clock in self._clocks.items() if clock.held or name in self.timings]
        for name in names:
            clock, line = self._clocks[name], self._line(line.now, line.recall)
            if clock.spells[-1].last_key > last_look_key:
                clock.seen_at = self.latest
            # Not by the site's time itself, which may have leapt.
            clock.held_s += _SITE_LOOK_S if clock.held else 0.0
            if has_stopped := self._has_stopped(clock):
                clock.trailing_since, clock.is_overtaken = None, False
            if clock.held and (spells := placing.fall_in_line(clock, line)):
                self._settle(name, spells, line, revision)
            elif clock.held and has_stopped and clock.spells[-1].end < self.latest + self._reach_s:
                self._settle(name, placing.place_by_order(name, clock, line, is_paused=True), line, revision)
                clock.trailing_since = None
        self._tell(names, revision)

    def _has_stopped(self, clock: Clock) -> bool:
        return self.latest - clock.seen_at > _LOOK_S + PATIENCE_S

    def _settle(self, name: str, spells: list[Spell], line: Line, revision: Revision) -> None:
        """Take a draft of a listener's spells for true, and release what it held."""
        clock, last = self._clocks[name], spells[-1]
        if spells is clock.spells:
            self.latest = max(self.latest, last.true_end)
            if len(clock.held) > 1 and last.error_s:
                revision.corrections.append(Correction(name, clock.held[0][0], last.last_key, last.error_s))
        else:
            self._adopt(name, spells, line, revision)
        place = 0
        for key, report in clock.held:
            while spells[place].last_key < key:
                place += 1
            revision.released.append((moved(report, spells[place].error_s), key))
        clock.held, clock.held_s = [], 0.0
        clock.quiet_until = clock.survey.next_sample if clock.survey else last.end + _LOOK_S
        if clock.disorder:
            clock.quiet_until = -math.inf

    def _adopt(self, name: str, spells: list[Spell], line: Line, revision: Revision) -> None:
        clock, last = self._clocks[name], spells[-1]
        revision.compare(name, clock.spells, spells)
        self._tell_of_past(name, spells, revision)
        clock.spells = spells
        for spell in spells:
            spell.is_settled = True
        line.latest = self._find_latest()
        self._find_place(clock, line)
        for other_name, other in self._clocks.items():
            if other is clock or other.spells[-1].last_key < last.first_key:
                continue
            is_ahead = other.spells[-1].true_end > line.earliest
            if clock.trailing_since is None and not is_ahead:
                other.is_overtaken, other.seen_at = True, self.latest
                self._tell([other_name], revision)
            elif clock.survey and is_ahead and not (other.survey or other.is_proven):
                # Either the one is behind, or those ahead of it are wrong.
                other.survey, other.quiet_until = Survey(self.key), -math.inf

    def _find_latest(self) -> float:
        settled = (spell for clock in self._clocks.values() for spell in clock.spells if spell.is_settled)
        self.latest = max(spell.true_end for spell in settled)
        return self.latest

    def _find_place(self, clock: Clock, line: Line) -> None:
        """Note whether a listener that has just been placed is trailing. If not, its survey is over."""
        is_trailing = clock.spells[-1].true_end <= line.earliest
        clock.trailing_since = min(self.latest, clock.trailing_since or math.inf) if is_trailing else None
        if clock.is_proven or not is_trailing:
            clock.survey = None

    def _tell_of_past(self, name: str, spells: list[Spell], revision: Revision) -> None:
        """A fault that is over by the time it is understood is still news, unless it was a line or two."""
        known = {spell.first_key: spell.error_s for spell in self._clocks[name].spells}
        for spell, following in pairwise(spells):
            is_news = spell.error_s and not known.get(spell.first_key, 0.0) and spell.count >= FEWEST_REPORTS
            if is_news and not following.error_s:
                revision.changes.append((name, spell.true_start, Timing(error_s=spell.error_s)))
                revision.changes.append((name, spell.true_end, Timing()))

    def _tell(self, names: Iterable[str], revision: Revision) -> None:
        """Note the listeners whose timing has changed."""
        for name in names:
            clock, told = self._clocks[name], self.timings.get(name, Timing())
            spell = clock.spells[-1]
            if clock.held:
                waited_s = max(spell.end - spell.start, clock.held_s)
                is_overdue = waited_s > _OVERDUE_S and spell.count >= FEWEST_REPORTS
                # One that has stopped is silent, whatever its last reports claimed.
                timing = Timing(error_s=told.error_s, is_awaited=not self._has_stopped(clock))
            else:
                is_trailing = clock.trailing_since is not None or clock.is_overtaken
                is_overdue = self.latest - (clock.trailing_since or self.latest) > _OVERDUE_S
                # The site's time stands still while its only listener trails.
                is_overdue |= is_trailing and clock.has_gone_back
                error_s = spell.error_s if spell.count >= FEWEST_REPORTS else told.error_s
                timing = Timing(error_s=error_s, is_awaited=is_trailing)
            if is_overdue and self.latest > -math.inf:
                timing.behind_s = told.behind_s or self.latest - spell.true_end
            if timing != told:
                is_new_error = timing.error_s != told.error_s and not clock.held
                revision.changes.append((name, spell.true_start if is_new_error else self.latest, timing))
                self.timings[name] = timing
                if timing == Timing():
                    del self.timings[name]
