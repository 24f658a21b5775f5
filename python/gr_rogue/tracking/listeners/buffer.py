"""The reports whose turn is near, as the tables that matching reads."""

import math
from bisect import bisect_left
from collections.abc import Mapping
from itertools import chain, compress
from operator import itemgetter
from typing import Any

import numpy as np
from msgspec import Struct, structs

from gr_rogue.records import Observation, Status
from gr_rogue.tracking.context import Context
from gr_rogue.tracking.layout import NUMBERS, OBSERVATION, STATUS, TRANSMISSION
from gr_rogue.tracking.listeners.matching import OWNER, match
from gr_rogue.tracking.tables import Table, blank, load, pack, save, unpack, with_room
from gr_rogue.tracking.timeline.ordering import Entry
from gr_rogue.tracking.vocabulary import Names

_COPIED = ("time", "continuous", "cut_short")
_FIELDS = Observation.__struct_fields__


def _as_numbers(values: list[Any]) -> Table:
    """NumPy reads None as NaN, but slowly, and most sources never give most measurements."""
    if not values[0] and values.count(values[0]) == len(values):
        return np.full(len(values), math.nan if values[0] is None else 0.0)
    return np.fromiter(values, np.float64, len(values))


class _State(Struct):
    #: Those that are waiting, with their turns.
    statuses: list[tuple[float, Status]] = []
    #: How many of the observations have had their turn.
    done: int = 0


class Buffer:
    """Holds reports until their turn, and recent observations after it."""

    def __init__(self, context: Context, names: Names) -> None:
        self._context, self._names = context, names
        self._state = _State()
        self._table = blank(OBSERVATION, 0)
        self._filled = 0

    @property
    def _oldest(self) -> int:
        return max(self._state.done - self._context.tuned.buffer.recent, 0)

    @property
    def observations(self) -> Table:
        """Those that are `recent`, and then those that are `waiting`."""
        return self._table[self._oldest : self._filled]

    @property
    def recent(self) -> Table:
        """The latest observations that have had their turn."""
        return self._table[self._oldest : self._state.done]

    @property
    def waiting(self) -> Table:
        """The observations whose turn is to come."""
        return self._table[self._state.done : self._filled]

    def add(self, entries: list[Entry]) -> Table:
        """Take reports in order of their turns, and return the observations among them."""
        reports: list[Any] = [entry[2] for entry in entries]
        is_heard = [type(report) is Observation for report in reports]
        mask = np.array(is_heard)
        turns = np.fromiter(map(itemgetter(0), entries), np.float64, len(entries))
        self._state.statuses += [
            (entries[place][0], reports[place])
            for place in np.flatnonzero(~mask).tolist()
            if not reports[place].is_position_only
        ]
        # Listeners are numbered in the order of the stream, so that the numbers do not depend on the pushes.
        listeners = self._names.listeners.encode([report.listener for report in reports])
        heard = list(compress(reports, is_heard))
        table = self._extend(len(heard))
        if heard:
            table["turn"], table["listener"], table["matched"] = turns[mask], listeners[mask], False
            table["key"] = np.fromiter(map(itemgetter(1), entries), np.int64, len(entries))[mask]
            self._convert(heard, table)
        return table

    def _extend(self, count: int) -> Table:
        if self._filled + count > len(self._table):
            kept = self.observations
            self._state.done -= self._filled - len(kept)
            self._table, self._filled = with_room(kept, 2 * (len(kept) + count)), len(kept)
        self._filled += count
        return self._table[self._filled - count : self._filled]

    def _convert(self, observations: list[Observation], table: Table) -> None:
        values = list(chain.from_iterable(map(structs.astuple, observations)))

        def column(field: str) -> list[Any]:
            return values[_FIELDS.index(field) :: len(_FIELDS)]

        for field in _COPIED:
            table[field] = _as_numbers(column(field))
        table["measured"] = np.array([_as_numbers(column(field)) for field in NUMBERS]).T
        names = self._names
        table["identity"] = names.identities.encode(column("emitter"))
        if names.identities.names:
            for identity, observation in zip(table["identity"].tolist(), observations, strict=True):
                if observation.model and identity >= 0:
                    names.models.setdefault(identity, observation.model)
        modulations = names.modulations.encode(column("modulation"))
        table["modulation"] = np.where(modulations == names.modulations.find("unknown"), -1, modulations)

    def next_turn(self) -> float:
        """Return the turn of the first report that is waiting."""
        state = self._state
        turn = float(self._table["turn"][state.done]) if state.done < self._filled else math.inf
        return min(turn, state.statuses[0][0]) if state.statuses else turn

    def take_transmissions(self, before: float) -> tuple[Table, Table, Table]:
        """Return the observations whose turn comes `before` a time, their transmissions and owners."""
        waiting = self.waiting
        end = bisect_left(waiting["turn"], before)
        transmissions, owners = np.empty(end, TRANSMISSION), np.empty(len(waiting), OWNER)
        made, owned = match(waiting, self._context.listeners, transmissions, owners, self._context.table)
        self._state.done += end
        return waiting[:end], transmissions[:made], owners[:owned]

    def discard(self, keys: Table, among: int) -> None:
        """Drop some of the `among` latest observations to have had their turn, to keep `recent` useful."""
        state = self._state
        latest = self._table[state.done - among : state.done]
        kept = np.concatenate([latest[~np.isin(latest["key"], keys)], self.waiting])
        start, waiting = state.done - among, len(self.waiting)
        self._table[start : start + len(kept)] = kept
        self._filled = start + len(kept)
        state.done = self._filled - waiting

    def take_statuses(self, before: float) -> tuple[list[Status], Table]:
        """Return the statuses whose turn comes `before` a time, as they came and as a table."""
        waiting, find = self._state.statuses, self._names.listeners.find
        end = bisect_left(waiting, before, key=itemgetter(0))
        statuses, rows = [], []
        for turn, it in waiting[:end]:
            statuses.append(it)
            band = it.center_hz - it.samp_rate / 2, it.center_hz + it.samp_rate / 2
            rows.append(
                (turn, it.time, it.time + it.duration_s, *band, it.latitude, it.longitude, find(it.listener))
            )
        del waiting[:end]
        return statuses, np.array(rows, STATUS)

    def snapshot(self) -> dict[str, Table]:
        """Return the whole state as arrays."""
        state = structs.replace(self._state, done=len(self.recent))
        return {"buffer": pack(state)} | save(observations=self.observations)

    def restore(self, snapshot: Mapping[str, Table]) -> None:
        """Take on the state that `snapshot` returned."""
        self._state = unpack(snapshot["buffer"], _State)
        self._table = load(snapshot, "observations", OBSERVATION)
        self._filled = len(self._table)
