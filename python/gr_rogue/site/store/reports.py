"""Questions about a site's reports: when, by whom and where something was heard."""

import heapq
import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from operator import attrgetter, itemgetter
from typing import Any, NamedTuple

import msgspec
import numpy as np
from msgspec.structs import astuple
from numpy.typing import NDArray

from gr_rogue.records import Emitter, Observation, Report, Status
from gr_rogue.site.store.database import EACH, as_json
from gr_rogue.site.store.report_log import TRUE_TIMES, ReportLog

#: There is no index by emitter, so its bursts are sought among this many of the site's observations.
_SEARCHED = 1_000_000
#: The last observation by time need not be the last to have come.
_OUT_OF_TURN = 10_000


class Sighting(NamedTuple):
    """Enough of an observation to draw it or to find its clip."""

    listener: str
    time: float
    duration_s: float | None
    carrier_hz: float
    bandwidth_hz: float | None
    power_db: float
    emitter: str | None
    #: The time that its listener gave it, by which its clip is filed.
    given_time: float


_SIGHTING = """SELECT listener, time - error_s, duration_s, carrier_hz, bandwidth_hz, power_db,
    attributed_to, time FROM attributed_observations"""
_sighting_of = attrgetter(*Sighting._fields[:-1], "time")


class Reports(ReportLog):
    """A site's reports. Answers for people's eyes include those that are still `waiting`."""

    #: From which id on the observations have been sorted by track, and each track's.
    _index: tuple[int, dict[int, NDArray[np.int64]]] | None = None

    def first_observed(self, start: float) -> float:
        """Return the true time of the first observation at or after `start`, or infinity."""
        query = "SELECT {time} FROM observations WHERE {time} >= ? AND {which} ORDER BY 1 LIMIT 1"
        waiting = [it.time for it in self._waiting(Observation) if it.time >= start]
        return min([time for (time,) in self._query_both(query, start)] + waiting, default=math.inf)

    def first_to_come(self) -> float:
        """Return the true time of the observation that was stored first, or zero."""
        return self._database.scalar("SELECT time - error_s FROM observations ORDER BY id LIMIT 1") or 0.0

    def heard_before(self, end: float, most: int) -> list[str]:
        """Return up to `most` of the listeners that had observed anything by `end`."""
        query = "SELECT DISTINCT listener FROM observations WHERE {time} <= ? AND {which} LIMIT ?"
        return sorted({listener for (listener,) in self._query_both(query, end, most)})[:most]

    def steps_observed(self, start: float, step_s: float, steps: int) -> set[int]:
        """Return the numbers of those of so many steps of time in which anything was observed."""
        query = """SELECT step.value FROM json_each(?1) AS step WHERE EXISTS (SELECT 1 FROM observations
            WHERE {time} >= ?2 + step.value * ?3 AND {time} < ?2 + (step.value + 1) * ?3 AND {which})"""
        return {step for (step,) in self._query_both(query, as_json([*range(steps)]), start, step_s)}

    def first_in_doubt(self) -> float:
        """Return the earliest time, true or given, of an observation that is misdated or has no track."""
        query = """SELECT ifnull(min(min(time, time - error_s)), 9e999) FROM observations
            WHERE error_s != 0 OR id NOT IN (SELECT observation FROM assignments)"""
        return self._database.scalar(query)

    def covered_bands(self, end: float) -> list[tuple[float, float]]:
        """Return the lowest and highest frequency of each band that a listener had covered by `end`."""
        query = """SELECT DISTINCT center_hz - samp_rate / 2, center_hz + samp_rate / 2 FROM statuses
            WHERE time - error_s <= ? AND duration_s > 0 AND sweep_s IS NULL ORDER BY 1, 2"""
        return self._database.execute(query, (end,)).fetchall()

    def table(self, kind: type[Report]) -> Iterator[Sequence[Any]]:
        """Yield the fields of every report of a kind, by time. An observation has its present emitter."""
        names = kind.__struct_fields__
        columns = ", ".join("attributed_to" if name == "emitter" else name for name in names)
        source = (
            "attributed_observations ORDER BY time" if kind is Observation else "statuses ORDER BY time, 1"
        )
        stored = self._database.execute(f"SELECT {columns} FROM {source}")
        waiting = [
            [int(value) if isinstance(value, bool) else value for value in astuple(report)]
            for report in self._waiting(kind)
        ]
        return heapq.merge(stored, waiting, key=itemgetter(names.index("time"))) if waiting else stored

    def table_of(self, emitter: Emitter, margin_s: float) -> Iterator[Sequence[Any]]:
        """Yield the same for one emitter's observations, up to `margin_s` beyond its first and its last."""
        columns = ", ".join(
            "attributed_to" if it == "emitter" else it for it in Observation.__struct_fields__
        )
        query = f"""SELECT {columns} FROM attributed_observations
            WHERE {{time}} BETWEEN ? AND ? AND {{which}} AND attributed_to = ? ORDER BY {{time}}"""
        asked = emitter.first_seen - margin_s, emitter.last_seen + margin_s, emitter.emitter
        parts = [self._database.execute(query.format(time=time, which=it), asked) for time, it in TRUE_TIMES]
        return heapq.merge(*parts, key=itemgetter(Observation.__struct_fields__.index("time")))

    def last_observed(self, end: float) -> float | None:
        """Return the time of the last observation up to `end`."""
        times = [it.time for it in self._waiting(Observation) if it.time <= end]
        return max(times + [time for time, _ in self._last_observed(end)], default=None)

    def _last_observed(self, end: float) -> list[tuple[float, int]]:
        query = "SELECT {time}, id FROM observations WHERE {time} <= ? AND {which} ORDER BY 1 DESC LIMIT 1"
        return self._query_both(query, end)

    def _span_of_ids(self, start: float, end: float, most: int) -> tuple[int, int]:
        """Return about the first and the last id of a span of time, but no more than `most` apart."""
        last = max((id for _, id in self._last_observed(end)), default=0)
        return max([last - most, *(id for _, id in self._last_observed(start) if id < last), 0]), last

    def sightings(self, start: float = -math.inf, end: float = math.inf, most: int = -1) -> list[Sighting]:
        """Return the first observations from `start` to before `end`."""
        query = _SIGHTING + " WHERE {time} >= ? AND {time} < ? AND {which} ORDER BY {time} LIMIT ?"
        rows = self._query_both(query, start, end, most)
        rows += [
            _sighting_of(it) for it in self.waiting if start <= it.time < end and type(it) is Observation
        ]
        rows.sort(key=itemgetter(1))
        return list(map(Sighting._make, rows if most < 0 else rows[:most]))

    def latest_of(self, track: int, end: float, most: int, *, start: float = -math.inf) -> list[Sighting]:
        """Return the latest observations up to `end` of a track and those that it absorbed, newest first.

        A `start` before which it has none shortens the search.
        """
        first, last = self._span_of_ids(start, end, _SEARCHED)
        tracks = [track, *self._database.column("SELECT absorbed FROM merges WHERE survivor = ?", track)]
        ids = self._latest_ids(tracks, first - _OUT_OF_TURN, last + _OUT_OF_TURN, most)
        query = f"{_SIGHTING} WHERE id IN {EACH} ORDER BY 2 DESC"
        return list(map(Sighting._make, self._database.execute(query, (as_json(ids),))))

    @contextmanager
    def asking_of_many(self) -> Iterator[None]:
        """Go through the latest assignments once, and not for each `latest_of`. Nothing may be written."""
        since = self._database.scalar("SELECT ifnull(max(observation), 0) FROM assignments") - 2 * _SEARCHED
        query = """SELECT json_group_array(track), json_group_array(observation) FROM assignments
            WHERE observation >= ?"""
        columns = self._database.execute(query, (since,)).fetchone()
        tracks, ids = (np.array(msgspec.json.decode(it), np.int64) for it in columns)
        order = np.argsort(tracks, kind="stable")
        names, starts = np.unique(tracks[order], return_index=True)
        self._index = since, dict(zip(names.tolist(), np.split(ids[order], starts)[1:], strict=True))
        try:
            yield
        finally:
            self._index = None

    def _latest_ids(self, tracks: list[int], low: int, high: int, most: int) -> list[int]:
        if self._index and self._index[0] <= low:
            ids = np.concatenate([self._index[1].get(track, np.empty(0, np.int64)) for track in tracks])
            return np.sort(ids[(low <= ids) & (ids <= high)])[::-1][:most].tolist()
        # Written out, a short list is compared faster than one that is looked up.
        query = f"""SELECT observation FROM assignments WHERE observation BETWEEN ? AND ?
            AND track IN ({as_json(tracks)[1:-1]}) ORDER BY observation DESC LIMIT ?"""
        return self._database.column(query, low, high, most)

    def spread_of(self, tracks: Sequence[int], start: float, end: float, each: int) -> list[Sighting]:
        """Return up to `each` observations of each of these tracks, spread over a span or its busy end."""
        first, last = self._span_of_ids(start, end, _SEARCHED // 4)
        query = f"SELECT absorbed FROM merges WHERE survivor IN {EACH}"
        tracks = [*tracks, *self._database.column(query, as_json(tracks))]
        query = f"""{_SIGHTING} WHERE id IN (
            SELECT max(observation) FROM assignments
            WHERE observation BETWEEN ? AND ? AND track IN ({as_json(tracks)[1:-1]})
            GROUP BY track, observation / ?)"""
        found = self._database.execute(query, (first, last, (last - first) // each + 1))
        return [it for it in map(Sighting._make, found) if start <= it.time <= end]

    def latest_between(self, emitter: str, start: float, end: float, most: int) -> list[Sighting]:
        """Return an emitter's latest observations within a span, newest first."""
        query = f"""{_SIGHTING} WHERE {{time}} BETWEEN ? AND ? AND {{which}} AND attributed_to = ?
            ORDER BY {{time}} DESC LIMIT ?"""
        rows = sorted(self._query_both(query, start, end, emitter, most), key=itemgetter(1), reverse=True)
        return list(map(Sighting._make, rows[:most]))

    def suspect_behind(self, listener: str, time: float, carrier_hz: float) -> str | None:
        """Return an observation's emitter, if that has had an alert and has not been approved."""
        query = """SELECT attributed_to FROM attributed_observations AS it
            JOIN alerts ON alerts.emitter = attributed_to
            WHERE it.time = ? AND it.listener = ? AND carrier_hz = ?
            AND attributed_to NOT IN (SELECT emitter FROM decisions WHERE approved)"""
        return self._database.scalar(query, time, listener, carrier_hz)

    def whereabouts(self, listener: str, start: float, end: float, carrier_hz: float) -> list[tuple]:
        """Return the time, duration and position of statuses, and whether each was tuned to a carrier."""
        query = """SELECT {time}, duration_s, latitude, longitude,
            2 * abs(center_hz - ?) <= samp_rate AND noise_db IS NOT NULL
            FROM statuses WHERE listener = ? AND {time} BETWEEN ? AND ? AND {which}"""
        return sorted(self._query_both(query, carrier_hz, listener, start, end), key=itemgetter(0))

    def latest_statuses(self, listener: str, most: int) -> list[Status]:
        """Return a listener's latest accounts of time spent listening, newest first."""
        waiting = [it for it in reversed(self._waiting(Status)) if it.listener == listener and it.duration_s]
        own = "listener = ? AND duration_s > 0"
        stored = [
            self._select(Status, time, f"{own} AND {which} ORDER BY {time} DESC LIMIT ?", listener, most)
            for time, which in TRUE_TIMES
        ]
        return [*waiting, *(it for *_, it in heapq.merge(*stored, key=itemgetter(0), reverse=True))][:most]

    def first_status(self, listener: str, start: float) -> float | None:
        """Return the time of a listener's first status at or after `start`."""
        query = """SELECT {time} FROM statuses WHERE listener = ? AND {time} >= ? AND {which}
            ORDER BY 1 LIMIT 1"""
        return min((time for (time,) in self._query_both(query, listener, start)), default=None)

    def noise_db(self, listener: str, start: float, end: float, center_hz: float) -> float | None:
        """Return a listener's first noise floor on one band within a span."""
        query = """SELECT noise_db FROM statuses WHERE listener = ? AND {time} >= ? AND {time} < ? AND {which}
            AND center_hz = ? AND noise_db IS NOT NULL LIMIT 1"""
        return next((db for (db,) in self._query_both(query, listener, start, end, center_hz)), None)

    def could_hear(self, listener: str, start: float, end: float, carrier_hz: float) -> bool:
        """Tell whether a listener was tuned to a carrier at some time within a span."""
        query = """SELECT 1 FROM statuses WHERE listener = ? AND {time} BETWEEN ? AND ? AND {which}
            AND 2 * abs(center_hz - ?) <= samp_rate AND noise_db IS NOT NULL AND sweep_s IS NULL LIMIT 1"""
        return bool(self._query_both(query, listener, start, end, carrier_hz))
