"""The table of alerts in ``docs/alerts.md``: what one feature row gives cause for, if anything."""

import math
from collections import Counter
from typing import NamedTuple

import numpy as np
from msgspec import Struct

from gr_rogue.formats.units import format_hz, format_seconds
from gr_rogue.judging.customs import (
    Levels,
    Usual,
    is_irregular,
    is_same_period,
    is_sparse,
    is_timing_excused,
    without_timing,
)
from gr_rogue.judging.levels import Departure, compare_levels, leap, overlap
from gr_rogue.judging.newcomers import Newcomers
from gr_rogue.judging.passing import find_change, may_be_a_neighbour, may_have_been_missed
from gr_rogue.judging.policy import Approval, Policy
from gr_rogue.judging.presence import Radio
from gr_rogue.learning.families.habits import differ
from gr_rogue.records import FEATURES, REJECTED, WINDOWS, Cause, FeatureRow, Finding, Kind, Rollcall

# A doubtful sign counts only when so many rows in a row show it.
_STRANGE_ROWS, _UNSURE_ROWS = 3, WINDOWS
# An identity is in two places once it has come back from the other so often, with no longer between.
_RETURNS, _RETURN_MEMORY_S = 3, 24 * 3600.0
# If so many others, and this share of all, are heard otherwise at about one time, a listener has changed.
_FEWEST_TOGETHER, _SHARE_TOGETHER = 2, 0.25
# A change of a listener stays in the rollcalls for an hour, and takes a few minutes to be noticed.
_NEWS_S = 4500.0
# Carriers this close may trade places while nobody triggers their devices.
_OVERNIGHT_WANDER = 10e-6
_CARRIER = FEATURES.index("carrier_hz")


class Concern(NamedTuple):
    kind: Kind
    cause: Cause | None
    #: Empty if the model must be asked, which is slow.
    words: str = ""
    #: So many rows in a row must show it.
    rows: int = _STRANGE_ROWS


class _Travels(Struct):
    """How an identity has been heard from elsewhere, and then at home again."""

    first_away: float
    last_away: float
    is_away: bool = True
    #: Its powers when it was last away.
    levels: Levels = {}
    returns: int = 0
    #: The listener that is thought to have changed in its place.
    blamed: str | None = None


class ConcernMemory(Struct):
    """All that `Concerns` needs to go on where another stopped."""

    #: Bands that listeners have covered since the site was made.
    bands: set[tuple[float, float]] = set()
    travels: dict[str, _Travels] = {}
    #: When each listener was last found to have moved.
    moved: dict[str, float] = {}
    #: Each known emitter's powers at those listeners, as they were in the time after that.
    relearned: dict[str, Levels] = {}
    #: When each was last found to hear better than before.
    keener: dict[str, float] = {}
    #: Where each known emitter with no identity or period was last heard.
    carriers_hz: dict[str, float] = {}
    #: The newcomers that have looked like a part of one of those.
    doubted: set[str] = set()
    #: For an emitter that was approved before it had a row, how it then proved to behave.
    adopted: dict[str, Approval] = {}


