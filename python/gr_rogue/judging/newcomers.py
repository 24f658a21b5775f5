"""Following the emitters that a model has not learned, until it is clear whether they stay."""

import math
from collections.abc import Callable, Container
from itertools import pairwise
from typing import NamedTuple

from msgspec import Struct, field

from gr_rogue.judging.customs import is_irregular
from gr_rogue.judging.lingering import Lingerers
from gr_rogue.judging.policy import Policy
from gr_rogue.judging.presence import (
    DAY_S,
    LONGEST_VISIT_S,
    SLOT_S,
    VAGUE_SHARE,
    VISITING_SLOTS,
    Patience,
    Radio,
    Visitor,
    find_patience,
    has_been_found_again,
    is_thoroughfare,
    keeps_a_period,
    longest_run_s,
    stays,
    visits,
)
from gr_rogue.records import FeatureRow

# Enough for every slot of a day.
_MOST_TIMES = 150
# The longest run of passers-by in months is less than this many times that in a day of learning.
_VAGUE_MARGIN = 1.5
# And the more slots they fill on the channel, the longer a run of them may be.
_RUN_PER_SLOT = 0.1
# A shorter learning saw only some of a day's passers-by, though perhaps those of its busiest part.
_BUSY_PART_S = 6 * 3600.0
# It takes about so many passers-by on one track to show that it is vague.
_FEWEST_BUSY_SLOTS = 12
# Even in a quiet street, so many may pass in a rush hour or two.
_FEWEST_RUSH_SLOTS = 9
# One that has not stayed is forgotten after this silence, or after a few of its own gaps.
_SHORTEST_MEMORY_S, _REMEMBERED_GAPS, _LONGEST_MEMORY_S = 6 * 3600.0, 5.0, 30 * DAY_S
_MOST_FLAGGED = 64
_UNJUDGED = Patience(visit_s=3600.0, times=4, slots=12, beats=4)


class NewcomerMemory(Struct):
    """All that `Newcomers` needs to go on where another stopped."""

    #: When each was heard, until it has stayed.
    times: dict[str, list[float]] = {}
    residents: set[str] = set()
    #: Those of them that have shown it only by keeping a period.
    slow: set[str] = set()
    #: For those that may be one passer-by after another, the time of their last vague row.
    passing: dict[str, float] = {}
    is_learning: bool = True
    #: Those that were flagged before they had stayed. Their like that only visit share their alert.
    flagged: list[Visitor] = []
    lingerers: Lingerers = field(default_factory=Lingerers)


class Standing(NamedTuple):
    """What is known of one newcomer."""

    is_resident: bool
    #: Its channel has had visitors, so that being heard is not yet news; and some were like this one.
    may_be_passing: bool
    is_expected: bool
    #: It is heard no more than a visitor, and stays only in that it keeps a period.
    is_slow: bool


