"""One listener's clock: its spells, and the reports that wait until it is clear where they belong."""

import math
from collections.abc import Callable, Sequence
from copy import copy
from itertools import pairwise

import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from gr_rogue.records import Observation, Report, Status, due
from gr_rogue.tracking.timeline.ordering import DISORDER_S
from gr_rogue.tracking.timeline.spells import FEWEST_REPORTS, Rhythm, Spell, is_behind_itself
from gr_rogue.tracking.timeline.survey import Survey

#: A smaller step of a clock does not show in the order of the reports. Shared bursts reveal it.
LEAST_JUMP_S = 120.0
#: Random arrivals leave a gap of this many usual pauses once in twenty thousand.
JUMP_PAUSES = 10.0

_PAUSE_MEMORY = 10
_MOST_SPELLS = 48
# So many brief spells in a row, some of them backward, are reports in no order, until so many are in order.
_SHUFFLED_SPELLS = 6
_ORDERLY_REPORTS = 100
_MOST_COMPARED = 200
_SAME_DEVICE_HZ = 5e3
_SAME_MOMENT_S = 2.5

#: Given a listener, a span of time and a key, returns the times and carriers that it reported before the key.
Recall = Callable[[str, float, float, int], Sequence[tuple[float, float]]]


class Rewind(Struct):
    """A report that went back by too little to begin a spell."""

    key: int
    time: float
    by_s: float