class Concerns:
    def __init__(self, policy: Policy, newcomers: Newcomers, memory: ConcernMemory) -> None:
        self._policy, self._newcomers, self._memory = policy, newcomers, memory

    def is_odd(self, score: float | None) -> bool:
        """Tell whether the model finds a row unlike all that it learned."""
        policy = self._policy
        if policy.model is None or score is None:
            return True
        return score > (policy.model.threshold if policy.threshold is None else policy.threshold)

    def find(self, row: FeatureRow, finding: Finding) -> Concern | None:
        """Take the next row of an emitter that is judged."""
        policy, emitter = self._policy, row.emitter
        is_known = emitter in policy.members or emitter in policy.approved
        if policy.threshold is not None:
            cause: Cause = "changed" if is_known else "strange"
            return Concern("rogue", cause, rows=1) if self.is_odd(finding.score) else None
        if emitter in policy.rejected:
            return Concern("rogue", "rejected", REJECTED, rows=1)
        if emitter in policy.members:
            self._newcomers.forget(emitter)
        return self._of_known(row, finding) if is_known else self._of_newcomer(row, finding)

    def explain(self, row: FeatureRow, finding: Finding, concern: Concern) -> str:
        """Return the reason for a concern."""
        model, carrier_hz = self._policy.model, row.values[_CARRIER]
        if concern.words:
            return concern.words
        if model is None:
            return f"transmits at {format_hz(carrier_hz)}, and nothing was heard while learning"
        bands = self._policy.bands_at(carrier_hz)
        place = "nothing was learned on this band: " if bands and not any(it.emitters for it in bands) else ""
        kin = f". It is like {finding.family}, which is not trusted" if finding.family else ""
        return place + model.explain(row.values) + kin

    def note_listeners(self, rollcall: Rollcall) -> None:
        for listener in rollcall.listeners:
            if listener.change and (listener.change.has_moved or listener.change.moved_m):
                if rollcall.time - self._memory.moved.get(listener.listener, -math.inf) > _NEWS_S:
                    for levels in self._memory.relearned.values():
                        levels.pop(listener.listener, None)
                self._memory.moved[listener.listener] = rollcall.time
            if listener.change and listener.change.gain_db > 0:
                self._memory.keener[listener.listener] = rollcall.time

    def pass_time(self, time: float) -> None:
        travels = self._memory.travels
        for emitter in [name for name, it in travels.items() if time - it.last_away > _RETURN_MEMORY_S]:
            del travels[emitter]

    def _is_far(self, finding: Finding) -> bool:
        model = self._policy.model
        return model is None or (finding.score or math.inf) > model.far_threshold

    def _of_known(self, row: FeatureRow, finding: Finding) -> Concern | None:
        policy, approval = self._policy, self._find_approval(row)
        departure = self._compare_levels(row, approval)
        is_twice = self._follow_travels(row, departure) and row.is_named
        if not (departure.is_home or is_twice) and self._have_many_travelled(row):
            self._memory.travels[row.emitter].blamed = departure.listener
            departure = Departure()
        if is_twice:
            words = f"it is heard as before, and also {departure.words}"
            return Concern("rogue", "cloned", words, rows=1)
        if not departure.is_home:
            return Concern("rogue", "changed", f"it has moved or changed its power: it is {departure.words}")
        usual = policy.usuals.get(row.emitter)
        if row.haunt and (change := find_change(row, row.haunt, usual, approval)):
            return Concern("rogue", "changed", change)
        if row.haunt and not row.is_named and row.emitter not in policy.approved:
            # In passing, a neighbour's bursts and those that go unheard falsify the rest of its timing.
            is_changed = self.is_odd(finding.score) and self._has_odd_radio(row)
            return Concern("rogue", "changed") if is_changed else None
        if usual and usual.is_irregular:
            self._memory.carriers_hz[row.emitter] = float(row.values[_CARRIER])
        pasts = [known for known in (usual, approval) if known]
        periods_s = [period_s for known in pasts for period_s in known.periods_s]
        if row.has_two_schedules and periods_s and not any(known.has_two_schedules for known in pasts):
            return Concern("rogue", "cloned", "it keeps two schedules at once, and used to keep one")
        if row.period_s and periods_s and not any(is_same_period(it, row.period_s) for it in periods_s):
            now, before = format_seconds(row.period_s), format_seconds(periods_s[-1])
            return Concern("rogue", "changed", f"it transmits every {now}, and used to every {before}")
        if not self.is_odd(finding.score):
            return self._of_mimic(row, finding, usual) if usual and not approval else None
        if row.emitter in policy.approved and not (
            approval and differ(row.values, np.array(approval.values, float))
        ):
            return None
        is_excused = usual is not None and is_timing_excused(row, usual)
        is_unsure = row.is_vague or (usual is not None and not usual.periods_s and is_sparse(row))
        if policy.model and (is_excused or is_unsure):
            if self._has_odd_radio(row):
                return Concern("rogue", "changed")
            # A few gaps say little of what people trigger, or of a track that takes in passers-by.
            return None if is_excused else Concern("rogue", "changed", rows=_UNSURE_ROWS)
        return Concern("rogue", "changed", rows=1 if self._is_far(finding) else _STRANGE_ROWS)

    def _of_mimic(self, row: FeatureRow, finding: Finding, usual: Usual) -> Concern | None:
        """Fitting some trusted family does not excuse a radio that is not its own."""
        own = self._policy.family_of.get(row.emitter, finding.family)
        if own == finding.family or row.is_vague or not usual.radio or usual.radio.is_like(Radio.of_row(row)):
            return None
        return Concern(
            "rogue", "changed", f"it was of the family {own}, and now has the radio of {finding.family}"
        )

    def count_shaken(self, time: float) -> dict[str, int]:
        """Count the emitters for whose powers each listener has long been blamed, with no change found."""
        travels = [
            it for it in self._memory.travels.values() if it.is_away and time - it.first_away > _NEWS_S
        ]
        return Counter(it.blamed for it in travels if it.blamed and time - it.last_away < _NEWS_S)

    def _find_approval(self, row: FeatureRow) -> Approval | None:
        emitter, adopted = row.emitter, self._memory.adopted
        if emitter not in self._policy.approved:
            adopted.pop(emitter, None)
            return None
        if emitter not in self._policy.members:
            self._newcomers.follow(row)
        approval = self._policy.approved[emitter] or adopted.get(emitter)
        if approval is None and not row.partial:
            approval = adopted[emitter] = Approval.of([row])
        return approval

    def _compare_levels(self, row: FeatureRow, approval: Approval | None) -> Departure:
        usual, faintest_db = self._policy.usuals.get(row.emitter), self._policy.customs.faintest_db
        since = self._policy.learned_until
        moved = {name: time for name, time in self._memory.moved.items() if time > since}
        relearned = self._relearn(row, moved) if moved else {}
        levels = {name: it for name, it in row.power_db.items() if name not in moved or name in relearned}
        departure = Departure()
        for known in [it for it in (usual, approval) if it]:
            if not (departure := compare_levels(levels, known.levels | relearned, faintest_db)).words:
                break
        return departure

    def _relearn(self, row: FeatureRow, moved: dict[str, float]) -> Levels:
        """Learn an emitter's powers at listeners that have just moved, and return those that are settled."""
        levels = self._memory.relearned.setdefault(row.emitter, {})
        settled = {name: it for name, it in levels.items() if row.time > moved.get(name, math.inf) + _NEWS_S}
        for name in (row.power_db.keys() & moved.keys()) - settled.keys():
            (low, high), (least, most) = row.power_db[name], levels.get(name, row.power_db[name])
            levels[name] = min(low, least), max(high, most)
        return settled

    def _follow_travels(self, row: FeatureRow, departure: Departure) -> bool:
        """Tell whether an emitter is heard from elsewhere, and has several times been at home meanwhile."""
        travels = self._memory.travels.get(row.emitter)
        if departure.words:
            travels = self._memory.travels.setdefault(row.emitter, _Travels(row.time, row.time))
            travels.last_away, travels.is_away, travels.levels = row.time, True, row.power_db
        if travels and travels.is_away and departure.is_home:
            travels.is_away = False
            travels.returns += departure.is_as_usual or leap(travels.levels, row.power_db)
        return bool(travels and travels.returns >= _RETURNS and departure.words)

    def _have_many_travelled(self, row: FeatureRow) -> bool:
        travels, reach_s = self._memory.travels, WINDOWS * row.window_s
        since = travels[row.emitter].first_away
        others = sum(abs(it.first_away - since) < reach_s for it in travels.values()) - 1
        return others >= max(_FEWEST_TOGETHER, _SHARE_TOGETHER * len(self._policy.usuals))

    def _has_come_into_reach(self, row: FeatureRow) -> bool:
        """Tell whether an emitter may always have been there, unheard until its listeners changed."""
        memory, faintest_db = self._memory, self._policy.customs.faintest_db

        def explains(listener: str, most_db: float) -> bool:
            times = [memory.moved.get(listener)]
            if most_db < faintest_db.get(listener, -math.inf):
                times.append(memory.keener.get(listener))
            return any(time and -row.window_s < time - row.first_seen < _NEWS_S for time in times)

        return bool(row.power_db) and all(explains(name, most) for name, (_, most) in row.power_db.items())

    def _may_be_part_of_a_resident(self, row: FeatureRow) -> bool:
        """Tell whether the tracker cannot vouch that a newcomer is another device than a known one."""
        if row.is_named or not is_irregular(row):
            return False
        radio, carriers_hz = Radio.of_row(row), self._memory.carriers_hz
        for emitter, usual in self._policy.usuals.items():
            is_alike = usual.is_irregular and usual.radio and radio.is_like(usual.radio)
            if not (is_alike and usual.levels.keys() & row.power_db.keys()):
                continue
            if row.is_vague and compare_levels(row.power_db, usual.levels, {}).is_home:
                return True
            apart_hz = abs(radio.carrier_hz - carriers_hz.get(emitter, usual.carrier_hz))
            if apart_hz < _OVERNIGHT_WANDER * abs(radio.carrier_hz) and overlap(row.power_db, usual.levels):
                return True
        return False

    def _has_odd_radio(self, row: FeatureRow) -> bool:
        model = self._policy.model
        return model is None or self.is_odd(model.score(without_timing(row)[None])[0])

    def _of_newcomer(self, row: FeatureRow, finding: Finding) -> Concern | None:
        policy, carrier_hz = self._policy, row.values[_CARRIER]
        standing, is_odd = self._newcomers.follow(row), self.is_odd(finding.score)
        was_heard = row.first_seen < policy.first_learned_until
        is_news = is_odd and not was_heard and (row.is_unheard_of or not standing.may_be_passing)
        if not (standing.is_resident or is_news):
            return None
        where, is_plain = format_hz(carrier_hz), self._is_far(finding) or row.is_unheard_of
        is_covered_now = any(low <= carrier_hz <= high for low, high in self._memory.bands)
        if policy.bands and is_covered_now and not policy.bands_at(carrier_hz):
            return Concern("review", None, f"nothing was learned near {where}: no listener covered it", 1)
        if row.haunt and not was_heard and may_have_been_missed(row, row.haunt, policy, is_odd=is_odd):
            words = f"heard at {where} near {row.haunt.latitude:.4f},{row.haunt.longitude:.4f}"
            return Concern("review", None, f"{words}, where listeners hardly went while learning", rows=1)
        if row.haunt and may_be_a_neighbour(row, row.haunt, policy) and not self._has_odd_radio(row):
            words = f"more bursts at {where}, which may be a known emitter's nearby"
            return Concern("notice", "new", words, rows=1)
        if self._has_come_into_reach(row):
            words = f"first heard at {where} as its listener moved or began to hear better"
            return Concern("review", None, words, rows=1)
        is_still_doubted = row.emitter in self._memory.doubted and is_irregular(row) and not is_plain
        if is_still_doubted or self._may_be_part_of_a_resident(row):
            self._memory.doubted.add(row.emitter)
            words = f"more bursts at {where} with no period, which may all be a known emitter's"
            return Concern("notice", "new", words, rows=1)
        if was_heard and (standing.is_slow or not standing.is_expected):
            # A burst or two while the site learned must not excuse whatever it does later.
            words = f"heard too seldom at {where} to be learned, and it stays"
            is_doubtful = is_odd and not standing.is_slow
            return Concern("review", None, words) if is_doubtful else Concern("notice", "new", words, 1)
        family = policy.families.get(finding.family or "")
        if standing.is_expected and (is_odd or not family):
            words = f"a transmitter at {where} stays, and its like have only passed by before"
            return Concern("rogue", "new", words, rows=1)
        if is_odd:
            # Once it stays it would be flagged anyway, unless it may yet prove to be one more of a crowd.
            is_due = standing.is_resident and not (policy.model and policy.model.expects_newcomers(None))
            return Concern("rogue", "strange", rows=1 if is_plain or is_due or not is_news else _STRANGE_ROWS)
        if policy.model and policy.model.expects_newcomers(family):
            kin = f", one more of the large family {family.id}" if family else ""
            return Concern("notice", "new", f"a new transmitter at {where}{kin}", rows=1)
        kin = f" in the small family {family.id}" if family else ""
        # It may be a part of a known emitter, which a strict period of its own speaks against.
        return Concern(
            "rogue", "new", f"a new transmitter at {where}{kin}", _STRANGE_ROWS - bool(row.period_s)
        )