class Newcomers:
    """Tells who stays. It calls `keep_open` with each flagged visitor whose alert speaks for a later one."""

    def __init__(
        self, policy: Policy, memory: NewcomerMemory, keep_open: Callable[[str, float], None]
    ) -> None:
        self._policy, self._memory, self._keep_open = policy, memory, keep_open
        if memory.is_learning and not policy.is_learning:
            # The model has taken in those that stayed.
            memory.is_learning, memory.times, memory.residents = False, {}, set()

    def follow(self, row: FeatureRow) -> Standing:
        """Take the next row of an emitter that is judged."""
        memory, emitter, radio = self._memory, row.emitter, Radio.of_row(row)
        precedents = [it for it in memory.flagged if it.emitter != emitter and radio.is_like(it.radio)]
        for precedent in precedents:
            self._keep_open(precedent.emitter, row.time)
        patience = self._find_patience(row, radio, precedents)
        if row.is_vague and patience.is_expected and not row.partial:
            if row.time - memory.passing.get(emitter, row.time) > SLOT_S:
                # Whatever stayed on its track has left.
                memory.residents.discard(emitter)
                memory.slow.discard(emitter)
            memory.passing[emitter] = row.time
        memory.lingerers.note_heard(emitter, row.last_seen or row.time)
        if emitter not in memory.residents or emitter in memory.slow:
            self._weigh(row, radio, patience)
        visitors = self._policy.customs.visitors
        may_be_passing = bool(precedents) or any(it.has_left and radio.is_near(it.radio) for it in visitors)
        is_slow = emitter in memory.slow or (row.period_s or 0.0) > SLOT_S
        return Standing(emitter in memory.residents, may_be_passing, patience.is_expected, is_slow)

    def _weigh(self, row: FeatureRow, radio: Radio, patience: Patience) -> None:
        memory, times = self._memory, self._note(row)
        if patience.is_expected:
            patience = memory.lingerers.extend(patience, row.emitter, radio, row.time)
        if not row.is_vague:
            if patience.is_expected and not row.is_named and is_irregular(row):
                # A track picks the passers-by that are like it, and so may seem steady for hours.
                patience = patience._replace(visit_s=max(patience.visit_s, longest_run_s(times)))
            # Slots that passers-by may have filled say nothing of what is on its track now.
            since = min(memory.passing.get(row.emitter, -math.inf), visits(times)[-1][0])
            times = [time for time in times if time >= since]
        if stays(times, patience) or (row.haunt and not patience.is_expected and has_been_found_again(times)):
            self._settle(row.emitter)
            if patience.is_expected and not row.is_vague:
                memory.lingerers.add(row.emitter, radio, times)
        elif keeps_a_period(times, patience.beats, patience.visit_s):
            memory.residents.add(row.emitter)
            memory.slow.add(row.emitter)

    def watch(self, row: FeatureRow) -> None:
        """Take a row of an emitter that is not judged, only to tell whether it is a resident."""
        if row.emitter not in self._memory.residents and stays(self._note(row), _UNJUDGED):
            self._settle(row.emitter)

    def _note(self, row: FeatureRow) -> list[float]:
        times = self._memory.times.setdefault(row.emitter, [row.first_seen])
        for time in (*(row.heard_at or ()), row.last_seen or row.time):
            if time > times[-1]:
                times.append(time)
        del times[:-_MOST_TIMES]
        return times

    def note_flagged(self, row: FeatureRow) -> None:
        memory = self._memory
        if row.is_vague or row.emitter not in memory.residents:
            visitor = Visitor(row.emitter, Radio.of_row(row), 0, 1, row.is_vague, row.is_vague)
            memory.flagged = [*memory.flagged[-_MOST_FLAGGED:], visitor]

    def forget(self, emitter: str) -> None:
        """Stop following an emitter that is known."""
        self._memory.times.pop(emitter, None)
        self._memory.residents.discard(emitter)
        self._memory.lingerers.forget(emitter)

    def merge(self, absorbed: str, survivor: str) -> None:
        memory = self._memory
        memory.lingerers.forget(absorbed)
        if times := memory.times.pop(absorbed, None):
            memory.times[survivor] = sorted({*times, *memory.times.get(survivor, ())})
        if absorbed in memory.residents:
            memory.residents.remove(absorbed)
            self._settle(survivor)

    def pass_time(self, time: float, flagged: Container[str]) -> None:
        """Forget what is no longer news. Only the emitters that are still `flagged` set a precedent."""
        memory, approved = self._memory, self._policy.approved
        memory.flagged = [
            it for it in memory.flagged if it.is_vague or it.emitter in flagged or it.emitter in approved
        ]
        memory.lingerers.keep_only(flagged, self._policy, time)
        for visitor in memory.flagged:
            visitor.has_left = (
                visitor.is_vague or time - memory.times.get(visitor.emitter, [0.0])[-1] > SLOT_S
            )
        memory.passing = {it: last for it, last in memory.passing.items() if time - last < _LONGEST_MEMORY_S}
        for emitter, times in list(memory.times.items()):
            if (silence_s := time - times[-1]) > _SHORTEST_MEMORY_S:
                gap_s = max((later - earlier for earlier, later in pairwise(times)), default=0.0)
                if silence_s > min(_REMEMBERED_GAPS * gap_s, _LONGEST_MEMORY_S):
                    del memory.times[emitter]

    def _settle(self, emitter: str) -> None:
        memory = self._memory
        memory.residents.add(emitter)
        memory.slow.discard(emitter)
        memory.times.pop(emitter, None)
        memory.flagged = [visitor for visitor in memory.flagged if visitor.emitter != emitter]

    def _find_patience(self, row: FeatureRow, radio: Radio, precedents: list[Visitor]) -> Patience:
        customs = self._policy.customs
        visitors = [*customs.visitors, *precedents]
        is_busy = not row.is_named and is_thoroughfare(radio, visitors)
        if row.emitter in self._memory.passing or (is_busy and row.is_vague):
            # Its like may have passed while the site learned, each too briefly to be listed.
            visitors.append(Visitor(row.emitter, radio, 0, 1, has_left=True, is_vague=True))
        patience = find_patience(row.emitter, radio, visitors, customs.resident_models, row.window_s)
        if not row.is_vague:
            patience = patience._replace(visit_s=min(patience.visit_s, LONGEST_VISIT_S))
        if row.is_named or not patience.is_expected:
            # The learning may have caught a neighbour's car on a quiet day.
            is_neighbour = patience.is_expected and row.first_seen < self._policy.first_learned_until
            least = max(is_busy * _FEWEST_BUSY_SLOTS, is_neighbour * VISITING_SLOTS)
            return patience._replace(slots=max(patience.slots, least))
        if not row.is_vague:
            # With no identity, a few passers-by on one carrier may be taken for one that returns.
            return patience._replace(slots=max(2 * patience.slots, is_busy * _FEWEST_BUSY_SLOTS))
        slots = max(2 * patience.slots, round(VAGUE_SHARE * DAY_S / SLOT_S))
        passed = sum(it.slots for it in visitors if it.is_vague and radio.is_near(it.radio))
        passed = round(passed * DAY_S / min(max(customs.span_s, _BUSY_PART_S), DAY_S))
        visit_s = _VAGUE_MARGIN * max(patience.visit_s, SLOT_S * (2 + _RUN_PER_SLOT * passed))
        return patience._replace(visit_s=visit_s, slots=slots, rush_slots=max(2 * passed, _FEWEST_RUSH_SLOTS))