class Clock(Struct, omit_defaults=True):
    """All that is known of how one listener tells the time."""

    #: In order of arrival. Of old ones that follow each other, only the longest pauses are remembered.
    spells: list[Spell] = []
    pause_s: float = 0.0
    pauses: int = 0
    jump_s: float = LEAST_JUMP_S
    #: Its own time at its last jump, and the key of that report.
    jumped_at: float = 0.0
    jump_key: int = -1
    #: The keys and reports of the spells that are not settled.
    held: list[tuple[int, Report]] = []
    #: For how long the site has gone on without them.
    held_s: float = 0.0
    #: Up to this time of its own, reports that go on with the latest spell need no second look.
    quiet_until: float = -math.inf
    #: The site's time when it was last seen to report, and when it began to deliver far behind that.
    seen_at: float = -math.inf
    trailing_since: float | None = None
    #: The site's time has leapt on since its last report, while it was delivering.
    is_overtaken: bool = False
    #: It is live, and its latest spell has run for minutes at a time before its own earlier ones.
    has_gone_back: bool = False
    #: The stream has been interrupted since its last report.
    is_broken: bool = True
    #: How many more reports must come in order before their order counts as evidence again.
    disorder: int = 0
    last_time: float = 0.0
    #: How often a report has gone far back from the one before.
    reversals: int = 0
    survey: Survey | None = None
    #: Shared bursts have shown its error since its last jump, which no steady delay on the way can change.
    is_proven: bool = False
    rewind: Rewind | None = None

    @property
    def rhythm(self) -> Rhythm:
        return Rhythm(self.pause_s, self.jump_s)

    @property
    def has_just_jumped(self) -> bool:
        """Its latest spell began with a jump of its own, and not by leaving the site's time."""
        return self.spells[-1].first_key <= self.jump_key

    @property
    def is_behind_itself(self) -> bool:
        return is_behind_itself(self.spells, self.rhythm)

    def read(self, report: Report) -> float:
        """Return what the clock showed when a report was made. A long burst is reported only when it ends."""
        time = due(report)
        if self.spells and isinstance(report, Observation) and time < self.spells[-1].end:
            return min(time + (report.duration_s or 0.0), self.spells[-1].end)
        return time

    def follow(self, key: int, time: float, report: Report, *, has_left_line: bool) -> None:
        """Take a report into the latest spell, or begin one with it."""
        step_s = time - self.spells[-1].end if self.spells else -math.inf
        self.reversals += time < self.last_time - LEAST_JUMP_S
        if self.disorder:
            is_in_order = abs(time - self.last_time) <= self.jump_s
            self.disorder = self.disorder - 1 if is_in_order else _ORDERLY_REPORTS
        elif abs(step_s) > self.jump_s:
            if not self._take_back_stray(time):
                self.jumped_at, self.jump_key, self.is_proven, self.rewind = time, key, False, None
                self._begin_spell(key, time, step_s)
        elif has_left_line:
            self._begin_spell(key, time, step_s)
        elif step_s < -DISORDER_S and time < self.last_time - DISORDER_S:
            self.rewind = Rewind(key, time, -step_s)
        self.extend(key, time, report)

    def extend(self, key: int, time: float, report: Report) -> None:
        """Take a report into the latest spell."""
        spell = self.spells[-1]
        if time > spell.end:
            if time > spell.end + 1 and not self.disorder:
                self._note_pause(time - spell.end)
            spell.end = time
        elif time < spell.start:
            spell.start = time
        spell.last_key, self.last_time, self.is_broken = key, time, False
        spell.count += 1
        if isinstance(report, Status) and report.duration_s:
            spell.covered_from = min(spell.covered_from, report.time)
            spell.covered_to = max(spell.covered_to, time)

    def draft(self) -> list[Spell]:
        """Return copies of the spells, to try errors on."""
        return [copy(spell) for spell in self.spells]

    def give_up_on_order(self) -> list[Spell] | None:
        """If the latest spells are reports in no order, return a draft in which they keep their own times."""
        brief = self.spells[-_SHUFFLED_SPELLS:]
        backward = sum(later.start < earlier.start for earlier, later in pairwise(brief))
        if len(brief) < _SHUFFLED_SPELLS or backward < 2 or any(it.count >= FEWEST_REPORTS for it in brief):
            return None
        start, end = min(it.start for it in brief), max(it.end for it in brief)
        whole = Spell(brief[0].first_key, brief[-1].last_key, start, end, len(brief), is_measured=True)
        self.disorder, self.pause_s, self.jump_s = _ORDERLY_REPORTS, 0.0, LEAST_JUMP_S
        return [*self.draft()[:-_SHUFFLED_SPELLS], whole]

    def compare_with_past(self, listener: str, recall: Recall) -> None:
        """Find whether the latest spell tells of devices that were reported then, but at other moments."""
        spell = self.spells[-1]
        heard = [it for key, it in self.held if key >= spell.first_key and isinstance(it, Observation)]
        new = np.array([(it.time, it.carrier_hz) for it in heard[:_MOST_COMPARED]])
        if len(new) < FEWEST_REPORTS:
            return
        old = np.array(recall(listener, new[:, 0].min(), new[:, 0].max(), spell.first_key))
        if len(old) < FEWEST_REPORTS:
            return
        apart_s, apart_hz = np.abs(new[:, None] - old[None]).transpose(2, 0, 1)
        is_alike = apart_hz < _SAME_DEVICE_HZ
        alike, same = is_alike.any(axis=1).sum(), (is_alike & (apart_s < _SAME_MOMENT_S)).any(axis=1).sum()
        spell.contradicts = bool(3 * alike >= len(new) and 2 * same < alike)

    def find_spell(self, key: int) -> int:
        """Return the place of the spell that a report is in."""
        return max((place for place, spell in enumerate(self.spells) if spell.first_key <= key), default=0)

    def shifted(self, since_key: int, since: float, at_key: int, by_s: float) -> list[Spell]:
        """Return a draft that corrects the reports from a key and its true time on, through `at_key`."""
        spells = self.draft()
        last = self.find_spell(at_key)
        spell, error_s = spells[last], spells[last].error_s
        if spell.first_key < since_key <= spell.last_key:
            start = min(max(since + error_s, spell.start), spell.end)
            head = replace(spell, last_key=since_key - 1, end=start, covered_to=-math.inf)
            tail = replace(spell, first_key=since_key, start=start, covered_from=math.inf, is_unbroken=True)
            spells[last : last + 1] = head, tail
            last += 1
        first = last
        while first and spells[first - 1].first_key >= since_key and spells[first - 1].error_s == error_s:
            first -= 1
        for spell in spells[first : last + 1]:
            spell.error_s, spell.is_measured = error_s + by_s, True
        return spells

    def _note_pause(self, pause_s: float) -> None:
        self.pauses += 1
        # A first long pause may be the usual one.
        longest_s = self.jump_s if self.pauses > FEWEST_REPORTS else 10 * self.jump_s
        self.pause_s += (min(pause_s, longest_s) - self.pause_s) / min(self.pauses, _PAUSE_MEMORY)
        self.jump_s = max(LEAST_JUMP_S, JUMP_PAUSES * self.pause_s)

    def _begin_spell(self, key: int, time: float, step_s: float) -> None:
        # A pause is taken for the listener's habit only if the one before it was long too.
        if step_s > self.jump_s and self.spells[-1].count < FEWEST_REPORTS:
            self._note_pause(step_s)
        self.spells.append(Spell(key, key, time, time, is_unbroken=not self.is_broken))
        self.survey, self.quiet_until = Survey(key), -math.inf
        if len(self.spells) > _MOST_SPELLS:
            self._forget_a_pause()

    def _take_back_stray(self, time: float) -> bool:
        """If the latest spell was only a report or two that were delayed, go on with the one before it."""
        if len(self.spells) < 2 or self.spells[-1].is_settled or self.spells[-1].count >= FEWEST_REPORTS:
            return False
        line, stray = self.spells[-2:]
        earliest = min(spell.true_start for spell in self.spells[:-1])
        if abs(time - line.end) > self.jump_s or not earliest <= stray.start - line.error_s < line.true_end:
            return False
        self.spells.pop()
        self.survey = None if line.is_settled else Survey(line.first_key)
        return True

    def _forget_a_pause(self) -> None:
        pauses = [
            (abs(later.start - earlier.end), index)
            for index, (earlier, later) in enumerate(pairwise(self.spells))
            if later.is_settled and earlier.error_s == later.error_s
        ]
        if not pauses:
            del self.spells[0]
            self.spells[0].is_measured = True
            return
        index = min(pauses)[1]
        kept, gone = self.spells[index], self.spells.pop(index + 1)
        kept.start, kept.end = min(kept.start, gone.start), max(kept.end, gone.end)
        kept.last_key, kept.count, kept.covered_to = gone.last_key, kept.count + gone.count, gone.covered_to
        kept.is_measured = True
