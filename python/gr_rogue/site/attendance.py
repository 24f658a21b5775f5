"""Who stayed through a baseline and who only visited, from the rows that a site has stored."""

from bisect import bisect_left, bisect_right
from collections.abc import Collection, Mapping, Sequence
from functools import cached_property
from itertools import pairwise

from msgspec.structs import replace

from gr_rogue.judging.customs import Usual
from gr_rogue.judging.presence import (
    SLOT_S,
    Radio,
    Visitor,
    comes_and_goes,
    describe_visitor,
    has_been_found_again,
    is_resident,
)
from gr_rogue.records import FeatureRow
from gr_rogue.site.journeys import Journeys
from gr_rogue.site.store import Store
from gr_rogue.site.store.state import SiteState

# Every newcomer is compared with them all. The latest are as good as any.
_MOST_VISITORS = 1000
# A retraining remembers visitors from at least this long.
_VISITOR_MEMORY_S = 7 * 86400.0
_FEWEST_BESIDE = 2
# With such a period, an emitter is heard in every slot for as long as it is there.
_QUICK_PERIOD_S = SLOT_S / 4


class Attendance:
    """When each emitter was heard up to `end`."""

    def __init__(self, store: Store, state: SiteState, end: float) -> None:
        self._store, self._state, self._end = store, state, end
        self._emitters = {
            it.emitter: it for it in store.emitters.all() if it.first_seen <= end and not it.swept
        }
        self._times: dict[str, list[float]] = {}
        self._last_rows: dict[str, FeatureRow | None] = {}
        self.journeys = Journeys(store, end)

    @property
    def age_s(self) -> float:
        """The time since the first emitter was heard."""
        return self._end - min((it.first_seen for it in self._emitters.values()), default=self._end)

    def is_resident(self, emitter: str) -> bool:
        state = self._state
        row = self._last_row(emitter) if self.journeys else None
        if row and row.haunt and has_been_found_again(self.times(emitter)):
            return True
        radio = self._vague.get(emitter)
        if radio and not radio.hops and sum(map(radio.is_near, self._vague.values())) > _FEWEST_BESIDE:
            return False  # It is only the busiest of the tracks that passers-by share.
        return is_resident(
            self.times(emitter), self._end, state.learn_s, state.window_s, is_vague=bool(radio)
        )

    def _last_row(self, emitter: str) -> FeatureRow | None:
        if emitter not in self._last_rows:
            ids = [id for id, _ in self._store.rows.latest_of(emitter, 1, end=self._end)]
            self._last_rows[emitter] = self._store.rows.get(ids)[0].row if ids else None
        return self._last_rows[emitter]

    @cached_property
    def _vague(self) -> dict[str, Radio]:
        """The radios of the emitters that were mostly vague."""
        rows = self._store.rows
        vague = [it for it in self._emitters if rows.is_mostly_vague(it, self._end, self._span_s)]
        return {it: Radio.of_row(row) for it in vague if (row := self._last_row(it))}

    def times(self, emitter: str) -> list[float]:
        """Return about one time for each window in which it was heard, in its last stretch of activity."""
        if emitter not in self._times:
            heard = self._store.rows.times_heard(emitter, self._end, self._span_s)
            first_seen = self._emitters[emitter].first_seen if emitter in self._emitters else self._end
            is_recent = not heard or first_seen > heard[-1] - self._span_s
            self._times[emitter] = sorted({*heard, *[first_seen] * is_recent})
        return self._times[emitter]

    @property
    def _span_s(self) -> float:
        return max(_VISITOR_MEMORY_S, 2 * self._state.learn_s)

    def visitors(self, others: Collection[str]) -> list[Visitor]:
        """Describe the emitters that did not stay, apart from `others`."""
        latest = sorted(self._emitters.values(), key=lambda it: -it.first_seen)
        visitors: list[Visitor] = []
        for emitter in latest:
            name = emitter.emitter
            if name not in others and len(visitors) < _MOST_VISITORS and not self.is_resident(name):
                row = self._last_row(name)
                radio = Radio.of_row(row) if row else Radio.of_emitter(emitter)
                visitors.append(
                    describe_visitor(name, radio, self.times(name), self._end, is_vague=name in self._vague)
                )
                if row and row.haunt:
                    # A part of a resident falls silent too, once its bursts go to the rest of it.
                    is_part = any(
                        radio.is_like(Radio.of_emitter(it)) for it in latest if it.emitter in others
                    )
                    visitors[-1].has_left = not is_part and self.journeys.has_left(
                        row.haunt, self.times(name)[-1]
                    )
        return visitors

    def lingerers(self, usuals: Mapping[str, Usual]) -> list[Visitor]:
        """Describe the residents that keep a quick period, but only for a while, as parked cars do.

        They show how long a visit may last where visitors like them are ordinary, and make none ordinary.
        """
        spells = [
            replace(describe_visitor(name, it.radio, self.times(name), self._end, is_vague=False), slots=1)
            for name, it in usuals.items()
            if it.radio and not it.haunt and min(it.periods_s, default=SLOT_S) < _QUICK_PERIOD_S
        ]
        # One that was there at the end may only have come late.
        return [
            replace(it, has_left=False)
            for it in spells
            if comes_and_goes(it) and self._end - self.times(it.emitter)[-1] > SLOT_S
        ]

    def gaps_s(self, residents: Collection[str]) -> Mapping[str, Sequence[float]]:
        """Return each resident's silences, but for those in which hardly anything was heard."""
        heard = sorted(time for emitter in residents for time in self.times(emitter))
        pauses_s = sorted(later - earlier for earlier, later in pairwise(heard))
        longest_s = max(4 * self._state.window_s, 4 * pauses_s[len(pauses_s) * 9 // 10]) if pauses_s else 0.0
        outages = [earlier for earlier, later in pairwise(heard) if later - earlier > longest_s]
        return {
            emitter: [
                later - earlier
                for earlier, later in pairwise(self.times(emitter))
                if bisect_left(outages, later) <= bisect_right(outages, earlier - 1e-6)
            ]
            for emitter in residents
        }
